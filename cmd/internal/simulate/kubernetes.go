package simulate

import (
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
)

// These are kube-controller-manager's defaults, which a managed cluster's user cannot change.
const (
	hpaPeriod    = 15 * time.Second
	hpaTolerance = 0.1
	hpaWindow    = 5 * time.Minute
)

// A scaledObject models KEDA's operator, which moves a fleet between 0 and 1, and the HPA, which does the rest.
// Each asks for the metric at its own pace, and does nothing while there is none.
type scaledObject struct {
	*stabiliser
	spec policy.ScaledObject
	// metric is in replicas: the trigger's value over its threshold.
	metric   func() (replicas float64, known bool)
	activeAt time.Duration
}

func (s *simulation) newScaledObject(spec policy.ScaledObject, metric func() (float64, bool)) *scaledObject {
	var behavior policy.Behavior
	if spec.Behavior != nil {
		behavior = *spec.Behavior
	}
	return &scaledObject{stabiliser: s.newStabiliser(behavior), spec: spec, metric: metric}
}

// startChart follows the watcher's GET /size. A monitoring outage cuts KEDA off from it.
func (s *simulation) startChart() error {
	spec, err := policy.ForKubernetes()
	if err != nil {
		return err
	}
	if s.config.FixedTolerance {
		spec.Behavior.ScaleUp.Tolerance, spec.Behavior.ScaleDown.Tolerance = nil, nil
	}
	s.newScaledObject(spec, func() (float64, bool) {
		if size, known := s.watcher.Size(); known && !s.cloudDown {
			return float64(size.Instances), true
		}
		return float64(s.desired), true // the chart's fallback
	}).start()
	return nil
}

func (o *scaledObject) start() {
	o.repeat(hpaPeriod, o.autoscale)
	if o.config.MinInstances == 0 {
		o.repeat(seconds(o.spec.PollingInterval), o.wakeOrSleep)
	}
}

// wakeOrSleep is the operator's poll. It goes to 0 from any size, whatever the HPA's window holds.
func (o *scaledObject) wakeOrSleep() {
	switch replicas, known := o.metric(); {
	case !known:
	case replicas > 0:
		o.activeAt = o.clock.now()
		o.resize(max(o.desired, 1))
	case o.clock.now() > o.activeAt+seconds(o.spec.CooldownPeriod):
		o.resize(0)
	}
}

// autoscale is the HPA's turn.
func (o *scaledObject) autoscale() {
	replicas, known := o.metric()
	if !known || o.desired == 0 {
		return
	}
	size := max(roundUp(replicas), 1)
	if ratio := replicas / float64(o.desired); ratio >= 1-tolerance(o.behavior.ScaleDown) && ratio <= 1+tolerance(o.behavior.ScaleUp) {
		size = o.desired
	}
	if o.spec.Behavior == nil {
		o.apply(min(o.highestLately(size), max(2*o.desired, 4)))
	} else {
		o.apply(min(o.calm(size), max(o.upLimit(), o.desired)))
	}
}

// highestLately is the rule of an HPA with no behavior. Unlike calm, it goes on growing towards a need that has passed.
func (o *scaledObject) highestLately(size int) int {
	for _, a := range o.remember(size, hpaWindow) {
		size = max(size, a.size)
	}
	return size
}

func tolerance(rules policy.Rules) float64 {
	if rules.Tolerance == nil {
		return hpaTolerance
	}
	return *rules.Tolerance
}
