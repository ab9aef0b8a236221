package sizer

const (
	// platformRounding is how far a fleet may be from its size: ECS's steps round up, and Kubernetes ignores a tenth.
	platformRounding = 1.1
	// ECS starts just what is asked for up to exactUpTo instances, and beyond that up to stepRounding times it.
	exactUpTo, stepRounding = 20, 1.05
	// slightly is the factor within which running jobs exceed a fleet's believed slots by chance, if it has more.
	slightly = 1.25
)

// liveClaims judges running jobs beyond what the fleet is believed to hold. They show more slots if the ended jobs
// account for them, or if no full fleet has yet shown otherwise. The rest are taken for dead workers'.
func (p *pool) liveClaims(claims float64, count headcount) float64 {
	told, capacity := p.slots.From == FromStore, p.slots.Value*count.most
	if claims <= capacity || !told && claims <= p.rounding(count)*capacity {
		return claims
	}

	accounted, unmeasured, backlog := p.accountedFor()
	plausible := p.latest.deadClaims == 0 && (backlog || accounted > 0 && claims <= slightly*capacity)
	untested, halfway := !p.confirmed && (p.stated == 0 || plausible), (capacity+claims)/2
	switch {
	case told || capacity == 0: // no worker can hold them
	case p.slots.From != FromWorker && (untested || accounted > halfway):
		if p.slots.Value, p.exact = claims/count.most, false; !p.confirmed {
			p.slots.From = Guessed
		}
		return claims
	case untested || accounted+unmeasured > halfway: // perhaps something else has added instances
		return claims
	}
	if backlog {
		return p.slots.Value * count.likely
	}
	return min(accounted+unmeasured, capacity)
}

// rounding is the most by which the fleet may exceed its size.
func (p *pool) rounding(count headcount) float64 {
	switch {
	case p.settings.PlatformHold > 0 || p.confirmed:
		return platformRounding
	case count.most > exactUpTo:
		return stepRounding
	}
	return 1
}

// accountedFor returns the running jobs that the ended ones account for, by Little's law, and those of which that cannot be said.
func (p *pool) accountedFor() (running, unmeasured float64, backlog bool) {
	for _, q := range p.queues {
		if job, _ := q.usualJob(); job.From == Measured {
			running += q.latest.recent.ended * job.Value
		} else {
			unmeasured += q.told.Running
		}
		backlog = backlog || q.told.Queued > 0 && (q.latest.backlog || q.told.Oldest >= backlogAge)
	}
	return running, unmeasured, backlog
}
