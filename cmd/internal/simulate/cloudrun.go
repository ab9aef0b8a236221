package simulate

import (
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/promql"
	"github.com/scalesignal/scalesignal/core"
)

func (s *simulation) startCREMA() error {
	module, err := policy.ForCloudRun(s.config.moduleInputs())
	if err != nil {
		return err
	}
	query, err := promql.Parse(module.Trigger.Metadata.Query)
	c := s.newStabiliser(module.Behavior)
	var pausedUntil time.Duration
	s.repeat(seconds(module.Polling), func() {
		if s.clock.now() < pausedUntil {
			return
		}
		// No value is an error: nothing changes, and no advice is recorded.
		value, known := s.ask(func(at time.Time) (float64, bool, error) { return query.Ask(s.cloud, at) })
		if known && c.apply(c.crema(roundUp(value/module.Trigger.Metadata.Threshold))) {
			pausedUntil = s.clock.now() + seconds(s.config.UpdateSeconds)
		}
	})
	return err
}

// crema follows CREMA's source. Unlike Kubernetes, it lets a limit on growth shrink the fleet.
func (c *stabiliser) crema(wanted int) int {
	if c.desired == 0 && wanted > 0 {
		return 1
	}
	size := c.calm(wanted)
	if wanted > c.desired {
		size = min(size, c.upLimit())
	}
	return size
}

// ask runs the module's query, or the baseline's, which reads missing data as 0.
func (s *simulation) ask(query func(at time.Time) (float64, bool, error)) (value float64, known bool) {
	if s.config.Baseline {
		reading := s.cloud.Reading(fleetName, s.clock.wall())
		return reading[core.MetricQueued] + reading[core.MetricJobsWaiting] + reading[core.MetricSlotsBusy], true
	}
	value, known, err := query(s.clock.wall())
	s.failOn(err)
	return value, known
}
