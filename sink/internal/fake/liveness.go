package fake

import (
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

// LiveSince is the time after which the Container Apps module's query takes a row for live. Its window
// ends when the fleet's next rows were due, if that is past, so a delay common to all changes nothing.
// It never looks back more than five minutes.
func LiveSince(store *Store, q Query) time.Time {
	oldest := q.At.Add(-5 * time.Minute)
	newest := oldest
	for _, name := range []string{q.Name, core.MetricQueued, core.MetricSlotsBusy, core.MetricStoreReadable} {
		for _, series := range store.Named(q.Fleet, name) {
			if sample, ok := series.Newest(newest, q.At); ok {
				newest = time.Unix(0, sample.Time)
			}
		}
	}
	late := max(q.At.Sub(newest)-q.Interval, 0)
	if from := q.At.Add(-late - scaling.Window(q.Interval) - delivery.Lookback(q.Name)); from.After(oldest) {
		return from
	}
	return oldest
}
