package riverscale

import (
	"context"
	"errors"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/middleware/internal/instance"
)

// countJobs is middleware, because River's hooks miss the end of a job that panics.
func countJobs(fleet *instance.Instance) river.WorkerMiddlewareFunc {
	return func(ctx context.Context, row *rivertype.JobRow, next func(context.Context) error) error {
		job := core.Job{Kind: row.Kind, Queue: row.Queue}
		if row.AttemptedAt != nil {
			job.ReadyAge, job.HasReadyAge = row.AttemptedAt.Sub(row.ScheduledAt), true
		}
		err := fleet.Track(ctx, job, next)
		if errors.Is(err, instance.ErrRefused) {
			return river.JobSnooze(0)
		}
		return err
	}
}

func classify(err error) core.Outcome {
	switch {
	case errors.As(err, new(*river.JobSnoozeError)):
		return core.OutcomeDeferred
	case errors.As(err, new(*river.JobCancelError)):
		return core.OutcomeAborted
	}
	return ""
}
