package sizer

import (
	"math"
	"slices"
)

const (
	// longestLead is the longest wait for an instance that is taken for a start-up. After that, the platform is not following.
	longestLead = 600
	// slowestStop is how long a stopped instance's jobs may still show: a minute for the alarm, and another for the grace.
	slowestStop = 120
	// alarmDelay is how long a small change of size may wait: an ECS alarm that is already on acts once a minute.
	alarmDelay = 60
	// leadSamples is how many start-ups are remembered.
	leadSamples = 5
	// askMemory covers the longest of the windows in which the sizes asked for are looked at.
	askMemory = 2 * 3600
)

// A point is a value from a time on.
type point struct{ at, value float64 }

// asks are the sizes that the platform was given, oldest first, each different from the one before.
type asks []point

func (a *asks) note(at, instances float64) {
	if len(*a) > 1 && (*a)[1].at < at-askMemory {
		*a = slices.Delete(*a, 0, 1)
	}
	if len(*a) == 0 || a.latest().value != instances {
		*a = append(*a, point{at, instances})
	}
}

func (a asks) latest() point {
	if len(a) == 0 {
		return point{}
	}
	return a[len(a)-1]
}

// since returns the least and the greatest size from a time on.
func (a asks) since(from float64) (least, most float64) {
	least, most = a.latest().value, a.latest().value
	for i := len(a) - 1; i > 0 && a[i].at > from; i-- {
		least, most = min(least, a[i-1].value), max(most, a[i-1].value)
	}
	return least, most
}

// reached is when the size rose to so many instances for good, or false if the record does not show that.
func (a asks) reached(instances float64) (at float64, known bool) {
	i := len(a)
	for i > 0 && a[i-1].value >= instances {
		i--
	}
	if i == 0 || i == len(a) {
		return 0, false
	}
	return a[i].at, true
}

// standing returns the sizes that have not been taken back, each with the time from which it has stood, in rising order.
// The first has stood since from, or longer.
func (a asks) standing(from float64) (rungs []point) {
	for _, ask := range slices.Backward(a) {
		if last := len(rungs) - 1; last >= 0 && ask.value >= rungs[last].value {
			rungs[last].at = ask.at
		} else {
			rungs = append(rungs, ask)
		}
		if ask.at <= from {
			break
		}
	}
	slices.Reverse(rungs)
	return rungs
}

// A cut is a fall in the size, at a time.
type cut struct{ at, from, to float64 }

// regretted returns the cuts since a time after which the size has risen again.
func (a asks) regretted(since float64) (cuts []cut) {
	risen := false
	for i := len(a) - 1; i > 0 && a[i].at > since; i-- {
		if from, to := a[i-1].value, a[i].value; to > from {
			risen = true
		} else if risen {
			cuts = append(cuts, cut{a[i].at, from, to})
		}
	}
	return cuts
}

// A headcount is how many instances can be taking jobs. Most is infinite if nothing limits it.
type headcount struct {
	fewest, likely, most float64
	// counted says that the store has counted them. Sure says that, or that the sizes have had time to come about.
	counted, sure bool
}

// instances follows what became of the sizes that were asked for.
type instances struct {
	settings *Settings
	asks     asks
	// spokeAt is when the first size was given. Until then, asks has only what the fleet seems to be.
	// unheardAt is when one last failed to reach the platform.
	spokeAt, unheardAt float64
	// foundEmpty says that jobs have since waited with none running, so no instance is left from before the first size.
	foundEmpty bool
	// waking says that they did at the last read, though instances had been asked for.
	waking bool

	leads []float64
	// overdue is how long an instance has been waited for that was asked for after the fleet last grew, at grewAt.
	overdue, grewAt float64
	serving         float64 // at the last read, or -1 if that did not show it

	// counts has the instances that the store has counted of late.
	counts peaks
	// workersEach is the worker processes of one instance. Settled is the last size that stood, and its workers for each instance.
	workersEach float64
	settled     struct{ instances, workersEach float64 }
}

func newInstances(settings *Settings) *instances {
	return &instances{settings: settings, spokeAt: math.Inf(1), unheardAt: math.Inf(-1), serving: -1, workersEach: 1}
}

// followedFrom is since when the platform has had every size.
func (f *instances) followedFrom() float64 { return max(f.spokeAt, f.unheardAt) }

// lead is the time from a read to the first job of an instance that it asks for.
func (f *instances) lead() Estimate {
	stated := f.settings.Startup + f.settings.signalDelay()
	// The quickest start counts, since the others may have waited for an alarm. So might the quickest of a few.
	switch {
	case len(f.leads) > 0:
		if quickest := slices.Min(f.leads); quickest <= stated || quickest > stated+alarmDelay || len(f.leads) == leadSamples {
			return Estimate{quickest, Measured}
		}
	case f.overdue > stated+alarmDelay:
		return Estimate{f.overdue, Guessed}
	}
	return Estimate{stated, FromSetting}
}

// sureStart is a time within which an instance has surely started, if it ever will.
func (f *instances) sureStart() float64 {
	const margin = 1.25 // start-ups vary
	return margin*f.lead().Value + alarmDelay
}

// headcount follows from the store's count of workers, or else from the sizes asked for.
// Draining is how long a stopped instance may go on with its jobs.
func (f *instances) headcount(at, workers float64, counted bool, draining float64) headcount {
	if counted {
		f.learnWorkersEach(at, workers)
		live := workers / f.workersEach // one that is stopping leaves the count before its jobs do
		return headcount{fewest: live, likely: live, most: f.counts.hold(at, live, slowestStop-alarmDelay+draining), counted: true, sure: true}
	}
	count := headcount{most: math.Inf(1), sure: at-f.followedFrom() > f.sureStart()}
	count.likely, _ = f.asks.since(at - f.lead().Value)
	if from := at - f.sureStart(); from > f.unheardAt {
		count.fewest, _ = f.asks.since(from)
	}
	if stop := slowestStop + f.settings.PlatformHold + draining; at-f.followedFrom() > stop || f.foundEmpty && f.spokeAt < at && f.unheardAt < f.spokeAt {
		_, count.most = f.asks.since(at - stop)
	}
	return count
}

// learnWorkersEach needs the same whole number at two sizes, since a deployment or a scheduled minimum also adds workers.
func (f *instances) learnWorkersEach(at, workers float64) {
	ask := f.asks.latest()
	if ask.value == 0 || at-max(ask.at, f.followedFrom()) < 2*f.lead().Value+f.settings.PlatformHold {
		return
	}
	each := workers / ask.value
	if each >= 1 && each == math.Trunc(each) && (each < f.workersEach || each == f.settled.workersEach && ask.value != f.settled.instances) {
		f.workersEach = each
	}
	f.settled.instances, f.settled.workersEach = ask.value, each
}

// learnLeadFromFirstJob takes a read that does not show how many instances are at work. A waking fleet's first job shows that one is.
func (f *instances) learnLeadFromFirstJob(at, interval float64, running bool) {
	if f.waking && running {
		f.serving = 0
		f.learnLead(at, interval, 1)
	}
	f.serving = -1
}

// learnLead times the instances that have come to work since the last read.
func (f *instances) learnLead(at, interval, serving float64) {
	before := f.serving
	f.serving = serving
	waitedFor := func(instance float64) (seconds float64, known bool) {
		asked, known := f.asks.reached(instance)
		return at - interval/2 - asked, known && asked >= f.followedFrom() && at-asked <= max(longestLead, 2*f.settings.Startup)
	}
	if before >= 0 && serving > before {
		if lead, known := waitedFor(math.Ceil((before + serving) / 2)); known && lead > f.quickestStart() && serving >= before+1 {
			f.leads = append(f.leads[max(len(f.leads)-leadSamples+1, 0):], lead)
		}
		f.overdue, f.grewAt = 0, at
	} else if lead, known := waitedFor(math.Floor(platformRounding*serving) + 1); known && at-lead > f.grewAt-interval {
		f.overdue = max(f.overdue, lead)
		f.leads = slices.DeleteFunc(f.leads, func(earlier float64) bool { return earlier+alarmDelay < lead })
	}
}

// quickestStart is the shortest lead that is believed. A worker may see instances that another sizer asked for long before it did.
func (f *instances) quickestStart() float64 {
	if f.settings.Watcher {
		return 0
	}
	return f.settings.Startup / startupDoubt
}
