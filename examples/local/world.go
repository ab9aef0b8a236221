package main

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

const (
	fleetName = "local"
	interval  = 10 * time.Second
)

// A world is the loop: queue, watcher, cloud, fleet, and the queue again.
type world struct {
	queue   queue
	watcher *core.Sampler
	cloud   *cloudwatchtest.Server
	fleet   fleet
	seconds atomic.Int64 // the virtual clock
}

func newWorld(ctx context.Context) (_ *world, err error) {
	w := &world{}
	w.seconds.Store(time.Now().Truncate(time.Minute).Unix() + 1)
	w.fleet.resize(w.now(), minimum)
	if w.queue, err = openQueue(ctx); err != nil {
		return nil, err
	}
	w.cloud = cloudwatchtest.NewServer(sinktest.Config{Now: w.now, Interval: interval})
	if w.watcher, err = w.newWatcher(); err != nil {
		w.cloud.Close()
		return nil, errors.Join(err, w.queue.db.Close())
	}
	return w, nil
}

func (w *world) newWatcher() (*core.Sampler, error) {
	source, sourceErr := sqlsource.New(w.queue.db, sqlsource.Config{Query: depthQuery})
	sink, sinkErr := cloudwatch.New(w.cloud.AWSConfig(), cloudwatch.Config{})
	if err := errors.Join(sourceErr, sinkErr); err != nil {
		return nil, err
	}
	return core.New(core.Config{
		Fleet: fleetName, Watcher: true, Source: source, Sinks: []core.Sink{sink},
		Sizing:   &core.Sizing{TargetWait: targetWait, Slots: statedSlots, Min: minimum},
		Interval: interval, Now: w.now, Logger: slog.New(slog.DiscardHandler), // the narrator prints the warnings
	})
}

func (w *world) now() time.Time { return time.Unix(w.seconds.Load(), 0) }

// step lets an interval pass. The fleet knows only what the cloud tells it, and holds while that has no size.
func (w *world) step(ctx context.Context) error {
	for range interval / time.Second {
		w.seconds.Add(1)
		if err := w.queue.work(ctx, w.fleet.slots(w.now())); err != nil {
			return err
		}
	}
	if err := w.watcher.Flush(ctx); err != nil { // as Start would in real time
		return err
	}
	if size, known := w.cloud.Reading(fleetName, w.now())[core.MetricDesiredInstances]; known {
		w.fleet.resize(w.now(), int(size))
	}
	return nil
}

func (w *world) close() error {
	defer w.cloud.Close()
	return errors.Join(w.watcher.Shutdown(context.Background()), w.queue.db.Close())
}
