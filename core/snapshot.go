package core

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/series"
)

// OtherLabel is "__other__", the label value that stands for every value past a cap.
const OtherLabel = series.Other

// A Sink delivers snapshots to a monitoring service.
//
// A sampler never calls Push concurrently, and may skip snapshots but never reorders them. Push must
// return soon after its context ends and must not change the snapshot. It is not retried: counts are
// cumulative, so the next snapshot makes up for a failed one. However often a sink is pushed to, and
// whatever fails, the service must count each process once.
//
// A sink that is an [io.Closer] is closed once, by [Sampler.Shutdown], even if a push is stuck.
type Sink interface {
	Push(ctx context.Context, snapshot Snapshot) error
}

// A NamedSink is a [Sink] that goes by a name in logs and in [MetricPushErrors]. Any other goes by its type's.
type NamedSink interface {
	Sink
	// Name is short and constant, as in "cloudwatch". A sampler asks once.
	Name() string
}

// A Snapshot is one instance's numbers at one time.
type Snapshot struct {
	Fleet, Instance string
	// Counters and histograms are cumulative from Start to Time.
	Start, Time time.Time
	Interval    time.Duration
	// Final marks a sampler's last snapshot. It has no cluster gauges.
	Final bool
	// Backlog says that [Config.Sizing] finds jobs waiting for a slot. Urgent says that the size should not wait
	// for another reason: a watcher's has changed, or jobs are about to arrive. A sink that holds
	// [MetricDesiredInstances] back for a minute sends it at once while either is true, and once after.
	Backlog, Urgent bool
	// Points is sorted by name, then labels. It is shared and must not be changed.
	Points []Point
	// ReadErr says why the store was not read: the source's own error, a panic, an answer that makes no
	// sense, a timeout, which matches [context.DeadlineExceeded], the caller's context, or [ErrShutDown].
	// It is nil after a good read, without a Source, and in the final snapshot. It is left out of JSON,
	// since a driver's error can hold a password in its fields.
	ReadErr error `json:"-"`
}

// A Point is the value of one series.
type Point struct {
	Name      string
	Kind      Kind
	Unit      string
	Statistic Statistic
	Labels    []Label // sorted by key
	// Value is that of a gauge or counter.
	Value float64
	// Distribution is that of a histogram, and nil otherwise.
	Distribution *Distribution
}

// A Label tells one series of a metric from another.
type Label struct{ Key, Value string }

// A Distribution is the content of a histogram.
type Distribution struct {
	Count uint64
	Sum   float64
	// Bounds are the buckets' inclusive upper bounds, ascending.
	Bounds []float64
	// Counts has each bucket's own count, and a last one for values above every bound.
	Counts []uint64
}

// Point finds the series with this name and exactly these labels, in any order.
func (s Snapshot) Point(name string, labels ...Label) (Point, bool) {
	if len(labels) > 1 {
		labels = sortLabels(slices.Clone(labels))
	}
	for _, point := range s.Points {
		if point.Name == name && slices.Equal(point.Labels, labels) {
			return point, true
		}
	}
	return Point{}, false
}

// Value is the value of a gauge or counter. It is false for an absent one, which is not a zero,
// and for a histogram.
func (s Snapshot) Value(name string, labels ...Label) (float64, bool) {
	point, ok := s.Point(name, labels...)
	return point.Value, ok && point.Kind != Histogram
}

func compareLabels(a, b Label) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}

func sortLabels(labels []Label) []Label {
	slices.SortFunc(labels, compareLabels)
	return labels
}

func sortPoints(points []Point) {
	slices.SortFunc(points, func(a, b Point) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return slices.CompareFunc(a.Labels, b.Labels, compareLabels)
	})
}
