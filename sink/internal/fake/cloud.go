// Package fake holds the mechanics of the fake clouds: storage, faults and transport.
// Each service's own rules are in its own package.
package fake

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/lookback"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const replyDelay = 30 * time.Second

// Reader is how one service's data is read. Its functions are called with the Cloud locked.
type Reader struct {
	Gauge func(store *Store, query Query) (float64, bool)
	Count func(store *Store, fleet, name string, from, at time.Time) float64
	// LastHeard is scaling.LastHeard. The default adds up each instance's newest samples.
	LastHeard func(store *Store, fleet string, at time.Time) float64
	// StoredName is the service's own name for a metric.
	StoredName func(name string) string
}

// Query asks for a fleet's gauge.
type Query struct {
	Fleet, Name string
	Statistic   core.Statistic
	Labels      []core.Label
	At          time.Time
	Interval    time.Duration
}

// Cloud implements sinktest.Fake.
type Cloud struct {
	Config sinktest.Config
	reader Reader
	gauges []core.Metric

	closed    chan struct{}
	closeOnce sync.Once
	onClose   func()

	mu      sync.Mutex
	store   Store
	fault   sinktest.Fault
	traffic sinktest.Traffic
}

// NewCloud fills in the defaults of config.
func NewCloud(config sinktest.Config, reader Reader) *Cloud {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Interval = cmp.Or(config.Interval, 10*time.Second)
	c := &Cloud{Config: config, reader: reader, closed: make(chan struct{}), onClose: func() {}}
	for _, m := range core.Catalog() {
		if m.Kind == core.Gauge && len(m.LabelKeys) == 0 {
			c.gauges = append(c.gauges, m)
		}
	}
	return c
}

// OnClose sets what Close stops.
func (c *Cloud) OnClose(stop func()) { c.onClose = stop }

// Receive counts a request and returns the fault to apply to it.
func (c *Cloud) Receive(bytes int) sinktest.Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traffic.Requests++
	c.traffic.Bytes += bytes
	return c.fault
}

// With runs fn with the cloud locked.
func (c *Cloud) With(fn func(*Store, *sinktest.Traffic)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn(&c.store, &c.traffic)
}

// Forget implements sinktest.Fake.
func (c *Cloud) Forget(until time.Time) {
	c.With(func(store *Store, _ *sinktest.Traffic) { store.forget(until) })
}

// NoteInvalid counts a request that broke a rule.
func (c *Cloud) NoteInvalid() { c.With(func(_ *Store, t *sinktest.Traffic) { t.Invalid++ }) }

// Readable is when data that arrives now can be read.
func (c *Cloud) Readable() int64 { return c.Config.Now().Add(c.Config.IngestionDelay).UnixNano() }

// Replies applies the faults that strike after storing, and reports whether a reply is to be sent.
func (c *Cloud) Replies(ctx context.Context, fault sinktest.Fault) bool {
	if fault != sinktest.Delay {
		return fault != sinktest.LoseReply
	}
	select {
	case <-time.After(replyDelay):
		return true
	case <-ctx.Done():
	case <-c.closed:
	}
	return false
}

// Gauge implements sinktest.Fake.
func (c *Cloud) Gauge(fleet, name string, statistic core.Statistic, at time.Time, labels ...core.Label) (float64, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reader.Gauge(&c.store, Query{fleet, name, statistic, labels, at, c.Config.Interval})
}

// Reading implements sinktest.Fake.
func (c *Cloud) Reading(fleet string, at time.Time) scaling.Reading {
	reading := scaling.Reading{}
	for _, m := range c.gauges {
		if value, ok := c.Gauge(fleet, m.Name, m.Statistic, at); ok {
			reading[m.Name] = value
		}
	}
	if _, workersReport := reading[core.MetricSlotsBusy]; workersReport && reading[core.MetricRunning] > 0 {
		if lastHeard := c.lastHeard(fleet, at); reading[core.MetricRunning] > lastHeard {
			reading[scaling.LastHeard] = lastHeard
		}
	}
	return reading
}

func (c *Cloud) lastHeard(fleet string, at time.Time) (jobs float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reader.LastHeard != nil {
		return c.reader.LastHeard(&c.store, fleet, at)
	}
	for _, name := range []string{core.MetricJobsWaiting, core.MetricSlotsBusy} {
		sum, _ := CombineNewest(c.store.Named(fleet, c.reader.StoredName(name)), nil, core.Sum, at.Add(-lookback.LastHeard), at)
		jobs += sum
	}
	return jobs
}

// Count implements sinktest.Fake.
func (c *Cloud) Count(fleet, name string, from, at time.Time) float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reader.Count(&c.store, fleet, name, from, at)
}

// Series implements sinktest.Fake.
func (c *Cloud) Series() []sinktest.Series {
	c.mu.Lock()
	defer c.mu.Unlock()
	return export(c.store.all, func(s *Series) []Sample { return s.Samples })
}

// Select implements sinktest.Fake.
func (c *Cloud) Select(fleet, name string, from, until, at time.Time) []sinktest.Series {
	c.mu.Lock()
	defer c.mu.Unlock()
	unreadable := func(s Sample) bool { return s.Readable > at.UnixNano() }
	return export(c.store.Named(fleet, c.reader.StoredName(name)), func(s *Series) []Sample {
		return slices.DeleteFunc(slices.Clone(s.Between(from, until)), unreadable)
	})
}

// Traffic implements sinktest.Fake.
func (c *Cloud) Traffic() sinktest.Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.traffic
}

// SetFault implements sinktest.Fake.
func (c *Cloud) SetFault(fault sinktest.Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = fault
}

// Close implements sinktest.Fake.
func (c *Cloud) Close() {
	c.closeOnce.Do(func() {
		close(c.closed)
		c.onClose()
	})
}
