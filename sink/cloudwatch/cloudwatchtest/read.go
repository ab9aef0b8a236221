package cloudwatchtest

import (
	"maps"
	"math"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/lookback"
	"github.com/scalesignal/scalesignal/sink/internal/fake"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	defaultNamespace = "ScaleSignal"
	fleetDimension   = "Fleet"
)

// Query asks for one statistic of one metric over one period.
type Query struct {
	Namespace, Name string
	// Dimensions must match exactly: CloudWatch never adds up over a dimension.
	Dimensions map[string]string
	// Statistic is Sum, Maximum, Minimum, Average or SampleCount.
	Statistic string
	Start     time.Time
	Period    time.Duration
	// At is when the question is asked. The default is now.
	At time.Time
}

// Statistic answers as GetMetricData would. It is false for a period without data, or an unknown statistic.
func (s *Server) Statistic(query Query) (value float64, ok bool) {
	if query.At.IsZero() {
		query.At = s.cloud.Config.Now()
	}
	s.cloud.With(func(store *fake.Store, _ *sinktest.Traffic) { value, ok = statistic(store, query) })
	return value, ok
}

func statistic(store *fake.Store, query Query) (float64, bool) {
	labels := maps.Clone(query.Dimensions)
	delete(labels, fleetDimension)
	sum, count, lowest, highest := 0.0, 0.0, math.Inf(1), math.Inf(-1)
	for _, series := range store.Named(query.Dimensions[fleetDimension], query.Namespace+"/"+query.Name) {
		if !maps.Equal(series.Labels, labels) {
			continue
		}
		// A period includes its start and not its end.
		for _, sample := range series.Between(query.Start.Add(-1), query.Start.Add(query.Period-1)) {
			if sample.Readable <= query.At.UnixNano() {
				sum, count, lowest, highest = sum+sample.Value, count+sample.Count, min(lowest, sample.Min), max(highest, sample.Max)
			}
		}
	}
	if count == 0 {
		return 0, false
	}
	value, ok := map[string]float64{"Sum": sum, "Maximum": highest, "Minimum": lowest, "Average": sum / count, "SampleCount": count}[query.Statistic]
	return value, ok
}

func storedName(name string) string { return defaultNamespace + "/" + name }

func readGauge(store *fake.Store, query fake.Query) (float64, bool) {
	dimensions := fake.LabelMap(query.Labels)
	dimensions[fleetDimension] = query.Fleet
	return statistic(store, Query{
		Namespace: defaultNamespace, Name: query.Name, Dimensions: dimensions, Statistic: string(query.Statistic),
		Start: query.At.Truncate(time.Minute).Add(-time.Minute), Period: time.Minute, At: query.At,
	})
}

// readLastHeard takes the busiest minute, since CloudWatch does not keep instances apart.
func readLastHeard(store *fake.Store, fleet string, at time.Time) (jobs float64) {
	for back := time.Duration(0); back < lookback.LastHeard; back += time.Minute {
		waiting, _ := readGauge(store, fake.Query{Fleet: fleet, Name: core.MetricJobsWaiting, Statistic: core.Sum, At: at.Add(-back)})
		busy, _ := readGauge(store, fake.Query{Fleet: fleet, Name: core.MetricSlotsBusy, Statistic: core.Sum, At: at.Add(-back)})
		jobs = max(jobs, waiting+busy)
	}
	return jobs
}

func readCount(store *fake.Store, fleet, name string, from, at time.Time) (total float64) {
	for _, series := range store.Named(fleet, storedName(name)) {
		for _, sample := range series.Between(from, at) {
			if sample.Readable <= at.UnixNano() {
				total += sample.Events()
			}
		}
	}
	return total
}
