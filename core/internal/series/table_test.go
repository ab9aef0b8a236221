package series

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestManyValuesOfOneLabelNeverSpillIntoAnother(t *testing.T) {
	for labels, admitted := range map[int]int{4: 5000, 5: 4095} {
		table := NewTable(Spec[[]string]{Limits: Limits{Values: 50_000, Series: 50_000}, Describe: slices.Clone[[]string]})
		for i := range 5000 {
			for _, first := range []string{"a", "b"} {
				values := append(slices.Repeat([]string{first}, labels-1), strconv.Itoa(i))
				want := slices.Clone(values)
				if i >= admitted {
					want[labels-1] = Other
				}
				assert.Equal(t, want, table.Observe(0, values...))
			}
		}
	}
}
