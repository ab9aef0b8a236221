package simulate

import (
	"errors"
	"fmt"
	"slices"
)

// MostInstances is the largest fleet that can be simulated.
const MostInstances = 1000

// Validate names the command's flags, since those are what a user can change.
func (c Config) Validate() error {
	var errs []error
	check := func(ok bool, flag string, value any, allowed string) {
		if !ok {
			errs = append(errs, fmt.Errorf("--%s is %#v: %s", flag, value, allowed))
		}
	}
	between := func(flag string, value, least, most int) {
		check(value >= least && value <= most, flag, value, fmt.Sprintf("use %d to %d", least, most))
	}
	check(slices.Contains(Platforms(), c.Platform), "platform", c.Platform, "use ecs, cloudrun or containerapps")
	between("slots-per-instance", c.SlotsPerInstance, 0, 100_000)
	between("true-slots", c.TrueSlots, 0, 100_000)
	check(slices.Contains([]int{10, 15, 20, 30, 60}, c.IntervalSeconds), "interval-seconds", c.IntervalSeconds, "use 10, 15, 20, 30 or 60")
	between("max-instances", c.MaxInstances, 1, MostInstances)
	check(c.MinInstances >= 0 && c.MinInstances <= max(c.MaxInstances, 1), "min-instances", c.MinInstances, "use 0 up to --max-instances")
	check(c.TargetUtilization >= 0 && c.TargetUtilization <= 1, "target-utilization", c.TargetUtilization, "use a fraction above 0 and at most 1, such as 0.7")
	between("startup-seconds", c.StartupSeconds, 0, 3600)
	between("true-startup-seconds", c.TrueStartupSeconds, 0, 3600)
	between("ingestion-seconds", c.IngestionSeconds, 0, 3600)
	between("alarm-lookback-periods", c.AlarmLookback, 0, 60)
	between("query-cache-seconds", c.QueryCacheSeconds, 0, 3600)
	between("update-seconds", c.UpdateSeconds, 0, 3600)
	check(c.Tolerance >= 0 && c.Tolerance < 1, "tolerance", c.Tolerance, "use a fraction from 0 to below 1")
	check(!c.Protect || c.Platform == ECS, "ecsprotect", c.Protect, "use it with --platform ecs")

	const day = 24 * 3600
	wait := func(flag string, seconds float64) {
		check(seconds == 0 || seconds >= 1 && seconds <= day, flag, seconds, "use how long a job may wait, from 1 to 86400 seconds")
	}
	wait("target-wait-seconds", c.TargetWaitSeconds)
	for _, queue := range c.PerQueue {
		wait("per-queue", queue.TargetWaitSeconds)
		between("per-queue", queue.Slots, 0, 100_000)
	}
	check(c.JobSeconds == 0 || c.JobSeconds >= 0.001 && c.JobSeconds <= day, "job-seconds", c.JobSeconds, "use 0.001 to 86400")
	between("hold-seconds", c.HoldSeconds, 0, day)
	between("claim-lag-seconds", c.ClaimLagSeconds, 0, 3600)
	between("max-queued", c.MaxQueued, 0, 1e9)
	between("fetch-pause-ms", c.FetchPauseMillis, 0, 60_000)
	between("landing-seconds", c.LandingSeconds, 0, 60)
	check(c.LostPushes >= 0 && c.LostPushes <= 1, "lost-pushes", c.LostPushes, "use a fraction from 0 to 1")
	check(c.LatePushes >= 0 && c.LatePushes <= 1, "late-pushes", c.LatePushes, "use a fraction from 0 to 1")
	check(c.InstanceHourPrice >= 0 && c.InstanceHourPrice <= 10_000, "instance-hour-price", c.InstanceHourPrice, "use dollars from 0 to 10000, such as 0.05")
	check(!c.Watcher || c.TargetWaitSeconds > 0 && !c.Baseline, "watcher", c.Watcher,
		"use it with --target-wait-seconds and without --baseline, since Demand needs workers that report")
	check(!c.Watcher || c.Embed || !c.Protect, "ecsprotect", c.Protect, "add --embed, since only a worker that embeds the library can protect itself")
	return errors.Join(errs...)
}
