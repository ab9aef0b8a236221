package asynqscale

import (
	"context"
	"errors"

	"github.com/hibiken/asynq"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/middleware/internal/instance"
)

func countTasks(fleet *instance.Instance, next asynq.Handler) asynq.HandlerFunc {
	return func(ctx context.Context, task *asynq.Task) error {
		queue, _ := asynq.GetQueueName(ctx)
		return fleet.Track(ctx, core.Job{Kind: task.Type(), Queue: queue}, func(ctx context.Context) error {
			if err := next.ProcessTask(ctx, task); err != nil {
				return err
			}
			return ctx.Err() // asynq fails a task when its context ends, even if the handler succeeds later
		})
	}
}

func classifier(isFailure func(error) bool) func(error) core.Outcome {
	return func(err error) core.Outcome {
		switch {
		case errors.Is(err, asynq.SkipRetry) || errors.Is(err, asynq.RevokeTask):
			return core.OutcomeAborted
		case isFailure != nil && !isFailure(err):
			return core.OutcomeDeferred
		}
		return ""
	}
}
