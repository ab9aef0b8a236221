package gcm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/genproto/googleapis/api/distribution"
	"google.golang.org/genproto/googleapis/api/metric"
	"google.golang.org/genproto/googleapis/api/monitoredres"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/labeltext"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

const typePrefix = "custom.googleapis.com/scalesignal/"

// The limits of a metric descriptor.
const (
	maxTypeLength = 200
	maxLabels     = 30
	maxKeyLength  = 100
	maxBuckets    = 200
)

// An encoder turns one snapshot's points into time series.
type encoder struct {
	resource   *monitoredres.MonitoredResource
	start, end time.Time
	origins    origins
}

func (s *Sink) newEncoder(snapshot core.Snapshot, end time.Time) encoder {
	return encoder{start: snapshot.Start, end: end, origins: s.origins, resource: &monitoredres.MonitoredResource{
		Type: "generic_task",
		// project_id is left to the request, which may name the project by its number.
		Labels: map[string]string{"location": s.config.Location, "namespace": "scalesignal", "job": snapshot.Fleet, "task_id": snapshot.Instance},
	}}
}

// encode always states kind and value type: a first write without them would create a gauge for good.
func (e encoder) encode(point core.Point) (*monitoringpb.TimeSeries, string, error) {
	identity, id, err := identify(point)
	if err != nil {
		return nil, "", err
	}
	interval := &monitoringpb.TimeInterval{EndTime: timestamppb.New(e.end)}
	value := &monitoringpb.TypedValue{Value: &monitoringpb.TypedValue_DoubleValue{DoubleValue: point.Value}}
	series := &monitoringpb.TimeSeries{
		Metric: identity, Resource: e.resource,
		MetricKind: metric.MetricDescriptor_GAUGE, ValueType: metric.MetricDescriptor_DOUBLE,
		Points: []*monitoringpb.Point{{Interval: interval, Value: value}},
	}
	// A unit that the service cannot parse would cost the point.
	if slices.Contains([]string{"s", "ms", "By", "%"}, point.Unit) {
		series.Unit = point.Unit
	}
	total := point.Value
	if point.Kind == core.Histogram {
		if len(point.Distribution.Counts) > maxBuckets {
			return nil, "", fmt.Errorf("it has %d buckets: use at most %d", len(point.Distribution.Counts), maxBuckets)
		}
		total, series.ValueType = float64(point.Distribution.Count), metric.MetricDescriptor_DISTRIBUTION
		value.Value = &monitoringpb.TypedValue_DistributionValue{DistributionValue: distributionOf(point.Distribution)}
	}
	if point.Kind != core.Gauge {
		series.MetricKind = metric.MetricDescriptor_CUMULATIVE
		interval.StartTime = timestamppb.New(e.origins.startOf(id, total, e.start, e.end))
	}
	return series, id, nil
}

func identify(point core.Point) (identity *metric.Metric, id string, err error) {
	parts := strings.Split(point.Name, ".")
	for i, part := range parts {
		parts[i] = underscore(part)
		if part == "" || parts[i][0] == '_' {
			return nil, "", errors.New("begin each part of its name with a letter or digit")
		}
	}
	identity = &metric.Metric{Type: typePrefix + strings.Join(parts, "/")}
	if len(identity.Type) > maxTypeLength || len(point.Labels) > maxLabels {
		return nil, "", fmt.Errorf("use a name of at most %d characters and at most %d labels", maxTypeLength-len(typePrefix), maxLabels)
	}
	if len(point.Labels) == 0 {
		return identity, identity.Type, nil
	}

	identity.Labels = make(map[string]string, len(point.Labels))
	labels := make([]core.Label, len(point.Labels))
	for i, label := range point.Labels {
		key := underscore(strings.ToLower(label.Key))
		if _, taken := identity.Labels[key]; taken || key == "" || key[0] < 'a' || len(key) > maxKeyLength {
			return nil, "", fmt.Errorf("rename its label %.100q: a key begins with a letter, has at most %d characters, "+
				"and differs from the others in more than case and punctuation", label.Key, maxKeyLength)
		}
		labels[i] = core.Label{Key: key, Value: labeltext.NonEmpty(label.Value)}
		identity.Labels[key] = labels[i].Value
	}
	slices.SortFunc(labels, func(a, b core.Label) int { return strings.Compare(a.Key, b.Key) })
	return identity, identity.Type + "{" + delivery.Canonical(labels), nil
}

// underscore replaces all but ASCII letters and digits.
func underscore(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, text)
}

func distributionOf(d *core.Distribution) *distribution.Distribution {
	bounds, counts := d.Bounds, make([]int64, len(d.Counts))
	for i, count := range d.Counts {
		counts[i] = int64(count)
	}
	if len(bounds) == 0 { // the service wants at least one bound
		bounds, counts = []float64{0}, []int64{0, int64(d.Count)}
	}
	encoded := &distribution.Distribution{Count: int64(d.Count), BucketCounts: counts, BucketOptions: &distribution.Distribution_BucketOptions{
		Options: &distribution.Distribution_BucketOptions_ExplicitBuckets{ExplicitBuckets: &distribution.Distribution_BucketOptions_Explicit{Bounds: bounds}},
	}}
	if d.Count > 0 {
		encoded.Mean = d.Sum / float64(d.Count)
	}
	return encoded
}

// origins keeps the start time of each cumulative series. The service wants it constant, before the end,
// and past the last point once the value has fallen.
type origins map[string]origin

type origin struct {
	snapshotStart, start time.Time
	total                float64
}

func (o origins) startOf(id string, total float64, snapshotStart, end time.Time) time.Time {
	latest := end.Add(-time.Millisecond)
	known, ok := o[id]
	switch {
	case !ok:
		known.start = snapshotStart.Truncate(time.Microsecond)
	case total < known.total || !snapshotStart.Equal(known.snapshotStart):
		known.start = latest
	}
	if known.start.After(latest) {
		known.start = latest
	}
	known.snapshotStart, known.total = snapshotStart, total
	o[id] = known
	return known.start
}
