package core

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/series"
	"github.com/scalesignal/scalesignal/core/internal/sizer"
)

// clusterReader turns a source's answer into the cluster gauges. It remembers the queues and states
// it has seen, so that one that empties reads zero. Only one read runs at a time.
type clusterReader struct {
	source   Source
	now      func() time.Time
	interval time.Duration
	catalog  catalogIndex
	limits   series.Limits
	served   map[string]bool // nil: every queue
	sizes    *sizeKeeper     // nil without Sizing

	queueNames, stateNames series.Values
	queues                 map[string]*queueTotal
	states                 map[string]bool
}

func newClusterReader(config Config, catalog catalogIndex, sizes *sizeKeeper) *clusterReader {
	r := &clusterReader{
		source: config.Source, now: config.Now, interval: config.Interval,
		catalog: catalog, limits: config.limits(), sizes: sizes,
		queues: map[string]*queueTotal{}, states: map[string]bool{},
	}
	if len(config.Queues) > 0 {
		r.served = map[string]bool{}
	}
	for _, queue := range config.Queues {
		r.served[queue] = true
		r.totalOf(queue)
	}
	return r
}

func (r *clusterReader) read(ctx context.Context) (reading, error) {
	taken := r.now()
	depths, err := r.source.Depth(ctx)
	if err != nil {
		return reading{}, err
	}
	if err := cmp.Or(ctx.Err(), validateDepths(depths)); err != nil {
		return reading{}, err
	}
	depths = r.fleetOnly(depths)
	runningUnknown := cannotCountRunning(r.source)
	result := reading{points: r.gauges(depths, runningUnknown), taken: taken}
	// An answer that comes too late must not reach the sizer either.
	now := r.now()
	if age(taken, now) > r.interval {
		return reading{}, errStale
	}
	if r.sizes != nil {
		size, urgent := r.sizes.observe(now, depths, runningUnknown)
		result.points, result.backlog, result.urgent = append(result.points, r.sizeGauges(size)...), size.Backlog, urgent
	}
	return result, nil
}

func (r *clusterReader) sizeGauges(size sizer.Size) []Point {
	if !size.Known {
		return nil
	}
	bottleneck := 0.0
	if size.Bottleneck {
		bottleneck = 1
	}
	return []Point{
		r.catalog[MetricDesiredInstances].point(float64(size.Instances)),
		r.catalog[MetricOverdue].point(size.Overdue),
		r.catalog[MetricBottleneck].point(bottleneck),
	}
}

func (r *clusterReader) gauges(depths []QueueDepth, runningUnknown bool) []Point {
	fleet := queueTotal{runningUnknown: runningUnknown}
	for _, total := range r.queues {
		*total = fleet
	}
	// Admitting names in order makes instances agree on which ones fold.
	slices.SortFunc(depths, func(a, b QueueDepth) int { return cmp.Compare(a.Queue, b.Queue) })
	for _, depth := range depths {
		fleet.add(depth)
		total := r.totalOf(depth.Queue)
		total.add(depth)
		for _, state := range slices.Sorted(maps.Keys(depth.Other)) {
			total.addOther(r.foldState(state), depth.Other[state])
		}
	}
	return r.points(fleet)
}

// Queues and states share one cap on series. Each keeps room for the other's overflow value,
// and states also for queued and running.
func (r *clusterReader) totalOf(queue string) *queueTotal {
	room := r.limits.Series/(r.stateNames.Len()+3) - 1
	name := r.queueNames.Fold(queue, min(r.limits.Values, room))
	if r.queues[name] == nil {
		r.queues[name] = &queueTotal{}
	}
	return r.queues[name]
}

func (r *clusterReader) foldState(state string) string {
	room := r.limits.Series/(r.queueNames.Len()+1) - 3
	name := r.stateNames.Fold(state, min(r.limits.Values, room))
	r.states[name] = true
	return name
}

func (r *clusterReader) points(fleet queueTotal) []Point {
	var points []Point
	add := func(known bool, name string, value float64, labels ...Label) {
		if known {
			points = append(points, r.catalog[name].point(value, labels...))
		}
	}
	add(true, MetricQueued, fleet.queued)
	add(!fleet.runningUnknown, MetricRunning, fleet.running)
	add(!fleet.oldestUnknown, MetricOldestQueued, fleet.oldest.Seconds())
	for name, total := range r.queues {
		queue := Label{"queue", name}
		add(true, MetricQueueJobs, total.queued, queue, Label{"state", stateQueued})
		add(!total.runningUnknown, MetricQueueJobs, total.running, queue, Label{"state", stateRunning})
		for state := range r.states {
			add(true, MetricQueueJobs, total.other[state], queue, Label{"state", state})
		}
		add(!total.oldestUnknown, MetricQueueOldest, total.oldest.Seconds(), queue)
	}
	return points
}

// queueTotal combines queues: counts add, ages take the greatest, and one unknown makes the whole unknown.
type queueTotal struct {
	queued, running               float64
	oldest                        time.Duration
	runningUnknown, oldestUnknown bool
	other                         map[string]float64
}

func (t *queueTotal) add(depth QueueDepth) {
	t.queued += float64(depth.Queued)
	t.running += float64(depth.Running)
	t.runningUnknown = t.runningUnknown || depth.RunningUnknown
	if depth.Queued > 0 {
		t.oldest = max(t.oldest, depth.OldestQueued)
		t.oldestUnknown = t.oldestUnknown || depth.OldestQueued == 0
	}
}

func (t *queueTotal) addOther(state string, count int64) {
	if t.other == nil {
		t.other = map[string]float64{}
	}
	t.other[state] += float64(count)
}

// fleetOnly returns a copy with the queues that are named, and those that their workers also serve.
func (r *clusterReader) fleetOnly(depths []QueueDepth) []QueueDepth {
	served := maps.Clone(r.served)
	for _, depth := range depths {
		if r.served[depth.Queue] {
			for _, other := range depth.ServedWith {
				served[other] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(depths), func(d QueueDepth) bool { return served != nil && !served[d.Queue] })
}
