package redissource

import (
	"context"
	_ "embed" // for the script
	"strconv"
	"strings"
)

// maxEventPages lets a read go through the 10,000 events that BullMQ keeps by default.
const maxEventPages = 20

//go:embed bullmq_events.lua
var bullMQEventsScript string

// A bullMQMark is a checkpoint in a queue's event stream. BullMQ keeps no total of ended attempts, and has no one event for an end.
// But between two marks, ended = started - the growth of the active list.
type bullMQMark struct {
	Event  string // the ID of the newest event; empty if there is none
	Active int64
	At     float64 // in Unix milliseconds
}

// An eventPage is a stretch of a queue's events.
type eventPage struct {
	Starts int64
	First  string // the ID after which it began, if the events up to that one were gone
	Last   string // the ID that it reached; empty if there were too few
}

// startsBetween returns the jobs that started between two marks. A busy queue drops events before they are read,
// or has more than a read goes through. It extrapolates over those from the events that were read.
func (p eventPage) startsBetween(from, to bullMQMark) (starts int64, known bool) {
	if p.First == "" && p.Last == to.Event {
		return p.Starts, true
	}
	began, ended := max(from.At, timeOf(from.Event)), timeOf(to.Event)
	read := timeOf(p.Last) - max(timeOf(p.First), began)
	if p.Last == "" || read <= 0 {
		return 0, false
	}
	return int64(float64(p.Starts) * (ended - began) / read), true
}

func timeOf(id string) (milliseconds float64) {
	text, _, _ := strings.Cut(id, "-")
	milliseconds, _ = strconv.ParseFloat(text, 64) // no ID gives 0
	return milliseconds
}

// countEnded brings each queue's total up to its mark, and reports which totals are known. One that cannot
// be followed starts again from 0. Each page has its own round trip, so that Redis serves others in between.
func (b *bullMQ) countEnded(ctx context.Context, server *server, marks []bullMQMark) (counted []bool, err error) {
	seen := make([]eventPage, len(b.queues))
	for i, q := range b.queues {
		seen[i].Last = q.countedTo.Event
	}
	for range maxEventPages {
		var behind []int
		var calls []call
		for i, q := range b.queues {
			if from, to := seen[i].Last, marks[i].Event; from != "" && to != "" && from != to {
				behind, calls = append(behind, i), append(calls, call{aboutQueue(q.name), q.keys("events"), []any{from, to}})
			}
		}
		if len(calls) == 0 {
			break
		}
		pages, err := runJSON[eventPage](ctx, server, bullMQEventsScript, calls...)
		if err != nil {
			for _, i := range behind {
				b.queues[i].ended, b.queues[i].countedTo = 0, bullMQMark{} // or a read that ran out of time would leave more for the next
			}
			return nil, err
		}
		for n, i := range behind {
			if pages[n].First == "" {
				pages[n].Starts, pages[n].First = seen[i].Starts+pages[n].Starts, seen[i].First
			}
			seen[i] = pages[n]
		}
	}

	counted = make([]bool, len(b.queues))
	for i, q := range b.queues {
		starts, known := seen[i].startsBetween(q.countedTo, marks[i])
		ended := starts - (marks[i].Active - q.countedTo.Active)
		if counted[i] = known && ended >= 0; counted[i] {
			q.ended += ended
		} else {
			q.ended = 0
		}
		q.countedTo = marks[i]
	}
	return counted, nil
}
