package replay

import (
	"cmp"
	"slices"

	"github.com/scalesignal/scalesignal/cmd/internal/recording"
)

// A queue holds one queue's recorded counts, and the jobs that are rebuilt from them.
type queue struct {
	name, pool string
	// reads has one entry for each moment.
	reads []counts
	// lastEnded is the store's count at the read before, if it gave one.
	lastEnded *int64

	toldEnded, toldAge, lackedAge, toldDue bool
	toldJobs, toldJobSeconds               float64 // how often the store told a job's length, and their sum
	slotsSeen                              map[int]int
	cap                                    int

	// arrivals has one entry for each step of the replay.
	arrivals []arrivals
}

type counts struct {
	queued, running, oldest, due float32
	// ended is the jobs that ended since the read before, or -1.
	ended float32
}

// add stores read number index. A watcher's restart may reset the total of ended jobs, so no difference is taken across one.
func (q *queue) add(index int, read recording.Queue, restarted bool) {
	if q.padTo(index); len(q.reads) > index {
		return // it is listed twice
	}
	c := counts{queued: float32(read.Queued), running: float32(read.Running), oldest: float32(read.Oldest), due: float32(read.Due), ended: -1}
	if read.Ended != nil && q.lastEnded != nil && !restarted && *read.Ended >= *q.lastEnded {
		c.ended, q.toldEnded = float32(*read.Ended-*q.lastEnded), true
	}
	q.reads, q.lastEnded = append(q.reads, c), read.Ended
	q.toldAge, q.lackedAge = q.toldAge || read.Oldest > 0, q.lackedAge || read.Queued > 0 && read.Oldest == 0
	if q.toldDue = q.toldDue || read.Due > 0; read.Job > 0 {
		q.toldJobs, q.toldJobSeconds = q.toldJobs+1, q.toldJobSeconds+read.Job
	}
	if read.Capped {
		q.cap = int(read.Queued)
	}
	if read.Workers != nil && *read.Workers > 0 && read.Slots > 0 {
		if q.pool = read.Pool; q.slotsSeen == nil {
			q.slotsSeen = map[int]int{}
		}
		q.slotsSeen[int(max((read.Slots+*read.Workers/2) / *read.Workers, 1))]++
	}
}

// padTo fills in the reads that did not list the queue, in which it was empty.
func (q *queue) padTo(reads int) {
	for len(q.reads) < reads {
		q.reads, q.lastEnded = append(q.reads, counts{ended: -1}), nil
	}
}

func (q *queue) neverRan() bool {
	return !slices.ContainsFunc(q.reads, func(c counts) bool { return c.running > 0 || c.ended > 0 })
}

func (q *queue) shrank() bool {
	return !slices.IsSortedFunc(q.reads, func(a, b counts) int { return cmp.Compare(a.queued, b.queued) })
}

func (q *queue) takeQueuedOf(other *queue) {
	for i, c := range other.reads {
		q.reads[i].queued, q.reads[i].oldest = q.reads[i].queued+c.queued, max(q.reads[i].oldest, c.oldest)
	}
}

// usualSlots is the most often recorded number of slots per worker, or 0.
func (q *queue) usualSlots() (usual int) {
	for slots, reads := range q.slotsSeen {
		if reads > q.slotsSeen[usual] || reads == q.slotsSeen[usual] && slots > usual {
			usual = slots
		}
	}
	return usual
}
