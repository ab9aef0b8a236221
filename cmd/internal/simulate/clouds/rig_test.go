package clouds_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const fleetName = "orders"

// A rig is a fleet of started samplers on one fake cloud. It lives in a synctest bubble.
type rig struct {
	*testing.T
	random   *rand.Rand
	cloud    clouds.Cloud
	interval time.Duration
	store    coretest.Source
	queued   int64
	live     []*process
	joined   int
	ended    int
}

type process struct {
	*core.Sampler
	sink    core.Sink
	crashed atomic.Bool
	skew    atomic.Int64
	log     pipe
	runs    []core.Run
}

// A pipe is a log that nobody reads while it is full.
type pipe struct{ full atomic.Bool }

func (p *pipe) Write(line []byte) (int, error) {
	for p.full.Load() {
		time.Sleep(100 * time.Millisecond)
	}
	return len(line), nil
}

func (p *process) Push(ctx context.Context, snapshot core.Snapshot) error {
	if p.crashed.Load() {
		return nil
	}
	return p.sink.Push(ctx, snapshot)
}

func (p *process) Close() error {
	if closer, ok := p.sink.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func newRig(t *testing.T, kind clouds.Kind, interval time.Duration, seed uint64) *rig {
	r := &rig{T: t, random: rand.New(rand.NewPCG(seed, uint64(interval))), interval: interval}
	r.cloud = kind.Start(sinktest.Config{InMemory: true, Interval: interval})
	time.Sleep(r.upTo(time.Minute))
	t.Cleanup(func() {
		for len(r.live) > 0 {
			r.leave(r.live[0], true)
		}
		r.cloud.Close()
	})
	return r
}

func (r *rig) upTo(d time.Duration) time.Duration { return time.Duration(r.random.Int64N(int64(d))) }

func (r *rig) any() *process { return r.live[r.random.IntN(len(r.live))] }

func (r *rig) join(slots int) *process {
	sink, err := r.cloud.NewSink()
	require.NoError(r, err)
	p := &process{sink: sink}
	p.Sampler, err = core.New(core.Config{
		Fleet: fleetName, Instance: fmt.Sprint("worker-", r.joined), Slots: slots, Interval: r.interval,
		Source: &r.store, Sinks: []core.Sink{p}, Logger: slog.New(slog.NewTextHandler(&p.log, nil)),
		Now: func() time.Time { return time.Now().Add(time.Duration(p.skew.Load())) },
	})
	require.NoError(r, err)
	p.Start()
	r.joined++
	r.live = append(r.live, p)
	return p
}

// joinMarked gives process n a limit of 4^n, so that the fleet's sum shows how often each was counted.
func (r *rig) joinMarked() { r.join(1 << (2 * r.joined)) }

func (r *rig) assertNobodyCountsTwice() {
	limit, _ := r.cloud.Gauge(fleetName, core.MetricSlotsLimit, core.Sum, time.Now())
	require.Zero(r, uint64(limit)&0xAAAAAAAAAAAAAAAA, "the sum of limits is %b", uint64(limit))
}

func (r *rig) leave(p *process, crash bool) {
	p.log.full.Store(false)
	p.crashed.Store(crash)
	if !crash {
		r.setBusy(p, 0)
	}
	_ = p.Shutdown(context.Background()) // it fails under a fault, and what arrived is checked at the fake
	r.live = slices.DeleteFunc(r.live, func(other *process) bool { return other == p })
}

func (r *rig) setBusy(p *process, busy int) {
	for len(p.runs) < busy {
		p.runs = append(p.runs, p.Worker().Begin(core.Job{Kind: "email"}))
	}
	for len(p.runs) > busy {
		p.runs[0].End(core.OutcomeCompleted)
		p.runs = p.runs[1:]
		r.ended++
	}
}

func (r *rig) busy() (busy int64) {
	for _, p := range r.live {
		busy += int64(len(p.runs))
	}
	return busy
}

func (r *rig) setQueued(queued int64, age time.Duration) {
	r.queued = queued
	r.store.Set(core.QueueDepth{Queue: "default", Queued: queued, Running: r.busy(), OldestQueued: age})
}

// watch lets time pass, and checks the reading every few seconds.
func (r *rig) watch(d time.Duration, check func()) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(min(time.Second+r.upTo(4*time.Second), time.Until(end)))
		check()
	}
}

func (r *rig) sleepToEndOfFirstFullMinute() {
	time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(2 * time.Minute)))
}

func (r *rig) truth() scaling.Reading {
	var snapshots []core.Snapshot
	for _, p := range r.live {
		snapshots = append(snapshots, p.Sample(r.Context()))
	}
	return scaling.Combine(fleetName, time.Now(), snapshots)
}

func (r *rig) assertWhatWorkersHoldIsTrue() {
	reading, want := r.cloud.Reading(fleetName, time.Now()), float64(r.queued+r.busy())
	assert.Equal(r, want, reading[core.MetricQueued]+reading[core.MetricJobsWaiting]+reading[core.MetricSlotsBusy])
	// The store's running jobs are sent once a minute, and cover a worker that has crashed until then.
	demand, known := reading.Demand()
	assert.True(r, known)
	assert.GreaterOrEqual(r, demand, want)
}

func (r *rig) endedInCloud() float64 {
	return r.cloud.Count(fleetName, core.MetricJobsEnded, time.Time{}, time.Now().Add(24*time.Hour))
}
