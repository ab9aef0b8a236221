package ecs

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
)

func TestAMissedTargetNamesItsCause(t *testing.T) {
	plan := plans(t)["wait"]
	alert := plan.alerts["target-missed"]
	for name, miss := range situation.Misses(float64(plan.maxInstances)) {
		var breaches []float64
		for minute := situation.MissMinutes - alert.Periods; minute < situation.MissMinutes; minute++ {
			point := evaluate(t, alert.query, func(m metric) (float64, bool) {
				value, sent := miss.Gauges(minute)[m.name]
				return value, sent
			})
			if point.Present && point.Value > alert.Threshold {
				breaches = append(breaches, point.Value)
			}
		}
		var cause string
		if len(breaches) >= alert.Datapoints {
			cause = map[float64]string{1: "other", 2: "maximum", 3: "bottleneck"}[breaches[0]]
		}
		assert.Equal(t, miss.Cause, cause, name)
	}
}
