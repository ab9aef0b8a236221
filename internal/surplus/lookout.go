package surplus

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

// A Lookout is an [Elector] that logs what changes, and knows for how long it has failed. It is not safe for concurrent use.
type Lookout struct {
	Elector Elector
	Now     func() time.Time
	Logger  *slog.Logger

	failingSince time.Time
	problems     []string
}

// Look is [Elector.Look], and whether that worked.
func (l *Lookout) Look(ctx context.Context) (verdict Verdict, seen bool) {
	verdict, err := l.Elector.Look(ctx)
	failing := !l.failingSince.IsZero()
	if err != nil {
		if !failing && ctx.Err() == nil {
			l.failingSince = l.Now()
			l.Logger.Warn("scalesignal: cannot read the task's ECS service; jobs go on", "event", "service_unreadable", "error", err)
		}
		return verdict, false
	}
	if failing {
		l.Logger.Info("scalesignal: the task's ECS service can be read again", "event", "service_readable")
	}
	for _, problem := range verdict.Problems {
		if !slices.Contains(l.problems, problem) {
			l.Logger.Warn("scalesignal: "+problem, "event", "service_misconfigured")
		}
	}
	l.failingSince, l.problems = time.Time{}, verdict.Problems
	return verdict, true
}

// BlindFor is the time since the first of the looks that have failed in a row, or 0.
func (l *Lookout) BlindFor() time.Duration {
	if l.failingSince.IsZero() {
		return 0
	}
	return l.Now().Sub(l.failingSince)
}
