// Package prometheus_test runs the recipes of docs/prometheus.md, as printed there, on a real Prometheus.
package prometheus_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

const manualFleet = "orders-prod"

// fromManual returns the one code block in this language that contains mark.
func fromManual(t *testing.T, language, mark string) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "prometheus.md"))
	require.NoError(t, err)
	var found []string
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		if strings.Contains(block[1], mark) {
			found = append(found, block[1])
		}
	}
	require.Len(t, found, 1, "%s blocks with %q", language, mark)
	return found[0]
}

func demandQuery(t *testing.T) string { return fromManual(t, "promql", "jobs_waiting") }
func sizeQuery(t *testing.T) string   { return fromManual(t, "promql", "instances_desired") }
func alertRules(t *testing.T) string  { return fromManual(t, "yaml", "groups:") }

func replace(t *testing.T, text, from, to string) string {
	t.Helper()
	require.Contains(t, text, from)
	return strings.ReplaceAll(text, from, to)
}

func writeFile(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "prometheus", "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// What takes minutes, or a Collector, to happen runs on promtool's virtual clock.
func TestRecipesOverTime(t *testing.T) {
	cases, err := os.ReadFile("testdata/over_time.yaml")
	require.NoError(t, err)
	oneLine := func(query string) string { return "'" + strings.Join(strings.Fields(query), " ") + "'" }
	text := replace(t, string(cases), "$ALERTS", writeFile(t, alertRules(t)))
	text = replace(t, text, "$DEMAND", oneLine(demandQuery(t)))
	text = replace(t, text, "$SIZE", oneLine(sizeQuery(t)))
	text = replace(t, text, "$ACTIVE", oneLine(fromManual(t, "promql", "leases_held")))
	promtool(t, "", "test", "rules", writeFile(t, text))
}
