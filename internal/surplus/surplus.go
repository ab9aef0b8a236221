// Package surplus chooses which tasks of an ECS service must drain, with no leader.
//
// Every task sorts the tasks of its deployment by a hash of their names. If the service wants n tasks, the first n
// stay, and the rest are the surplus. Those sort last for as long as they drain, so tasks that poll ECS at different
// times agree. One poll is called a look. The package reads no clock, and does I/O only through a [Reader].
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
	// confirmIntervals delays the drain of an old deployment's task until a second look, in case its replacements crash as
	// they start. That is 45 s by default; ECS itself counts a task with no health check as healthy after 40.
	confirmIntervals = 3
)

// An Elector polls the service, and decides whether one task is surplus. It is not safe for concurrent use.
type Elector struct {
	Reader Reader
	// Name is any text that differs from task to task. It seeds the jitter, which is needed even before a look has succeeded.
	Name string
	// Interval is the least time between looks. The default is [DefaultInterval].
	Interval time.Duration

	looks    int // successful ones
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
	// ExitCounts is whether the deployment's circuit breaker might count a failure if this task exited by itself now.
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
		// Without jitter, tasks that were throttled together would retry together, and be throttled again.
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
	case service.Unhealthy: // the extra task is this one's replacement
		return true, nil
	case deployment.Pending > 0: // ECS will stop the pending tasks first, as they have no protection yet
		return false, nil
	}
	return e.ranksPast(ctx, quota, service.Task, deployment.Running)
}

// ranksPast reports whether at least quota tasks rank before this one. Listing 1,000 tasks would cost each of them
// ten calls, so it treats the pages read so far as a sample, and stops once that is conclusive.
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
		// A false positive drains a task that is needed. A false negative only delays the drain, so it needs less evidence.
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

// nextLook returns the wait before the next look, which keeps the fleet within callsPerSecond even while it shrinks. A look
// then costs up to three calls, counting the release of protection, or six if the list of tasks has several pages.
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

// draw returns a pseudo-random number from 0 to 1, for jitter. It differs by task and by look.
func (e *Elector) draw() float64 {
	return float64(hash(e.Name+"/"+strconv.Itoa(e.looks+e.failures))) / math.MaxUint64
}

// hash is a task's sort key. Its name would not do: if ECS lists by name, a page would be a biased sample.
func hash(task string) uint64 {
	sum := sha256.Sum256([]byte(task))
	return binary.BigEndian.Uint64(sum[:])
}
