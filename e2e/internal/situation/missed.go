package situation

import "github.com/scalesignal/scalesignal/core"

// A Miss is a quarter of an hour of the gauges that the alert target_missed reads.
type Miss struct {
	// Gauges gives those of a minute, from 0 to 14.
	Gauges func(minute int) map[string]float64
	// Cause is what the alert must name at the end, or "" if it must not fire.
	Cause string
}

// MissMinutes is how long a [Miss] lasts.
const MissMinutes = 15

// Misses lists them by name, for a fleet with a maximum.
func Misses(maxInstances float64) map[string]Miss {
	lateFrom := func(first int, size, bottleneck float64) func(int) map[string]float64 {
		return func(minute int) map[string]float64 {
			return map[string]float64{
				core.MetricOverdue: float64(max(minute-first+1, 0)), core.MetricDesiredInstances: size, core.MetricBottleneck: bottleneck, core.MetricRunning: 8 * size,
			}
		}
	}
	return map[string]Miss{
		"at the maximum":            {lateFrom(0, maxInstances, 0), "maximum"},
		"a bottleneck":              {lateFrom(0, 3, 1), "bottleneck"},
		"a bottleneck, and maximum": {lateFrom(0, 2*maxInstances, 1), "bottleneck"},
		"neither":                   {lateFrom(0, maxInstances-1, 0), "other"},
		"late for five minutes":     {lateFrom(10, maxInstances, 0), ""},
		"at the maximum, in time":   {lateFrom(MissMinutes, maxInstances, 1), ""},
		"stalled":                   {lateFrom(0, 0, 0), ""},
		"silence":                   {func(int) map[string]float64 { return nil }, ""},
	}
}
