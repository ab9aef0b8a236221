package core

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/scalesignal/scalesignal/core/internal/flight"
	"github.com/scalesignal/scalesignal/core/internal/series"
)

// Meter returns a meter for the application's own instruments, whose points join every snapshot.
//
// A Counter, UpDownCounter or Histogram combines across the fleet as a [Sum], and a Gauge as a
// [Maximum]. Attributes are capped like labels. Names that begin "cluster.", "instance." or "sampler."
// are reserved: such an instrument is left out, with a warning. A callback that fails, panics or
// outlasts [Config.ReadTimeout] costs that snapshot these points and no others. A measurement that is
// not finite, or that would lower a counter, is lost alone.
//
// Create instruments at start-up: creating one waits for any callback that is running. A counter's
// [OtherLabel] series never falls, and adds only each member's growth. Once more than ten times
// [Config.MaxSeries] members have left it, a new one counts only from its second value.
func (s *Sampler) Meter() metric.Meter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.meter.Load() == nil {
		meter := newUserMeter(s.config, s.health)
		if s.stopping {
			meter.reader.Close()
		}
		s.meter.Store(meter)
	}
	return s.meter.Load().meter
}

// userMeter is a private OpenTelemetry SDK provider, collected like a Source.
type userMeter struct {
	meter  metric.Meter
	reader *flight.Reader[reading]

	// Only the one collection in flight uses the rest.
	sdk        *sdkmetric.ManualReader
	unfinished bool // the last collection failed or panicked
	now        func() time.Time
	health     *health
	limits     series.Limits
	caps       map[string]*labelCap
}

func newUserMeter(config Config, health *health) *userMeter {
	m := &userMeter{
		sdk: sdkmetric.NewManualReader(sdkmetric.WithCardinalityLimitSelector(unlimitedIfObservable)),
		now: config.Now, health: health, limits: config.limits(), caps: map[string]*labelCap{},
	}
	meter := sdkmetric.NewMeterProvider(
		sdkmetric.WithReader(m.sdk),
		sdkmetric.WithResource(resource.Empty()),
		sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter),
		sdkmetric.WithCardinalityLimit(2*config.MaxSeries), // bounds memory; our own caps bound what is sent
	).Meter(config.Fleet)
	m.meter = checkedMeter{meter, health}
	m.reader = flight.NewReader(m.collect, config.ReadTimeout, health.readReporter(
		"meter_read", "cannot collect the instruments from Meter; their points are left out", "the instruments from Meter can be collected again"))
	return m
}

// unlimitedIfObservable lifts the SDK's limit where it keeps nothing between collections. Which series
// it would merge depends on the order of a callback's observations.
func unlimitedIfObservable(kind sdkmetric.InstrumentKind) (limit int, useDefault bool) {
	return 0, !slices.Contains([]sdkmetric.InstrumentKind{
		sdkmetric.InstrumentKindObservableCounter, sdkmetric.InstrumentKindObservableUpDownCounter, sdkmetric.InstrumentKindObservableGauge,
	}, kind)
}

// read is empty after a failure, which the reader has already counted and logged.
func (m *userMeter) read(ctx context.Context) reading {
	shared, _ := m.reader.Read(ctx)
	shared.points = slices.Clone(shared.points)
	return shared
}

func (m *userMeter) collect(ctx context.Context) (reading, error) {
	taken := m.now()
	var collected metricdata.ResourceMetrics
	if m.unfinished {
		// The SDK adds what callbacks observed in an unfinished collection to the next one, so discard that.
		if err := m.sdk.Collect(ctx, &metricdata.ResourceMetrics{}); err != nil {
			return reading{}, err
		}
	}
	m.unfinished = true
	if err := m.sdk.Collect(ctx, &collected); err != nil {
		return reading{}, err
	}
	m.unfinished = false

	var points []Point
	seen := map[string]bool{}
	for _, scope := range collected.ScopeMetrics {
		for _, data := range scope.Metrics {
			switch {
			case isReserved(data.Name):
				m.health.warnOnce("reserved_metric_name",
					`leaving out an instrument: names that begin "cluster.", "instance." or "sampler." are reserved`, "name", data.Name)
			case seen[data.Name]:
				m.health.warnOnce("duplicate_metric_name", "leaving out an instrument: give each a name of its own", "name", data.Name)
			default:
				seen[data.Name] = true
				points = append(points, m.capped(data)...)
			}
		}
	}
	return reading{points: points, taken: taken}, nil
}

func (m *userMeter) capped(data metricdata.Metrics) []Point {
	points := pointsOf(data)
	// Of the series past its limit, the SDK keeps the last value and not the greatest.
	if slices.ContainsFunc(points, func(p Point) bool { return p.Statistic == Maximum && isSDKOverflow(p) }) {
		m.health.warnOnce("gauge_overflowed",
			"leaving out a gauge whose maximum is not known: give it fewer series, make it observable, or raise Config.MaxSeries", "name", data.Name)
		return nil
	}
	if m.caps[data.Name] == nil {
		m.caps[data.Name] = newLabelCap(m.limits)
	}
	return m.caps[data.Name].fold(points)
}

func pointsOf(data metricdata.Metrics) []Point {
	like := Point{Name: data.Name, Unit: data.Unit}
	return append(pointsOfType[int64](like, data.Data), pointsOfType[float64](like, data.Data)...)
}

func pointsOfType[N int64 | float64](point Point, data metricdata.Aggregation) (points []Point) {
	var scalars []metricdata.DataPoint[N]
	switch data := data.(type) {
	case metricdata.Gauge[N]:
		point.Kind, point.Statistic, scalars = Gauge, Maximum, data.DataPoints
	case metricdata.Sum[N]:
		point.Kind, point.Statistic, scalars = Gauge, Sum, data.DataPoints
		if data.IsMonotonic {
			point.Kind = Counter
		}
	case metricdata.Histogram[N]:
		point.Kind, point.Statistic = Histogram, Sum
		for _, p := range data.DataPoints {
			point.Labels = labelsOf(p.Attributes)
			point.Distribution = &Distribution{Count: p.Count, Sum: float64(p.Sum), Bounds: p.Bounds, Counts: p.BucketCounts}
			points = append(points, point)
		}
	}
	for _, p := range scalars {
		point.Labels, point.Value = labelsOf(p.Attributes), float64(p.Value)
		points = append(points, point)
	}
	return points
}

func labelsOf(attributes attribute.Set) (labels []Label) {
	for _, a := range attributes.ToSlice() {
		labels = append(labels, Label{string(a.Key), a.Value.String()})
	}
	return labels
}
