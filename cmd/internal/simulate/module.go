package simulate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
)

func (c Config) waits() bool { return c.TargetWaitSeconds > 0 && c.Peer == "" && !c.Baseline }

// moduleInputs has the fleet and the fake's project beside the user's settings. One that is unset is left out.
func (c Config) moduleInputs() map[string]any {
	inputs := map[string]any{
		"fleet": fleetName, "project": gcmtest.Project, "interval_seconds": c.IntervalSeconds, "min_instances": c.MinInstances, "max_instances": c.MaxInstances,
	}
	if !c.Watcher {
		inputs["scaler"] = map[string]string{"principal_id": "scaler"}
	}
	if c.Exec || c.Drains {
		inputs["drains"] = true
	}
	if !c.waits() {
		inputs["policy"], inputs["slots_per_instance"], inputs["target_utilization"] = "demand", c.statedSlots(), c.statedUtilization()
		return inputs
	}
	for name, value := range map[string]float64{
		"target_wait_seconds": c.TargetWaitSeconds, "startup_seconds": float64(max(c.StartupSeconds, 1)), "job_seconds": c.JobSeconds,
		"slots_per_instance": float64(c.SlotsPerInstance), "hold_seconds": float64(c.HoldSeconds), "target_utilization": c.TargetUtilization,
	} {
		if value > 0 {
			inputs[name] = value
		}
	}
	return inputs
}

func (c Config) sizingEnvironment() (map[string]string, error) {
	if c.Platform == Kubernetes {
		return policy.ChartEnvironment(c.moduleInputs()), nil
	}
	return policy.SizingEnvironment(string(c.Platform), c.moduleInputs())
}

// sizing is what the module tells the samplers, which allows for the platform's own delays.
func (c Config) sizing() (*core.Sizing, error) {
	if !c.waits() {
		return nil, nil
	}
	environment, err := c.sizingEnvironment()
	number := func(name string) float64 {
		value, failure := strconv.ParseFloat(strings.TrimSuffix(cmp.Or(environment["SCALESIGNAL_"+name], "0"), "s"), 64)
		if failure != nil {
			err = fmt.Errorf("the module's SCALESIGNAL_%s: %w", name, failure)
		}
		return value
	}
	duration := func(name string) time.Duration { return fractionalSeconds(number(name)) }
	sizing := &core.Sizing{
		TargetWait: duration("TARGET_WAIT"), Startup: duration("STARTUP"), JobDuration: duration("JOB_DURATION"),
		Hold: duration("HOLD"), PlatformHold: duration("PLATFORM_HOLD"), TargetUtilization: number("TARGET_UTILIZATION"),
		Min: int(number("MIN_INSTANCES")), Max: int(number("MAX_INSTANCES")), Drains: environment["SCALESIGNAL_DRAINS"] == "true",
		PerQueue: map[string]core.QueueSizing{},
	}
	for name, queue := range c.PerQueue {
		sizing.PerQueue[name] = core.QueueSizing{TargetWait: fractionalSeconds(queue.TargetWaitSeconds), Slots: queue.Slots}
	}
	return sizing, err
}
