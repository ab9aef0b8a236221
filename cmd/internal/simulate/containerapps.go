package simulate

import (
	"math"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
)

// keda models KEDA with the Kubernetes autoscaler behind it.
type keda struct {
	*stabiliser
	threshold, tolerance float64
	cooldown, activeAt   time.Duration
	// grown is the most that a fleet can become in one step.
	grown func(size int) int
}

// newKEDA has the window of 300 s that is Kubernetes' default, and that Container Apps cannot change.
func (s *simulation) newKEDA() *keda {
	return &keda{stabiliser: s.newStabiliser(policy.Behavior{ScaleDown: policy.Rules{StabilizationWindowSeconds: 300}})}
}

// size is for a poll that gave a value. The cooldown runs out during those that fail.
func (k *keda) size(value float64) int {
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
	return min(k.calm(size), k.grown(k.desired))
}

func (s *simulation) newContainerApps(module policy.ContainerApps) *keda {
	k := s.newKEDA()
	k.threshold, k.tolerance, k.cooldown = module.Trigger.Threshold, s.config.Tolerance, seconds(module.Cooldown)
	k.grown = func(size int) int { return max(2*size, 4) }
	return k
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
