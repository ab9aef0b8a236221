package asynqscale_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	asynqscale "github.com/scalesignal/scalesignal/middleware/asynq"
	"github.com/scalesignal/scalesignal/middleware/internal/middlewaretest"
)

var errRateLimited = errors.New("rate limited")

// asynqLibrary is asynq on a Redis of its own.
type asynqLibrary struct {
	connection asynq.RedisClientOpt
	client     *asynq.Client
	poll       time.Duration
}

func openLibrary(t *testing.T) asynqLibrary {
	connection := asynq.RedisClientOpt{Addr: testenv.Redis(t)}
	client := asynq.NewClient(connection)
	t.Cleanup(func() { client.Close() })
	return asynqLibrary{connection, client, 20 * time.Millisecond}
}

func (l asynqLibrary) Enqueue(t *testing.T, queue string, actions ...string) {
	for _, action := range actions {
		l.add(t, action, asynq.Queue(queue))
	}
}

func (l asynqLibrary) add(t *testing.T, action string, options ...asynq.Option) {
	_, err := l.client.Enqueue(asynq.NewTask("send", []byte(action), asynq.Queue("emails"), asynq.MaxRetry(0)), options...)
	require.NoError(t, err)
}

func (l asynqLibrary) Run(ctx context.Context, w *middlewaretest.Worker) error {
	config := asynq.Config{
		Queues: map[string]int{}, LogLevel: asynq.FatalLevel, ShutdownTimeout: w.Finish,
		TaskCheckInterval: l.poll, DelayedTaskCheckInterval: 200 * time.Millisecond,
		RetryDelayFunc: func(int, error, *asynq.Task) time.Duration { return 0 },
		IsFailure:      func(err error) bool { return !errors.Is(err, errRateLimited) },
	}
	for name, slots := range w.Queues {
		config.Queues[name] = 1
		config.Concurrency += slots
	}
	handler := asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error { return w.Work(ctx, string(task.Payload())) })
	return asynqscale.Run(ctx, l.connection, config, handler, asynqscale.Config{
		Sink: w.OpenSink, Protection: w.Protection, Adjust: w.Adjust, OnStart: func(sampler *core.Sampler) { w.Started <- sampler },
	})
}

func TestAsynqMiddleware(t *testing.T) {
	middlewaretest.Run(t, func(t *testing.T) middlewaretest.Library { return openLibrary(t) })
	for name, test := range map[string]func(*testing.T, asynqLibrary){
		"every ending is counted":         asynqCountsEveryEnding,
		"the settings are asynq's":        theSettingsAreAsynqs,
		"a stuck handler holds up no end": aStuckHandlerHoldsUpNoEnd,
		"protection costs a task no time": protectionCostsATaskNoTime,
		"a short task does not wait":      aShortTaskDoesNotWait,
		"a slow stop is no error":         aSlowStopIsNoError,
	} {
		t.Run(name, func(t *testing.T) { test(t, openLibrary(t)) })
	}
}

func asynqCountsEveryEnding(t *testing.T, library asynqLibrary) {
	library.Enqueue(t, "emails", "succeed", "skip", "revoke", "panic")
	library.add(t, "fail", asynq.MaxRetry(1))
	library.add(t, "limited", asynq.MaxRetry(1))
	library.add(t, "overrun", asynq.Timeout(2*time.Second))
	limit := make(chan error, 1)
	limit <- errRateLimited
	close(limit)
	w := (&middlewaretest.Worker{Queues: map[string]int{"emails": 2}, Work: func(ctx context.Context, action string) error {
		switch action {
		case "fail":
			return assert.AnError
		case "limited":
			return <-limit
		case "skip":
			return fmt.Errorf("never: %w", asynq.SkipRetry)
		case "revoke":
			return asynq.RevokeTask
		case "panic":
			panic("oh")
		case "overrun":
			<-ctx.Done()
		}
		return nil
	}}).Start(t, library)
	middlewaretest.AwaitEnded(t, w.Sampler, map[string]float64{
		"send emails completed": 2, "send emails failed": 2, "send emails deferred": 1,
		"send emails aborted": 2, "send emails error": 1, "send emails expired": 1,
	})
	middlewaretest.AwaitLoad(t, w.Sampler, middlewaretest.Load{})
}

func theSettingsAreAsynqs(t *testing.T, library asynqLibrary) {
	t.Setenv("SCALESIGNAL_TARGET_WAIT", "140")
	settings := func(from asynq.Config) (config core.Config) {
		require.NoError(t, asynqscale.Run(middlewaretest.Cancelled(t), library.connection, from, asynq.NewServeMux(), asynqscale.Config{
			Adjust: (&middlewaretest.Worker{}).Adjust, OnStart: func(sampler *core.Sampler) { config = sampler.Config() },
		}))
		assert.Empty(t, config.Sizing.PerQueue, "a priority is no slot")
		return config
	}
	config := settings(asynq.Config{Concurrency: 5, Queues: map[string]int{"emails": 6, "video": 2, "ignored": 0}})
	assert.Equal(t, []any{5, []string{"emails", "video"}}, []any{config.Slots, config.Queues})
	config = settings(asynq.Config{})
	assert.Equal(t, []any{runtime.NumCPU(), []string{"default"}}, []any{config.Slots, config.Queues})
}

func aStuckHandlerHoldsUpNoEnd(t *testing.T, library asynqLibrary) {
	stuck := make(middlewaretest.Gate)
	defer close(stuck)
	library.add(t, "", asynq.Timeout(2*time.Second))
	w := (&middlewaretest.Worker{Queues: map[string]int{"emails": 1}, Finish: time.Hour, Work: func(context.Context, string) error {
		return stuck.Wait(context.Background())
	}}).Start(t, library)
	middlewaretest.AwaitLoad(t, w.Sampler, middlewaretest.Load{Busy: 1})
	w.Signal()
	middlewaretest.Receive(t, w.Stopped)
}

// timeLeft is a job that tells how much of its timeout it has.
func timeLeft(left chan<- time.Duration) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error {
		deadline, _ := ctx.Deadline()
		left <- time.Until(deadline)
		return nil
	}
}

func protectionCostsATaskNoTime(t *testing.T, library asynqLibrary) {
	left := make(chan time.Duration, 2)
	w := &middlewaretest.Worker{Queues: map[string]int{"emails": 2}, Work: timeLeft(left)}
	task := middlewaretest.Protect(t, w)
	task.Delay.Store(int64(2500 * time.Millisecond))
	library.add(t, "", asynq.Timeout(time.Minute))
	w.Start(t, library)
	assert.Greater(t, middlewaretest.Receive(t, left), 58*time.Second, "asynq rounds a deadline down to a second")
	task.Delay.Store(0)
	middlewaretest.AwaitEnded(t, w.Sampler, map[string]float64{"send emails completed": 1})
}

func aShortTaskDoesNotWait(t *testing.T, library asynqLibrary) {
	left := make(chan time.Duration, 2)
	w := &middlewaretest.Worker{Queues: map[string]int{"emails": 2}}
	task := middlewaretest.Protect(t, w)
	task.Delay.Store(int64(3 * time.Second))
	w.Work = timeLeft(left) // it may begin unprotected
	library.add(t, "", asynq.Timeout(3*time.Second))
	w.Start(t, library)
	assert.Greater(t, middlewaretest.Receive(t, left), time.Second)
	task.Delay.Store(0)
	middlewaretest.AwaitEnded(t, w.Sampler, map[string]float64{"send emails completed": 1})
}

// The worker checks that Run returns no error.
func aSlowStopIsNoError(t *testing.T, library asynqLibrary) {
	library.poll = time.Minute
	library.Enqueue(t, "emails", "")
	w := (&middlewaretest.Worker{Queues: map[string]int{"emails": 2}, Work: middlewaretest.Succeed, Finish: time.Millisecond}).Start(t, library)
	middlewaretest.AwaitEnded(t, w.Sampler, map[string]float64{"send emails completed": 1})
	w.Signal()
	middlewaretest.Receive(t, w.Stopped)
}
