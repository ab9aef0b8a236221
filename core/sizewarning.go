package core

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/sizer"
)

const (
	// warnAfter is how long a trouble must last to be worth telling. An estimate can be off for a few reads.
	warnAfter = time.Minute
	// maxWarnings bounds the troubles that are remembered as logged.
	maxWarnings = 1000
)

type warningKey struct {
	trouble sizer.Trouble
	queue   string
}

// A warningLog passes on the sizer's warnings that last, and logs each once.
type warningLog struct {
	since  map[warningKey]time.Time
	logged map[warningKey]bool
}

func (l *warningLog) standing(at time.Time, warnings []sizer.Warning, logger *slog.Logger) []Warning {
	standing, since := []Warning{}, make(map[warningKey]time.Time, len(warnings))
	for _, w := range warnings {
		key := warningKey{w.Trouble, w.Queue}
		began, lasting := l.since[key]
		if !lasting {
			began = at
		}
		if since[key] = began; at.Sub(began) < warnAfter && w.Trouble != sizer.AtBottleneck {
			continue
		}
		warning := describe(w)
		if standing = append(standing, warning); !l.logged[key] && len(l.logged) < maxWarnings {
			if l.logged == nil {
				l.logged = map[warningKey]bool{}
			}
			l.logged[key] = true
			logger.Warn("scalesignal: "+warning.Message, "event", warning.Event, "queue", w.Queue, "fix", warning.Fix)
		}
	}
	l.since = since
	return standing
}

func describe(w sizer.Warning) Warning {
	say := func(event, format, fix string) Warning {
		return Warning{Event: event, Queue: w.Queue, Message: fmt.Sprintf(format, w.Stated, w.Found), Fix: fix}
	}
	const contradicted, correct = "setting_contradicted", "the measured value is in use: correct the setting, or leave it out"
	switch w.Trouble {
	case sizer.WrongSlots:
		return say(contradicted, "slots_per_instance is %.0f, but an instance runs %.0f jobs at once", correct)
	case sizer.WrongStartup:
		return say(contradicted, "startup_seconds is %.0f, but instances start in about %.0f s", "the measured value is in use: set it, so that a restart does not forget it")
	case sizer.WrongJobDuration:
		return say(contradicted, "job_seconds is %g, but jobs take about %.3g s", correct)
	case sizer.QueueUnserved:
		return say("queue_unserved", "no worker takes the %.0[2]f jobs of a queue, so they add no instances",
			"have the workers serve it, or leave it out of the fleet's queues; if no worker runs at all, see why they do not start")
	case sizer.AtBottleneck:
		return say("bottleneck", "the jobs ask for %.0f instances, but more than %.0f brought no more throughput",
			"look for what the jobs share, such as a database, a lock or a rate limit")
	case sizer.DeadClaims:
		return say("dead_claims", "live workers can account for %.0f running jobs, but the store shows %.0f",
			"see whether workers are crashing, and have the job library rescue their jobs sooner")
	}
	return say("fleet_not_following", "%.0f instances were asked for, but only %.0f have come",
		"check the platform's capacity and quotas, that new workers start, and that its autoscaler reads the size")
}
