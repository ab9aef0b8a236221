// Package simulate runs a fleet in a closed loop on a virtual clock: jobs, workers with real samplers
// and sinks, a fake cloud, and a model of the platform's autoscaler. Its results are modelled.
package simulate

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/core"
)

// Platform is where the fleet runs.
type Platform string

// The platforms.
const (
	ECS           Platform = "ecs"
	CloudRun      Platform = "cloudrun"
	ContainerApps Platform = "containerapps"
	Kubernetes    Platform = "kubernetes"
)

// Platforms lists those with a Terraform module and a cloud's metrics. Kubernetes has neither, and runs only a watcher's size.
func Platforms() []Platform { return []Platform{ECS, CloudRun, ContainerApps} }

// Inputs are what the user states: the Terraform modules' shared inputs. Slots, utilisation, job and hold are unset at 0.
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

// Truth is how the workers differ from what is stated. A zero field does not differ. The true length of a job is the workload's.
type Truth struct {
	TrueSlots          int `json:"true_slots,omitempty"`
	TrueStartupSeconds int `json:"true_startup_seconds,omitempty"`
	// TrueQueueSlots has the queues with slots of their own in each worker.
	TrueQueueSlots map[string]int `json:"-"`
}

// Store is what the queue's store tells. The zero value tells counts, ages and ended jobs, and nothing of the workers.
type Store struct {
	NoAges    bool `json:"no_ages"`
	NoEnded   bool `json:"no_ended"`
	MaxQueued int  `json:"max_queued"`
	// These tell the live workers, their slots, the length of recent jobs, and the scheduled jobs that are due soon.
	TellsWorkers bool `json:"tells_workers,omitempty"`
	TellsSlots   bool `json:"tells_slots,omitempty"`
	TellsLengths bool `json:"tells_lengths,omitempty"`
	TellsDue     bool `json:"tells_due,omitempty"`
	// HeartbeatSeconds is how often each worker reports its running and ended jobs, as Sidekiq's do. At 0 the store sees them at once.
	HeartbeatSeconds int `json:"heartbeat_seconds,omitempty"`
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
	// FixedTolerance has the HPA keep its tolerance of a tenth whatever the chart says, as it does before Kubernetes 1.35.
	FixedTolerance bool `json:"fixed_tolerance,omitempty"`
}

// Config describes one run.
type Config struct {
	Platform Platform `json:"platform"`
	Inputs
	Truth
	Assumptions
	Store
	StartupSeconds int `json:"startup_seconds"`
	// FetchPauseMillis is how long a worker waits after each fetch, during which freed slots stay idle.
	// Above 0, it also records its ended jobs in batches, as River does.
	FetchPauseMillis int `json:"fetch_pause_ms"`
	// These shares of the pushes never land, or land up to a minute late. The sender cannot tell.
	LostPushes float64 `json:"lost_pushes"`
	LatePushes float64 `json:"late_pushes"`
	// Watcher has a watcher alone publish the size. The workers then embed nothing, unless Embed is set.
	Watcher bool `json:"watcher"`
	Embed   bool `json:"embed,omitempty"`
	// Rough has one sampler stand in for those of all the workers, under the Wait policy. They all read the same
	// store, so the result is close, and comes several times sooner.
	Rough bool `json:"-"`
	// Peer runs in place of the module, unless it is empty.
	Peer Peer `json:"-"`
	// Baseline runs the usual hand-made recipe in place of the module's policy.
	Baseline bool `json:"baseline"`
	// Protect has ECS workers use ecsprotect.
	Protect bool `json:"ecsprotect"`
	// Exec has ECS workers run under `scalesignal exec`, and tells the module that they drain.
	Exec bool `json:"exec,omitempty"`
	// Drains gives pods a grace period that outlasts every job, and tells the chart so. A peer's pods have it too.
	Drains bool   `json:"drains,omitempty"`
	Seed   uint64 `json:"seed"`
	// InstanceHourPrice is in dollars, or 0.
	InstanceHourPrice float64 `json:"instance_hour_price,omitempty"`

	// KeepTimeline fills [Result.Timeline].
	KeepTimeline bool `json:"-"`
	// OnSecond is told of each measured second, and OnRead of each good read of the watcher's. Either may be nil.
	OnSecond func(Moment)                                        `json:"-"`
	OnRead   func(since time.Duration, depths []core.QueueDepth) `json:"-"`
	// Log gets what the samplers log, stamped with the time since the warm-up ended. It may be nil, and is called from several goroutines.
	Log func(since time.Duration, record slog.Record) `json:"-"`
}

// idealUtilization is the share of slots that the ideal fleet keeps busy. No sizer is told of it.
const idealUtilization = 0.7

// usualSlots is what a worker has if nothing says otherwise.
const usualSlots = 8

// DefaultConfig has the modules' defaults and the likelier reading of each assumption.
func DefaultConfig(platform Platform) Config {
	return Config{
		Platform:       platform,
		Inputs:         Inputs{IntervalSeconds: 10, MinInstances: 1, MaxInstances: 100},
		Assumptions:    Assumptions{IngestionSeconds: 10, AlarmLookback: 2, QueryCacheSeconds: 120, Tolerance: 0.1},
		StartupSeconds: 60,
		Watcher:        platform == Kubernetes,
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
		UpdateSeconds:     max(c.UpdateSeconds, c.Startup()),
		FixedTolerance:    c.Platform == Kubernetes,
	}
	return c
}

// Beside returns the run with a peer in place of the module.
func (c Config) Beside(peer Peer) Config {
	c.Peer, c.Baseline, c.Protect, c.Exec = peer, false, false, false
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
	if !set("slots-per-instance") {
		adopt("true-slots", &c.TrueSlots, w.Fleet.Slots)
	}
	adopt("startup-seconds", &c.StartupSeconds, w.Fleet.StartupSeconds)
	adopt("max-instances", &c.MaxInstances, w.Fleet.MaxInstances)
}

// Slots is how many jobs a worker really runs at once.
func (c Config) Slots() int { return cmp.Or(c.TrueSlots, c.SlotsPerInstance, usualSlots) }

// Startup is the seconds that an instance really takes to start.
func (c Config) Startup() int { return cmp.Or(c.TrueStartupSeconds, c.StartupSeconds) }

// statedSlots and statedUtilization are for a policy that cannot do without them. Its user knows the truth.
func (c Config) statedSlots() int { return cmp.Or(c.SlotsPerInstance, c.Slots()) }

func (c Config) statedUtilization() float64 { return cmp.Or(c.TargetUtilization, idealUtilization) }

// promisedUtilization is the most that the policy means to keep busy.
func (c Config) promisedUtilization() float64 {
	if c.waits() {
		return cmp.Or(c.TargetUtilization, 1)
	}
	return c.statedUtilization()
}

// target is how long a queue's jobs may wait, or 0.
func (c Config) target(queue string) time.Duration {
	return fractionalSeconds(cmp.Or(c.PerQueue[queue].TargetWaitSeconds, c.TargetWaitSeconds))
}

// embedded says whether each worker runs a sampler.
func (c Config) embedded() bool { return c.Peer == "" && (!c.Watcher || c.Embed) && !c.Rough }

func (c Config) interval() time.Duration {
	if c.Baseline {
		return time.Minute
	}
	return seconds(c.IntervalSeconds)
}

// grace is the time from SIGTERM to SIGKILL: each platform's default, unless the workers drain.
func (c Config) grace() time.Duration {
	switch {
	case c.Drains:
		return 365 * 24 * time.Hour
	case c.Platform == CloudRun:
		return 10 * time.Second
	}
	return 30 * time.Second
}

func (in Inputs) clamp(instances int) int {
	return min(max(instances, in.MinInstances), in.MaxInstances)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func fractionalSeconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
