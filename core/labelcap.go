package core

import (
	"fmt"
	"slices"

	"github.com/scalesignal/scalesignal/core/internal/series"
)

// sdkOverflow is the label of the series in which OpenTelemetry's SDK gathers its own overflow.
const sdkOverflow = "otel.metric.overflow"

// absentPerSeries times the cap on series is how many that have left a counter are remembered.
const absentPerSeries = 10

func isSDKOverflow(p Point) bool { return slices.Equal(p.Labels, []Label{{sdkOverflow, "true"}}) }

// labelCap applies the caps to one of the user's metrics, whose label keys are not known in advance.
// A series keeps the place it was first given, so that folded counters never fall.
type labelCap struct {
	limits   series.Limits
	keys     []string // of the first labelled series; the overflow series takes them
	values   map[string]*series.Values
	admitted map[string]bool
	growth   growth
	totals   map[string]float64 // of a counter's series that others fold into
}

func newLabelCap(limits series.Limits) *labelCap {
	return &labelCap{
		limits: limits, values: map[string]*series.Values{}, admitted: map[string]bool{},
		growth: growth{limit: absentPerSeries * limits.Series, last: map[string]sighting{}}, totals: map[string]float64{},
	}
}

// fold takes over points, and merges those that end up with the same labels.
func (c *labelCap) fold(points []Point) []Point {
	sortPoints(points)
	if i := slices.IndexFunc(points, func(p Point) bool { return len(p.Labels) > 0 && !isSDKOverflow(p) }); i >= 0 && c.keys == nil {
		for _, label := range points[i].Labels {
			c.keys = append(c.keys, label.Key)
		}
	}

	var folded []Point
	places := map[string]int{}
	for _, point := range points {
		source := seriesID(point.Labels)
		if isSDKOverflow(point) || !c.admit(point.Labels) {
			point.Labels = c.overflowLabels()
		}
		id := seriesID(point.Labels)
		shared := id != source || slices.ContainsFunc(point.Labels, func(l Label) bool { return l.Value == OtherLabel })
		if shared && !isFinite(point.Value) {
			continue
		}
		accumulated := shared && point.Kind == Counter
		if accumulated {
			c.totals[id] += c.growth.of(source, point.Value)
			point.Value = c.totals[id]
		}
		switch place, ok := places[id]; {
		case !ok:
			places[id] = len(folded)
			folded = append(folded, point)
		case accumulated:
			folded[place] = point
		default:
			folded[place].merge(point)
		}
	}
	c.growth.endCollection()
	return folded
}

// admit folds the values of labels in place, and reports whether there is room for the series.
func (c *labelCap) admit(labels []Label) bool {
	room := len(c.admitted) < c.limits.Series-1
	for i, label := range labels {
		if c.values[label.Key] == nil {
			if !room {
				return false
			}
			c.values[label.Key] = &series.Values{}
		}
		labels[i].Value = c.values[label.Key].Fold(label.Value, c.limits.Values)
	}
	id := seriesID(labels)
	if room {
		c.admitted[id] = true
	}
	return c.admitted[id]
}

func (c *labelCap) overflowLabels() (labels []Label) {
	for _, key := range c.keys {
		labels = append(labels, Label{key, OtherLabel})
	}
	return labels
}

func seriesID(labels []Label) string { return fmt.Sprintf("%q", labels) }

func (p *Point) merge(other Point) {
	switch {
	case p.Distribution != nil:
		p.Distribution.Count += other.Distribution.Count
		p.Distribution.Sum += other.Distribution.Sum
		for i, count := range other.Distribution.Counts {
			p.Distribution.Counts[i] += count
		}
	case p.Statistic == Maximum:
		p.Value = max(p.Value, other.Value)
	default:
		p.Value += other.Value
	}
}
