package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/core"
)

func TestFleetTotals(t *testing.T) {
	const queued, running, oldest = core.MetricQueued, core.MetricRunning, core.MetricOldestQueued
	for name, test := range map[string]struct {
		depths []core.QueueDepth
		want   readings
	}{
		"no queues": {nil, readings{queued: 0, running: 0, oldest: 0}},
		"queued and nothing running": {
			[]core.QueueDepth{{Queue: "a", Queued: 5, OldestQueued: time.Second}},
			readings{queued: 5, running: 0, oldest: 1},
		},
		"counts add and ages do not": {
			[]core.QueueDepth{
				{Queue: "a", Queued: 5, Running: 1, OldestQueued: 9 * time.Second, Other: map[string]int64{"scheduled": 100}},
				{Queue: "b", Queued: 2, Running: 3, OldestQueued: 4 * time.Second},
			},
			readings{queued: 7, running: 4, oldest: 9},
		},
		"an empty queue has no age": {
			[]core.QueueDepth{{Queue: "a", OldestQueued: time.Hour}},
			readings{queued: 0, running: 0, oldest: 0},
		},
		"one unknown running": {
			[]core.QueueDepth{{Queue: "a", Queued: 1, OldestQueued: time.Second, RunningUnknown: true}, {Queue: "b", Running: 3}},
			readings{queued: 1, oldest: 1},
		},
		"one unknown age": {
			[]core.QueueDepth{{Queue: "a", Queued: 1}, {Queue: "b", Queued: 1, Running: 3, OldestQueued: time.Second}},
			readings{queued: 2, running: 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := newRig(t, core.Config{Source: storeOf(test.depths...)}).flush()
			assert.Equal(t, test.want, got.under("cluster.jobs."))
			assert.Equal(t, 1.0, got[core.MetricStoreReadable])
		})
	}
}

func TestUnknownsOmitOnlyTheirOwnQueuesGauge(t *testing.T) {
	r := newRig(t, core.Config{Source: storeOf(
		core.QueueDepth{Queue: "a", Queued: 1, RunningUnknown: true},
		core.QueueDepth{Queue: "b", Queued: 2, Running: 3, OldestQueued: time.Second},
	)})
	assert.Equal(t, readings{
		"cluster.queue.jobs{a,queued}": 1, "cluster.queue.jobs{b,queued}": 2, "cluster.queue.jobs{b,running}": 3,
		"cluster.queue.oldest_queued_seconds{b}": 1,
	}, r.now().under("cluster.queue."))
}

func TestEveryKnownQueueReportsEveryState(t *testing.T) {
	store := storeOf(core.QueueDepth{Queue: "a", Queued: 1, OldestQueued: time.Second, Other: map[string]int64{"dead": 2}})
	r := newRig(t, core.Config{Source: store})
	r.now()
	store.Set(core.QueueDepth{Queue: "b", Running: 4})
	assert.Equal(t, readings{
		"cluster.queue.jobs{a,queued}": 0, "cluster.queue.jobs{a,running}": 0, "cluster.queue.jobs{a,dead}": 0,
		"cluster.queue.jobs{b,queued}": 0, "cluster.queue.jobs{b,running}": 4, "cluster.queue.jobs{b,dead}": 0,
		"cluster.queue.oldest_queued_seconds{a}": 0, "cluster.queue.oldest_queued_seconds{b}": 0,
	}, r.now().under("cluster.queue."))
}

func TestQueueFilter(t *testing.T) {
	r := newRig(t, core.Config{Queues: []string{"mine", "unlisted"}, Source: storeOf(
		core.QueueDepth{Queue: "mine", Queued: 2, Running: 1, OldestQueued: time.Second},
		core.QueueDepth{Queue: "theirs", Queued: 90, RunningUnknown: true, OldestQueued: time.Hour, Other: map[string]int64{"dead": 1}},
	)})
	got := r.now()
	assert.Equal(t, readings{core.MetricQueued: 2, core.MetricRunning: 1, core.MetricOldestQueued: 1}, got.under("cluster.jobs."))
	assert.Equal(t, readings{
		"cluster.queue.jobs{mine,queued}": 2, "cluster.queue.jobs{mine,running}": 1,
		"cluster.queue.jobs{unlisted,queued}": 0, "cluster.queue.jobs{unlisted,running}": 0,
	}, got.under(core.MetricQueueJobs))
}

func TestAQueueThatTheFleetsWorkersAlsoServeCounts(t *testing.T) {
	r := newRig(t, core.Config{Queues: []string{"named"}, Source: storeOf(
		core.QueueDepth{Queue: "forgotten", Queued: 2},
		core.QueueDepth{Queue: "named", Queued: 1, ServedWith: []string{"forgotten"}},
		core.QueueDepth{Queue: "theirs", Queued: 40, ServedWith: []string{"named", "theirs too"}},
		core.QueueDepth{Queue: "theirs too", Queued: 80},
	)})
	assert.Equal(t, 3.0, r.now()[core.MetricQueued])
}

func TestTenThousandQueuesFoldIntoFiftyAndOther(t *testing.T) {
	var depths []core.QueueDepth
	for i := range 10_000 {
		depths = append(depths, core.QueueDepth{Queue: fmt.Sprintf("q%05d", i), Queued: 2, Running: 1, OldestQueued: time.Duration(i+1) * time.Second})
	}
	store := storeOf(depths...)
	r := newRig(t, core.Config{Source: store})
	got := r.now()
	assert.Equal(t, readings{core.MetricQueued: 20_000, core.MetricRunning: 10_000, core.MetricOldestQueued: 10_000}, got.under("cluster.jobs."))
	assert.Len(t, got.under(core.MetricQueueOldest), 51)
	assert.Len(t, got.under(core.MetricQueueJobs), 2*51)
	assert.Equal(t, 30_000.0, got.under(core.MetricQueueJobs).total())
	assert.Equal(t, 2*9950.0, got["cluster.queue.jobs{__other__,queued}"])
	assert.Equal(t, 10_000.0, got["cluster.queue.oldest_queued_seconds{__other__}"])

	slices.Reverse(depths)
	assert.Equal(t, got, newRig(t, core.Config{Source: storeOf(depths...)}).now(), "instances agree on which queues fold")

	store.Set(core.QueueDepth{Queue: "a-newcomer", Queued: 3})
	got = r.now()
	assert.Equal(t, 3.0, got["cluster.queue.jobs{__other__,queued}"], "admitted queues keep their place")
	assert.Contains(t, got, "cluster.queue.jobs{q00000,queued}")
}

func TestQueuesAndStatesShareTheSeriesCap(t *testing.T) {
	for _, maxSeries := range []int{20, 21, 99, 1000} {
		for _, statesEach := range []int{1, 80} {
			var depths []core.QueueDepth
			for i := range 80 {
				other := map[string]int64{}
				for j := range statesEach {
					other[fmt.Sprint("s", i+j)] = 1
				}
				depths = append(depths, core.QueueDepth{Queue: fmt.Sprint("q", i), Queued: 1, Other: other})
			}
			got := newRig(t, core.Config{MaxSeries: maxSeries, Source: storeOf(depths...)}).now().under(core.MetricQueueJobs)
			assert.LessOrEqual(t, len(got), maxSeries)
			assert.Equal(t, float64(80*(1+statesEach)), got.total())
		}
	}
}
