// Package middlewaretest has the tests that every middleware must pass, on its real library and server.
package middlewaretest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Run has what both libraries must do alike. Each case gets an empty store.
func Run(t *testing.T, open func(*testing.T) Library) {
	for name, test := range map[string]func(*testing.T, Library){
		"fleets share a store":         fleetsShareAStore,
		"the signal lets jobs finish":  theSignalLetsJobsFinish,
		"a late job is handed back":    aLateJobIsHandedBack,
		"a refused job is handed back": aRefusedJobIsHandedBack,
		"a busy task drains and rests": aBusyTaskDrainsAndRests,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func fleetsShareAStore(t *testing.T, library Library) {
	library.Enqueue(t, "emails", make([]string, 10)...)
	library.Enqueue(t, "reports", make([]string, 5)...)
	emails, reports := make(Gate), make(Gate)
	defer close(emails)
	mailerA := (&Worker{Queues: map[string]int{"emails": 3}, Work: emails.Hold}).Start(t, library)
	mailerB := (&Worker{Queues: map[string]int{"emails": 3}, Work: emails.Hold}).Start(t, library)
	reporter := (&Worker{Queues: map[string]int{"reports": 2}, Work: reports.Hold}).Start(t, library)
	AwaitLoad(t, mailerA.Sampler, Load{Queued: 4, Running: 6, Busy: 3})
	AwaitLoad(t, mailerB.Sampler, Load{Queued: 4, Running: 6, Busy: 3})
	AwaitLoad(t, reporter.Sampler, Load{Queued: 3, Running: 2, Busy: 2})

	close(reports)
	AwaitLoad(t, reporter.Sampler, Load{})
	AwaitEnded(t, reporter.Sampler, map[string]float64{"send reports completed": 5})
	AwaitLoad(t, mailerA.Sampler, Load{Queued: 4, Running: 6, Busy: 3})
}

// With a job held in each queue, neither queue may go on claiming while the other drains.
func theSignalLetsJobsFinish(t *testing.T, library Library) {
	held, queues := make(Gate), map[string]int{"emails": 2, "reports": 2}
	library.Enqueue(t, "emails", "")
	library.Enqueue(t, "reports", "")
	w := (&Worker{Queues: queues, Work: held.Hold, Finish: Patience}).Start(t, library)
	AwaitLoad(t, w.Sampler, Load{Running: 2, Busy: 2})
	w.AwaitLimit(t, 4)

	w.Signal()
	w.AwaitLimit(t, 2)
	settle()
	library.Enqueue(t, "emails", "")
	library.Enqueue(t, "reports", "")
	settle()
	AwaitLoad(t, w.Sampler, Load{Queued: 2, Running: 2, Busy: 2})

	close(held)
	Receive(t, w.Stopped)
	last, _ := w.sink.Latest()
	assert.True(t, last.Final)
	AwaitEnded(t, w.Sampler, map[string]float64{"send emails completed": 1, "send reports completed": 1})
	next := (&Worker{Queues: queues, Work: Succeed}).Start(t, library)
	AwaitLoad(t, next.Sampler, Load{})
	AwaitEnded(t, next.Sampler, map[string]float64{"send emails completed": 1, "send reports completed": 1})
}

// settle outlasts several polls of either library, to show that something does not happen.
func settle() { time.Sleep(200 * time.Millisecond) }

func aLateJobIsHandedBack(t *testing.T, library Library) {
	library.Enqueue(t, "emails", "")
	library.Enqueue(t, "emails", "with an error of its own")
	w := (&Worker{Queues: map[string]int{"emails": 2}, Finish: time.Millisecond, Work: func(ctx context.Context, action string) error {
		if <-ctx.Done(); action != "" {
			return errors.New("signal: killed")
		}
		return ctx.Err()
	}}).Start(t, library)
	AwaitLoad(t, w.Sampler, Load{Running: 2, Busy: 2})
	w.Signal()
	Receive(t, w.Stopped)
	AwaitEnded(t, w.Sampler, map[string]float64{"send emails cancelled": 2})

	next := (&Worker{Queues: w.Queues, Work: Succeed}).Start(t, library)
	AwaitEnded(t, next.Sampler, map[string]float64{"send emails completed": 2})
}

func aRefusedJobIsHandedBack(t *testing.T, library Library) {
	w := &Worker{Queues: map[string]int{"emails": 2}, Work: Succeed}
	task := Protect(t, w)
	task.Blocked.Store(true)
	library.Enqueue(t, "emails", "", "", "")
	w.Start(t, library).AwaitLimit(t, 0)
	settle()
	AwaitLoad(t, w.Sampler, Load{Queued: 3})
	AwaitEnded(t, w.Sampler, map[string]float64{})

	task.Blocked.Store(false)
	w.Skip(time.Minute)
	AwaitEnded(t, w.Sampler, map[string]float64{"send emails completed": 3})
	w.AwaitLimit(t, 2)
	w.Signal()
	Receive(t, w.Stopped)
	assert.False(t, task.Protected("task"))
}

func aBusyTaskDrainsAndRests(t *testing.T, library Library) {
	held := make(Gate)
	// A drain is no shutdown, so it must not cut a job short.
	w := &Worker{Queues: map[string]int{"emails": 2}, Work: held.Hold, Finish: time.Millisecond}
	task := Protect(t, w)
	library.Enqueue(t, "emails", "")
	AwaitLoad(t, w.Start(t, library).Sampler, Load{Running: 1, Busy: 1})
	settle()

	w.Skip(w.Protection.MaxShift)
	w.AwaitLimit(t, 1)
	settle()
	library.Enqueue(t, "emails", "")
	settle()
	AwaitLoad(t, w.Sampler, Load{Queued: 1, Running: 1, Busy: 1})

	close(held)
	task.awaitUnprotected(t)
	settle()
	AwaitLoad(t, w.Sampler, Load{Queued: 1})
	w.Skip(time.Minute)
	AwaitEnded(t, w.Sampler, map[string]float64{"send emails completed": 2})
}
