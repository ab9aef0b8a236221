package due

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/core"
)

func TestTimesAreRoundedUpWithinTheHorizon(t *testing.T) {
	var counts Counts
	for _, in := range []time.Duration{-time.Second, 0, 1, Step, Step + 1, core.DueHorizon, core.DueHorizon + 1} {
		counts.Add(in, 2)
	}
	assert.Equal(t, []core.DueJobs{{In: Step, Jobs: 4}, {In: 2 * Step, Jobs: 2}, {In: core.DueHorizon, Jobs: 2}}, counts.Jobs())
}
