// Package simulate runs a fleet in a closed loop on a virtual clock: jobs, workers with real samplers
// and sinks, a fake cloud, and a model of the platform's autoscaler. Its results are modelled.
package simulate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// Platform is where the fleet runs.
type Platform string

// The platforms.
const (
	ECS           Platform = "ecs"
	CloudRun      Platform = "cloudrun"
	ContainerApps Platform = "containerapps"
)

// Platforms lists them all.
func Platforms() []Platform { return []Platform{ECS, CloudRun, ContainerApps} }

// Inputs are the Terraform modules' shared inputs.
type Inputs struct {
	SlotsPerInstance  int     `json:"slots_per_instance"`
	IntervalSeconds   int     `json:"interval_seconds"`
	MinInstances      int     `json:"min_instances"`
	MaxInstances      int     `json:"max_instances"`
	TargetUtilization float64 `json:"target_utilization"`

	// TargetWaitSeconds chooses the Wait policy, and 0 the Demand policy.
	TargetWaitSeconds float64                `json:"target_wait_seconds,omitempty"`
	JobSeconds        float64                `json:"job_seconds,omitempty"`
	HoldSeconds       int                    `json:"hold_seconds"`
	PerQueue          map[string]QueueInputs `json:"per_queue,omitempty"`
}

// QueueInputs are how one queue differs from the rest.
type QueueInputs struct {
	TargetWaitSeconds float64 `json:"target_wait_seconds,omitempty"`
	Slots             int     `json:"slots,omitempty"`
}

// Store is what the queue's store cannot tell.
type Store struct {
	NoAges    bool `json:"no_ages"`
	NoEnded   bool `json:"no_ended"`
	MaxQueued int  `json:"max_queued"`
}

// Assumptions are the parts of the model that the platforms' documents leave open.
type Assumptions struct {
	// IngestionSeconds passes before pushed data can be read. Google documents 3 to 7 s, Azure a mean under 10 s, AWS nothing.
	IngestionSeconds int `json:"ingestion_seconds"`
	// LandingSeconds spreads the pushes of one tick over so long, so that a period is read with only some.
	LandingSeconds int `json:"landing_seconds"`
	// OpenBuckets lets CloudWatch alarms use a period that has not ended.
	OpenBuckets bool `json:"open_buckets"`
	// AlarmLookback is how many periods further back an alarm looks for data that it misses. AWS says that it does, not how far.
	AlarmLookback int `json:"alarm_lookback_periods"`
	// QueryCacheSeconds is how long Log Analytics repeats an answer. KEDA sends no header against that.
	QueryCacheSeconds int `json:"query_cache_seconds"`
	// Tolerance is the fraction by which Container Apps lets the load differ from the target, as inferred from Kubernetes.
	Tolerance float64 `json:"tolerance"`
	// UpdateSeconds is how long CREMA waits for a resize before it polls again, as one user has reported.
	UpdateSeconds int `json:"update_seconds"`
}

// Config describes one run.
type Config struct {
	Platform Platform `json:"platform"`
	Inputs
	Assumptions
	Store
	StartupSeconds int `json:"startup_seconds"`
	// FetchPauseMillis is how long a worker waits after each fetch, during which freed slots stay idle.
	// Above 0, it also records its ended jobs in batches, as River does.
	FetchPauseMillis int `json:"fetch_pause_ms"`
	// These shares of the pushes never land, or land up to a minute late. The sender cannot tell.
	LostPushes float64 `json:"lost_pushes"`
	LatePushes float64 `json:"late_pushes"`
	// Watcher has a watcher alone publish, and the workers embed nothing.
	Watcher bool `json:"watcher"`
	// Rough has one sampler stand in for those of all the workers, under the Wait policy. They all read the same
	// store, so the result is close, and comes several times sooner.
	Rough bool `json:"-"`
	// Peer runs in place of the module, unless it is empty.
	Peer Peer `json:"-"`
	// Baseline runs the usual hand-made recipe in place of the module's policy.
	Baseline bool `json:"baseline"`
	// Protect has ECS workers use ecsprotect.
	Protect bool   `json:"ecsprotect"`
	Seed    uint64 `json:"seed"`
	// InstanceHourPrice is in dollars, or 0.
	InstanceHourPrice float64 `json:"instance_hour_price,omitempty"`
}

// DefaultConfig has the modules' defaults and the likelier reading of each assumption.
func DefaultConfig(platform Platform) Config {
	return Config{
		Platform:       platform,
		Inputs:         Inputs{SlotsPerInstance: 8, IntervalSeconds: 10, MinInstances: 1, MaxInstances: 100, TargetUtilization: 0.7, HoldSeconds: 300},
		Assumptions:    Assumptions{IngestionSeconds: 10, AlarmLookback: 2, QueryCacheSeconds: 120, Tolerance: 0.1},
		StartupSeconds: 60,
		Seed:           1,
	}
}

// LessFavourable returns the run with the less favourable reading of every assumption.
func (c Config) LessFavourable() Config {
	c.Assumptions = Assumptions{
		IngestionSeconds:  max(c.IngestionSeconds, 30),
		LandingSeconds:    max(c.LandingSeconds, 10),
		OpenBuckets:       true,
		AlarmLookback:     max(c.AlarmLookback, 5),
		QueryCacheSeconds: max(c.QueryCacheSeconds, 120),
		UpdateSeconds:     max(c.UpdateSeconds, c.StartupSeconds),
	}
	return c
}

// Beside returns the run with a peer in place of the module.
func (c Config) Beside(peer Peer) Config {
	c.Peer, c.Baseline, c.Protect = peer, false, false
	return c
}

// Roughly returns a quicker run with a result close to this one's. It leaves out what would strike a lone
// sampler far harder than a fleet of them, and what only a worker can do.
func (c Config) Roughly() Config {
	if c.waits() && !c.Watcher {
		c.Rough, c.Protect, c.NoEnded, c.LostPushes, c.LatePushes = true, false, false, 0, 0
	}
	return c
}

// Adopt takes the settings that a workload is about, but for those whose flags the user has set.
func (c *Config) Adopt(w workload.Workload, set func(flag string) bool) {
	adopt := func(flag string, field *int, value int) {
		if !set(flag) {
			*field = value
		}
	}
	if w.ToZero {
		adopt("min-instances", &c.MinInstances, 0)
	}
	if w.Fleet == nil {
		return
	}
	adopt("slots-per-instance", &c.SlotsPerInstance, w.Fleet.Slots)
	adopt("startup-seconds", &c.StartupSeconds, w.Fleet.StartupSeconds)
	adopt("max-instances", &c.MaxInstances, w.Fleet.MaxInstances)
	if !set("target-utilization") {
		c.TargetUtilization = w.Fleet.TargetUtilization
	}
}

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
	between("slots-per-instance", c.SlotsPerInstance, 1, 100_000)
	check(slices.Contains([]int{10, 15, 20, 30, 60}, c.IntervalSeconds), "interval-seconds", c.IntervalSeconds, "use 10, 15, 20, 30 or 60")
	between("max-instances", c.MaxInstances, 1, MostInstances)
	check(c.MinInstances >= 0 && c.MinInstances <= max(c.MaxInstances, 1), "min-instances", c.MinInstances, "use 0 up to --max-instances")
	check(c.TargetUtilization > 0 && c.TargetUtilization <= 1, "target-utilization", c.TargetUtilization, "use a fraction above 0 and at most 1, such as 0.7")
	between("startup-seconds", c.StartupSeconds, 0, 3600)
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
	between("hold-seconds", c.HoldSeconds, 1, day)
	between("max-queued", c.MaxQueued, 0, 1e9)
	between("fetch-pause-ms", c.FetchPauseMillis, 0, 60_000)
	between("landing-seconds", c.LandingSeconds, 0, 60)
	check(c.LostPushes >= 0 && c.LostPushes <= 1, "lost-pushes", c.LostPushes, "use a fraction from 0 to 1")
	check(c.LatePushes >= 0 && c.LatePushes <= 1, "late-pushes", c.LatePushes, "use a fraction from 0 to 1")
	check(c.InstanceHourPrice >= 0 && c.InstanceHourPrice <= 10_000, "instance-hour-price", c.InstanceHourPrice, "use dollars from 0 to 10000, such as 0.05")
	check(!c.Watcher || c.TargetWaitSeconds > 0 && !c.Baseline, "watcher", c.Watcher,
		"use it with --target-wait-seconds and without --baseline, since Demand needs workers that report")
	check(!c.Watcher || !c.Protect, "ecsprotect", c.Protect, "leave out --watcher, since only a worker that embeds the library can protect itself")
	return errors.Join(errs...)
}

// embedded says whether each worker runs a sampler.
func (c Config) embedded() bool { return c.Peer == "" && !c.Watcher && !c.Rough }

func (c Config) interval() time.Duration {
	if c.Baseline {
		return time.Minute
	}
	return seconds(c.IntervalSeconds)
}

// grace is the time from SIGTERM to SIGKILL, by each platform's default.
func (c Config) grace() time.Duration {
	if c.Platform == CloudRun {
		return 10 * time.Second
	}
	return 30 * time.Second
}

func (in Inputs) clamp(instances int) int {
	return min(max(instances, in.MinInstances), in.MaxInstances)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
