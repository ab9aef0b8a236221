package length

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAMeanOutlastsAnIdleTimeAndThenGivesWay(t *testing.T) {
	var mean Mean
	assert.Zero(t, mean.Value())
	mean.Add(5000, 5000)
	mean.Age(1000 * time.Hour)
	assert.InDelta(t, 1, mean.Value().Seconds(), 1e-6)
	mean.Add(400, 10)
	assert.InDelta(t, 40, mean.Value().Seconds(), 0.1)
}
