package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

const (
	// maxPrintedQueues keeps the table on a screen.
	maxPrintedQueues = 20
	// neglectedAfter is how long a job waits, with none of its queue running, before it looks forgotten.
	neglectedAfter = 5 * time.Minute
)

// printQueues says what the store told of each queue, the busiest first, and what it never can.
func printQueues(out io.Writer, kind source, depths []core.QueueDepth) error {
	depths = slices.SortedFunc(slices.Values(depths), func(a, b core.QueueDepth) int {
		return cmp.Or(cmp.Compare(b.Queued+b.Running, a.Queued+a.Running), cmp.Compare(a.Queue, b.Queue))
	})
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(depths) > 0 {
		fmt.Fprintln(table, "Queues, with - for unknown:\n  QUEUE\tQUEUED\tRUNNING\tWORKERS\tSLOTS\tJOB LENGTH\tDUE IN 10 MIN\tSERVED WITH")
	}
	for _, d := range depths[:min(len(depths), maxPrintedQueues)] {
		var due int64
		for _, step := range d.Due {
			due += step.Jobs
		}
		length := known(d.JobDuration > 0, d.JobDuration.Round(time.Millisecond))
		if d.JobDuration == 0 && d.EndedKnown {
			length = "to be measured"
		}
		fmt.Fprintf(table, "  %s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", strconv.Quote(d.Queue), d.Queued, known(!d.RunningUnknown, d.Running), known(d.WorkersKnown, d.Workers),
			known(d.Slots > 0, d.Slots), length, known(due > 0, due), known(len(d.ServedWith) > 0, strings.Trim(fmt.Sprintf("%.100q", d.ServedWith), "[]")))
	}
	if more := len(depths) - maxPrintedQueues; more > 0 {
		fmt.Fprintf(table, "  and %d more\n", more)
	}
	if kind.cannotTell != "" {
		fmt.Fprintf(table, "This store cannot tell %s.\n", kind.cannotTell)
	}
	return table.Flush()
}

func known(is bool, value any) string {
	if !is {
		return "-"
	}
	return fmt.Sprint(value)
}

// fleetQueues returns the named queues, and after them those that the store says are served with one.
func fleetQueues(named []string, depths []core.QueueDepth) []string {
	queues := slices.Clone(named)
	for _, depth := range depths {
		for _, other := range depth.ServedWith {
			if slices.Contains(named, depth.Queue) && !slices.Contains(queues, other) {
				queues = append(queues, other)
			}
		}
	}
	return queues
}

// doubtQueues takes all that a source listed, and doubts that the fleet's queues are the right ones.
func doubtQueues(kind source, named []string, depths []core.QueueDepth) (doubts []string) {
	queues := fleetQueues(named, depths)
	if unnamed := queues[len(named):]; len(unnamed) > 0 {
		doubts = append(doubts, fmt.Sprintf("The workers also serve %.100q, which counts too. Add it to %s, or a watcher that starts while the fleet is at zero will not know.",
			unnamed, queuesSetting))
	}
	if len(named) == 0 && kind.mixesFleets && len(depths) > 1 {
		doubts = append(doubts, fmt.Sprintf("The store has several queues, and does not say who serves them, so all count as this fleet's. If some are another's, set %s.", queuesSetting))
	}
	for _, d := range depths {
		if len(named) > 0 && !slices.Contains(queues, d.Queue) && d.Running == 0 && d.OldestQueued > neglectedAfter {
			doubts = append(doubts, fmt.Sprintf("Jobs wait in queue %.100q, and none runs. If this fleet serves it, add it to %s.", d.Queue, queuesSetting))
		}
	}
	return doubts
}
