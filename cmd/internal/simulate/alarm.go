package simulate

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
)

// settling is how long after its due time a period can still change what an alarm does.
const settling = 10 * time.Minute

// A metric is what a CloudWatch alarm reads: a datapoint for each period that begins at a time, or none.
type metric struct {
	*simulation
	period time.Duration
	at     func(start time.Duration) metricmath.Point
}

// alarms says whether an alarm on n of n datapoints is on, and returns the newest. An alarm looks a
// little further back for datapoints that it misses. If it still finds too few, it is on all the same
// when one that breaches is old enough, and all after it breach or are missing.
func (m metric) alarms(n int, breaches func(float64) bool) (newest float64, on bool) {
	start := m.clock.now().Truncate(m.period)
	if !m.config.OpenBuckets {
		start -= m.period
	}
	found := 0
	for age := 0; age < n+m.config.AlarmLookback && found < n; age++ {
		point := m.at(start - time.Duration(age)*m.period)
		if !point.Present {
			continue
		}
		if !breaches(point.Value) {
			return 0, false
		}
		if found++; found == 1 {
			newest = point.Value
		}
		on = age >= n-1
	}
	return newest, on
}

// A trigger acts as its alarm goes off, and again each minute that it stays on.
type trigger struct {
	on    bool
	acted time.Duration
}

func (t *trigger) due(now time.Duration, on bool) bool {
	due := on && (!t.on || now >= t.acted+time.Minute)
	if t.on = on; due {
		t.acted = now
	}
	return due
}

// watch evaluates an alarm as often as CloudWatch does.
func (m metric) watch(evaluate func()) {
	if m.period < time.Minute {
		m.repeat(10*time.Second, evaluate)
	} else {
		m.repeat(time.Minute, evaluate)
	}
}

// pushed is a statistic of what the fleet sent.
func (s *simulation) pushed(of policy.Metric, period time.Duration) metric {
	return metric{s, period, func(start time.Duration) (point metricmath.Point) {
		point.Value, point.Present = s.cloud.Statistic(cloudwatchtest.Query{
			Namespace: "ScaleSignal", Name: of.Name, Dimensions: map[string]string{"Fleet": fleetName},
			Statistic: of.Stat, Start: wallAt(start), Period: period,
		})
		return point
	}}
}

// sampled is a metric of the platform's own, which it takes each minute and shows as it ends.
func (s *simulation) sampled(sample func() metricmath.Point) metric {
	points := map[time.Duration]metricmath.Point{}
	s.clock.every(time.Second, time.Minute, func() bool {
		points[s.clock.now().Truncate(time.Minute)] = sample()
		return true
	})
	return metric{s, time.Minute, func(start time.Duration) metricmath.Point {
		if s.clock.now() < start+time.Minute {
			return metricmath.Point{}
		}
		return points[start]
	}}
}

// computed is metric math on the fleet's metrics, and on others by id. A period in which none of them
// has a datapoint has none.
func (s *simulation) computed(math policy.Math, metrics map[string]policy.Metric, period time.Duration, others map[string]metric) (metric, error) {
	request := metricmath.Request{Expressions: math.Expressions, Result: math.Result}
	named := regexp.MustCompile(`\w+`).FindAllString(strings.Join(slices.Collect(maps.Values(math.Expressions)), " "), -1)
	var inputs []metric
	for id, of := range metrics {
		if slices.Contains(named, id) {
			request.Metrics, inputs = append(request.Metrics, id), append(inputs, s.pushed(of, period))
		}
	}
	for id, other := range others {
		if slices.Contains(named, id) {
			request.Metrics, inputs = append(request.Metrics, id), append(inputs, other)
		}
	}
	program, err := metricmath.Parse(request)

	settled := map[time.Duration]metricmath.Point{}
	return metric{s, period, func(start time.Duration) metricmath.Point {
		point, known := settled[start]
		if known {
			return point
		}
		points := make([]metricmath.Point, len(inputs))
		for i, input := range inputs {
			points[i] = input.at(start)
		}
		if slices.ContainsFunc(points, func(p metricmath.Point) bool { return p.Present }) {
			point = program.Eval(points)
		}
		// A standard-resolution sample lands at the start of its minute, however late in it it was sent.
		if s.clock.now() > start+time.Minute+seconds(s.config.IngestionSeconds+s.config.LandingSeconds)+settling {
			settled[start] = point
		}
		return point
	}}, err
}
