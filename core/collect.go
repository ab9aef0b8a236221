package core

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/flight"
	"github.com/scalesignal/scalesignal/core/internal/slots"
)

// A reading is what a snapshot has from outside the sampler. Its holder owns the points.
type reading struct {
	points   []Point
	backlog  bool
	urgent   bool
	storeErr error
	taken    time.Time // when the earliest part of it was asked for
	expired  bool      // the store answered, but too long ago to be used
}

// readExternal gathers the points that can be slow or fail: the store's and the user's own.
func (s *Sampler) readExternal(ctx context.Context) reading {
	meter := s.meter.Load()
	if meter == nil {
		return s.readStore(ctx)
	}
	var own reading
	var group sync.WaitGroup
	group.Go(func() { own = meter.read(ctx) })
	external := s.readStore(ctx)
	group.Wait()
	external.points = append(external.points, own.points...)
	if own.points != nil && own.taken.Before(external.taken) {
		external.taken = own.taken
	}
	return external
}

func (s *Sampler) readStore(ctx context.Context) reading {
	if s.store == nil {
		return reading{taken: s.config.Now()}
	}
	shared, err := s.store.Read(ctx)
	switch {
	case errors.Is(err, flight.ErrClosed):
		return reading{storeErr: ErrShutDown, taken: s.config.Now()}
	case err != nil:
		return reading{points: []Point{s.catalog[MetricStoreReadable].point(0)}, storeErr: err, taken: s.config.Now()}
	}
	shared.points = append([]Point{s.catalog[MetricStoreReadable].point(1)}, shared.points...)
	return shared
}

// expire makes a reading that is too old to be stamped now into a failed one.
func (s *Sampler) expire(r *reading) {
	readable := s.catalog[MetricStoreReadable]
	if !slices.ContainsFunc(r.points, func(p Point) bool { return p.Name == readable.Name }) {
		r.points = nil
		return
	}
	*r = reading{points: []Point{readable.point(0)}, storeErr: cmp.Or(r.storeErr, errStale), expired: r.storeErr == nil}
}

// noteExpiry may wait for the logger, so it runs after the stamping lock is released.
func (s *Sampler) noteExpiry(r *reading) {
	if r.expired {
		s.noteRead(errStale)
	}
}

// assemble adds the instance's own numbers to a reading. It reads the load after the store, so that a job
// claimed in between is seen twice rather than not at all.
func (s *Sampler) assemble(external *reading, readLoad func() slots.State) Snapshot {
	now := s.config.Now()
	if age(external.taken, now) > s.config.Interval {
		s.expire(external)
	}
	load := readLoad()
	points := external.points
	add := func(name string, value int) { points = append(points, s.catalog[name].point(float64(value))) }
	if !s.config.Watcher {
		add(MetricSlotsBusy, load.Busy)
		add(MetricJobsWaiting, load.Waiting)
		add(MetricLeasesHeld, load.Leases)
		if limit := load.Limit; limit != Unlimited {
			if load.Draining {
				limit = min(limit, load.Busy)
			}
			add(MetricSlotsLimit, limit)
			add(MetricSlotsFree, max(limit-load.Busy, 0))
		}
	}
	points = append(points, s.catalog[MetricCollectionErrors].point(float64(s.health.collectionErrors.Load())))
	points = s.tallies.appendPoints(points)
	sortPoints(points)
	return Snapshot{
		Fleet: s.config.Fleet, Instance: s.config.Instance,
		Start: s.start, Time: now, Interval: s.config.Interval, Points: points,
		Backlog: external.backlog, Urgent: external.urgent, ReadErr: external.storeErr,
	}
}
