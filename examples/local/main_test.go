package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWrongSettingIsCorrectedInTime(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	story := regexp.MustCompile(`(?s)setting_contradicted: .* 2 \(measured\).*The longest wait was (\d+) s, and the fleet is back`).FindStringSubmatch(out.String())
	require.NotNil(t, story, out.String())
	wait, err := strconv.ParseFloat(story[1], 64)
	require.NoError(t, err)
	assert.LessOrEqual(t, wait, targetWait.Seconds())
}
