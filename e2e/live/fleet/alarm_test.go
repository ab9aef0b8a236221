//go:build live

package fleet

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
)

const (
	// evaluation is how often CloudWatch evaluates a high-resolution alarm.
	evaluation = 10 * time.Second
	// lookback is how many periods further back an alarm looks for a datapoint that it misses.
	lookback = 2
)

// An alarm is a planned one, with the step policy that it sets off.
type alarm struct {
	Name        string  `json:"alarm_name"`
	Comparison  string  `json:"comparison_operator"`
	Threshold   float64 `json:"threshold"`
	Periods     int     `json:"evaluation_periods"`
	MissingData string  `json:"treat_missing_data"`
	Queries     []struct {
		ID, Expression string
		Returned       bool `json:"return_data"`
		Metric         []struct {
			Name            string `json:"metric_name"`
			Namespace, Stat string
			Dimensions      map[string]string
			Period          int
		}
	} `json:"metric_query"`

	policy struct {
		Configuration []struct {
			Type     string `json:"adjustment_type"`
			Cooldown int
			Steps    []struct {
				From  string `json:"metric_interval_lower_bound"`
				Below string `json:"metric_interval_upper_bound"`
				Tasks int    `json:"scaling_adjustment"`
			} `json:"step_adjustment"`
		} `json:"step_scaling_policy_configuration"`
	}
	acted time.Time // zero while it is off
}

// A statistic reads one period of a metric from CloudWatch.
type statistic func(cloudwatchtest.Query) (value float64, present bool)

// evaluate acts as the alarm goes off, and then once a minute.
func (a *alarm) evaluate(t *testing.T, read statistic, now time.Time) (tasks int, acts bool) {
	policy := a.policy.Configuration[0]
	require.Equal(t, []any{"GreaterThanThreshold", 1, "notBreaching", "ExactCapacity", 0},
		[]any{a.Comparison, a.Periods, a.MissingData, policy.Type, policy.Cooldown}, "no other kind of alarm is modelled")

	var point metricmath.Point
	for age := 1; age <= 1+lookback && !point.Present; age++ {
		point = a.datapoint(t, read, now, age)
	}
	breach := point.Value - a.Threshold
	if !point.Present || breach <= 0 {
		a.acted = time.Time{}
		return 0, false
	}
	if now.Sub(a.acted) < time.Minute {
		return 0, false
	}
	a.acted = now
	for _, step := range policy.Steps {
		if number(t, step.From) <= breach && (step.Below == "" || breach < number(t, step.Below)) {
			return step.Tasks, true
		}
	}
	require.FailNow(t, "no step applies", "%s is breached by %v", a.Name, breach)
	return 0, false
}

// datapoint is the alarm's math for the period that began age periods before the present one.
func (a *alarm) datapoint(t *testing.T, read statistic, now time.Time, age int) metricmath.Point {
	request := metricmath.Request{Expressions: map[string]string{}}
	var points []metricmath.Point
	for _, query := range a.Queries {
		if query.Returned {
			request.Result = query.ID
		}
		if query.Expression != "" {
			request.Expressions[query.ID] = query.Expression
		}
		for _, m := range query.Metric {
			period := time.Duration(m.Period) * time.Second
			value, present := read(cloudwatchtest.Query{
				Namespace: m.Namespace, Name: m.Name, Dimensions: m.Dimensions, Statistic: m.Stat,
				Start: now.Truncate(period).Add(-time.Duration(age) * period), Period: period,
			})
			request.Metrics, points = append(request.Metrics, query.ID), append(points, metricmath.Point{Value: value, Present: present})
		}
	}
	program, err := metricmath.Parse(request)
	require.NoError(t, err)
	return program.Eval(points)
}

func number(t *testing.T, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}
