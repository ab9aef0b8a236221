// Package replay turns a recording of counts back into jobs, for the simulator to run.
//
// Counts do not identify jobs, so it assumes that they start and end first in, first out.
// That preserves each queue's arrivals and total work, but evens out its jobs' lengths.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/recording"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

const (
	// MaxLength is the most recorded time that is replayed.
	MaxLength = 31 * 24 * time.Hour
	// maxCounts bounds the queues times the reads, and so the memory.
	maxCounts = 4_000_000
	// longestBridged is the longest pause between reads that is filled in. A longer one is cut out.
	longestBridged = 3 * time.Minute
)

// A Replay is a recording, made ready to run.
type Replay struct {
	Fleet string `json:"fleet"`
	// Settings are the last watcher's.
	Settings recording.Settings `json:"settings"`
	// Seconds is the time that was recorded, and GapSeconds the time that was cut out for want of reads.
	Seconds      float64 `json:"seconds"`
	GapSeconds   float64 `json:"gap_seconds"`
	DamagedLines int     `json:"damaged_lines"`
	// Ran is the real fleet's cost and wait.
	Ran Ran `json:"ran"`
	// Notes say what the replay had to assume or leave out.
	Notes []string `json:"notes"`

	// Store says which counts the recorded store gave, so that the modelled one gives the same.
	Store simulate.Store `json:"-"`
	// Slots is an instance's, or 0 if the recording does not show them. QueueSlots has the queues with slots of their own.
	Slots      int            `json:"-"`
	QueueSlots map[string]int `json:"-"`
	// Moments has each good read.
	Moments []Moment `json:"-"`

	queues []*queue
}

// A Moment is the whole fleet at one read.
type Moment struct {
	// At counts from the first read, without the gaps.
	At time.Duration
	// Workers and Size are -1 if unknown.
	Workers, Size int
	Oldest        float64
}

// Ran describes the real fleet during the recording. A nil field is unknown.
type Ran struct {
	// InstanceMinutes are those of live workers, so they leave out start-ups.
	InstanceMinutes *float64 `json:"instance_minutes"`
	PeakInstances   *int     `json:"peak_instances"`
	P95WaitSeconds  *float64 `json:"p95_wait_seconds"`
}

// Load reads a recording. JobSeconds, unless it is 0, replaces the recorded setting.
// Progress is told of the time that has been read so far.
func Load(file io.Reader, jobSeconds float64, progress func(time.Duration)) (*Replay, error) {
	l := loader{Replay: &Replay{Notes: []string{}, Settings: recording.Settings{IntervalSeconds: 10}}, byName: map[string]*queue{}, progress: progress}
	header, damaged, err := recording.Scan(file, l.add)
	if err != nil {
		return nil, err
	}
	r := l.Replay
	if len(r.Moments) < 2 {
		return nil, fmt.Errorf(`it has %d good reads, and a replay needs two or more: record for longer, and see what the watcher logs`, len(r.Moments))
	}
	r.Fleet, r.DamagedLines, r.Seconds = header.Fleet, damaged, r.Length().Seconds()
	r.noteLosses(l.outOfOrder)
	r.dropQueuesThatNeverRan()
	if len(r.queues) == 0 {
		return nil, errors.New("no job ran while it was recorded: record while the fleet works, and check --queues")
	}
	r.findStore()
	r.findSlots()
	r.measureWorkers()
	r.rebuildJobs(cmp.Or(jobSeconds, r.Settings.JobSeconds))
	return r, nil
}

// Length is the time that was recorded.
func (r *Replay) Length() time.Duration { return r.Moments[len(r.Moments)-1].At }

func (r *Replay) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

type loader struct {
	*Replay
	byName     map[string]*queue
	progress   func(time.Duration)
	last       time.Time
	restarted  bool
	outOfOrder int
}

func (l *loader) add(read recording.Read) error {
	if read.Started != nil {
		l.Settings, l.restarted = *read.Started, true
	}
	if read.Failed {
		return nil
	}
	now, pause := Moment{Workers: -1, Size: -1}, read.Time.Sub(l.last)
	if len(l.Moments) > 0 {
		if pause <= 0 {
			l.outOfOrder++
			return nil
		}
		if pause > longestBridged {
			const splice = 10 * time.Second
			l.GapSeconds, pause, l.restarted = l.GapSeconds+(pause-splice).Seconds(), splice, true
		}
		now.At = l.Length() + pause
	}
	if read.Size != nil {
		now.Size = *read.Size
	}
	tooLong := func() bool { return now.At > MaxLength || len(l.queues)*len(l.Moments) > maxCounts }
	for _, counts := range read.Queues {
		if counts.RunningUnknown {
			return fmt.Errorf(`its store did not count the running jobs of queue %.100q, so their work is unknown: "scalesignal check" with a wait target names the fix`, counts.Name)
		}
		if l.byName[counts.Name] == nil {
			l.byName[counts.Name] = &queue{name: counts.Name}
			l.queues = append(l.queues, l.byName[counts.Name])
		}
		if tooLong() {
			break
		}
		l.byName[counts.Name].add(len(l.Moments), counts, l.restarted)
		if now.Oldest = max(now.Oldest, counts.Oldest); counts.Workers != nil {
			now.Workers = max(now.Workers, int(*counts.Workers))
		}
	}
	if tooLong() {
		return fmt.Errorf("it is longer than %d days, or its queues times its reads pass %d: %s", MaxLength/(24*time.Hour), maxCounts, recording.ToShorten)
	}
	l.Moments, l.last, l.restarted = append(l.Moments, now), read.Time, false
	l.progress(now.At)
	return nil
}

func (r *Replay) noteLosses(outOfOrder int) {
	if r.Length() < time.Hour {
		r.note("The recording is short, so the fleet's size at its start weighs heavily. Record a day or more.")
	}
	if r.GapSeconds > 0 {
		r.note("Gaps of %s in all are cut out.", time.Duration(r.GapSeconds)*time.Second)
	}
	if r.DamagedLines+outOfOrder > 0 {
		r.note("Lines left out: %d damaged, and %d out of order.", r.DamagedLines, outOfOrder)
	}
}

// dropQueuesThatNeverRan removes queues that never showed a running job, so that the model does no work that the real fleet did not.
// One that shrank is merged into the first queue instead: it was served, and Celery reports its running jobs under that queue.
func (r *Replay) dropQueuesThatNeverRan() {
	for _, q := range r.queues {
		q.padTo(len(r.Moments))
	}
	first := slices.IndexFunc(r.queues, func(q *queue) bool { return !q.neverRan() })
	for _, q := range r.queues {
		switch {
		case first < 0 || !q.neverRan():
		case q.shrank():
			r.queues[first].takeQueuedOf(q)
			r.note("Queue %.100q is replayed as part of %.100q, since the store shows no running jobs of its own.", q.name, r.queues[first].name)
		case q.reads[len(q.reads)-1].queued > 0:
			r.note("Queue %.100q is left out: none of its jobs was seen to run.", q.name)
		}
	}
	r.queues = slices.DeleteFunc(r.queues, (*queue).neverRan)
}

func (r *Replay) findStore() {
	some := func(has func(*queue) bool) bool { return slices.ContainsFunc(r.queues, has) }
	r.Store = simulate.Store{
		NoAges:       some(func(q *queue) bool { return q.lackedAge }) && !some(func(q *queue) bool { return q.toldAge }),
		NoEnded:      !some(func(q *queue) bool { return q.toldEnded }),
		TellsWorkers: slices.ContainsFunc(r.Moments, func(m Moment) bool { return m.Workers >= 0 }),
		TellsSlots:   some(func(q *queue) bool { return q.slotsSeen != nil }),
		TellsLengths: some(func(q *queue) bool { return q.toldJobs > 0 }),
		TellsDue:     some(func(q *queue) bool { return q.toldDue }),
	}
	for _, q := range r.queues {
		r.Store.MaxQueued = max(r.Store.MaxQueued, q.cap)
	}
	if r.Store.MaxQueued > 0 {
		r.note("The store stopped counting at %d queued jobs, so the rest seem to arrive later than they did.", r.Store.MaxQueued)
	}
}

// findSlots sets Slots and QueueSlots. The model has only one pool of shared slots, so the pool with the most queues gets it.
func (r *Replay) findSlots() {
	inPool, shared := map[string]int{}, r.queues[0].pool
	for _, q := range r.queues {
		if inPool[q.pool]++; inPool[q.pool] > inPool[shared] {
			shared = q.pool
		}
	}
	r.QueueSlots = map[string]int{}
	for _, q := range r.queues {
		if q.pool == shared {
			r.Slots = max(r.Slots, q.usualSlots())
		} else if q.usualSlots() > 0 {
			r.QueueSlots[q.name] = q.usualSlots()
		}
	}
}

// SlotsSeenBusy is the 95th percentile of running jobs per worker, a lower bound on its slots. It is 0 if the store did not count workers.
func (r *Replay) SlotsSeenBusy() int {
	var loads []float32
	for i, m := range r.Moments {
		var running float32
		for _, q := range r.queues {
			running += q.reads[i].running
		}
		if m.Workers > 0 && running > 0 {
			loads = append(loads, running/float32(m.Workers))
		}
	}
	if slices.Sort(loads); len(loads) == 0 {
		return 0
	}
	// Not the greatest: a worker that is stopping still has its jobs, and is no longer counted.
	return max(int(loads[len(loads)*95/100]+0.5), 1)
}

// measureWorkers sets the real fleet's instance-minutes and peak, if workers were counted for at least half of the time.
func (r *Replay) measureWorkers() {
	var workerTime, counted float64
	var peak int
	for i, m := range r.Moments[1:] {
		if before := r.Moments[i]; m.Workers >= 0 && before.Workers >= 0 {
			minutes := (m.At - before.At).Minutes()
			workerTime, counted, peak = workerTime+minutes*float64(m.Workers+before.Workers)/2, counted+minutes, max(peak, m.Workers, before.Workers)
		}
	}
	if minutes := r.Length().Minutes(); counted >= minutes/2 {
		r.Ran.InstanceMinutes, r.Ran.PeakInstances = new(workerTime/counted*minutes), &peak
	}
}
