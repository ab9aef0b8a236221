package simulate

import (
	"math"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
)

// scaleRule models Container Apps' scaler as Azure documents it: KEDA and the HPA as one loop.
type scaleRule struct {
	*stabiliser
	threshold, tolerance float64
	cooldown, activeAt   time.Duration
}

// size is for a poll that gave a value. The cooldown runs out during those that fail.
func (k *scaleRule) size(value float64) int {
	if value > 0 {
		k.activeAt = k.clock.now()
	}
	switch {
	case k.desired == 0:
		return min(roundUp(value), 1)
	case k.config.MinInstances == 0 && k.clock.now() > k.activeAt+k.cooldown:
		return 0
	}
	size := max(roundUp(value/k.threshold), 1)
	if math.Abs(value/k.threshold/float64(k.desired)-1) <= k.tolerance {
		size = k.desired
	}
	return min(k.calm(size), max(2*k.desired, 4))
}

// newContainerApps has the window of 300 s that no setting changes.
func (s *simulation) newContainerApps(module policy.ContainerApps) *scaleRule {
	return &scaleRule{
		stabiliser: s.newStabiliser(policy.Behavior{ScaleDown: policy.Rules{StabilizationWindowSeconds: 300}}),
		threshold:  module.Trigger.Threshold, tolerance: s.config.Tolerance, cooldown: seconds(module.Cooldown),
	}
}

func (s *simulation) startContainerApps() error {
	module, err := policy.ForContainerApps(s.config.moduleInputs())
	if err != nil {
		return err
	}
	query, err := kql.Parse(module.Trigger.Query, module.Table)
	ask := s.cached(func() (float64, bool) {
		return s.ask(func(at time.Time) (float64, bool, error) { return query.Ask(s.cloud, fleetName, at) })
	})
	if module.AsksWatcher {
		ask = func() (float64, bool) {
			size, known := s.watcher.Size()
			return float64(size.Instances), known
		}
	}
	k := s.newContainerApps(module)
	s.repeat(seconds(module.Polling), func() {
		if value, known := ask(); known {
			s.resize(k.size(value))
		}
	})
	return err
}

// cached repeats an answer, as Log Analytics does.
func (s *simulation) cached(ask func() (float64, bool)) func() (float64, bool) {
	var (
		until time.Duration
		value float64
		known bool
	)
	return func() (float64, bool) {
		if s.clock.now() >= until {
			value, known = ask()
			cache := seconds(s.config.QueryCacheSeconds)
			if until == 0 && cache > 0 { // the first answer is already of some age
				cache = s.upTo(cache)
			}
			until = s.clock.now() + cache
		}
		return value, known
	}
}
