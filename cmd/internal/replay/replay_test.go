package replay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

var nine = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

const header = `{"format":1,"fleet":"orders"}` + "\n"

// reads has a line every ten seconds, with the keys of one queue.
func reads(from, to int, queue func(read int) string) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, `{"time":%q,"queues":[{"queue":"mail",%s}]}`+"\n", nine.Add(time.Duration(i)*10*time.Second).Format(time.RFC3339), queue(i))
	}
	return text.String()
}

// steady is ten workers with 20 jobs of 2 s at any time.
func steady(read int) string {
	return fmt.Sprintf(`"running":20,"ended":%d,"workers":10,"slots":50`, 100*read)
}

func load(t *testing.T, lines string) *Replay {
	r, err := Load(strings.NewReader(header+lines), 0, func(time.Duration) {})
	require.NoError(t, err)
	return r
}

func run(t testing.TB, config simulate.Config, r *Replay) simulate.Result {
	parts, err := r.Parts(config.TargetWaitSeconds)
	require.NoError(t, err)
	result, err := simulate.RunParts(t.Context(), config, parts, nil)
	require.NoError(t, err)
	return result
}

// measured sums the jobs after the warm-ups.
func measured(t *testing.T, r *Replay) (parts int, jobs, work float64) {
	all, err := r.Parts(140)
	require.NoError(t, err)
	for _, part := range all {
		w := part()
		for _, job := range w.Jobs {
			if job.Arrival >= w.From {
				jobs, work = jobs+1, work+job.Duration.Seconds()
			}
		}
	}
	return len(all), jobs, work
}

func TestCountsBecomeTheSameJobsAndWork(t *testing.T) {
	r := load(t, reads(0, 361, steady))
	_, jobs, work := measured(t, r)
	assert.InDelta(t, 36000, jobs, 1)
	assert.InEpsilon(t, 72000, work, 0.001)
	assert.InDeltaSlice(t, []any{600, 10, 0}, []any{*r.Ran.InstanceMinutes, *r.Ran.PeakInstances, *r.Ran.P95WaitSeconds}, 0.001)
	assert.Equal(t, 5, r.Slots)
	assert.Equal(t, simulate.Store{TellsWorkers: true, TellsSlots: true}, r.Store)
	assert.Empty(t, r.Notes)
}

func TestGapsAndRestartsAddNoJobs(t *testing.T) {
	later := func(read int) string { return steady(read + 1e6) }
	restart := func(lines string) string { return strings.Replace(lines, `"queues"`, `"started":{},"queues"`, 1) }
	for name, lines := range map[string]string{
		"a day's gap":       reads(0, 180, steady) + reads(8820, 9001, steady),
		"a minute's gap":    reads(0, 180, steady) + `{"time":"2026-12-01T09:30:00Z","failed":true}` + "\n" + reads(186, 361, steady),
		"a count that fell": reads(0, 180, later) + reads(180, 361, steady),
		"another origin":    reads(0, 180, steady) + restart(reads(180, 361, later)),
		"lines twice":       reads(0, 200, steady) + reads(180, 361, steady),
	} {
		r := load(t, lines)
		_, jobs, work := measured(t, r)
		assert.InDelta(t, 36000, jobs, 1, name)
		assert.InEpsilon(t, 72000, work, 0.001, name)
		assert.Equal(t, time.Hour, r.Length(), name)
	}
}

// batch is 600 jobs of 20 s that arrive at once, for ten slots. They wait up to 1,180 s.
func batch(ages bool) func(int) string {
	return func(read int) string {
		left := max(600-5*(read-10), 0)
		if read < 10 || left == 0 {
			return `"queued":0`
		}
		keys := fmt.Sprintf(`"queued":%d,"running":%d`, max(left-10, 0), min(left, 10))
		if ages && left > 10 {
			keys += fmt.Sprintf(`,"oldest":%d`, 10*(read-10)+5)
		}
		return keys
	}
}

func TestWithoutEndedJobsABacklogTellsTheirLength(t *testing.T) {
	for _, ages := range []bool{true, false} {
		r := load(t, reads(0, 400, batch(ages)))
		_, jobs, work := measured(t, r)
		assert.InEpsilon(t, 600, jobs, 0.03)
		assert.InEpsilon(t, 12000, work, 0.01)
		assert.Nil(t, r.Ran.InstanceMinutes)
		if ages {
			assert.InDelta(t, 1120, *r.Ran.P95WaitSeconds, 20)
		} else {
			assert.Contains(t, r.Notes[0], "is a guess")
		}
	}
}

func TestABacklogAtTheStartIsMeasured(t *testing.T) {
	r := load(t, reads(10, 400, batch(true)))
	_, jobs, _ := measured(t, r)
	assert.InEpsilon(t, 590, jobs, 0.03)
	assert.InDelta(t, 1120, *r.Ran.P95WaitSeconds, 20)
}

func TestManyJobsAreJoinedAndRunInParts(t *testing.T) {
	r := load(t, reads(0, 8641, func(read int) string { return fmt.Sprintf(`"running":4,"ended":%d`, 4000*read) }))
	parts, jobs, work := measured(t, r)
	assert.Greater(t, parts, 1)
	assert.Less(t, jobs, float64(jobsInAll))
	assert.InEpsilon(t, 4*86400, work, 0.001)
	assert.Contains(t, r.Notes[0], "are joined")
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	r := load(t, reads(0, 1081, func(read int) string { return batch(true)(read % 360) }))
	config := simulate.DefaultConfig(simulate.ECS).Beside(simulate.TunedKEDA)
	config.TargetWaitSeconds = 140
	whole, end := run(t, config, r), r.steps()
	parts, err := simulate.RunParts(t.Context(), config, workload.Parts{r.part(0, 60, 400, 0), r.part(300, 400, 760, 0), r.part(660, 760, end, 0)}, nil)
	require.NoError(t, err)
	assert.Equal(t, []any{whole.Jobs, whole.Minutes}, []any{parts.Jobs, parts.Minutes})
	assert.InEpsilon(t, whole.InstanceMinutes, parts.InstanceMinutes, 0.05)
	assert.InEpsilon(t, whole.P95WaitSeconds, parts.P95WaitSeconds, 0.1)
}

func TestAQueueThatNobodyServesIsLeftOut(t *testing.T) {
	r := load(t, reads(0, 361, func(read int) string { return steady(read) + `},{"queue":"old","queued":5000` }))
	assert.Equal(t, []string{"mail"}, r.QueueNames())
	assert.Equal(t, []string{`Queue "old" is left out: none of its jobs was seen to run.`}, r.Notes)
}

func TestABacklogCountsWhereItsRunningJobsAreCounted(t *testing.T) {
	r := load(t, reads(0, 361, func(read int) string {
		return steady(read) + fmt.Sprintf(`},{"queue":"reports","queued":%d`, max(18000-100*read, 0))
	}))
	assert.Equal(t, []string{"mail"}, r.QueueNames())
	assert.InDelta(t, 1620, *r.Ran.P95WaitSeconds, 20)
}

func TestRefusals(t *testing.T) {
	var month strings.Builder
	for read := 0; read < 32*8640; read += 18 {
		month.WriteString(reads(read, read+1, steady))
	}
	for want, lines := range map[string]string{
		"record for longer":              reads(0, 1, steady),
		"no job ran":                     reads(0, 9, func(int) string { return `"queued":0` }),
		"did not count the running jobs": reads(0, 9, func(int) string { return `"running_unknown":true` }),
		"longer than 31 days":            month.String(),
	} {
		_, err := Load(strings.NewReader(header+lines), 0, func(time.Duration) {})
		assert.ErrorContains(t, err, want)
	}
}
