package containerapps

import (
	"bytes"
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// An analysis is what Microsoft's parser finds in a query: its errors, its result's columns and its string literals.
type analysis struct{ Problems, Columns, Strings []string }

func analyze(t *testing.T, p plan, queries []string) (analyses []analysis) {
	var schema []string
	for _, column := range p.table.Column {
		schema = append(schema, column.Name+":"+strings.ToLower(column.Type))
	}
	schemas := map[string]string{p.table.Name: "(" + strings.Join(schema, ", ") + ")", metricsTable: metricsSchema}
	request, err := json.Marshal(map[string]any{"schemas": schemas, "queries": queries})
	require.NoError(t, err)

	var stderr bytes.Buffer
	node := exec.Command(testenv.Tool(t, "kql", "node"), "testdata/analyze.js")
	node.Env = []string{"NODE_PATH=" + filepath.Join(testenv.Root(t), ".tools", "kql", "node_modules")}
	node.Stdin, node.Stderr = bytes.NewReader(request), &stderr
	output, err := node.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(output, &analyses))
	require.Len(t, analyses, len(queries))
	return analyses
}

func checkWithMicrosoftsParser(t *testing.T, p plan, column string) {
	wrong := strings.ReplaceAll(p.query(), "Instance", "Replica")
	queries := slices.Concat([]string{wrong, p.query()}, slices.Collect(maps.Values(p.charts)))
	for _, alert := range p.alerts {
		queries = append(queries, alert.query)
	}
	analyses := analyze(t, p, queries)
	assert.NotEmpty(t, analyses[0].Problems, "the parser must notice a column that the table lacks")
	assert.Equal(t, []string{column + ":real"}, analyses[1].Columns, "the scaler reads the first cell, as a number")

	fleet := p.environment["SCALESIGNAL_FLEET"]
	allowed := []string{fleet, "Replicas", "bottleneck", "maximum", "other"}
	for _, metric := range core.Catalog() {
		allowed = append(allowed, metric.Name)
	}
	for i := 1; i < len(queries); i++ {
		assert.Empty(t, analyses[i].Problems, queries[i])
		if strings.Contains(queries[i], p.table.Name) {
			assert.Contains(t, analyses[i].Strings, fleet, queries[i])
		}
		assert.Subset(t, allowed, analyses[i].Strings, queries[i])
	}
}
