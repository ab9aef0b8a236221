package simulate

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
)

func (c Config) waits() bool { return c.TargetWaitSeconds > 0 && c.Peer == "" && !c.Baseline }

// moduleInputs has the fleet and the fake's project beside the user's settings.
func (c Config) moduleInputs() map[string]any {
	inputs := map[string]any{
		"fleet": fleetName, "project": gcmtest.Project, "slots_per_instance": c.SlotsPerInstance, "interval_seconds": c.IntervalSeconds,
		"min_instances": c.MinInstances, "max_instances": c.MaxInstances, "target_utilization": c.TargetUtilization,
	}
	if c.waits() {
		inputs["target_wait_seconds"], inputs["startup_seconds"], inputs["hold_seconds"] = c.TargetWaitSeconds, max(c.StartupSeconds, 1), c.HoldSeconds
	}
	if !c.Watcher {
		inputs["scaler"] = map[string]string{"principal_id": "scaler"}
	}
	return inputs
}

// sizing is what the module tells the samplers, which on Container Apps allows for the platform's own delays.
func (c Config) sizing() (*core.Sizing, error) {
	if !c.waits() {
		return nil, nil
	}
	environment, err := policy.SizingEnvironment(string(c.Platform), c.moduleInputs())
	if err != nil {
		return nil, err
	}
	fraction := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	sizing := &core.Sizing{
		JobDuration: fraction(c.JobSeconds), TargetUtilization: c.TargetUtilization, Max: c.MaxInstances, PerQueue: map[string]core.QueueSizing{},
	}
	for name, field := range map[string]*time.Duration{"TARGET_WAIT": &sizing.TargetWait, "STARTUP": &sizing.Startup, "HOLD": &sizing.Hold} {
		value, err := strconv.ParseFloat(strings.TrimSuffix(environment["SCALESIGNAL_"+name], "s"), 64)
		if err != nil {
			return nil, fmt.Errorf("the module's SCALESIGNAL_%s: %w", name, err)
		}
		*field = fraction(value)
	}
	for name, queue := range c.PerQueue {
		sizing.PerQueue[name] = core.QueueSizing{TargetWait: fraction(queue.TargetWaitSeconds), Slots: queue.Slots}
	}
	return sizing, nil
}
