package loops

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

// A journal is the programs' own account of their jobs, which owes nothing to the store or the watcher.
type journal struct {
	t       *testing.T
	path    string
	lines   *bufio.Reader
	partial string

	jobs        map[string]*job
	interrupted int // starts of a job that had started before
}

// A job's times are in Unix seconds, and 0 until they have come.
type job struct{ sent, firstStart, lastStart, ended float64 }

func newJournal(t *testing.T, path string) *journal {
	file, err := os.Create(path)
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	return &journal{t: t, path: path, lines: bufio.NewReader(file), jobs: map[string]*job{}}
}

// read takes the lines that are new.
func (j *journal) read() {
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

func (j *journal) unfinished() (jobs int) {
	j.read()
	for _, job := range j.jobs {
		if job.ended == 0 {
			jobs++
		}
	}
	return jobs
}

// busy reports whether a job runs. One that started longer ago than any lasts has been interrupted.
func (j *journal) busy(longest time.Duration) bool {
	for _, job := range j.jobs {
		if job.ended == 0 && job.lastStart > float64(time.Now().Add(-longest).Unix()) {
			return true
		}
	}
	return false
}

// p95 is of the waits until the first start, of the jobs whose IDs have a prefix.
func (j *journal) p95(prefix string) time.Duration {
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
