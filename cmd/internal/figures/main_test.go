package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATableMarksAndReportsItsMisses(t *testing.T) {
	figures := table{labels: []string{"Workload", "Figure", "Goal"}, columns: []string{"A", "B"}, rows: []row{
		{[]string{"burst", "Peak", ""}, []cell{number(1234.56), number(0.012345)}},
		{[]string{"", "Wait", "40"}, []cell{atMost(40, 40).worst(55), atMost(40.06, 40)}},
	}}
	assert.Equal(t, "| Workload | Figure | Goal | A | B |\n|---|---|---|--:|--:|\n"+
		"| burst | Peak |  | 1235 | 0.0123 |\n|  | Wait | 40 | 40 [55] | **40.1** |\n", figures.String())
	require.Len(t, figures.misses(), 1)
	assert.EqualError(t, figures.misses()[0], `missed: ["" "Wait" "40"]: B is 40.1`)
}

func TestATableReplacesOnlyItsOwnSection(t *testing.T) {
	const page = "<!-- figures: a -->\nold\n<!-- end -->\ntext\n<!-- figures: b -->\nold\n<!-- end -->\n"
	replaced, err := section{name: "b"}.replace(page, "new\n")
	require.NoError(t, err)
	assert.Equal(t, "<!-- figures: a -->\nold\n<!-- end -->\ntext\n<!-- figures: b -->\nnew\n<!-- end -->\n", replaced)
	_, err = section{name: "c"}.replace(page, "new\n")
	assert.Error(t, err)
}

func TestEveryTableHasItsPlaceInTheManual(t *testing.T) {
	for _, s := range sections() {
		if s.page == "" {
			continue
		}
		page, err := os.ReadFile("../../../" + s.page)
		require.NoError(t, err)
		_, err = s.replace(string(page), "")
		assert.NoError(t, err)
	}
}
