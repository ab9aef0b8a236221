package page

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChartKeepsPeaksAndGaps(t *testing.T) {
	s := NewSeries(Width * time.Minute)
	s.Add(0, time.Minute, 1)
	s.Add(time.Second, time.Second, 4)
	s.Add(10*time.Minute, 0, 2)
	c := NewChart("", time.Time{}, Line{Series: s}, Line{Series: NewSeries(time.Hour)})
	require.Len(t, c.Lines, 1)
	assert.Equal(t, []string{"0,0.0 0,0.0 1,112.5 ", "10,75.0 10,75.0 "}, c.Lines[0].Strokes)
	assert.Equal(t, []Tick{{0, "0 h"}, {120, "2 h"}}, c.XTicks[:2])
}

func TestClockTimesAreRound(t *testing.T) {
	ticks := timeAxis(time.Date(2026, 1, 1, 9, 7, 0, 0, time.UTC), 88*time.Minute)
	assert.Equal(t, []Tick{{30, "09:10"}, {130, "09:20"}}, ticks[:2])
}
