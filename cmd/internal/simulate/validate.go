package simulate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scalesignal/scalesignal/internal/settings"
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
	check(c.Platform == Kubernetes || slices.Contains(Platforms(), c.Platform), "platform", c.Platform, "use ecs, cloudrun, containerapps or kubernetes")
	setting := func(flag string, s settings.Setting, value float64) {
		allowed := s.Check(value)
		check(allowed == "", flag, value, allowed)
	}
	optional := func(flag string, s settings.Setting, value float64) {
		if value != 0 {
			setting(flag, s, value)
		}
	}
	setting(settings.Interval.Flag(), settings.Interval, float64(c.IntervalSeconds))
	between(settings.MaxInstances.Flag(), c.MaxInstances, int(settings.MaxInstances.Min), MostInstances)
	check(c.MinInstances >= 0 && c.MinInstances <= max(c.MaxInstances, 1), settings.MinInstances.Flag(), c.MinInstances, "use 0 up to --max-instances")
	optional(settings.TargetWait.Flag(), settings.TargetWait, c.TargetWaitSeconds)
	optional(settings.Slots.Flag(), settings.Slots, float64(c.SlotsPerInstance))
	optional(settings.Startup.Flag(), settings.Startup, float64(c.StartupSeconds))
	optional(settings.JobDuration.Flag(), settings.JobDuration, c.JobSeconds)
	optional(settings.Hold.Flag(), settings.Hold, float64(c.HoldSeconds))
	optional(settings.TargetUtilization.Flag(), settings.TargetUtilization, c.TargetUtilization)
	for _, queue := range c.PerQueue {
		optional(settings.PerQueue.Flag(), settings.TargetWait, queue.TargetWaitSeconds)
		optional(settings.PerQueue.Flag(), settings.Slots, float64(queue.Slots))
	}
	optional("true-slots", settings.Slots, float64(c.TrueSlots))
	optional("true-startup-seconds", settings.Startup, float64(c.TrueStartupSeconds))

	between("ingestion-seconds", c.IngestionSeconds, 0, 3600)
	between("alarm-lookback-periods", c.AlarmLookback, 0, 60)
	between("query-cache-seconds", c.QueryCacheSeconds, 0, 3600)
	between("update-seconds", c.UpdateSeconds, 0, 3600)
	check(c.Tolerance >= 0 && c.Tolerance < 1, "tolerance", c.Tolerance, "use a fraction from 0 to below 1")
	check(!c.Protect || c.Platform == ECS, "ecsprotect", c.Protect, "use it with --platform ecs")
	check(!c.Exec || c.Platform == ECS && !c.Protect, "exec", c.Exec, "use it with --platform ecs, and without --ecsprotect")
	check(!c.Drains || c.Platform == Kubernetes, "drains", c.Drains, "use it with --platform kubernetes, or --exec on ecs")
	check(c.Watcher || c.Platform != Kubernetes, "platform", c.Platform, "the chart follows a watcher's size, so leave out --policy demand, --baseline and --watcher=false")

	between("heartbeat-seconds", c.HeartbeatSeconds, 0, 3600)
	between("max-queued", c.MaxQueued, 0, 1e9)
	between("fetch-pause-ms", c.FetchPauseMillis, 0, 60_000)
	between("landing-seconds", c.LandingSeconds, 0, 60)
	check(c.LostPushes >= 0 && c.LostPushes <= 1, "lost-pushes", c.LostPushes, "use a fraction from 0 to 1")
	check(c.LatePushes >= 0 && c.LatePushes <= 1, "late-pushes", c.LatePushes, "use a fraction from 0 to 1")
	check(c.InstanceHourPrice >= 0 && c.InstanceHourPrice <= 10_000, "instance-hour-price", c.InstanceHourPrice, "use dollars from 0 to 10000, such as 0.05")
	check(!c.Watcher || c.TargetWaitSeconds > 0 && !c.Baseline, "watcher", c.Watcher,
		"use it without --policy demand and --baseline, since Demand needs workers that report")
	check(!c.Watcher || c.Embed || !c.Protect, "ecsprotect", c.Protect, "add --embed, since only a worker that embeds the library can protect itself")
	return errors.Join(errs...)
}
