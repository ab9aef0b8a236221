package simulate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
)

// A simulation is one run. It is single-threaded: each push and read ends before the next event.
type simulation struct {
	config   Config
	workload workload.Workload
	sizing   *core.Sizing // nil under the Demand policy
	// Pushes draw their luck apart, so that a lost one changes nothing else.
	random, faults *rand.Rand
	clock          clock
	store          store
	pools          []*pool
	cloud          clouds.Cloud          // without a Fake on Kubernetes
	retention      time.Duration         // of the cloud's samples
	agent          *ecsprotecttest.Agent // nil without Config.Protect or Config.Exec
	scorer         *scorer

	jobs    []job // the workload's, in the same order
	spare   []*attempt
	working int // attempts, on all instances

	desired   int
	instances []*instance
	launched  int
	processes int
	watcher   *process

	// size is the newest that the watcher has worked out, or nil.
	size *core.Size

	// These are set while a trouble lasts.
	cloudDown, stalled, crashing bool
	room                         int // for instances, on a platform that is out of capacity
	knee                         workload.Knee

	condition  func(*process) condition
	tickSpread time.Duration // over which the processes' ticks lie
	lateness   atomic.Int64  // of the push under way; the fake reads it from its own goroutine
	err        error
}

// Run simulates a workload. The same arguments give the same result. It calls progress, unless that is
// nil, with the fraction done.
func Run(ctx context.Context, config Config, w workload.Workload, progress func(float64)) (Result, error) {
	s, err := newSimulation(config, w)
	if err != nil {
		return Result{}, err
	}
	return s.run(ctx, progress)
}

func newSimulation(config Config, w workload.Workload) (*simulation, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	for name := range config.PerQueue {
		if !slices.Contains(w.QueueNames(), name) {
			return nil, fmt.Errorf("--per-queue names %.100q: use this workload's queues, %q", name, w.QueueNames())
		}
	}
	sizing, err := config.sizing()
	if sizing != nil && w.Load == nil { // samplers say nothing until they are older than a start-up
		w = w.Later(max(sizing.Startup+2*time.Minute-w.From, 0).Truncate(time.Minute))
	}
	s := &simulation{
		config: config, workload: w, sizing: sizing, retention: config.lookBack(),
		random: rand.New(rand.NewPCG(config.Seed, 2)), faults: rand.New(rand.NewPCG(config.Seed, 3)),
		condition: func(*process) condition { return condition{} }, tickSpread: 1900 * time.Millisecond, room: math.MaxInt,
	}
	if sizing != nil {
		sizing.WatcherOnly = s.hasWatcher() && !config.Rough
	}
	s.store, s.scorer = store{Store: config.Store, clock: &s.clock, pickup: w.Pickup}, &scorer{simulation: s}
	return s, err
}

func (s *simulation) run(ctx context.Context, progress func(float64)) (Result, error) {
	s.start()
	defer s.stop()

	w := s.workload
	for s.clock.now() < w.Length && !s.failOn(ctx.Err()) {
		s.clock.runUntil(min(s.clock.now()+time.Second, w.Length))
		s.reconcile()
		s.scorer.observe()
		if progress != nil {
			progress(float64(s.clock.now()) / float64(w.Length))
		}
	}
	if s.err != nil {
		return Result{}, s.err
	}
	return s.scorer.result(), nil
}

func (s *simulation) start() {
	s.makeQueues()
	s.startCloud()
	if s.config.Protect || s.config.Exec {
		s.agent = s.newAgent()
	}
	// The jobs that are under way come first, so that no sampler sees them all start at once.
	const moment = time.Microsecond
	if s.hasWatcher() {
		s.clock.at(2*moment, func() { s.watcher = s.startProcess(true) })
	}
	s.desired = s.config.clamp(roundUp(s.workload.LoadAt(0) / float64(s.pools[0].slots) / s.config.statedUtilization()))
	for range s.desired {
		s.launch(moment)
	}
	s.failOn(s.startAutoscaler())
	s.clock.at(s.workload.From+s.workload.TroubleAfter, s.strike)
	s.stageLastingTroubles()
	s.startArrivals()
}

// hasWatcher is true also where the modules add one, to wake a fleet from zero.
func (s *simulation) hasWatcher() bool {
	c := s.config
	return c.Peer == "" && (c.Watcher || c.Rough || c.MinInstances == 0 || s.workload.Trouble == workload.MuteWorkers)
}

func (s *simulation) startAutoscaler() error {
	switch {
	case s.config.Peer == KEDA:
		s.startKEDA()
	case s.config.Peer == TunedKEDA:
		s.startTunedKEDA()
	case s.config.Peer == AWSRecipe:
		s.startAWSRecipe()
	case s.config.Platform == ECS:
		return s.startAutoScaling()
	case s.config.Platform == CloudRun:
		return s.startCREMA()
	case s.config.Platform == Kubernetes:
		return s.startChart()
	default:
		return s.startContainerApps()
	}
	return nil
}

// startArrivals schedules one arrival at a time, which keeps the clock's heap small.
func (s *simulation) startArrivals() {
	s.jobs = make([]job, 0, len(s.workload.Jobs))
	var arrive func()
	scheduleNext := func() {
		if len(s.jobs) < cap(s.jobs) {
			s.clock.at(s.workload.Jobs[len(s.jobs)].Arrival, arrive)
		}
	}
	arrive = func() {
		next := s.workload.Jobs[len(s.jobs)]
		q := s.store.queues[next.Queue]
		s.jobs = append(s.jobs, job{queue: q, duration: next.Duration, ready: next.Arrival})
		q.fresh = append(q.fresh, &s.jobs[len(s.jobs)-1])
		s.clock.after(s.store.pickup, q.pool.dispatch)
		scheduleNext()
	}
	scheduleNext()
}

func (s *simulation) stop() {
	for len(s.instances) > 0 {
		s.exit(s.instances[0], false)
	}
	s.stopProcess(s.watcher, false)
	if s.agent != nil {
		s.agent.Close()
	}
	if s.cloud.Fake != nil {
		s.cloud.Close()
	}
}

// need is the size that keeps so many slots of the first queue's busy at the ideal utilisation.
func (s *simulation) need(load float64) int { return s.poolNeed(s.pools[0], load) }

func (s *simulation) poolNeed(p *pool, load float64) int {
	return roundUp(load / float64(p.slots) / idealUtilization)
}

// failOn keeps the first error, and reports whether the run has failed.
func (s *simulation) failOn(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return s.err != nil
}

// repeat runs a platform's loop, which begins at a random moment of its period.
func (s *simulation) repeat(period time.Duration, do func()) {
	s.clock.every(s.upTo(period), period, func() bool {
		do()
		return true
	})
}

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d))).Truncate(time.Millisecond)
}
