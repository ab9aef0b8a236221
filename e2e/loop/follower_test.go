package loop

import (
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
)

const (
	// evaluation is how often CloudWatch evaluates a high-resolution alarm.
	evaluation = 10 * time.Second
	// lookback is how many periods further back an alarm looks for a datapoint that it misses.
	lookback = 2
)

// A follower stands for the ECS module's alarms, one for each band of sizes, and their step policies.
type follower struct {
	cloud  *cloudwatchtest.Server
	module policy.ECS
	fleet  *fleet
	acted  map[int]time.Time // by band, while its alarm is on
}

// evaluate lets an alarm act as it goes off, and then once a minute.
func (f *follower) evaluate(now time.Time) {
	value, known := f.gauge(now)
	for i, band := range f.module.Bands {
		switch size, within := band.SizeFor(value); {
		case !known || !within:
			delete(f.acted, i)
		case now.Sub(f.acted[i]) >= time.Minute:
			f.acted[i] = now
			f.fleet.resize(min(max(size, minInstances), maxInstances), startup)
		}
	}
}

// gauge is the maximum of the newest period that has ended and can be read.
func (f *follower) gauge(now time.Time) (value float64, known bool) {
	period := time.Duration(f.module.BandPeriod) * time.Second
	for age := 1; age <= 1+lookback && !known; age++ {
		value, known = f.cloud.Statistic(cloudwatchtest.Query{
			Namespace: "ScaleSignal", Name: core.MetricDesiredInstances, Dimensions: map[string]string{"Fleet": f.fleet.name},
			Statistic: "Maximum", Start: now.Truncate(period).Add(-time.Duration(age) * period), Period: period,
		})
	}
	return value, known
}
