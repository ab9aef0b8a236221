// Package surplus chooses which tasks of an ECS service must drain, with no leader.
//
// Every task ranks the tasks of its deployment by a hash of their names. As many as the service wants
// stay, from the first, and the rest are the surplus. Those rank last for as long as they drain, so
// tasks that look at different times agree. The package reads no clock, and does I/O only through a [Reader].
package surplus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// DefaultInterval is the time between the looks of a task in a small fleet.
	DefaultInterval = 15 * time.Second
	// TimeToStop is how long a drained task stays unprotected for ECS to stop it. AWS does not say what is enough.
	TimeToStop = 30 * time.Second

	pageSize = 100
	// callsPerSecond is what one fleet may use of the 20 that ECS allows a whole account.
	callsPerSecond = 5
	maxBackoff     = 5 * time.Minute
	// A replaced task looks again after this many intervals before it drains, in case the new tasks crash as
	// they start. That is 45 s by default, and ECS itself trusts a task with no health check after 40.
	confirmIntervals = 3
)

// An Elector looks at the service for one task. It is not safe for concurrent use.
type Elector struct {
	Reader Reader
	// Name is any text that differs from task to task. It spreads their looks, also before one has worked.
	Name string
	// Interval is the least time between looks. The default is [DefaultInterval].
	Interval time.Duration

	looks    int // that worked
	failures int
	wait     time.Duration // between looks, before jitter
	replaced bool          // the last look found the task to be the surplus of an old deployment
}

// A Verdict is what one look found.
type Verdict struct {
	// Surplus is whether this task must drain.
	Surplus bool
	// Crowded is whether the service has more tasks than it wants, or is deploying. ECS may then refuse protection.
	Crowded bool
	// Successor is whether this task belongs to a deployment that is replacing another.
	Successor bool
	// ExitCounts is whether ECS might hold it against a deployment if this task exited by itself now.
	ExitCounts bool
	// Problems are settings of the service that should change, each with its fix.
	Problems []string
	// Next is how long to wait before the next look. It is set after an error too.
	Next time.Duration
}

// Look reads the service, and says whether this task must drain.
func (e *Elector) Look(ctx context.Context) (Verdict, error) {
	interval := cmp.Or(e.Interval, DefaultInterval)
	verdict, err := e.look(ctx, interval)
	if err != nil {
		e.wait = max(interval, e.wait, min(2*e.wait, maxBackoff))
		e.failures++
		// Tasks that were throttled together would be so again and again.
		return Verdict{Next: time.Duration((0.5 + e.draw()) * float64(e.wait))}, err
	}
	return verdict, nil
}

func (e *Elector) look(ctx context.Context, interval time.Duration) (Verdict, error) {
	service, err := e.Reader.Describe(ctx)
	if err != nil {
		return Verdict{}, err
	}
	own := slices.IndexFunc(service.Deployments, func(d Deployment) bool { return d.ID == service.Deployment })
	if own < 0 {
		return Verdict{}, fmt.Errorf("the service does not list this task's deployment, %.100q", service.Deployment)
	}
	chosen, err := e.isChosen(ctx, service, own)
	if err != nil {
		return Verdict{}, err
	}
	deploying := len(service.Deployments) > 1
	verdict := Verdict{
		Surplus: chosen, Crowded: deploying || service.tasks() > service.Desired, Successor: deploying && own == 0,
		ExitCounts: deploying && service.CircuitBreaker, Problems: service.problems(), Next: e.nextLook(service, interval),
	}
	if chosen && own > 0 && !e.replaced {
		verdict.Surplus, verdict.Next = false, confirmIntervals*interval
	}
	e.replaced = chosen && own > 0
	return verdict, nil
}

func (e *Elector) isChosen(ctx context.Context, service Service, own int) (bool, error) {
	deployment, quota := service.Deployments[own], service.quota(own)
	switch {
	case quota == 0:
		return true, nil
	case deployment.Running <= quota:
		return false, nil
	case service.Unhealthy: // the task too many is its replacement
		return true, nil
	case deployment.Pending > 0: // ECS is about to stop those, which have no protection yet
		return false, nil
	}
	return e.ranksPast(ctx, quota, service.Task, deployment.Running)
}

// ranksPast reports whether at least quota tasks rank before this one. Whole lists would cost a fleet of 1,000
// ten calls a task, so it takes the pages read so far for a sample, and reads on only while that leaves doubt.
func (e *Elector) ranksPast(ctx context.Context, quota int, task string, running int) (bool, error) {
	own, before, listed := hash(task), 0, map[string]bool{}
	for token := ""; ; {
		page, next, err := e.Reader.List(ctx, token)
		if err != nil {
			return false, err
		}
		for _, other := range page {
			if !listed[other] && hash(other) < own {
				before++
			}
			listed[other] = true
		}
		if token = next; before >= quota || token == "" {
			return before >= quota, nil
		}
		if running <= pageSize || len(listed) < pageSize || len(listed) >= running {
			continue
		}
		// A wrong yes drains a task that is needed. A wrong no only leaves it to a later look, so it needs less proof.
		switch rank, deviation := estimateRank(before, len(listed), running); {
		case rank-3*deviation >= float64(quota):
			return true, nil
		case rank+deviation < float64(quota):
			return false, nil
		}
	}
}

// estimateRank scales a sample up to the whole: with 30 of 100 before it, a task of 1,000 ranks 300, give or take 44.
func estimateRank(before, sample, all int) (rank, deviation float64) {
	share := float64(before+1) / float64(sample+2) // never quite 0 or 1, which would claim certainty
	unread := float64(all - sample)
	rank = float64(before) + unread*float64(before)/float64(sample)
	return rank, math.Sqrt(share * (1 - share) * unread * float64(all) / float64(sample))
}

// nextLook keeps the fleet within callsPerSecond while it shrinks. A look then costs a task up to three calls
// with the release of its protection, and up to six where the list has several pages.
func (e *Elector) nextLook(service Service, interval time.Duration) time.Duration {
	tasks, calls := max(service.tasks(), service.Desired), 3
	if tasks > pageSize {
		calls = 6
	}
	e.wait = max(interval, time.Duration(tasks*calls)*time.Second/callsPerSecond)
	e.looks++
	share := e.draw()
	if e.looks > 1 { // the first wait spreads tasks that started together over the whole interval
		share = 0.9 + 0.2*share
	}
	return time.Duration(share * float64(e.wait))
}

// draw is from 0 to 1, and differs by task and by look.
func (e *Elector) draw() float64 {
	return float64(hash(e.Name+"/"+strconv.Itoa(e.looks+e.failures))) / math.MaxUint64
}

// hash ranks the tasks. Their names would not do: if ECS lists by name, a page would be no fair sample.
func hash(task string) uint64 {
	sum := sha256.Sum256([]byte(task))
	return binary.BigEndian.Uint64(sum[:])
}
