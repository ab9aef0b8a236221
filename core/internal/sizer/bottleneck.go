package sizer

import "math"

const (
	// comparable is the least factor between two fleets whose throughputs are compared.
	comparable = 1.2
	// levelMemory is the seconds of a level that count, so that it follows a change in the jobs.
	levelMemory = 300
	// A capped fleet tries probeGrowth times its size every probeEvery seconds. With a start-up and the time
	// to measure, it then sees the end of a bottleneck within a quarter of an hour.
	probeGrowth, probeEvery = 1.5, 420
	// capLife is how long a cap is remembered while nothing presses against it.
	capLife = 2 * 3600
	// standardErrors is how far a throughput must be from the line between paying off and not. Jobs' lengths often vary
	// by more than their mean, so two would be too few.
	standardErrors = 2.5
)

// A level is the throughput of a full fleet over some time, in jobs of its busiest queue.
type level struct {
	queue string
	// fewest and most are the slots at work, and running is the jobs at its beginning.
	fewest, most, running float64
	seconds, jobs         float64
	// scaled is the jobs that would have ended if that queue had had all the slots.
	scaled float64
}

func (l level) throughput() float64 { return l.scaled / l.seconds }

func (l level) isLike(other level) bool {
	return l.queue == other.queue && max(l.most, other.most) < comparable*min(l.fewest, other.fewest)
}

// followedBy joins a later level of about the same size.
func (l level) followedBy(later level) level {
	keep := min(levelMemory/l.seconds, 1)
	later.seconds, later.jobs, later.scaled = later.seconds+keep*l.seconds, later.jobs+keep*l.jobs, later.scaled+keep*l.scaled
	later.fewest, later.most = min(l.fewest, later.fewest), max(l.most, later.most)
	return later
}

// isWhole says that the level has outlasted two rounds of jobs. Those that began together end together, so one could be half off.
// In a collapse few end, so it is also enough that four rounds were due at the speed of the best level.
func (l level) isWhole(best level) bool {
	const rounds, dueRounds = 2, 4
	return l.seconds >= recentSeconds && l.jobs > 0 &&
		(l.jobs >= rounds*l.running || best.jobs > 0 && l.seconds*best.jobs/best.seconds/max(best.running, 1) >= dueRounds)
}

// payoff is positive if the larger fleet surely gained over half of the throughput that its size promised, on a
// logarithmic scale. It is negative if it surely did not, and 0 while that may be chance.
func payoff(smaller, larger level) int {
	// Throughput varies with the jobs that happened to end, and with the slots that one long job happened to block.
	noise := math.Sqrt(standardErrors*standardErrors*(1/smaller.jobs+1/larger.jobs) + (1/max(smaller.running, 1)+1/max(larger.running, 1))/4)
	switch gain := math.Log(larger.throughput() / smaller.throughput()); {
	case gain-noise > math.Log(larger.most/smaller.fewest)/2:
		return 1
	case gain+noise < math.Log(larger.fewest/smaller.most)/2:
		return -1
	}
	return 0
}

// A bottleneck caps the fleet when more instances brought no more throughput.
type bottleneck struct {
	// best is the last level that paid off. Whole is the latest, and open is being measured.
	best, whole, open level
	// cutFrom is the level that led to the cap, until the capped fleet has been compared with it.
	cutFrom level
	// cap is in slots, of which an instance has each. It is 0 if there is none.
	cap, each           float64
	cappedAt, pressedAt float64
}

// limit applies the cap. Junior says that older sizers may know of one that this has yet to find.
func (b *bottleneck) limit(d decision, f fleetEstimate, junior bool) decision {
	busiest, p := f.busiestQueue()
	if p.full {
		b.each = p.slots.Value
	}
	if atWork := f.serving * b.each; junior && p.full && f.anyQueue(isLate) && comparable*atWork <= b.open.most { // nothing else shrinks a late fleet
		b.capAt(atWork, f.at)
	}
	if b.measure(f, busiest, p) {
		b.judge(f)
	}
	if b.cap == 0 || f.at-b.pressedAt > capLife {
		b.cap = 0
		return d
	}
	if !f.anyQueue(inBacklog) { // a probe would show nothing
		b.cappedAt = f.at
	}
	limit := roundUp(b.instances() * math.Pow(probeGrowth, math.Floor((f.at-b.cappedAt)/probeEvery)))
	if d.instances > limit {
		b.pressedAt, d.bottleneck = f.at, true
	}
	return d.atMost(limit, Bottleneck)
}

func (b *bottleneck) capAt(slots, at float64) { b.cap, b.cappedAt, b.pressedAt = slots, at, at }

func (b *bottleneck) instances() float64 { return max(math.Round(b.cap/b.each), 1) }

// measure adds a read to the open level, and reports whether that made it whole.
func (b *bottleneck) measure(f fleetEstimate, busiest queueEstimate, p poolEstimate) bool {
	l, slots, share := &b.open, f.serving*b.each, max(busiest.running, 1)/max(p.running, 1)
	switch {
	case !f.anyQueue(inBacklog):
		b.best, b.whole, b.open, b.cutFrom = level{}, level{}, level{}, level{}
		return false
	case !p.full || slots == 0:
		*l = level{}
		return false
	case l.queue != busiest.name || l.most == 0 || platformRounding*slots < l.most || slots > 2*l.fewest:
		*l = level{queue: busiest.name, fewest: slots, most: slots, running: busiest.running}
		return false
	}
	l.fewest, l.most = min(l.fewest, slots), max(l.most, slots)
	l.seconds, l.jobs, l.scaled = l.seconds+f.interval, l.jobs+busiest.step.ended, l.scaled+busiest.step.ended/share
	if !l.isWhole(b.best) {
		return false
	}
	if b.whole.jobs > 0 && b.whole.isLike(*l) {
		*l = b.whole.followedBy(*l)
	}
	b.whole, *l = *l, level{queue: l.queue, fewest: slots, most: slots, running: busiest.running}
	return true
}

// judge compares the latest level with the best, or a capped fleet with the one that it was cut from.
func (b *bottleneck) judge(f fleetEstimate) {
	now := b.whole
	switch {
	case b.best.queue != now.queue || b.best.jobs == 0 || now.most <= b.best.most || b.cap > 0 && roundUp(now.most/b.each) <= int(b.instances()):
		// If throughput fell with the cut, there is no bottleneck: the jobs had become longer.
		if b.best = now; b.cutFrom.queue == now.queue && b.cutFrom.jobs > 0 {
			if b.cutFrom.throughput() > now.throughput()*math.Sqrt(b.cutFrom.fewest/now.most) {
				b.cap = 0
			}
			b.cutFrom = level{}
		}
	case now.fewest < comparable*b.best.most:
	case payoff(b.best, now) > 0:
		if b.best = now; b.cap > 0 {
			b.capAt(max(b.cap, 2*now.most), f.at)
		}
	case payoff(b.best, now) < 0 && (b.cap > 0 || f.anyQueue(isLate)): // until jobs are late, a false alarm costs more than it could save
		// So many slots would give that throughput at the best level's speed.
		if b.cap == 0 {
			b.cutFrom = now
		}
		b.capAt(b.best.most*max(now.throughput()/b.best.throughput(), 1), f.at)
	}
}

// busiestQueue returns the queue of a full pool that runs the most jobs, with that pool. Both are zero if there is none.
func (f fleetEstimate) busiestQueue() (busiest queueEstimate, pool poolEstimate) {
	for _, p := range f.pools {
		for _, q := range p.queues {
			if p.full && q.counted && (q.running > busiest.running || q.running == busiest.running && q.queued > busiest.queued) {
				busiest, pool = q, p
			}
		}
	}
	return busiest, pool
}
