package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/scalesignal/scalesignal/cmd/internal/simreport"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

func newSimulateCommand() *cobra.Command {
	o := simulateOptions{config: simulate.DefaultConfig("")}
	command := &cobra.Command{
		Use:   "simulate --platform ecs|cloudrun|containerapps|kubernetes",
		Short: "Model what a scaling policy does with a workload",
		Long: "Runs jobs, workers, the real sampler and sink, a fake cloud and a model of the platform's autoscaler\n" +
			"in a closed loop on a virtual clock. It needs no account. Its results are modelled.",
		Example: "  scalesignal simulate --record orders.jsonl --html orders.html\n" +
			"  scalesignal simulate --platform ecs --scenario cron --target-wait-seconds 140 --peer keda-tuned --html cron.html\n" +
			"  scalesignal simulate --platform cloudrun --csv jobs.csv --slots-per-instance 16",
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	o.addFlags(command)
	return command
}

func (o simulateOptions) run(command *cobra.Command) error {
	if err := o.load(command); err != nil {
		return err
	}
	if o.targetOpen && (o.replay == nil || o.replay.Settings.TargetWaitSeconds == 0) {
		sayDefaultTarget(command, o.config.TargetWaitSeconds)
	}
	report, err := o.simulate(command.Context(), command.ErrOrStderr())
	if err != nil {
		return err
	}
	return o.print(report, command.OutOrStdout())
}

func (o simulateOptions) simulate(ctx context.Context, log io.Writer) (simreport.Report, error) {
	report := simreport.Report{Workload: o.name, Trace: o.trace, Replay: o.replay, Config: o.config, Peers: map[simulate.Peer]*simulate.Result{}}
	runs, ctx := errgroup.WithContext(ctx)
	start := func(config simulate.Config, result *simulate.Result, progress func(float64)) *simreport.Plot {
		plot := simreport.NewPlot(o.length)
		if o.html != "" {
			config.OnSecond = plot.Add
		}
		runs.Go(func() (err error) {
			*result, err = simulate.RunParts(ctx, config, o.parts, progress)
			return err
		})
		return plot
	}
	report.Plots = simreport.Plots{Main: start(o.config, &report.Result, progressPrinter(log, time.Now)), Peers: map[simulate.Peer]*simreport.Plot{}}
	if o.lessFavourable {
		worse := o.config.LessFavourable()
		report.LessFavourable = &simreport.Run{Assumptions: worse.Assumptions}
		report.Plots.LessFavourable = start(worse, &report.LessFavourable.Result, nil)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(o.peers))) {
		peer := simulate.Peer(name)
		report.Peers[peer] = new(simulate.Result)
		report.Plots.Peers[peer] = start(o.config.Beside(peer), report.Peers[peer], nil)
	}
	err := runs.Wait()
	return report, err
}

// progressPrinter says nothing of a short run.
func progressPrinter(log io.Writer, now func() time.Time) func(float64) {
	due := everyFewSeconds(now)
	return func(done float64) {
		if due() {
			fmt.Fprintf(log, "simulating: %.0f%%\n", 100*done)
		}
	}
}

// everyFewSeconds returns a test of whether it is time for a line of progress.
func everyFewSeconds(now func() time.Time) func() bool {
	printed := now()
	return func() bool {
		due := now().Sub(printed) >= 3*time.Second
		if due {
			printed = now()
		}
		return due
	}
}
