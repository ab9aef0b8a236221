// Package journal reads what the programs of e2e/live/loops write of their jobs.
package journal

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Journal is the programs' own account of their jobs, which owes nothing to the store or the watcher.
type Journal struct {
	t       *testing.T
	lines   *bufio.Reader
	partial string

	jobs        map[string]*job
	interrupted int
}

// A job's times are in Unix seconds, and 0 until they have come.
type job struct{ sent, firstStart, lastStart, ended float64 }

// New makes an empty file for the programs to append to.
func New(t *testing.T, path string) *Journal {
	file, err := os.Create(path)
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	return &Journal{t: t, lines: bufio.NewReader(file), jobs: map[string]*job{}}
}

// Read takes the lines that are new.
func (j *Journal) Read() {
	for {
		text, err := j.lines.ReadString('\n')
		if j.partial += text; err != nil {
			return
		}
		var event, id string
		var at float64
		_, err = fmt.Sscan(j.partial, &event, &id, &at)
		require.NoError(j.t, err, j.partial)
		switch j.partial = ""; {
		case event == "sent":
			j.jobs[id] = &job{sent: at}
		case event == "end":
			j.jobs[id].ended = at
		case j.jobs[id].firstStart == 0:
			j.jobs[id].firstStart, j.jobs[id].lastStart = at, at
		default:
			j.jobs[id].lastStart, j.interrupted = at, j.interrupted+1
		}
	}
}

// Interrupted counts the starts of jobs that had started before.
func (j *Journal) Interrupted() int { return j.interrupted }

// Unfinished reads, and counts the jobs that were sent and have not ended.
func (j *Journal) Unfinished() (jobs int) {
	j.Read()
	for _, job := range j.jobs {
		if job.ended == 0 {
			jobs++
		}
	}
	return jobs
}

// Busy reports whether a job runs. One that started longer ago than any lasts has been interrupted.
func (j *Journal) Busy(longest time.Duration) bool {
	for _, job := range j.jobs {
		if job.ended == 0 && job.lastStart > float64(time.Now().Add(-longest).Unix()) {
			return true
		}
	}
	return false
}

// P95 is of the waits until the first start, of the jobs whose IDs have a prefix.
func (j *Journal) P95(prefix string) time.Duration {
	var waits []time.Duration
	for id, job := range j.jobs {
		if wait := time.Duration((job.firstStart - job.sent) * float64(time.Second)); !strings.HasPrefix(id, prefix) {
			continue
		} else if job.firstStart == 0 {
			waits = append(waits, math.MaxInt64)
		} else {
			waits = append(waits, wait.Round(time.Second))
		}
	}
	slices.Sort(waits)
	return waits[(len(waits)*95+99)/100-1]
}
