package ecs

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/terraform"
)

var waitConfigurations = []string{"wait", "wait_to_zero", "wait_unusual"}

type bandLocals struct {
	Period int `json:"band_period"`
	Bands  []struct {
		From  int
		Below *int
		Steps []struct{ From, Size int }
	} `json:"bands"`
}

func readBandLocals(t *testing.T, inputs tf.Vars) bandLocals {
	locals, err := policy.Evaluate[bandLocals](terraform.Modules(), "ecs", inputs)
	require.NoError(t, err)
	return locals
}

// follow has an answer from each band that is on.
func (l bandLocals) follow(size int) (tasks []int) {
	for _, b := range l.Bands {
		if size < b.From || b.Below != nil && size >= *b.Below {
			continue
		}
		answer := unknown
		for _, step := range b.Steps {
			if step.From <= size {
				answer = step.Size
			}
		}
		tasks = append(tasks, answer)
	}
	return tasks
}

// follow has an answer from each step that applies, of each alarm that is on.
func (p planned) follow(t *testing.T, read func(metric) (float64, bool)) (tasks []int) {
	for _, b := range p.bands {
		require.Equal(t, []string{"GreaterThanThreshold", "notBreaching"}, []string{b.Comparison, b.MissingData})
		point := evaluate(t, b.query, read)
		if _, published := read(b.metrics["size"]); !b.sleeps() {
			require.Equal(t, published, point.Present, "in a gap an alarm keeps to an older point")
		}
		breach := point.Value - b.Threshold
		if !point.Present || breach <= 0 {
			continue
		}
		for _, r := range b.Rungs {
			if number(t, r.From) <= breach && (r.To == "" || breach < number(t, r.To)) {
				tasks = append(tasks, r.Adjustment)
			}
		}
	}
	return tasks
}

// sleeps is true of the band of size 0, which also reads the workers' own signs of work.
func (b band) sleeps() bool { return len(b.metrics) > 1 }

// sized reads as a fleet that has a task, and embeds nothing.
func sized(size float64) func(metric) (float64, bool) {
	return func(m metric) (float64, bool) {
		if m.name == core.MetricDesiredInstances {
			return size, true
		}
		return 1, m.namespace == "AWS/ECS"
	}
}

func number(t *testing.T, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}

// requireFollows allows a step to round up by a twentieth, within the bounds.
func requireFollows(t *testing.T, size, least, most int, tasks []int) {
	t.Helper()
	require.Len(t, tasks, 1, "a size of %d", size)
	want := min(max(size, least), most)
	require.GreaterOrEqual(t, tasks[0], want)
	require.LessOrEqual(t, tasks[0], min(max(size+size/20, least), most))
}

func TestThePlanHasTheBandsThatTheSimulatorReads(t *testing.T) {
	for _, name := range waitConfigurations {
		t.Run(name, func(t *testing.T) {
			plan := plans(t)[name]
			locals := readBandLocals(t, plan.inputs)
			require.Len(t, plan.bands, len(locals.Bands))
			assert.Equal(t, plan.minInstances == 0, plan.bands[0].sleeps())
			for _, b := range plan.bands {
				assert.Equal(t, []any{"ExactCapacity", 0, 1, 1}, []any{b.Type, b.Cooldown, b.Datapoints, b.Periods})
				if b.sleeps() {
					read, err := policy.ForECS(plan.inputs)
					require.NoError(t, err)
					assertSameMath(t, read, read.Sleep, 60, b.query)
				} else {
					assert.Equal(t, time.Duration(locals.Period)*time.Second, b.metrics["size"].period)
				}
				assert.GreaterOrEqual(t, b.metrics["size"].period, configFrom(t, plan.environment).Interval)

				// AWS refuses steps with a gap or an overlap, or with no open end.
				edge := "0"
				for _, r := range b.Rungs {
					assert.Equal(t, edge, r.From)
					edge = r.To
				}
				assert.Empty(t, edge)
			}
			for size := range plan.maxInstances + 10 {
				require.Equal(t, locals.follow(size), plan.follow(t, sized(float64(size))), size)
			}
		})
	}
	assert.Equal(t, 20*time.Second, plans(t)["wait"].bands[0].metrics["size"].period)
	assert.Empty(t, readBandLocals(t, plans(t)["default"].inputs).Bands)
}

func TestBandsSuitAnyBounds(t *testing.T) {
	for _, bounds := range [][2]int{{0, 1}, {1, 1}, {1, 2}, {7, 7}, {7, 8}, {0, 96}, {63, 64}, {70, 1000}, {0, 5000}, {0, 1e9}} {
		t.Run(fmt.Sprint(bounds), func(t *testing.T) {
			least, most := bounds[0], bounds[1]
			locals := readBandLocals(t, tf.Vars{"target_wait_seconds": 140, "min_instances": least, "max_instances": most})
			assert.LessOrEqual(t, len(locals.Bands), 40, "a service takes 50 policies")
			for _, b := range locals.Bands {
				assert.LessOrEqual(t, len(b.Steps), 20)
			}
			for size := range min(most, 5000) + 10 { // ECS runs at most 5000 tasks in a service
				requireFollows(t, size, least, most, locals.follow(size))
			}
			assert.Equal(t, []int{most}, locals.follow(10*most))
		})
	}
}

// An alarm is billed for each metric that it reads: 10 cents a month, or 30 with a period under a minute.
func TestAlarmsCostAtMostSixDollarsAMonth(t *testing.T) {
	for _, name := range []string{"wait", "wait_to_zero"} {
		plan := plans(t)[name]
		require.Equal(t, 100, plan.maxInstances)
		cents := 0
		for _, q := range plan.alarmQueries() {
			for _, m := range q.metrics {
				if m.period < time.Minute {
					cents += 30
				} else {
					cents += 10
				}
			}
		}
		t.Logf("%s: %d cents", name, cents)
		assert.LessOrEqual(t, cents, 600, name)
	}
}
