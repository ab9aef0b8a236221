package simulate

import (
	"math"
	"sync/atomic"
	"time"
)

// A clock runs events in order of time, and of scheduling within one instant. Beside it runs the time
// that jobs take, which a bottleneck slows down and a stall stops.
type clock struct {
	elapsed atomic.Int64 // samplers and fakes read it from their own goroutines
	serial  int
	timers  events
	// endings are due at an amount of work done, not at a time.
	endings events
	// By workedAt, worked had been done. Since then, work has lost the share drag of its speed.
	worked, workedAt time.Duration
	drag             float64
}

func (c *clock) now() time.Duration { return time.Duration(c.elapsed.Load()) }

func (c *clock) wall() time.Time { return wallAt(c.now()) }

// wallAt starts every run at the same whole minute.
func wallAt(t time.Duration) time.Time { return time.Unix(1_800_000_000, 0).Add(t) }

func (c *clock) at(t time.Duration, do func()) {
	c.serial++
	c.timers.push(event{t, c.serial, do})
}

func (c *clock) after(d time.Duration, do func()) { c.at(c.now()+d, do) }

// afterWork is after, for a job that takes d at full speed.
func (c *clock) afterWork(d time.Duration, do func()) {
	c.serial++
	c.endings.push(event{c.work() + d, c.serial, do})
}

func (c *clock) work() time.Duration {
	return c.worked + time.Duration(float64(c.now()-c.workedAt)*(1-c.drag))
}

// setSpeed takes a share of the full speed, from 0 to 1.
func (c *clock) setSpeed(speed float64) {
	c.worked, c.workedAt, c.drag = c.work(), c.now(), 1-speed
}

// every repeats from first until do returns false.
func (c *clock) every(first, period time.Duration, do func() bool) {
	var repeat func()
	repeat = func() {
		if do() {
			c.after(period, repeat)
		}
	}
	c.at(first, repeat)
}

func (c *clock) runUntil(end time.Duration) {
	for {
		next, from := c.next()
		if next.at > end {
			break
		}
		from.pop()
		if next.at > c.now() {
			c.elapsed.Store(int64(next.at))
		}
		next.do()
	}
	c.elapsed.Store(int64(end))
}

func (c *clock) next() (next event, from *events) {
	next.at = math.MaxInt64
	if len(c.timers) > 0 {
		next, from = c.timers[0], &c.timers
	}
	if len(c.endings) > 0 && c.drag < 1 {
		ending := c.endings[0]
		ending.at = c.workedAt + time.Duration(float64(ending.at-c.worked)/(1-c.drag))
		if ending.before(next) {
			return ending, &c.endings
		}
	}
	return next, from
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

func (e event) before(other event) bool {
	return e.at < other.at || e.at == other.at && e.serial < other.serial
}

// events is a binary heap. container/heap would allocate for each of a run's millions.
type events []event

func (h *events) push(e event) {
	*h = append(*h, e)
	heap, i := *h, len(*h)-1
	for ; i > 0 && e.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = e
}

func (h *events) pop() {
	heap, n, i := *h, len(*h)-1, 0
	last := heap[n]
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i], *h = last, heap[:n]
}

// roundUp ignores the last bits of a division, as the reference arithmetic does.
func roundUp(x float64) int { return int(min(math.Ceil(x-1e-9), math.MaxInt32)) }
