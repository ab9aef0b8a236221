package containerapps

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
)

func checkMisses(t *testing.T, p plan) {
	start := time.Date(2026, 3, 1, 12, 0, 3, 0, time.UTC)
	for name, miss := range situation.Misses(situation.MaxInstances) {
		var rows kql.Table
		for minute := range situation.MissMinutes {
			for metric, value := range miss.Gauges(minute) {
				rows = append(rows, kql.Row{
					"TimeGenerated": start.Add(time.Duration(minute) * time.Minute), "Fleet": p.environment["SCALESIGNAL_FLEET"],
					"Instance": "watcher", "Name": metric, "Value": value,
				})
			}
		}
		var cause strings.Builder
		for _, row := range p.run(t, p.alerts["target_missed"].query, workspace{p.table.Name: rows}, start.Add(situation.MissMinutes*time.Minute-time.Second)) {
			cause.WriteString(row["Cause"].(string))
		}
		assert.Equal(t, miss.Cause, cause.String(), name)
	}
}
