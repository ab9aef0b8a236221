// Package recording writes and reads the file of "run --record": JSON Lines, with a [Header] and then a [Read] a line.
//
// Users keep these files, so every later release must read them. A key may be added, but never renamed or given
// another meaning. Raise Format only for a change that an earlier release would misread.
package recording

import (
	"math"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// Format is the version that this release writes, and the newest that it reads.
const Format = 1

// A Header is the first line.
type Header struct {
	Format int    `json:"format"`
	Fleet  string `json:"fleet"`
}

// A Read is what one read of the store found. It holds counts, and nothing of any job.
type Read struct {
	Time time.Time `json:"time"`
	// Started is set only on a watcher's first read. Totals of ended jobs may reset there.
	Started *Settings `json:"started,omitempty"`
	// Failed does not say why, since an error may quote the store.
	Failed bool `json:"failed,omitempty"`
	// Size is nil if there was none.
	Size   *int    `json:"size,omitempty"`
	Reason string  `json:"reason,omitempty"`
	Queues []Queue `json:"queues,omitempty"`
}

// Settings are the watcher's, named like the Terraform modules' inputs. Those that are unset are left out.
type Settings struct {
	Source            string                   `json:"source"`
	IntervalSeconds   int                      `json:"interval_seconds"`
	TargetWaitSeconds float64                  `json:"target_wait_seconds,omitempty"`
	SlotsPerInstance  int                      `json:"slots_per_instance,omitempty"`
	StartupSeconds    float64                  `json:"startup_seconds,omitempty"`
	JobSeconds        float64                  `json:"job_seconds,omitempty"`
	HoldSeconds       float64                  `json:"hold_seconds,omitempty"`
	TargetUtilization float64                  `json:"target_utilization,omitempty"`
	MinInstances      *int                     `json:"min_instances,omitempty"`
	MaxInstances      int                      `json:"max_instances,omitempty"`
	PerQueue          map[string]QueueSettings `json:"per_queue,omitempty"`
}

// QueueSettings are how one queue differs from the rest.
type QueueSettings struct {
	TargetWaitSeconds float64 `json:"target_wait_seconds,omitempty"`
	Slots             int     `json:"slots,omitempty"`
}

// A Queue is a [core.QueueDepth], with times in seconds. A nil count is unknown.
type Queue struct {
	Name           string  `json:"queue"`
	Queued         int64   `json:"queued,omitempty"`
	Capped         bool    `json:"capped,omitempty"`
	Running        int64   `json:"running,omitempty"`
	RunningUnknown bool    `json:"running_unknown,omitempty"`
	Oldest         float64 `json:"oldest,omitempty"`
	Ended          *int64  `json:"ended,omitempty"`
	Workers        *int64  `json:"workers,omitempty"`
	Slots          int64   `json:"slots,omitempty"`
	Pool           string  `json:"pool,omitempty"`
	Job            float64 `json:"job,omitempty"`
	// Due is the scheduled jobs that become ready within an interval.
	Due int64 `json:"due,omitempty"`
}

// SettingsOf returns the settings to record. The config must have its defaults filled in.
func SettingsOf(source string, config core.Config) Settings {
	settings := Settings{Source: source, IntervalSeconds: int(config.Interval.Seconds()), SlotsPerInstance: max(config.Slots, 0)}
	if s := config.Sizing; s != nil {
		settings.TargetWaitSeconds, settings.StartupSeconds, settings.JobSeconds = s.TargetWait.Seconds(), s.Startup.Seconds(), s.JobDuration.Seconds()
		settings.HoldSeconds, settings.TargetUtilization, settings.MaxInstances = s.Hold.Seconds(), s.TargetUtilization, s.Max
		settings.PerQueue = map[string]QueueSettings{}
		for name, queue := range s.PerQueue {
			settings.PerQueue[name] = QueueSettings{queue.TargetWait.Seconds(), queue.Slots}
		}
	}
	return settings
}

// NewRead describes a good read. The size may be nil.
func NewRead(at time.Time, interval time.Duration, depths []core.QueueDepth, size *core.Size) Read {
	read := Read{Time: at}
	if size != nil {
		read.Size, read.Reason = &size.Instances, size.Reason
	}
	for _, d := range depths {
		q := Queue{
			Name: d.Queue, Queued: d.Queued, Capped: d.QueuedCapped, RunningUnknown: d.RunningUnknown,
			Oldest: roundedUp(d.OldestQueued, 10), Slots: d.Slots, Pool: d.Pool, Job: roundedUp(d.JobDuration, 1000),
		}
		if !d.RunningUnknown {
			q.Running = d.Running
		}
		if d.EndedKnown {
			q.Ended = &d.Ended
		}
		if d.WorkersKnown {
			q.Workers = &d.Workers
		}
		for _, due := range d.Due {
			if due.In <= interval {
				q.Due += due.Jobs
			}
		}
		read.Queues = append(read.Queues, q)
	}
	return read
}

// roundedUp returns d in seconds, rounded to keep lines short. It rounds up because 0 means unknown.
func roundedUp(d time.Duration, perSecond float64) float64 {
	return math.Ceil(float64(d)*perSecond/float64(time.Second)) / perSecond
}
