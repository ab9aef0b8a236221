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
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

func newSimulateCommand() *cobra.Command {
	o := simulateOptions{config: simulate.DefaultConfig("")}
	command := &cobra.Command{
		Use:   "simulate --platform ecs|cloudrun|containerapps",
		Short: "Model what a scaling policy does with a workload",
		Long: "Runs jobs, workers, the real sampler and sink, a fake cloud and a model of the platform's autoscaler\n" +
			"in a closed loop on a virtual clock. It needs no account. Its results are modelled.",
		Example: "  scalesignal simulate --platform ecs --scenario cron --target-wait-seconds 140 --peer keda-tuned --html cron.html\n" +
			"  scalesignal simulate --platform cloudrun --csv jobs.csv --slots-per-instance 16",
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	o.addFlags(command)
	return command
}

func (o simulateOptions) run(command *cobra.Command) error {
	w, err := o.load(command)
	if err != nil {
		return err
	}
	if o.defaultTarget {
		sayDefaultTarget(command, o.config.TargetWaitSeconds)
	}
	o.config.KeepTimeline = o.html != ""
	report, err := o.simulate(command.Context(), w, command.ErrOrStderr())
	if err != nil {
		return err
	}
	return o.print(report, command.OutOrStdout())
}

func (o simulateOptions) simulate(ctx context.Context, w workload.Workload, log io.Writer) (simreport.Report, error) {
	report := simreport.Report{Workload: w.Name, Trace: o.trace, Config: o.config, Peers: map[simulate.Peer]*simulate.Result{}}
	runs, ctx := errgroup.WithContext(ctx)
	runs.Go(func() (err error) {
		report.Result, err = simulate.Run(ctx, o.config, w, progressPrinter(log, time.Now))
		return err
	})
	if o.lessFavourable {
		worse := o.config.LessFavourable()
		report.LessFavourable = &simreport.Run{Assumptions: worse.Assumptions}
		runs.Go(func() (err error) {
			report.LessFavourable.Result, err = simulate.Run(ctx, worse, w, nil)
			return err
		})
	}
	for _, peer := range slices.Compact(slices.Sorted(slices.Values(o.peers))) {
		result := new(simulate.Result)
		report.Peers[simulate.Peer(peer)] = result
		runs.Go(func() (err error) {
			*result, err = simulate.Run(ctx, o.config.Beside(simulate.Peer(peer)), w, nil)
			return err
		})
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
