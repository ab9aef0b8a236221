package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/scalesignal/scalesignal/cmd/internal/simreport"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/cmd/internal/tune"
	"github.com/scalesignal/scalesignal/internal/settings"
)

const goalFlag = "p95-wait-seconds"

type tuneOptions struct {
	simulateOptions
	goal float64
}

func newTuneCommand() *cobra.Command {
	o := tuneOptions{simulateOptions: simulateOptions{config: simulate.DefaultConfig(""), peers: []string{"keda", "aws"}}}
	command := &cobra.Command{
		Use:   "tune --platform ecs|cloudrun|containerapps|kubernetes --p95-wait-seconds N",
		Short: "Find the cheapest settings that keep a workload's wait under a goal",
		Long: "Searches the wait target and the minimum with the simulator, checks the cheapest on\n" +
			"other seeds, and prints lines to paste into the module. It takes the flags of simulate: a setting that you give is\n" +
			"fixed. If no settings meet the goal, it says what limits the wait and exits with status 1. Its results are modelled.",
		Example: "  scalesignal tune --record orders.jsonl\n" +
			"  scalesignal tune --platform ecs --csv jobs.csv --p95-wait-seconds 30 --instance-hour-price 0.05 --html tune.html\n" +
			"  scalesignal tune --platform cloudrun --scenario cron --p95-wait-seconds 180 --min-instances 1",
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	flags.Float64Var(&o.goal, goalFlag, 0, "the goal: 95% of jobs wait no longer than this; with --record the default is the recorded target")
	o.addFlags(command)
	flags.Lookup("baseline").Hidden = true
	for _, name := range []string{settings.TargetWait.Flag(), settings.MinInstances.Flag()} {
		searched := flags.Lookup(name)
		searched.DefValue = "0" // which the help leaves out
		searched.Usage, _, _ = strings.Cut(searched.Usage, ";")
		searched.Usage += "; searched unless you give it"
	}
	return command
}

func (o tuneOptions) run(command *cobra.Command) error {
	flags := command.Flags()
	switch {
	case !flags.Changed(goalFlag) && o.record == "":
		return errors.New("give the goal with --p95-wait-seconds, as in --p95-wait-seconds 30")
	case flags.Changed(goalFlag) && !(o.goal > 0 && o.goal <= 86400):
		return fmt.Errorf("--p95-wait-seconds is %g: use more than 0 and at most 86400", o.goal)
	case o.config.Baseline:
		return errors.New("--baseline has no module to tune: leave it out, or use scalesignal simulate")
	}
	if err := o.load(command); err != nil {
		return err
	}
	if o.goal = cmp.Or(o.goal, o.config.TargetWaitSeconds); o.goal == 0 {
		return errors.New("the Demand policy has no target to take for the goal: give --p95-wait-seconds")
	}
	if o.config.Watcher && !flags.Changed(settings.MinInstances.Flag()) { // a watcher is there to wake the fleet
		o.config.MinInstances = 0
	}
	outcome, err := tune.Run(command.Context(), tune.Problem{
		Config: o.config, KeepTarget: !o.targetOpen, KeepMinimum: flags.Changed(settings.MinInstances.Flag()),
		Goal: o.goal, Progress: tuningPrinter(command.ErrOrStderr(), time.Now),
		Workload: func(seed uint64) workload.Parts {
			if !o.redrawn {
				return o.parts
			}
			drawn, _ := workload.Scenario(o.scenario, seed) // load found the name
			return workload.Whole(drawn)
		},
	})
	if err != nil {
		return err
	}
	o.config = outcome.Choice.In(o.config)
	report, err := o.simulate(command.Context(), command.ErrOrStderr())
	if err != nil {
		return err
	}
	tuning := simreport.Tuning{Outcome: outcome, Goal: o.goal, Report: report, Command: o.simulateCommand(flags), SameJobs: !o.redrawn}
	if err := o.print(tuning, command.OutOrStdout()); err != nil || outcome.Met {
		return err
	}
	return o.missed(outcome)
}

func (o tuneOptions) missed(outcome tune.Outcome) error {
	var causes []string
	for _, limit := range outcome.Limits {
		causes = append(causes, limit.Cause)
	}
	return fmt.Errorf("no settings give a p95 wait of %g s: the best is about %.1f s, limited by the %s",
		o.goal, outcome.Choice.Wait(), cmp.Or(strings.Join(causes, " and the "), "time to notice a job and pick it up"))
}

// simulateCommand is the line that repeats the chosen run.
func (o tuneOptions) simulateCommand(flags *pflag.FlagSet) string {
	line := "scalesignal simulate"
	flags.VisitAll(func(flag *pflag.Flag) {
		switch flag.Name {
		case goalFlag, "json", "html", "peer", settings.TargetWait.Flag(), settings.MinInstances.Flag():
		default:
			value := flag.Value.String()
			if list, ok := flag.Value.(pflag.SliceValue); ok {
				value = strings.Join(list.GetSlice(), ",")
			}
			if flag.Changed {
				line += " --" + flag.Name + "=" + shellWord(value)
			}
		}
	})
	if len(o.peers) > 0 {
		line += " --peer=" + strings.Join(o.peers, ",")
	}
	if o.config.TargetWaitSeconds > 0 {
		line += fmt.Sprintf(" --%s=%g", settings.TargetWait.Flag(), o.config.TargetWaitSeconds)
	}
	return fmt.Sprintf("%s --%s=%d", line, settings.MinInstances.Flag(), o.config.MinInstances)
}

// shellWord quotes text for a POSIX shell, unless it needs no quotes.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w.,/-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// tuningPrinter prints a line as each stage begins, and every few seconds within one.
func tuningPrinter(log io.Writer, now func() time.Time) func(stage string, runs int) {
	due, last := everyFewSeconds(now), ""
	return func(stage string, runs int) {
		if due() || stage != last {
			fmt.Fprintf(log, "%s: run %d\n", stage, runs)
		}
		last = stage
	}
}
