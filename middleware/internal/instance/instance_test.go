package instance

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// setEnvironment takes names without their prefix, and leaves no other variable of ours.
func setEnvironment(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SCALESIGNAL_") || name == "ECS_AGENT_URI" {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("SCALESIGNAL_"+name, value)
	}
}

// open also returns what New logged.
func open(t *testing.T, config Config) (*Instance, string) {
	var log bytes.Buffer
	config.Adjust = func(c *core.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) }
	i, err := New(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(i.Close)
	return i, log.String()
}

func oneQueue() Config { return Config{Queues: map[string]int{"mail": 0}, Slots: 4} }

func TestTheLibraryOverrulesTheModule(t *testing.T) {
	own := Config{Queues: map[string]int{"mail": 6, "video": 2}, Slots: 8}
	for name, c := range map[string]struct {
		environment []string
		config      Config
		perQueue    map[string]core.QueueSizing
		warnings    []string
	}{
		"they agree": {
			[]string{"SLOTS=8", "QUEUES=video,mail", `PER_QUEUE={"mail": {"target_wait_seconds": 90}, "video": {"slots": 2}}`}, own,
			map[string]core.QueueSizing{"mail": {TargetWait: 90 * time.Second, Slots: 6}, "video": {Slots: 2}}, nil,
		},
		"they differ": {
			[]string{"SLOTS=16", "QUEUES=mail", `PER_QUEUE={"mail": {"slots": 8}}`}, own,
			map[string]core.QueueSizing{"mail": {Slots: 6}, "video": {Slots: 2}},
			[]string{"slots_per_instance module=16 library=8", `queues module=[mail] library="[mail video]"`, "per_queue.mail.slots module=8 library=6"},
		},
		"slots are shared": {
			[]string{`PER_QUEUE={"mail": {"slots": 2}}`}, oneQueue(),
			map[string]core.QueueSizing{"mail": {}}, []string{"per_queue.mail.slots module=2 library=0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			setEnvironment(t, append(c.environment, "FLEET=orders", "TARGET_WAIT=140")...)
			i, log := open(t, c.config)
			got := i.Sampler.Config()
			assert.Equal(t, []int{c.config.Slots, c.config.Slots}, []int{got.Slots, got.Sizing.Slots})
			assert.Len(t, got.Queues, len(c.config.Queues))
			assert.Equal(t, c.perQueue, got.Sizing.PerQueue)
			assert.Equal(t, len(c.warnings), strings.Count(log, "settings_differ"))
			for _, warning := range c.warnings {
				assert.Contains(t, log, warning)
			}
		})
	}
}

type namedSink struct {
	coretest.Sink
	name   string
	closed bool
}

func (s *namedSink) Name() string { return s.name }

func (s *namedSink) Close() error {
	s.closed = true
	return nil
}

func (s *namedSink) open(context.Context) (core.Sink, error) { return s, nil }

func TestTheEnvironmentAsksForOneSink(t *testing.T) {
	for variable, want := range map[string]platform{
		"CLOUDWATCH_NAMESPACE": {sink: "cloudwatch", finish: 20 * time.Second},
		"GCM_PROJECT":          {sink: "gcm", finish: 3 * time.Second},
		"AZURE_ENDPOINT":       {sink: "azure", finish: 20 * time.Second},
	} {
		setEnvironment(t, "FLEET=orders", variable+"=set")
		config, wrong := oneQueue(), &namedSink{name: "another"}
		failing := func(context.Context) (core.Sink, error) { return nil, errors.New("no region") }
		for _, config.Sink = range []func(context.Context) (core.Sink, error){nil, wrong.open, failing} {
			_, err := New(t.Context(), config)
			require.ErrorContains(t, err, "Config.Sink must be "+want.sink+".Open")
		}
		assert.True(t, wrong.closed)

		config.Sink = (&namedSink{name: want.sink}).open
		i, _ := open(t, config)
		assert.Len(t, i.Sampler.Config().Sinks, 1)
		assert.Equal(t, want.finish, i.finish)
	}
}

func TestOutsideAFleetJobsRunAndNothingIsOpened(t *testing.T) {
	setEnvironment(t)
	config := oneQueue()
	config.Protection = &ecsprotect.Config{}
	config.Sink = func(context.Context) (core.Sink, error) { return nil, errors.New("opened") }
	i, log := open(t, config)
	assert.Contains(t, log, "no_fleet")
	require.NoError(t, i.Track(t.Context(), core.Job{}, func(context.Context) error { return nil }))

	setEnvironment(t, "FLEET=orders")
	config.Sink = nil
	_, err := New(t.Context(), config)
	assert.ErrorContains(t, err, "ECS_AGENT_URI")
}

func TestTheUsersOutcomeComesFirst(t *testing.T) {
	mine := errors.New("mine")
	classify := firstOutcome(func(err error) core.Outcome { return map[error]core.Outcome{mine: core.OutcomeAborted}[err] },
		func(error) core.Outcome { return core.OutcomeDeferred })
	assert.Equal(t, core.OutcomeAborted, classify(mine))
	assert.Equal(t, core.OutcomeDeferred, classify(errors.New("another")))
}

// A steppedTask is a protected instance on a virtual clock. Its library tells what it is asked, and drains when told.
type steppedTask struct {
	*Instance
	agent   *ecsprotecttest.Agent
	clock   *coretest.Clock
	blocked atomic.Bool
	calls   chan string
	drained chan struct{}
}

func (s *steppedTask) Claim(context.Context) error {
	s.calls <- "claim"
	return nil
}

func (s *steppedTask) Drain(ctx context.Context) {
	s.calls <- "drain"
	select {
	case <-s.drained:
	case <-ctx.Done():
	}
}

func (*steppedTask) Stop(context.Context) error { return nil }

func startTask(t *testing.T) *steppedTask {
	setEnvironment(t, "FLEET=orders")
	s := &steppedTask{clock: coretest.NewClock(time.Unix(1e9, 0)), calls: make(chan string, 10), drained: make(chan struct{})}
	s.agent = ecsprotecttest.NewAgent(ecsprotecttest.Config{Now: s.clock.Now, InMemory: true, Blocked: func(string) bool { return s.blocked.Load() }})
	t.Cleanup(s.agent.Close)
	config := oneQueue()
	config.Protection = &ecsprotect.Config{AgentURI: s.agent.URI("task"), HTTPClient: s.agent.Client()}
	config.Adjust = func(c *core.Config) { c.Now, c.Logger = s.clock.Now, slog.New(slog.DiscardHandler) }
	var err error
	s.Instance, err = New(t.Context(), config)
	require.NoError(t, err)

	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, s.serve(t.Context(), t.Context(), s)) })
	t.Cleanup(serving.Wait)
	require.Equal(t, "claim", <-s.calls)
	return s
}

func (s *steppedTask) advance(d time.Duration) {
	s.clock.Advance(d)
	s.gate.protector.Step()
}

func (s *steppedTask) limit(t *testing.T) float64 {
	limit, _ := s.Sampler.Sample(t.Context()).Value(core.MetricSlotsLimit)
	return limit
}

func TestAJobClaimedAsADrainBeginsIsCovered(t *testing.T) {
	s := startTask(t)
	require.NoError(t, s.Track(t.Context(), core.Job{}, func(ctx context.Context) error {
		s.blocked.Store(true)
		s.advance(time.Minute)
		require.Equal(t, "drain", <-s.calls)
		require.NoError(t, s.Track(ctx, core.Job{}, func(context.Context) error {
			assert.True(t, s.agent.Protected("task"))
			return nil
		}))

		s.blocked.Store(false)
		s.advance(time.Minute)
		assert.Equal(t, 1.0, s.limit(t), "ECS has relented, but the library is still draining")
		return nil
	}))
	s.drained <- struct{}{}
	assert.Equal(t, "claim", <-s.calls)
	assert.Equal(t, 4.0, s.limit(t))
}

func TestARefusedTaskClaimsNothingUntilECSRelents(t *testing.T) {
	s := startTask(t)
	s.blocked.Store(true)
	require.ErrorIs(t, s.Track(t.Context(), core.Job{}, func(context.Context) error { return errors.New("ran") }), ErrRefused)
	require.Equal(t, "drain", <-s.calls)
	s.drained <- struct{}{}
	s.advance(time.Minute)
	assert.Zero(t, s.limit(t))
	assert.Empty(t, s.calls)

	s.blocked.Store(false)
	s.advance(time.Minute)
	assert.Equal(t, "claim", <-s.calls)
}

func TestAFailingAgentStopsNoJob(t *testing.T) {
	s := startTask(t)
	s.agent.SetFault(sinktest.ServerError)
	for range 3 {
		require.NoError(t, s.Track(t.Context(), core.Job{}, func(context.Context) error { return nil }))
		s.advance(time.Second)
	}
	assert.Empty(t, s.calls)
}
