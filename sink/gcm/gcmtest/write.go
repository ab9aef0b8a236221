package gcmtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/genproto/googleapis/api/distribution"
	"google.golang.org/genproto/googleapis/api/metric"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/scalesignal/scalesignal/sink/internal/fake"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

var (
	typePattern     = regexp.MustCompile(`^(custom|workload)\.googleapis\.com(/[a-zA-Z0-9][\w.:-]*)+$`)
	keyPattern      = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	locationPattern = regexp.MustCompile(`^(global|[a-z]+-[a-z]+\d+(-[a-z])?)$`)
)

// A descriptor is made by a metric's first write, and its kind and value type never change.
type descriptor struct {
	kind      metric.MetricDescriptor_MetricKind
	valueType metric.MetricDescriptor_ValueType
}

func invalid(format string, args ...any) *status.Status {
	return status.Newf(codes.InvalidArgument, format, args...)
}

func (s *service) write(request *monitoringpb.CreateTimeSeriesRequest) error {
	all := request.GetTimeSeries()
	foreign := func(ts *monitoringpb.TimeSeries) bool {
		return cmp.Or(ts.GetResource().GetLabels()["project_id"], Project) != Project
	}
	switch {
	case request.GetName() != "projects/"+Project:
		return status.Errorf(codes.NotFound, "%s is not this fake's project, %s", request.GetName(), Project)
	case len(all) == 0 || len(all) > 200:
		return invalid("a request must have 1 to 200 time series, not %d", len(all)).Err()
	case slices.ContainsFunc(all, foreign):
		return invalid("the resource's project_id must be that of the request").Err()
	}

	summary := &monitoringpb.CreateTimeSeriesSummary{TotalPointCount: int32(len(all))}
	var first *status.Status
	s.cloud.With(func(store *fake.Store, traffic *sinktest.Traffic) {
		written := make(map[*fake.Series]bool, len(all))
		for i, ts := range all {
			refused := s.writeOne(store, traffic, written, ts)
			if refused == nil {
				summary.SuccessPointCount++
				continue
			}
			summary.Errors = append(summary.Errors, &monitoringpb.CreateTimeSeriesSummary_Error{Status: refused.Proto(), PointCount: 1})
			first = cmp.Or(first, status.Newf(refused.Code(), "One or more TimeSeries could not be written: timeSeries[%d]: %s", i, refused.Message()))
		}
	})
	if first == nil {
		return nil
	}
	detailed, err := first.WithDetails(summary)
	if err != nil {
		return err
	}
	return detailed.Err()
}

func (s *service) writeOne(store *fake.Store, traffic *sinktest.Traffic, written map[*fake.Series]bool, ts *monitoringpb.TimeSeries) *status.Status {
	if len(ts.GetPoints()) != 1 {
		return invalid("a time series must have exactly one point")
	}
	resource := ts.GetResource().GetLabels()
	series := store.Series(fake.Identity{
		Fleet: resource["job"], Instance: resource["task_id"], Name: ts.GetMetric().GetType(), Labels: ts.GetMetric().GetLabels(),
		Variant: fmt.Sprint(ts.GetResource().GetType(), " ", resource["location"], " ", resource["namespace"]),
	})
	if len(series.Samples) == 0 {
		if refused := checkIdentity(ts); refused != nil {
			return refused
		}
	}
	if written[series] {
		return invalid("duplicate time series: a request may have one point for each")
	}
	written[series] = true

	sample, valueType, refused := sampleOf(ts.GetPoints()[0])
	if refused != nil {
		return refused
	}
	described, known := s.descriptors[series.Name]
	if !known {
		described = descriptor{cmp.Or(ts.GetMetricKind(), metric.MetricDescriptor_GAUGE), valueType}
	}
	if refused := cmp.Or(described.check(ts, valueType), checkTimes(described, series, sample, s.cloud.Config.Now())); refused != nil {
		return refused
	}
	s.descriptors[series.Name] = described
	sample.Readable = s.cloud.Readable()
	series.Add(sample)
	traffic.BilledBytes += 8
	if sample.Histogram {
		traffic.BilledBytes += 72
	}
	return nil
}

func checkIdentity(ts *monitoringpb.TimeSeries) *status.Status {
	resource, m := ts.GetResource(), ts.GetMetric()
	if resource.GetType() != "generic_task" {
		return invalid("of the resource types that take custom metrics, this fake has only generic_task")
	}
	for _, key := range []string{"location", "namespace", "job", "task_id"} {
		if value, ok := resource.GetLabels()[key]; !ok || len(value) > 1024 {
			return invalid("the resource label %s is missing or too long", key)
		}
	}
	switch {
	case !locationPattern.MatchString(resource.GetLabels()["location"]):
		return invalid("unrecognized region or location")
	case len(m.GetType()) > 200 || !typePattern.MatchString(m.GetType()):
		return invalid("the metric type is not valid")
	case len(m.GetLabels()) > 30:
		return invalid("a metric may have 30 labels")
	}
	for key, value := range m.GetLabels() {
		if len(key) > 100 || !keyPattern.MatchString(key) || len(value) > 1024 {
			return invalid("the metric label %.100q has an invalid key or too long a value", key)
		}
	}
	return nil
}

func sampleOf(point *monitoringpb.Point) (fake.Sample, metric.MetricDescriptor_ValueType, *status.Status) {
	interval := point.GetInterval()
	sample := fake.Sample{Time: interval.GetEndTime().AsTime().Truncate(time.Microsecond).UnixNano(), Count: 1}
	sample.Start = sample.Time
	if start := interval.GetStartTime(); start != nil {
		sample.Start = start.AsTime().Truncate(time.Microsecond).UnixNano()
	}
	switch value := point.GetValue().GetValue().(type) {
	case *monitoringpb.TypedValue_DoubleValue:
		sample.Value = value.DoubleValue
		return sample, metric.MetricDescriptor_DOUBLE, nil
	case *monitoringpb.TypedValue_Int64Value:
		sample.Value = float64(value.Int64Value)
		return sample, metric.MetricDescriptor_INT64, nil
	case *monitoringpb.TypedValue_DistributionValue:
		d := value.DistributionValue
		sample.Count, sample.Value, sample.Histogram = float64(d.GetCount()), d.GetMean()*float64(d.GetCount()), true
		return sample, metric.MetricDescriptor_DISTRIBUTION, checkDistribution(d)
	}
	return sample, 0, invalid("this fake takes INT64, DOUBLE and DISTRIBUTION values")
}

func checkDistribution(d *distribution.Distribution) *status.Status {
	var total int64
	for _, count := range d.GetBucketCounts() {
		total += count
	}
	explicit := d.GetBucketOptions().GetExplicitBuckets()
	switch bounds := explicit.GetBounds(); {
	case d.GetBucketOptions().GetOptions() == nil:
		return invalid("a distribution needs bucket options")
	case explicit != nil && (len(bounds) == 0 || !slices.IsSorted(bounds) || len(d.GetBucketCounts()) > len(bounds)+1):
		return invalid("a distribution's bounds must ascend and match its counts")
	case len(d.GetBucketCounts()) > 200 || total != d.GetCount():
		return invalid("a distribution has at most 200 buckets, which add up to its count")
	case d.GetCount() == 0 && (d.GetMean() != 0 || d.GetSumOfSquaredDeviation() != 0):
		return invalid("an empty distribution has no mean or deviation")
	}
	return nil
}

func (d descriptor) check(ts *monitoringpb.TimeSeries, valueType metric.MetricDescriptor_ValueType) *status.Status {
	if d.kind == metric.MetricDescriptor_DELTA {
		return invalid("a custom metric cannot be DELTA")
	}
	if cmp.Or(ts.GetMetricKind(), d.kind) != d.kind || cmp.Or(ts.GetValueType(), valueType) != valueType || valueType != d.valueType {
		return invalid("the metric is %s %s", d.kind, d.valueType)
	}
	return nil
}

func checkTimes(d descriptor, series *fake.Series, sample fake.Sample, now time.Time) *status.Status {
	cumulative := d.kind == metric.MetricDescriptor_CUMULATIVE
	switch end := time.Unix(0, sample.Time); {
	case end.Before(now.Add(-25*time.Hour)) || end.After(now.Add(5*time.Minute)):
		return invalid("the end time must be within the past 25 hours and the next 5 minutes")
	case cumulative && sample.Start >= sample.Time:
		return invalid("the start time of a CUMULATIVE point must be before its end time")
	case !cumulative && sample.Start != sample.Time:
		return invalid("the start time of a GAUGE point must equal its end time")
	case len(series.Samples) == 0:
		return nil
	}
	switch last := series.Samples[len(series.Samples)-1]; {
	case sample.Time <= last.Time,
		cumulative && sample.Start < last.Start,
		cumulative && sample.Start == last.Start && sample.Events() < last.Events():
		return invalid("points must be written in order")
	case time.Duration(sample.Time-last.Time) < 5*time.Second:
		return status.New(codes.FailedPrecondition, "points were written more frequently than the maximum sampling period")
	}
	return nil
}
