package ecs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
)

// The simulator reads the module's locals, so the resources must hand AWS exactly those.
func TestThePlanHasThePolicyThatTheSimulatorReads(t *testing.T) {
	for name, inputs := range map[string]tf.Vars{
		"default":  {},
		"to_zero":  {"min_instances": 0},
		"unusual":  {"slots_per_instance": 20, "target_utilization": 0.55, "interval_seconds": 20},
		"slow":     {"interval_seconds": 60},
		"odd_pace": {"interval_seconds": 15},
	} {
		t.Run(name, func(t *testing.T) {
			p := plans(t)[name]
			read, err := policy.ForECS(inputs)
			require.NoError(t, err)

			assertSameMath(t, read, read.Tracking.Math, 60, p.tracking)
			assertSameMath(t, read, read.Step.Math, read.Step.Period, p.step.query)
			if p.minInstances == 0 {
				assertSameMath(t, read, read.Wake.Math, 60, p.wake.query)
				assert.Equal(t, []int{read.Wake.Minutes, read.Wake.Minutes}, []int{p.wake.Periods, p.wake.Datapoints})
			}
			assert.Equal(t, p.target, read.Tracking.Target)
			assert.Equal(t, [3]int{read.Tracking.ScaleOutCooldown, read.Tracking.ScaleInCooldown, read.Step.Cooldown}, p.cooldowns)
			var rungs []int
			for _, r := range p.rungs {
				rungs = append(rungs, r.Adjustment)
			}
			assert.Equal(t, rungs, read.Step.Rungs)
			assert.Equal(t, []any{"GreaterThanThreshold", 0.0, 1}, []any{p.step.Comparison, p.step.Threshold, p.step.Periods}, "the model's step alarm")
		})
	}
}

func assertSameMath(t *testing.T, read policy.ECS, math policy.Math, period int, planned query) {
	assert.Equal(t, policy.Math{Expressions: planned.expressions, Result: planned.results[0]}, math)
	for id, m := range planned.metrics {
		want := read.Metrics[id]
		if id == "cpu_samples" { // the simulator has this one of its own
			want = policy.Metric{Name: "CPUUtilization", Stat: "SampleCount"}
		}
		assert.Equal(t, want, policy.Metric{Name: m.name, Stat: m.statistic})
		assert.Equal(t, m.period, time.Duration(period)*time.Second)
	}
}
