// Command local shows scalesignal end to end, with no account and no network.
//
// A real watcher reads an embedded SQLite queue, and publishes a size through the real sink to a fake CloudWatch.
// A small model of a platform follows that size with modelled workers. The clock is virtual, so an hour takes seconds.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	targetWait  = 10 * time.Minute
	statedSlots = 8 // wrong on purpose
	trueSlots   = 2
	minimum     = 1
	batchJobs   = 900
	jobLength   = 20 * time.Second
	// warmUp outlasts the minutes in which a new watcher gives no size.
	warmUp = 7 * time.Minute
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "local:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	w, err := newWorld(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	for range warmUp / interval {
		if err := w.step(ctx); err != nil {
			return err
		}
	}

	fmt.Fprintf(out, "A job may wait %.0f s. The settings say that a worker runs %d jobs at once, but it runs only %d.\n",
		targetWait.Seconds(), statedSlots, trueSlots)
	fmt.Fprintf(out, "A batch of %d jobs of %.0f s arrives at a fleet of %d. The cloud is a fake, and the workers are a model.\n\n",
		batchJobs, jobLength.Seconds(), w.fleet.size())
	if err := w.queue.enqueue(ctx, batchJobs); err != nil {
		return err
	}
	story := newNarrator(out)
	for since := interval; since < time.Hour; since += interval {
		if err := w.step(ctx); err != nil {
			return err
		}
		queued, running, longestWait, err := w.queue.count(ctx)
		if err != nil {
			return err
		}
		size, _ := w.watcher.Size()
		story.printNewWarnings(size)
		done := queued+running == 0 && w.fleet.size() == minimum
		if done || since%time.Minute == interval {
			story.printRow(since, queued, running, w.fleet.size(), size)
		}
		if done {
			fmt.Fprintf(out, "\nThe longest wait was %.0f s, and the fleet is back at its minimum of %d.\n", longestWait, minimum)
			return nil
		}
	}
	return errors.New("the fleet did not return to its minimum within an hour")
}
