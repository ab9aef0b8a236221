package simulate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

const (
	fleetName = "simulated"
	// A late push lands this much late, and a lost one after every reader has passed it by.
	soonestLate, latestLate, never = 10 * time.Second, time.Minute, 2 * time.Hour
)

// A process is a real sampler with a real sink, ticking on the virtual clock.
type process struct {
	*core.Sampler
	simulation *simulation
	name       string
	sink       core.Sink
	number     int
	gone       bool
}

// A condition is what ails a process at the moment.
type condition struct {
	mute, blind bool // it cannot publish, or cannot read the store
	late        time.Duration
}

func (p *process) Depth(context.Context) ([]core.QueueDepth, error) {
	if p.simulation.condition(p).blind {
		return nil, errors.New("no route to the store")
	}
	s := p.simulation
	depths, err := s.allDepths()
	if err == nil && p == s.watcher && s.config.OnRead != nil {
		s.config.OnRead(s.clock.now()-s.workload.From, depths)
	}
	return depths, err
}

// Push stands between the sampler and its sink, to lose or delay what it sends.
func (p *process) Push(ctx context.Context, snapshot core.Snapshot) error {
	s := p.simulation
	condition := s.condition(p)
	if p.gone || condition.mute {
		return nil
	}
	s.lateness.Store(int64(condition.late + s.drawLateness()))
	defer s.lateness.Store(0)
	if len(snapshot.Points) == 0 {
		return nil
	}
	return p.sink.Push(ctx, snapshot)
}

// tick sends only what the platform reads under the Wait policy, since the rest would take most of a run's time.
func (p *process) tick() error {
	if p.simulation.sizing == nil || p.simulation.cloudDown { // the sampler must see its pushes fail
		return p.Flush(context.Background())
	}
	snapshot := p.Sample(context.Background())
	if p == p.simulation.watcher {
		p.simulation.size = nil
		if size, known := p.Size(); known {
			p.simulation.size = &size
		}
	}
	snapshot.Points = slices.DeleteFunc(slices.Clone(snapshot.Points), func(point core.Point) bool { return !p.simulation.platformReads(point.Name) })
	return p.Push(context.Background(), snapshot)
}

// platformReads is true of the size and, at a minimum of 0, of the workers' own signs of work, which keep the last instance.
func (s *simulation) platformReads(metric string) bool {
	switch metric {
	case core.MetricSlotsBusy, core.MetricLeasesHeld, core.MetricJobsEnded:
		return s.config.MinInstances == 0
	}
	return metric == core.MetricDesiredInstances
}

func (s *simulation) drawLateness() time.Duration {
	between := func(low, high time.Duration) time.Duration {
		return low + time.Duration(s.faults.Float64()*float64(high-low))
	}
	switch draw := s.faults.Float64(); {
	case draw < s.config.LostPushes:
		return never
	case draw < s.config.LostPushes+s.config.LatePushes:
		return between(soonestLate, latestLate)
	}
	return between(0, seconds(s.config.LandingSeconds))
}

// cloudTime runs ahead while a late push arrives, so that its data becomes readable that much later.
func (s *simulation) cloudTime() time.Time {
	return s.clock.wall().Add(time.Duration(s.lateness.Load()))
}

func (p *process) Close() error {
	if closer, ok := p.sink.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// startProcess returns nil if it fails, which ends the run.
func (s *simulation) startProcess(watcher bool) *process {
	sink, err := s.cloud.NewSink()
	if s.failOn(err) {
		return nil
	}
	s.processes++
	p := &process{simulation: s, name: fmt.Sprint("process-", s.processes), number: s.processes, sink: sink}
	slots := s.config.statedSlots() // a worker knows its own
	if watcher && s.sizing != nil && !s.config.Rough {
		slots = s.config.SlotsPerInstance
	}
	p.Sampler, err = core.New(core.Config{
		Fleet: fleetName, Instance: p.name, Slots: slots, Watcher: watcher, Sizing: s.sizing,
		Source: p, Sinks: []core.Sink{p}, Interval: s.config.interval(),
		Now: s.clock.wall, Logger: slog.New(logHandler{s}),
	})
	if s.failOn(err) {
		return nil
	}

	// As Start does: at once, then by the wall clock with an offset of up to two seconds.
	tick := func() bool {
		if !p.gone {
			s.checkPush(p.tick())
		}
		return !p.gone
	}
	interval, offset := s.config.interval(), 100*time.Millisecond+s.upTo(s.tickSpread)
	s.clock.after(0, func() { tick() })
	s.clock.every((s.clock.now()+interval-offset).Truncate(interval)+offset, interval, tick)
	return p
}

func (s *simulation) stopProcess(p *process, lastPush bool) {
	if p != nil {
		p.gone = !lastPush
		s.checkPush(p.Shutdown(context.Background()))
		p.gone = true
	}
}

// checkPush ends the run at a failure that the scenario did not stage, since it would skew the result.
func (s *simulation) checkPush(err error) {
	if !s.cloudDown {
		s.failOn(err)
	}
}

// logHandler hands the samplers' records to [Config.Log].
type logHandler struct{ simulation *simulation }

func (h logHandler) Enabled(context.Context, slog.Level) bool { return h.simulation.config.Log != nil }
func (h logHandler) WithAttrs([]slog.Attr) slog.Handler       { return h }
func (h logHandler) WithGroup(string) slog.Handler            { return h }

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	h.simulation.config.Log(h.simulation.clock.now()-h.simulation.workload.From, record)
	return nil
}
