package drain

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsapi"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
)

// A fleet is keepers on a fake ECS, which they reach through the real SDK, on a virtual clock. Its workers are always busy.
type fleet struct {
	*ecsprotecttest.Service
	t      *testing.T
	now    time.Time
	random *rand.Rand
	log    strings.Builder
	tasks  []*task

	tick, job, limit time.Duration
	unkept           bool
	onStart          func()

	drains, interrupted, stoppedByKeeper int
	fewestWorking                        int
	calls                                []int // so far, at each tick
}

type task struct {
	name        string
	keeper      *Keeper
	phase       Phase
	due, idleAt time.Time
}

func newFleet(t *testing.T, config ecsprotecttest.ServiceConfig, tasks int) *fleet {
	f := &fleet{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(1, 1)), tick: time.Second, job: 2 * time.Minute, onStart: func() {}}
	config.Now, config.InMemory, config.Startup = func() time.Time { return f.now }, true, 40*time.Second
	config.Start = func(name string) {
		f.onStart()
		f.tasks = append(f.tasks, &task{name: name, keeper: New(Config{
			Name: name, Agent: ecsagent.New(f.Agent.URI(name), f.Agent.Client()), Limit: f.limit, Now: config.Now, Logger: slog.New(slog.NewTextHandler(&f.log, nil)),
			Service: ecsapi.New(ecsapi.Config{MetadataURI: f.Agent.MetadataURI(name), HTTPClient: f.Agent.Client(), AWS: &aws.Config{
				BaseEndpoint: new(f.API.URL()), HTTPClient: f.API.Client(), Credentials: credentials.NewStaticCredentialsProvider("fake", "fake", ""),
			}}),
		})})
	}
	config.Stop = f.exit
	f.Service = ecsprotecttest.NewService(config)
	t.Cleanup(f.Close)
	f.scale(tasks)
	f.fewestWorking = tasks
	return f
}

func (k *task) busy() bool { return k.phase == Working || k.phase == Draining || k.phase == Overdue }

func (f *fleet) exit(name string) {
	f.tasks = slices.DeleteFunc(f.tasks, func(k *task) bool {
		if k.name == name && k.busy() {
			f.interrupted++
		}
		return k.name == name
	})
	f.Exited(name)
}

func (f *fleet) step(k *task) {
	var wait time.Duration
	var phase Phase
	switch {
	case f.unkept:
		phase = Working
	case k.phase == Draining && !f.now.Before(k.idleAt):
		phase, wait = k.keeper.WorkerExited()
	case f.now.Before(k.due):
		return
	default:
		phase, wait = k.keeper.Step(f.t.Context())
	}
	if phase == Draining && k.phase != Draining {
		f.drains++
		k.idleAt = f.now.Add(f.job/2 + time.Duration(f.random.Int64N(int64(f.job/2))))
	}
	if phase == Over {
		if k.busy() {
			f.stoppedByKeeper++
		}
		f.exit(k.name)
	}
	k.phase, k.due = phase, f.now.Add(wait)
}

func (f *fleet) pass(d time.Duration) {
	for range d / f.tick {
		f.now = f.now.Add(f.tick)
		f.Step()
		for _, k := range slices.Clone(f.tasks) {
			f.step(k)
		}
		f.fewestWorking = min(f.fewestWorking, f.count(Working))
		f.calls = append(f.calls, f.API.Requests()+f.Agent.Requests())
	}
}

// settle returns how long the service took to become steady, and gives the last tasks time to start their workers.
func (f *fleet) settle() time.Duration {
	began := f.now
	for !f.Steady() {
		require.Less(f.t, f.now.Sub(began), 6*time.Hour, "the service is stuck")
		f.pass(f.tick)
	}
	defer f.pass(30 * time.Second)
	return f.now.Sub(began)
}

func (f *fleet) scale(tasks int) time.Duration {
	f.Scale(tasks)
	return f.settle()
}

func (f *fleet) deploy() time.Duration {
	f.Deploy()
	return f.settle()
}

func (f *fleet) count(phase Phase) (n int) {
	for _, k := range f.tasks {
		if k.phase == phase {
			n++
		}
	}
	return n
}

func (f *fleet) protected() (n int) {
	for _, k := range f.tasks {
		if f.Agent.Protected(k.name) {
			n++
		}
	}
	return n
}

func (f *fleet) peakCallsPerSecond(window time.Duration) (peak float64) {
	ticks := int(window / f.tick)
	require.Greater(f.t, len(f.calls), ticks)
	for i := ticks; i < len(f.calls); i++ {
		peak = max(peak, float64(f.calls[i]-f.calls[i-ticks])/window.Seconds())
	}
	return peak
}
