package sizer

// A pool follows some queues that compete for the same slots. It learns how many of those one instance has:
// from the store or the worker if those tell, upward from the running jobs (claims.go), and downward from a full fleet (slots.go).
type pool struct {
	settings *Settings
	queues   []*queue
	stated   float64
	slots    Estimate
	pause    float64
	latest   poolEstimate
	own      ownSlots

	// confirmed says that a full fleet has shown its slots, and exact that its instances were known then.
	confirmed, exact bool
	// fullReads has the latest reads of the present backlog. For shortFor of it, fewer jobs have run than should.
	fullReads []fullRead
	shortFor  float64
	// triedFrom is the size before the first trial.
	probedAt, triedAt, triedFrom float64
}

func newPool(settings *Settings, stated, at float64) *pool {
	p := &pool{settings: settings, stated: stated, slots: Estimate{stated, FromSetting}, probedAt: at, triedAt: at}
	if stated == 0 {
		p.slots = Estimate{1, Guessed} // the one guess that cannot stop a busy worker
	} else if !settings.Watcher {
		p.slots.From = FromWorker
	}
	return p
}

// told is the most workers and slots that the store gives for any of the queues.
func (p *pool) told() (workers, slots float64, known bool) {
	for _, q := range p.queues {
		if q.told.WorkersKnown {
			workers, slots, known = max(workers, q.told.Workers), max(slots, q.told.Slots), true
		}
	}
	return workers, slots, known
}

// observe updates the pool's queues, and then what they show of the slots.
func (p *pool) observe(at, interval, lead float64, count headcount) poolEstimate {
	before := p.slots.Value
	if _, slots, _ := p.told(); slots > 0 && count.likely > 0 {
		p.slots = Estimate{slots / count.likely, FromStore}
	} else if p.own.shown {
		p.slots = Estimate{min(p.own.most, p.stated), FromWorker}
	}
	claims := 0.0
	for _, q := range p.queues {
		claims += q.told.Running
	}
	live := p.liveClaims(claims, count)

	e := poolEstimate{stated: p.stated, running: live, deadClaims: claims - live, queues: make([]queueEstimate, len(p.queues))}
	waiting, moving := false, p.latest.full
	for i, q := range p.queues {
		was := q.latest
		now := q.observe(at, lead, e.deadClaims > 0)
		if e.deadClaims > 0 {
			now.running *= live / claims
			now.recent.busy = now.running
		}
		if e.queues[i] = now; now.backlog && (now.running > 0 || now.started > 0) {
			// A few jobs that never move may be unclaimable, and say nothing of the slots.
			waiting, moving = true, moving || was.backlog && now.queued != was.queued || now.queued >= max(live/4, 2)
		}
	}
	if waiting || e.deadClaims > 0 {
		p.probedAt = at
	}
	if waiting {
		p.stopSearching(live, count)
	}
	if e.full = waiting && moving; e.full && e.deadClaims == 0 {
		p.learnFromFullFleet(e, interval, count)
	} else {
		p.fullReads, p.shortFor = p.fullReads[:0], 0
	}
	e.slots, e.pause, e.revised = p.slots, p.pause, max(p.slots.Value, before) > platformRounding*min(p.slots.Value, before)
	e.level = e.full && p.latest.full && live <= slightly*p.latest.running
	p.latest = e
	return e
}
