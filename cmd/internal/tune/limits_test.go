package tune

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

func TestLimitsAreNamedInOrderOfEffect(t *testing.T) {
	for name, c := range map[string]struct {
		batch       workload.Batch
		change      func(*simulate.Config)
		keepMinimum bool
		want        []string
	}{
		"too small a fleet": {
			workload.Batch{Jobs: 64, Duration: 30 * time.Second}, func(c *simulate.Config) { c.MaxInstances = 2 }, false,
			[]string{"maximum", "job length"},
		},
		"nothing spare": {
			workload.Batch{Jobs: 64, Duration: 10 * time.Minute}, func(c *simulate.Config) { c.MaxInstances = 20 }, true,
			[]string{"fixed settings", "start-up"},
		},
		"idle slots": {
			workload.Batch{Jobs: 400, Duration: time.Millisecond}, func(c *simulate.Config) { c.MaxInstances, c.FetchPauseMillis = 1, 1000 }, false,
			[]string{"fetch pauses", "maximum"},
		},
	} {
		p := newProblem(5)
		p.KeepMinimum = c.keepMinimum
		c.change(&p.Config)
		p.Workload = func(seed uint64) workload.Parts {
			return workload.Whole(workload.NewGenerator(seed).Quiet(3 * time.Minute).With(c.batch))
		}
		var causes []string
		for _, limit := range newLab(t.Context(), p, simulateQuietly).limits() {
			causes = append(causes, limit.Cause)
		}
		assert.Equal(t, c.want, causes, name)
	}
}
