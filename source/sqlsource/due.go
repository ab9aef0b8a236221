package sqlsource

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/due"
)

// maxDue bounds the delayed jobs that one read visits in each range of an index, where no MaxQueued does.
const maxDue = 10_000

// dueWords returns the placeholders and values for counting delayed jobs. {due_step} is the step in which the column "ready_at" falls.
func dueWords(maxQueued int64) []string {
	return []string{
		"{max_due}", fmt.Sprint(cmp.Or(maxQueued, maxDue)),
		"{horizon}", fmt.Sprintf("now() + interval '%.0f seconds'", core.DueHorizon.Seconds()),
		"{due_step}", fmt.Sprintf("ceil(date_part('epoch', ready_at - now()) / %.0f)::int", due.Step.Seconds()),
	}
}

// dueSteps scans a JSON object of the jobs that become ready in each step from now. The first step is 1.
type dueSteps struct{ jobs *[]core.DueJobs }

func (d dueSteps) Scan(value any) error {
	var text []byte
	switch value := value.(type) {
	case nil:
		*d.jobs = nil
		return nil
	case string:
		text = []byte(value)
	case []byte:
		text = value
	}
	var steps map[int]int64
	if err := json.Unmarshal(text, &steps); err != nil {
		return err
	}
	var counts due.Counts
	for step, jobs := range steps {
		counts.Add(time.Duration(step)*due.Step, jobs)
	}
	*d.jobs = counts.Jobs()
	return nil
}
