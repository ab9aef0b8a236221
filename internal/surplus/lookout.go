package surplus

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

// A Lookout is an [Elector] that logs new errors and misconfigurations, and times its outages. It is not safe for concurrent use.
type Lookout struct {
	Elector Elector
	Now     func() time.Time
	Logger  *slog.Logger

	failingSince time.Time
	problems     []string
}

// Look calls [Elector.Look], and reports whether it succeeded.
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

// BlindFor is how long the service has been unreadable, or 0 if the last look succeeded.
func (l *Lookout) BlindFor() time.Duration {
	if l.failingSince.IsZero() {
		return 0
	}
	return l.Now().Sub(l.failingSince)
}
