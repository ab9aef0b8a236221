package promql

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOperatorsOnVectorsWithoutLabels(t *testing.T) {
	const none = -1
	for text, want := range map[string]float64{
		`vector(1) + vector(2) * 3`:                     7,
		`vector(5) > 9 or vector(5) - 1`:                4,
		`vector(5) > 1 or vector(9)`:                    5,
		`vector(5) unless vector(0)`:                    none,
		`vector(5) unless vector(0) > 0`:                5,
		`vector(5) and vector(0)`:                       5,
		`vector(5) + (vector(1) == 2)`:                  none,
		`clamp_max(vector(5), 2) + count(vector(7))`:    3,
		`sum(vector(1) < 0) or max(vector(3) >= 3) * 2`: 6,
	} {
		query, err := Parse(text)
		require.NoError(t, err, text)
		value, known, err := query.Ask(nil, time.Time{})
		assert.Equal(t, []any{max(want, 0), want != none, nil}, []any{value, known, err}, text)
	}
}

func TestWhatIsOutsideTheSubsetIsRefused(t *testing.T) {
	for _, text := range []string{`1`, `avg(vector(1))`, `sum by (job) (vector(1))`, `vector(1) / 2`, `last_over_time(up{job="a"}[1m])`} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}
