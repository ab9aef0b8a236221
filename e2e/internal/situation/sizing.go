package situation

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/scaling"
)

const (
	settled = 36 * time.Minute // longer than a sizer is young, and then than any alert looks back
	surge   = -2               // any size above the maximum
)

// A SizeStory is a story under the Wait policy. Its Alerts leave out [OffSize], which depends on the platform.
type SizeStory struct {
	Situation
	// Fades says that [Record.CheckFading] applies.
	Fades bool

	size float64
}

// Stated are the inputs that the stories of the Wait policy count on.
func Stated() map[string]any {
	return map[string]any{"slots_per_instance": Slots, "target_utilization": 0.7}
}

// SizeStories lists them. With what is [Stated], 14 running jobs need 3 instances.
func SizeStories() []SizeStory {
	story := func(name string, size float64, alerts []string, play func(*stage)) SizeStory {
		return SizeStory{size: size, Situation: Situation{Name: name, Alerts: alerts, play: func(s *stage) {
			s.apart = stagger
			sizing := *s.config.Sizing
			sizing.WatcherOnly, s.config.Sizing = false, &sizing // a query must follow whoever publishes a size
			play(s)
		}}}
	}
	steady := func(s SizeStory) SizeStory {
		s.Steady = true
		return s
	}
	working := func(s *stage) []*coretest.Instance {
		s.store(0, 14)
		workers := s.workers(8, 6)
		s.pass(settled)
		return workers
	}
	alone := func(queued, running int64) func(*stage) {
		return func(s *stage) {
			s.store(queued, running)
			s.watcher()
			s.pass(settled)
		}
	}

	workers := steady(story("workers", 3, nil, func(s *stage) { working(s) }))
	workers.Fades = true

	return []SizeStory{
		workers,
		steady(story("a watcher alone", 3, nil, alone(0, 14))),
		steady(story("above the maximum", surge, nil, alone(0, MaxInstances*Slots))),
		steady(story("zero", 0, nil, alone(0, 0))),
		steady(story("a job that nobody takes", 0, []string{stalled}, func(s *stage) {
			alone(1, 0)(s)
			s.pass(15 * time.Minute) // for the sizer's one try to leave the alerts' window
		})),
		story("one job at zero", 1, nil, func(s *stage) {
			alone(0, 0)(s)
			s.store(1, 0)
			s.pass(s.interval)
		}),
		story("a backlog", surge, nil, func(s *stage) {
			working(s)
			s.store(900, 16)
			s.pass(short)
		}),
		story("a load that rises for half an hour", 4, nil, func(s *stage) {
			alone(0, 2)(s)
			for _, running := range []int64{8, 14, 20} {
				s.store(0, running)
				s.pass(10 * time.Minute)
			}
		}),
		story("a load that falls", 1, nil, func(s *stage) {
			alone(0, 20)(s)
			s.store(0, 2)
			s.pass(settled)
		}),
		story("young sizers alone", unknown, nil, func(s *stage) {
			s.stop(working(s)...)
			s.workers(7, 7)
			s.pass(short)
		}),
		story("young sizers beside a watcher", 3, nil, func(s *stage) {
			s.watcher()
			s.stop(working(s)...)
			s.workers(7, 7)
			s.pass(short)
		}),
		story("a stopped worker that asked for more", 3, nil, func(s *stage) {
			source := &coretest.Source{}
			source.Set(core.QueueDepth{Queue: "default", Running: 20})
			worker := s.add(core.Config{Source: source})
			working(s)
			s.stop(worker)
			s.pass(short)
		}),
		story("a short store outage", unknown, nil, func(s *stage) {
			working(s)
			s.fleet.Source.Fail(errors.New("the store is down"))
			s.pass(short)
		}),
		steady(story("a store outage", unknown, []string{noSize, storeUnreadable}, func(s *stage) {
			working(s)
			s.fleet.Source.Fail(errors.New("the store is down"))
			s.pass(long)
		})),
		steady(story("silence", unknown, []string{noSize}, func(s *stage) {
			for _, worker := range working(s) {
				s.fleet.Crash(worker)
			}
			s.pass(long)
		})),
		steady(story("a store that cannot count running jobs", unknown, []string{noSize}, func(s *stage) {
			s.fleet.Source.Set(core.QueueDepth{Queue: "default", RunningUnknown: true})
			s.watcher()
			s.pass(settled)
		})),
	}
}

// A SizeRecord is a [SizeStory] that has been played.
type SizeRecord struct{ Record }

// Play runs the story on a virtual clock. Its instances, and their Sizing, are configured by a module's output alone.
func (story SizeStory) Play(t *testing.T, environment map[string]string, cloud Cloud) SizeRecord {
	record := SizeRecord{story.record(t, environment, cloud)}
	if last := record.sizes[len(record.sizes)-1]; story.size == surge {
		require.Greater(t, last, float64(MaxInstances), "the story and the samplers disagree")
	} else {
		require.Equal(t, story.size, last, "the story and the samplers disagree")
	}
	return record
}

// Size is the greatest that a sampler gave at the end.
func (r SizeRecord) Size() (size float64, known bool) {
	size = r.sizes[len(r.sizes)-1]
	return max(size, 0), size != unknown
}

// CheckScaler holds a scaler's query to what the samplers themselves said: lately after every tick, and exactly at the end.
func (r SizeRecord) CheckScaler(t *testing.T, platform Platform, query func(at time.Time) (value float64, known bool)) {
	t.Helper()
	for i, at := range r.polls {
		lately := func(span time.Duration) []float64 { return r.sizes[max(0, i-int(span/r.Interval)) : i+1] }
		got, known := query(at)
		switch heard := lately(scaling.Window(r.Interval) + time.Minute); {
		case !known:
			require.Contains(t, lately(time.Minute), float64(unknown), "no value at %s", at)
		case platform == ContainerApps && slices.Max(heard) == unknown:
			// Its window ends at the newest row, so the last size stands while the next rows may only be late.
			require.Equal(t, slices.Max(lately(5*time.Minute)), got, "at %s", at)
		default:
			require.Contains(t, heard, got, "at %s", at)
		}
	}
	want, wantKnown := r.Size()
	got, known := query(r.End)
	assert.Equal(t, []any{want, wantKnown}, []any{got, known}, "at the end")
}

// A Count is a platform's own count of instances in one minute.
type Count struct {
	At        time.Time
	Instances float64
}

// CheckOffSize tries that alert on a platform that follows the size after a lag, and on platforms that are stuck.
func (r SizeRecord) CheckOffSize(t *testing.T, minimum float64, lag time.Duration, fires func(counts []Count, at time.Time) bool) {
	t.Helper()
	held := func(size float64) float64 { return min(max(size, minimum), MaxInstances) }
	perMinute := int(time.Minute / r.Interval)

	var following []Count
	count := held(slices.Max(r.sizes[:10*perMinute]))
	for i := 0; i < len(r.polls); i += perMinute {
		if size := r.sizes[max(0, i-int(lag/r.Interval))]; size != unknown {
			count = held(size)
		}
		following = append(following, Count{r.polls[i], count})
	}
	for _, minute := range following {
		require.False(t, fires(following, minute.At), "at %s, on a platform that follows", minute.At)
	}

	if !r.Steady {
		return
	}
	size, known := r.Size()
	for stuckAt := 0.0; stuckAt <= MaxInstances+1; stuckAt++ {
		stuck := slices.Clone(following)
		for i := range stuck {
			stuck[i].Instances = stuckAt
		}
		assert.Equal(t, known && stuckAt != held(size), fires(stuck, r.End), "on a platform that is stuck at %v", stuckAt)
	}
}
