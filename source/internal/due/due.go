// Package due gathers delayed jobs into the Due of a core.QueueDepth.
package due

import (
	"time"

	"github.com/scalesignal/scalesignal/core"
)

const (
	// Step is what times are rounded up to.
	Step = 10 * time.Second
	// Steps is how many of them a source looks ahead.
	Steps = int(core.DueHorizon / Step)
)

// Counts has the jobs that become ready in each step from now.
type Counts [Steps]int64

// Add ignores jobs that are ready already, and those past the horizon.
func (c *Counts) Add(in time.Duration, jobs int64) {
	if in > 0 && in <= core.DueHorizon {
		c[(in-1)/Step] += jobs
	}
}

// Jobs lists the steps that have some.
func (c *Counts) Jobs() (jobs []core.DueJobs) {
	for step, count := range c {
		if count > 0 {
			jobs = append(jobs, core.DueJobs{In: time.Duration(step+1) * Step, Jobs: count})
		}
	}
	return jobs
}
