package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/core"
)

func newCheckCommand(p platform) *cobra.Command {
	var dryRun bool
	command := withSettings(&cobra.Command{
		Use:   "check",
		Short: "Read the queue, try the cloud, and say what was read or what to fix",
		Long: `Reads the queue once and prints its gauges. It sends none of them, so it moves no fleet.
To prove that it may publish, it adds 0 to ` + core.MetricCollectionErrors + `, which no policy or alert reads.
It tries the cloud even if the store fails, and exits with 1 if either does.
With a wait target it also fails if the source cannot count running jobs. One read gives no size.
Each flag overrides the environment variable in brackets.`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var w *watcher
			if dryRun {
				w, err = openReader(command.Context(), io.Discard)
			} else {
				w, err = openWatcher(command.Context(), p, io.Discard)
			}
			if err != nil {
				return err
			}
			defer w.store.Close()
			return check(command.Context(), w, command.OutOrStdout())
		},
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only read the store: it needs no sink, and sends nothing")
	return command
}

// check pushes by itself, since a sampler would push a second time as it shuts down.
func check(ctx context.Context, w *watcher, out io.Writer) error {
	source := newListingStore(w.store, w.config)
	config := w.config
	config.Source, config.Sinks = source, nil
	config.Instance = "" // a name of its own, or it would write into a live process's series
	sampler, err := core.New(config)
	if err != nil {
		return err
	}
	snapshot := sampler.Sample(ctx)
	if !config.Detail {
		snapshot.Points = slices.DeleteFunc(slices.Clone(snapshot.Points), isDetail)
	}

	var readErr error
	switch err := snapshot.ReadErr; {
	case err == nil:
		readErr = errors.Join(printGauges(out, w.store, snapshot), printQueues(out, w.store.kind, source.listed()))
		for _, doubt := range source.findDoubts(ctx, sampler.Config().ReadTimeout) {
			fmt.Fprintln(out, "Warning:", doubt)
		}
		readErr = errors.Join(readErr, checkSizing(out, w, source))
	case errors.Is(err, context.DeadlineExceeded): // the store's own errors already name their fix
		readErr = fmt.Errorf("cannot read %s: %w; %s", w.store, err, fixSlowRead(err))
	default:
		readErr = fmt.Errorf("cannot read %s: %w", w.store, err)
	}
	var pushErr error
	switch w.sink.(type) {
	case nil:
		fmt.Fprintln(out, "Nothing was sent: this is a dry run.")
	case *httpSink:
		fmt.Fprintln(out, "Nothing was sent: the platform asks GET /size.")
	default:
		pushErr = pushOnce(ctx, out, w.sink, probeOf(snapshot))
	}
	return errors.Join(readErr, pushErr, sampler.Shutdown(ctx))
}

func isDetail(point core.Point) bool {
	return slices.ContainsFunc(core.Catalog(), func(m core.Metric) bool { return m.Detail && m.Name == point.Name })
}

// probeOf returns a snapshot that needs a watcher's rights to send, and changes no number. Any gauge
// would join the fleet's own: even the store's being readable could end an alert.
func probeOf(snapshot core.Snapshot) core.Snapshot {
	point, _ := snapshot.Point(core.MetricCollectionErrors)
	point.Value = 0
	snapshot.Points, snapshot.Backlog = []core.Point{point}, false
	return snapshot
}

// pushOnce allows the time that a sampler would, and closes the sink.
func pushOnce(ctx context.Context, out io.Writer, sink cloudSink, snapshot core.Snapshot) error {
	if closer, ok := sink.(io.Closer); ok {
		defer closer.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, snapshot.Interval*4/5)
	defer cancel()
	if err := sink.Push(ctx, snapshot); err != nil {
		return fmt.Errorf("cannot send to %s: %w", sink, err)
	}
	fmt.Fprintf(out, "Sent to %s, for fleet %q: only a 0 for %s, which moves no fleet.\n", sink, snapshot.Fleet, core.MetricCollectionErrors)
	return nil
}

func checkSizing(out io.Writer, w *watcher, source *listingStore) error {
	if w.config.Sizing == nil {
		return nil
	}
	if err := source.checkCountsRunning(); err != nil {
		return err
	}
	if len(source.listed()) == 0 {
		fmt.Fprintln(out, "The store lists no queue of this fleet, so it is not known to count running jobs. Check again with a job waiting.")
	}
	fmt.Fprintln(out, "There is no size yet, and none is sent: a size takes minutes of reads, and check reads once.")
	return nil
}

func printGauges(out io.Writer, from *store, snapshot core.Snapshot) error {
	fmt.Fprintf(out, "Read %s:\n", from)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, point := range snapshot.Points {
		if point.Kind != core.Gauge {
			continue
		}
		series := []string{point.Name}
		for _, label := range point.Labels {
			series = append(series, fmt.Sprintf("%s=%q", label.Key, label.Value))
		}
		fmt.Fprintf(table, "  %s\t%s\n", strings.Join(series, " "), strconv.FormatFloat(point.Value, 'f', -1, 64))
	}
	return table.Flush()
}
