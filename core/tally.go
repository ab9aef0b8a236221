package core

import (
	"go.opentelemetry.io/otel/metric"

	"github.com/scalesignal/scalesignal/core/internal/series"
)

// tallies holds every labelled counter and histogram of the catalog.
type tallies struct {
	jobs, starts, polls, requests       *tally
	takeovers, handOvers, compensations *tally
	pushErrors                          *tally
	all                                 []*tally
}

// A tally counts one kind of event. It feeds a counter, a histogram or both, which therefore agree.
type tally struct {
	counter, histogram Metric // the zero Metric where there is none
	bounds             []float64
	table              *series.Table[*tallySeries]
	// mirror, if set before the first event, also gets each observation.
	mirror func(*tallySeries, float64)
}

type tallySeries struct {
	labels []Label
	// record is built once, so that mirroring to OpenTelemetry allocates nothing.
	record []metric.RecordOption
}

func newTallies(config Config, catalog catalogIndex) *tallies {
	t := &tallies{}
	add := func(counter, histogram string, choices int) *tally {
		made := &tally{counter: catalog[counter], histogram: catalog[histogram]}
		keys := made.counter.LabelKeys
		if histogram != "" {
			keys, made.bounds = made.histogram.LabelKeys, durationBounds()
		}
		made.table = series.NewTable(series.Spec[*tallySeries]{
			Limits: config.limits(), Choices: choices, Bounds: made.bounds,
			Describe: func(values []string) *tallySeries { return describeSeries(config, keys, values) },
		})
		t.all = append(t.all, made)
		return made
	}
	t.jobs = add(MetricJobsEnded, MetricJobDuration, jobOutcomes)
	t.starts = add("", MetricScheduleToStart, 0)
	t.polls = add(MetricPolls, MetricPollDuration, pollOutcomes)
	t.requests = add(MetricRequests, MetricRequestDuration, 0)
	t.takeovers = add(MetricLeaseTakeovers, "", 0)
	t.handOvers = add(MetricJobsHandedOver, "", 0)
	t.compensations = add(MetricCompensations, "", 2)
	t.pushErrors = add(MetricPushErrors, "", 0)
	return t
}

func describeSeries(config Config, keys, values []string) *tallySeries {
	labels := make([]Label, len(keys))
	for i, key := range keys {
		labels[i] = Label{key, values[i]}
	}
	described := &tallySeries{labels: sortLabels(labels)}
	if config.MeterProvider != nil {
		described.record = []metric.RecordOption{withLabels(config.Fleet, labels)}
	}
	return described
}

// observe takes the label values in the order of the catalog's LabelKeys.
func (t *tally) observe(seconds float64, values ...string) {
	observed := t.table.Observe(seconds, values...)
	if t.mirror != nil {
		t.mirror(observed, seconds)
	}
}

func (t *tallies) appendPoints(points []Point) []Point {
	for _, tally := range t.all {
		for _, row := range tally.table.Rows() {
			if tally.counter.Name != "" {
				points = append(points, tally.counter.point(float64(row.Count), row.Info.labels...))
			}
			if tally.histogram.Name != "" {
				point := tally.histogram.point(0, row.Info.labels...)
				point.Distribution = &Distribution{Count: row.Count, Sum: row.Sum, Bounds: tally.bounds, Counts: row.Buckets}
				points = append(points, point)
			}
		}
	}
	return points
}
