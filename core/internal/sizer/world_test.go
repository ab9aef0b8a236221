package sizer

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// warmUp is when a world's story begins. By then its sizer has grown up, and has seen its first size come about.
const warmUp = 600

type job struct{ arrival, length float64 }

type slot struct {
	job  job
	left float64 // of its job, or 0
}

type worker struct {
	ready float64
	slots []slot
}

// A world is a sizer in a closed loop with one queue and a platform that follows it after 15 s. It moves by the second.
// By default a watcher is told of 8 slots, a target of 140 s, a start-up of 60 s and 1 to 100 instances, all of which is true.
type world struct {
	settings       Settings
	slots, startup int
	// initial is the fleet that the sizer finds, and room is the most that the platform can start.
	initial, room int
	// speed is each job's share of its full speed, and edit changes a read or fails it.
	speed func(running float64) float64
	edit  func(read *Read) bool
	// crashing workers die as they take jobs, and leave their claims.
	crashing bool

	sizer           *Sizer
	random          *rand.Rand
	now             float64
	future, queue   []job
	workers         []*worker
	orders          []point
	desired         int
	ended, deadJobs float64
	starts          []float64

	size                 Size
	waits                []float64
	minutes, interrupted float64
	peak, lowest         int
	troubles             map[Trouble]Warning
}

func newWorld() *world {
	return &world{
		settings: Settings{TargetWait: 140, Interval: 10, Startup: 60, Slots: 8, Min: 1, Max: 100, Watcher: true},
		slots:    8, startup: 60, initial: 1, room: math.MaxInt, lowest: math.MaxInt,
		random: rand.New(rand.NewPCG(1, 1)), troubles: map[Trouble]Warning{},
	}
}

// batch adds equal jobs that are enqueued over some seconds.
func (w *world) batch(at, over float64, jobs int, length float64) *world {
	for i := range jobs {
		w.future = append(w.future, job{warmUp + at + 0.5 + over*float64(i)/float64(jobs), length})
	}
	return w
}

// load adds random arrivals that keep so many slots busy. From the beginning, it also has a fleet to match.
func (w *world) load(from, until, slots, length float64) *world {
	if from == -warmUp {
		w.initial = roundUp(slots / float64(w.slots) / 0.8)
	}
	for at := warmUp + from; at < warmUp+until; at += w.random.ExpFloat64() * length / slots {
		w.future = append(w.future, job{at, (0.5 + w.random.Float64()) * length})
	}
	return w
}

func (w *world) steady(slots, length float64) *world { return w.load(-warmUp, 3*3600, slots, length) }

// until runs to so many seconds after the warm-up.
func (w *world) until(seconds float64) *world {
	slices.SortStableFunc(w.future, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
	if w.sizer == nil {
		w.sizer, w.desired = New(w.settings), w.initial
		for range w.initial {
			w.workers = append(w.workers, &worker{slots: make([]slot, w.slots)})
		}
	}
	for ; w.now < warmUp+seconds; w.now++ {
		for len(w.future) > 0 && w.future[0].arrival <= w.now {
			w.queue, w.future = append(w.queue, w.future[0]), w.future[1:]
		}
		w.resize()
		w.work()
		if int(w.now)%10 == 5 {
			w.read()
		}
		if w.now >= warmUp {
			w.minutes, w.peak, w.lowest = w.minutes+float64(len(w.workers))/60, max(w.peak, w.desired), min(w.lowest, w.desired)
		}
	}
	return w
}

// resize stops instances that are starting first, and then any.
func (w *world) resize() {
	for len(w.orders) > 0 && w.orders[0].at <= w.now {
		w.desired, w.orders = int(w.orders[0].value), w.orders[1:]
	}
	for len(w.workers) < min(w.desired, w.room) {
		w.workers = append(w.workers, &worker{ready: w.now + float64(w.startup), slots: make([]slot, w.slots)})
	}
	for len(w.workers) > w.desired {
		i := len(w.workers) - 1
		if w.workers[i].ready <= w.now {
			i = w.random.IntN(len(w.workers))
		}
		const grace = 30
		for _, s := range w.workers[i].slots {
			if s.left > grace {
				w.queue, w.interrupted = slices.Insert(w.queue, 0, job{w.now, s.job.length}), w.interrupted+1
			} else if s.left > 0 {
				w.ended++
			}
		}
		w.workers = slices.Delete(w.workers, i, i+1)
	}
}

func (w *world) work() {
	speed := 1.0
	if w.speed != nil {
		speed = w.speed(w.running())
	}
	w.starts = append(w.starts, 0)
	for _, worker := range w.workers {
		for i := 0; worker.ready <= w.now && i < len(worker.slots); i++ {
			s := &worker.slots[i]
			for budget := speed; s.left > 0 || w.start(s); {
				if s.left > budget {
					s.left -= budget
					break
				}
				budget, s.left, w.ended = budget-s.left, 0, w.ended+1
			}
			if w.crashing && s.left > 0 {
				s.left, w.deadJobs, worker.ready = 0, w.deadJobs+1, w.now+float64(w.startup*((i+1)/w.slots))
			}
		}
	}
}

func (w *world) start(s *slot) bool {
	if len(w.queue) == 0 {
		return false
	}
	*s, w.queue = slot{w.queue[0], w.queue[0].length}, w.queue[1:]
	if w.starts[len(w.starts)-1]++; s.job.arrival >= warmUp {
		w.waits = append(w.waits, w.now-s.job.arrival)
	}
	return true
}

func (w *world) running() (jobs float64) {
	for _, worker := range w.workers {
		for _, s := range worker.slots {
			if s.left > 0 {
				jobs++
			}
		}
	}
	return jobs
}

func (w *world) serving() (instances float64) {
	for _, worker := range w.workers {
		if worker.ready <= w.now {
			instances++
		}
	}
	return instances
}

func (w *world) read() {
	depth := Depth{Name: "a", Queued: float64(len(w.queue)), Running: w.running() + w.deadJobs, Ended: w.ended, EndedKnown: true}
	if len(w.queue) > 0 {
		depth.Oldest = max(w.now-w.queue[0].arrival, 0.1)
	}
	read := Read{At: w.now, Queues: []Depth{depth}}
	if w.edit != nil && !w.edit(&read) {
		return
	}
	if w.size = w.sizer.Observe(read); w.size.Known && !read.Unheard {
		w.orders = append(w.orders, point{w.now + 15, float64(w.settings.granted(w.size.Instances))})
	}
	for _, warning := range w.size.Warnings {
		w.troubles[warning.Trouble] = warning
	}
}

// tells changes what the store says of the queue.
func (w *world) tells(change func(*Depth)) *world {
	earlier := w.edit
	w.edit = func(read *Read) bool {
		change(&read.Queues[0])
		return earlier == nil || earlier(read)
	}
	return w
}

func (w *world) countingWorkers(each float64) *world {
	return w.tells(func(d *Depth) { d.Workers, d.WorkersKnown = each*w.serving(), true })
}

func (w *world) tellingSlots(workersEach float64) *world {
	return w.countingWorkers(workersEach).tells(func(d *Depth) { d.Slots = float64(w.slots) * w.serving() })
}

func (w *world) beside(others ...Depth) *world {
	w.edit = func(read *Read) bool {
		read.Queues = append(read.Queues, others...)
		return true
	}
	return w
}

// p95 counts the jobs that are still queued with their wait so far.
func (w *world) p95() float64 {
	waits := slices.Clone(w.waits)
	for _, j := range w.queue {
		waits = append(waits, w.now-j.arrival)
	}
	slices.Sort(waits)
	return waits[len(waits)*95/100]
}

func (w *world) inTime() bool { return w.p95() <= 1.15*w.settings.TargetWait }

func (w *world) String() string {
	return fmt.Sprintf("p95 %.0f s, %.0f instance-minutes, %d to %d instances, %.0f interrupted; %+v", w.p95(), w.minutes, w.lowest, w.peak, w.interrupted, w.size)
}
