package simulate

import (
	"math"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
)

// A stabiliser calms and limits a recommended size, as Kubernetes' autoscaler and CREMA's copy of it do.
type stabiliser struct {
	*simulation
	behavior        policy.Behavior
	advice, changes []dated
}

type dated struct {
	at   time.Duration
	size int
}

// newStabiliser takes the fleet to have had its size for a while.
func (s *simulation) newStabiliser(behavior policy.Behavior) *stabiliser {
	return &stabiliser{simulation: s, behavior: behavior, advice: []dated{{0, s.desired}}}
}

// calm grows to the lowest recommendation of one window, and shrinks to the highest of another.
func (c *stabiliser) calm(size int) int {
	now := c.clock.now()
	up, down := seconds(c.behavior.ScaleUp.StabilizationWindowSeconds), seconds(c.behavior.ScaleDown.StabilizationWindowSeconds)
	atLeast, atMost := size, size
	for _, a := range c.remember(size, max(up, down)) {
		if now-a.at < up {
			atLeast = min(atLeast, a.size)
		}
		if now-a.at < down {
			atMost = max(atMost, a.size)
		}
	}
	return min(max(c.desired, atLeast), atMost)
}

// remember adds a recommendation, and returns those of the window.
func (c *stabiliser) remember(size int, window time.Duration) []dated {
	now := c.clock.now()
	c.advice = append(slices.DeleteFunc(c.advice, func(a dated) bool { return now-a.at >= window }), dated{now, size})
	return c.advice
}

// upLimit is the most generous of the limits on growth. Each counts from the size at the start of its
// period, and so can be below the current size.
func (c *stabiliser) upLimit() int {
	if len(c.behavior.ScaleUp.Policies) == 0 {
		return math.MaxInt
	}
	limit := 0
	for _, rule := range c.behavior.ScaleUp.Policies {
		base := c.desired
		for _, change := range c.changes {
			if c.clock.now()-change.at < seconds(rule.PeriodSeconds) {
				base -= change.size
			}
		}
		if rule.Type == "Pods" {
			limit = max(limit, base+rule.Value)
		} else {
			limit = max(limit, roundUp(float64(base*(100+rule.Value))/100))
		}
	}
	return limit
}

// apply reports whether the size changed.
func (c *stabiliser) apply(size int) bool {
	const longestPeriod = 30 * time.Minute // that Kubernetes allows
	before, now := c.desired, c.clock.now()
	if c.resize(size); c.desired == before {
		return false
	}
	c.changes = append(slices.DeleteFunc(c.changes, func(d dated) bool { return now-d.at >= longestPeriod }), dated{now, c.desired - before})
	return true
}
