// Package length keeps the mean length of a queue's recent jobs: the JobDuration of a core.QueueDepth.
package length

import (
	"math"
	"time"
)

const (
	// memory is the time constant of the mean's exponential decay, unless jobs are long.
	memory = time.Minute
	// memoryInJobs is the time constant for long jobs, as a multiple of their length.
	memoryInJobs = 3
	// leastWeight is where the decay stops, so that the mean survives any idle time.
	leastWeight = 0.01
)

// A Mean is a moving average that decays with time and not with each job, so that ten long jobs outweigh the thousand short ones of an hour ago.
type Mean struct{ seconds, jobs float64 }

// Add records jobs and their total running time. The two may be added in separate calls.
func (m *Mean) Add(seconds, jobs float64) { m.seconds, m.jobs = m.seconds+seconds, m.jobs+jobs }

// Age lets time pass, which changes the mean's weight and not its value.
func (m *Mean) Age(elapsed time.Duration) {
	if m.jobs > leastWeight && elapsed > 0 {
		kept := max(math.Exp(-elapsed.Seconds()/max(memory.Seconds(), memoryInJobs*m.seconds/m.jobs)), leastWeight/m.jobs)
		m.seconds, m.jobs = m.seconds*kept, m.jobs*kept
	}
}

// Value is 0 until a job has ended.
func (m *Mean) Value() time.Duration {
	if m.jobs <= 0 {
		return 0
	}
	return time.Duration(min(m.seconds/m.jobs, 1e9) * float64(time.Second))
}
