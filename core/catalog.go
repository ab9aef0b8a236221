package core

import (
	"slices"
	"strings"
)

// The names of the catalog's metrics. [Catalog] describes each.
const (
	MetricQueued        = "cluster.jobs.queued"
	MetricRunning       = "cluster.jobs.running"
	MetricOldestQueued  = "cluster.jobs.oldest_queued_seconds"
	MetricStoreReadable = "cluster.store.readable"
	MetricQueueJobs     = "cluster.queue.jobs"
	MetricQueueOldest   = "cluster.queue.oldest_queued_seconds"

	MetricDesiredInstances = "cluster.instances.desired"
	MetricOverdue          = "cluster.jobs.overdue_seconds"
	MetricBottleneck       = "cluster.bottleneck"

	MetricSlotsBusy   = "instance.slots.busy"
	MetricSlotsLimit  = "instance.slots.limit"
	MetricSlotsFree   = "instance.slots.free"
	MetricJobsWaiting = "instance.jobs.waiting"
	MetricLeasesHeld  = "instance.leases.held"

	MetricJobsEnded      = "instance.jobs.ended"
	MetricLeaseTakeovers = "instance.lease.takeovers"
	MetricJobsHandedOver = "instance.jobs.handed_over"
	MetricCompensations  = "instance.compensations"
	MetricPolls          = "instance.polls"
	MetricRequests       = "instance.requests"

	MetricJobDuration     = "instance.job.duration"
	MetricPollDuration    = "instance.poll.duration"
	MetricRequestDuration = "instance.request.duration"
	MetricScheduleToStart = "instance.job.schedule_to_start"

	MetricCollectionErrors = "sampler.collection_errors"
	MetricPushErrors       = "sampler.push_errors"
)

// Kind says how a metric's values relate over time.
type Kind string

// The kinds of metric.
const (
	Gauge     Kind = "gauge"     // the value now
	Counter   Kind = "counter"   // cumulative since Snapshot.Start
	Histogram Kind = "histogram" // cumulative since Snapshot.Start
)

// Statistic says how the instances' values combine into the fleet's.
type Statistic string

// The statistics.
const (
	Maximum Statistic = "Maximum" // every instance reports the same thing
	Sum     Statistic = "Sum"     // every instance reports its own share
)

// Metric describes one entry of the catalog.
type Metric struct {
	Name        string
	Kind        Kind
	Unit        string // as OpenTelemetry spells it: "s", "{job}"
	Statistic   Statistic
	LabelKeys   []string
	Detail      bool // reaches sinks only with Config.Detail
	Description string
}

// Catalog returns every metric that a sampler reports. Names, kinds, units and label keys
// never change; the list only grows.
func Catalog() []Metric {
	const always, detail = false, true
	job := func() []string { return []string{"kind", "queue", "outcome"} }
	request := func() []string { return []string{"method", "route", "plane", "status_code", "outcome"} }
	return []Metric{
		{MetricQueued, Gauge, "{job}", Maximum, nil, always, "Jobs ready to run and unclaimed, in the fleet's queues."},
		{MetricRunning, Gauge, "{job}", Maximum, nil, always, "Jobs claimed by an instance."},
		{MetricOldestQueued, Gauge, "s", Maximum, nil, always, "How long the oldest queued job has been ready; 0 when none is."},
		{MetricStoreReadable, Gauge, "", Maximum, nil, always, "1 if this read of the store worked, else 0."},
		{MetricQueueJobs, Gauge, "{job}", Maximum, []string{"queue", "state"}, detail, "Jobs in each state of each known queue."},
		{MetricQueueOldest, Gauge, "s", Maximum, []string{"queue"}, detail, "How long each queue's oldest queued job has been ready."},

		{MetricSlotsBusy, Gauge, "{slot}", Sum, nil, always, "Jobs at work now."},
		{MetricSlotsLimit, Gauge, "{slot}", Sum, nil, always, "Jobs that can run at once; absent when unlimited."},
		{MetricSlotsFree, Gauge, "{slot}", Sum, nil, always, "Slots that run no job; absent when unlimited."},
		{MetricJobsWaiting, Gauge, "{job}", Sum, nil, always, "Jobs waiting here for a slot."},
		{MetricLeasesHeld, Gauge, "{lease}", Sum, nil, always, "Work owned here, even between its steps."},

		{MetricJobsEnded, Counter, "{job}", Sum, job(), always, "Jobs that ran and ended."},
		{MetricLeaseTakeovers, Counter, "{takeover}", Sum, []string{"reason"}, always, "Leases taken over from another instance."},
		{MetricJobsHandedOver, Counter, "{job}", Sum, []string{"reason"}, always, "Jobs given back for another instance to finish."},
		{MetricCompensations, Counter, "{action}", Sum, []string{"kind", "status"}, always, "Actions that undo a step of a job."},
		{MetricPolls, Counter, "{poll}", Sum, job(), detail, "Attempts to claim a job."},
		{MetricRequests, Counter, "{request}", Sum, request(), detail, "Logical requests of a client, retries included."},

		{MetricJobDuration, Histogram, "s", Sum, job(), detail, "How long jobs ran."},
		{MetricPollDuration, Histogram, "s", Sum, job(), detail, "How long polls took."},
		{MetricRequestDuration, Histogram, "s", Sum, request(), detail, "How long logical requests took."},
		{MetricScheduleToStart, Histogram, "s", Sum, []string{"kind", "queue"}, detail, "How long jobs were ready before they started."},

		{MetricCollectionErrors, Counter, "{error}", Sum, nil, always, "Failed reads, and contained panics of hooks and providers."},
		{MetricPushErrors, Counter, "{error}", Sum, []string{"sink"}, always, "Failed pushes."},

		{MetricDesiredInstances, Gauge, "{instance}", Maximum, nil, always, "Instances that the wait target needs; absent without one, or when unknown."},
		{MetricOverdue, Gauge, "s", Maximum, nil, always, "How far the longest wait is past its target, or 0; sent with the size."},
		{MetricBottleneck, Gauge, "", Maximum, nil, always, "1 while more instances would bring no more throughput, else 0; sent with the size."},
	}
}

// catalogIndex finds a metric by name.
type catalogIndex map[string]Metric

func indexCatalog() catalogIndex {
	index := catalogIndex{}
	for _, m := range Catalog() {
		index[m.Name] = m
	}
	return index
}

func (m Metric) point(value float64, labels ...Label) Point {
	return Point{Name: m.Name, Kind: m.Kind, Unit: m.Unit, Statistic: m.Statistic, Labels: labels, Value: value}
}

// durationBounds spans a cache lookup to an hour's batch job, in seconds.
func durationBounds() []float64 {
	return []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600}
}

// isReserved ignores case, as OpenTelemetry does in instrument names.
func isReserved(name string) bool {
	prefix, _, dotted := strings.Cut(strings.ToLower(name), ".")
	return dotted && slices.Contains([]string{"cluster", "instance", "sampler"}, prefix)
}
