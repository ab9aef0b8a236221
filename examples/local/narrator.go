package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// A narrator prints the story.
type narrator struct {
	out    io.Writer
	warned map[core.Warning]bool
}

func newNarrator(out io.Writer) narrator {
	fmt.Fprintln(out, "minute  queued  running  slots a worker  reason     workers")
	return narrator{out, map[core.Warning]bool{}}
}

func (n narrator) printNewWarnings(size core.Size) {
	for _, warning := range size.Warnings {
		if kind := (core.Warning{Event: warning.Event, Fix: warning.Fix}); !n.warned[kind] {
			n.warned[kind] = true
			fmt.Fprintf(n.out, "        %s: %s\n", warning.Event, warning.Message)
		}
	}
}

func (n narrator) printRow(since time.Duration, queued, running, workers int, size core.Size) {
	slots := "-"
	if len(size.Queues) > 0 {
		slots = fmt.Sprintf("%.0f (%s)", size.Queues[0].Slots.Value, size.Queues[0].Slots.From)
	}
	fmt.Fprintf(n.out, "%6.0f  %6d  %7d  %-14s  %-9s  %2d %s\n", since.Minutes(), queued, running, slots, size.Reason, workers, strings.Repeat("#", workers))
}
