package delivery

import (
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// Cadence picks the points to send to a service that bills by the point and keeps each instance's
// series apart. The zero value is ready.
type Cadence struct {
	minute  time.Time       // of the last delivery of everything
	nonzero map[string]bool // as last delivered; absent when in doubt
	backlog bool            // until its end has been delivered
}

// Due returns Demand's three terms on every tick and the rest once a minute. The gauges that only gate
// a decision also go whenever they leave or reach zero, so that a lease taken just after the minute
// is not missed, and when they return after an absence, which readers take for zero. The desired size also goes
// on each tick of a backlog or an urgent change, and once after. A final snapshot
// zeroes the summed gauges and leaves the others out, so that a stopped instance does not linger in a sum.
func (c *Cadence) Due(snapshot core.Snapshot) []core.Point {
	everything := snapshot.Final || !snapshot.Time.Truncate(time.Minute).Equal(c.minute)
	var due []core.Point
	for _, point := range snapshot.Points {
		if snapshot.Final && point.Kind == core.Gauge {
			if point.Statistic != core.Sum {
				continue
			}
			point.Value = 0
		}
		surging := point.Name == core.MetricDesiredInstances && (snapshot.Backlog || snapshot.Urgent || c.backlog)
		if everything || surging || isDemandTerm(point.Name) || isGate(point.Name) && c.crossedZero(point) {
			due = append(due, point)
		}
	}
	return due
}

// Record notes whether the points from Due were all delivered. If not, they stay due.
func (c *Cadence) Record(snapshot core.Snapshot, due []core.Point, delivered bool) {
	if c.nonzero == nil {
		c.nonzero = map[string]bool{}
	}
	c.backlog = snapshot.Backlog || snapshot.Urgent || c.backlog && !delivered
	if delivered {
		c.minute = snapshot.Time.Truncate(time.Minute)
	}
	for _, point := range due {
		if isGate(point.Name) && delivered {
			c.nonzero[point.Name] = point.Value != 0
		} else {
			delete(c.nonzero, point.Name)
		}
	}
	for name := range c.nonzero {
		if _, present := snapshot.Value(name); !present {
			delete(c.nonzero, name)
		}
	}
}

// Doubt makes the gauges that gate a decision due again, after a delivery that left out unnamed points.
func (c *Cadence) Doubt() { clear(c.nonzero) }

func (c *Cadence) crossedZero(point core.Point) bool {
	was, known := c.nonzero[point.Name]
	return !known || was != (point.Value != 0)
}

func isDemandTerm(name string) bool {
	return name == core.MetricQueued || name == core.MetricJobsWaiting || name == core.MetricSlotsBusy
}

func isGate(name string) bool {
	return name == core.MetricRunning || name == core.MetricLeasesHeld || name == core.MetricStoreReadable
}

// Lookback is how much longer than scaling.Window a reader must look back for a metric.
func Lookback(name string) time.Duration {
	if isDemandTerm(name) {
		return 0
	}
	return time.Minute
}
