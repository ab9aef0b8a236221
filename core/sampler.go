package core

import (
	"context"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/flight"
	"github.com/scalesignal/scalesignal/core/internal/slots"
	"github.com/scalesignal/scalesignal/internal/logctx"
	"github.com/scalesignal/scalesignal/internal/logqueue"
)

// A Sampler takes snapshots of a queue and of one worker, and pushes them to sinks.
// It is safe for concurrent use.
type Sampler struct {
	config  Config
	start   time.Time
	catalog catalogIndex
	log     logctx.Log
	health  *health
	tallies *tallies
	worker  *Worker

	store    *flight.Reader[reading] // nil without a Source
	noteRead func(error)             // told of each read of the store
	sizes    *sizeKeeper             // nil unless this process sizes the fleet
	meter    atomic.Pointer[userMeter]
	provider *providerBridge // nil without a MeterProvider
	pushers  []*pusher
	latest   atomic.Pointer[Snapshot]

	// stamping is held from reading the clock to handing the snapshot over,
	// so that sinks see times and counts in order.
	stamping sync.Mutex

	mu       sync.Mutex
	stopping bool
	stopLoop context.CancelFunc
	loopDone chan struct{} // nil until Start

	shutdown    sync.Once
	shutdownErr error
}

// New validates config and returns a sampler. It starts nothing and reads no environment.
func New(config Config) (*Sampler, error) {
	elapsed := stopwatch(config.Now)
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	log := logctx.Log{Logger: config.Logger, Queue: &logqueue.Queue{}}
	s := &Sampler{
		config:  config,
		start:   config.Now(),
		catalog: indexCatalog(),
		log:     log,
		health:  &health{logger: log.Queue.Wrap(config.Logger).With("fleet", config.Fleet)},
	}
	s.tallies = newTallies(config, s.catalog)
	s.worker = &Worker{
		pool: slots.New(config.Slots), watcher: config.Watcher, elapsed: elapsed,
		classify: config.Classify, tallies: s.tallies, health: s.health,
	}
	s.worker.hooks.Store(new([]*func(JobResult)))
	if config.Source != nil {
		s.openStore()
	}
	for _, sink := range config.Sinks {
		s.pushers = append(s.pushers, newPusher(sink, config, log, s.tallies.pushErrors))
	}
	if config.MeterProvider != nil {
		s.provider = newProviderBridge(s)
	}
	return s, nil
}

func (s *Sampler) openStore() {
	if sizing := s.config.Sizing; sizing != nil && (s.config.Watcher || !sizing.WatcherOnly) {
		s.sizes = newSizeKeeper(s.config, s.worker, s.start)
	}
	report := s.health.readReporter(
		"store_read", "cannot read the store; queue gauges are left out until it can be read", "the store can be read again")
	s.noteRead = func(err error) {
		if err != nil && s.sizes != nil {
			s.sizes.forget()
		}
		report(err)
	}
	s.store = flight.NewReader(newClusterReader(s.config, s.catalog, s.sizes).read, s.config.ReadTimeout, s.noteRead)
}

// stopwatch times jobs. The real clock needs only its monotonic half, which costs half as much.
func stopwatch(now func() time.Time) func() time.Duration {
	if now == nil {
		origin := time.Now()
		return func() time.Duration { return time.Since(origin) }
	}
	origin := now()
	return func() time.Duration { return now().Sub(origin) }
}

// Config returns the sampler's configuration, with defaults filled in.
func (s *Sampler) Config() Config { return s.config.clone() }

// Worker returns the pool of slots that the sampler describes.
func (s *Sampler) Worker() *Worker { return s.worker }

// Start begins ticking in the background. When it returns, the first tick has read the instance
// gauges; it does not wait for the store or a sink. It does nothing without sinks, a second time,
// or after Shutdown.
func (s *Sampler) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping || s.loopDone != nil || len(s.pushers) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopLoop, s.loopDone = cancel, make(chan struct{})
	go s.loop(ctx, s.holdLoad())
}

// holdLoad reads the load now, for a tick that is stamped later. If another snapshot is stamped
// first, or the tick is held up, the reading gives way to a fresh one.
func (s *Sampler) holdLoad() func() slots.State {
	latest, taken, held := s.latest.Load(), s.config.Now(), s.worker.pool.State()
	return func() slots.State {
		if s.latest.Load() != latest || age(taken, s.config.Now()) > s.config.Interval {
			return s.worker.pool.State()
		}
		return held
	}
}

func (s *Sampler) loop(ctx context.Context, firstLoad func() slots.State) {
	defer close(s.loopDone)
	// A tick's only errors are those of shutting down, which end the loop.
	_, _ = s.tick(ctx, firstLoad)

	offset := tickOffset(s.config.Instance)
	var previous time.Time
	for {
		next := time.Now().Add(-offset).Truncate(s.config.Interval).Add(s.config.Interval + offset)
		if next.Equal(previous) { // the timer fired a moment before the wall clock got there
			next = next.Add(s.config.Interval)
		}
		previous = next
		select {
		case <-time.After(time.Until(next)):
			_, _ = s.tick(ctx, s.worker.pool.State)
		case <-ctx.Done():
			return
		}
	}
}

// tickOffset spreads a fleet's reads, and keeps a tick clear of the edge between two minutes.
func tickOffset(instance string) time.Duration {
	hash := fnv.New32a()
	hash.Write([]byte(instance))
	return time.Duration(100+hash.Sum32()%1900) * time.Millisecond
}

// Flush runs one tick now and waits for every sink, with or without Start. It returns the sinks'
// errors. A failed read is not one: it is delivered, as cluster.store.readable = 0,
// and [Sampler.Latest] has its cause.
func (s *Sampler) Flush(ctx context.Context) error {
	parcels, err := s.tick(ctx, s.worker.pool.State)
	if err != nil {
		return err
	}
	// Enough for the push in flight and this one, unless the sink ignores its context.
	ctx, cancel := context.WithTimeout(ctx, 2*s.config.Interval)
	defer cancel()
	return awaitParcels(ctx, parcels)
}

func (s *Sampler) tick(ctx context.Context, load func() slots.State) ([]*parcel, error) {
	if s.isStopping() {
		return nil, ErrShutDown
	}
	external := s.readExternal(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer s.noteExpiry(&external)
	s.stamping.Lock()
	defer s.stamping.Unlock()
	if s.isStopping() {
		return nil, ErrShutDown
	}
	snapshot := s.assemble(&external, load)
	s.latest.Store(&snapshot)
	return s.offer(snapshot), nil
}

func (s *Sampler) offer(snapshot Snapshot) []*parcel {
	if !s.config.Detail {
		isDetail := func(p Point) bool { return s.catalog[p.Name].Detail }
		snapshot.Points = slices.DeleteFunc(slices.Clone(snapshot.Points), isDetail)
	}
	parcels := make([]*parcel, len(s.pushers))
	for i, p := range s.pushers {
		parcels[i] = p.offer(snapshot)
	}
	return parcels
}

// Sample reads the store and the worker now, detail included, and pushes nothing. If ctx ends before
// the store answers, or the sampler is shut down, the snapshot has no queue gauges.
func (s *Sampler) Sample(ctx context.Context) Snapshot {
	return s.remember(ctx, s.readExternal(ctx))
}

func (s *Sampler) remember(ctx context.Context, external reading) Snapshot {
	defer s.noteExpiry(&external)
	s.stamping.Lock()
	defer s.stamping.Unlock()
	snapshot := s.assemble(&external, s.worker.pool.State)
	if ctx.Err() == nil { // one caller's impatience says nothing of the store
		s.latest.Store(&snapshot)
	}
	return snapshot
}

// Latest returns the newest snapshot that anything took, detail included, without I/O.
// It is false if there is none from the last three intervals.
func (s *Sampler) Latest() (Snapshot, bool) {
	latest := s.latest.Load()
	if latest == nil || age(latest.Time, s.config.Now()) > 3*s.config.Interval {
		return Snapshot{}, false
	}
	return *latest, true
}

func (s *Sampler) isStopping() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopping
}
