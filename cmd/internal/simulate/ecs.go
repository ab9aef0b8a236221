package simulate

import (
	"fmt"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
)

// The alarms that target tracking manages, as users have observed them.
const (
	highDatapoints = 3
	lowDatapoints  = 15
	lowFraction    = 0.9
)

// autoScaling models Application Auto Scaling.
type autoScaling struct {
	*simulation
	noScaleInUntil time.Duration
}

// A scaleOut remembers its cooldown, during which a larger one passes but counts from the same base.
type scaleOut struct {
	cooldown, until time.Duration
	base            int
}

func (s *simulation) startAutoScaling() error {
	module, err := policy.ForECS(s.config.moduleInputs())
	if err != nil {
		return err
	}
	a := &autoScaling{simulation: s}
	tasks := s.sampled(func() metricmath.Point {
		tasks := s.count(isServing) // ECS has no datapoint at zero
		return metricmath.Point{Value: float64(tasks), Present: tasks > 0}
	})
	others := map[string]metric{"cpu_samples": tasks}
	if s.sizing != nil {
		return a.followSize(module, others)
	}
	if s.config.Baseline { // target tracking alone, on Demand for each running task
		module.Tracking.Math = policy.Math{Result: "tracked", Expressions: map[string]string{
			"tracked": fmt.Sprintf("(queued + waiting + busy) / cpu_samples / %d", s.config.statedSlots()),
		}}
	}
	tracked, err := s.computed(module.Tracking.Math, module.Metrics, time.Minute, others)
	a.track(module.Tracking, tracked)
	if err != nil || s.config.Baseline {
		return err
	}
	out := &scaleOut{cooldown: seconds(module.Step.Cooldown)}
	shortfall, err := s.computed(module.Step.Math, module.Metrics, seconds(module.Step.Period), nil)
	a.stepUp(module.Step.Rungs, out, shortfall, 1)
	if err != nil || s.config.MinInstances > 0 {
		return err
	}
	abandoned, err := s.computed(module.Wake.Math, module.Metrics, time.Minute, others)
	a.stepUp(module.Step.Rungs, out, abandoned, module.Wake.Minutes)
	return err
}

func (a *autoScaling) track(tracking policy.Tracking, tracked metric) {
	out := &scaleOut{cooldown: seconds(tracking.ScaleOutCooldown)}
	proportional := func(value float64, running int) int {
		if running == 0 { // from zero it adds the least it can
			return 1
		}
		return roundUp(float64(running) * value / tracking.Target)
	}
	tracked.watch(func() {
		if high, on := tracked.alarms(highDatapoints, func(v float64) bool { return v > tracking.Target }); on {
			a.grow(out, func(running int) int { return proportional(high, running) })
			return
		}
		deploying, running := a.count(isOutdated) > 0, a.count(isServing)
		if deploying || running == 0 || a.clock.now() < a.noScaleInUntil {
			return
		}
		if low, on := tracked.alarms(lowDatapoints, func(v float64) bool { return v < lowFraction*tracking.Target }); on {
			if size := a.config.clamp(proportional(low, running)); size < a.desired {
				a.resize(size)
				a.noScaleInUntil = a.clock.now() + seconds(tracking.ScaleInCooldown)
			}
		}
	})
}

func (a *autoScaling) stepUp(rungs []int, out *scaleOut, shortfall metric, datapoints int) {
	var alarm trigger
	shortfall.watch(func() {
		value, on := shortfall.alarms(datapoints, func(v float64) bool { return v > 0 })
		if !alarm.due(a.clock.now(), on) {
			return
		}
		add := rungs[0]
		for _, rung := range rungs {
			if float64(rung) <= value {
				add = rung
			}
		}
		a.grow(out, func(running int) int { return running + add })
	})
}

// grow counts from the tasks that run, not from those asked for.
func (a *autoScaling) grow(out *scaleOut, size func(running int) int) {
	base := a.count(isServing)
	if a.clock.now() < out.until {
		base = out.base
	}
	if wanted := a.config.clamp(size(base)); wanted > a.desired {
		a.resize(wanted)
		out.until, out.base, a.noScaleInUntil = a.clock.now()+out.cooldown, base, 0
	}
}

// followSize gives the band of size 0, which only a minimum of 0 has, an alarm of its own.
func (a *autoScaling) followSize(module policy.ECS, others map[string]metric) error {
	size := a.pushed(module.Metrics["size"], seconds(module.BandPeriod))
	if a.config.MinInstances > 0 {
		a.followBands(module.Bands, size)
		return nil
	}
	sleep, err := a.computed(module.Sleep, module.Metrics, time.Minute, others)
	a.followBands(module.Bands[:1], sleep)
	a.followBands(module.Bands[1:], size)
	return err
}

// followBands sets the exact size that the band's step names. ECS does not scale in during a deployment.
func (a *autoScaling) followBands(bands []policy.Band, gauge metric) {
	alarms := make([]trigger, len(bands))
	gauge.watch(func() {
		value, known := gauge.alarms(1, func(float64) bool { return true })
		for i, band := range bands {
			if size, within := band.SizeFor(value); alarms[i].due(a.clock.now(), known && within) && (size > a.desired || a.count(isOutdated) == 0) {
				a.resize(size)
			}
		}
	})
}
