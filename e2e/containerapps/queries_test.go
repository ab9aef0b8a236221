package containerapps

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
)

const belowNeed, aboveNeed = "below_need", "above_need"

// A workspace is tables by their names.
type workspace map[string]kql.Table

func (p plan) run(t *testing.T, text string, tables workspace, at time.Time) kql.Table {
	query, err := kql.Parse(text, p.table.Name)
	require.NoError(t, err)
	result, err := query.RunOn(tables, at)
	require.NoError(t, err)
	return result
}

// scaler reads a column of the scale rule's query, as KEDA does. It leaves out distant rows, for speed.
func (p plan) scaler(t *testing.T, rows kql.Table, column string) func(time.Time) (float64, bool) {
	query := p.compile(t, p.query())
	return func(at time.Time) (float64, bool) {
		result := query(between(rows, at.Add(-10*time.Minute), at.Add(time.Minute)), at)
		if len(result) == 0 {
			return 0, false
		}
		require.Len(t, result, 1, "KEDA refuses several rows")
		return result[0][column].(float64), true
	}
}

func between(rows kql.Table, from, to time.Time) (kept kql.Table) {
	for _, row := range rows {
		if at := row["TimeGenerated"].(time.Time); !at.Before(from) && !at.After(to) {
			kept = append(kept, row)
		}
	}
	return kept
}

func (p plan) fires(t *testing.T, a alert, tables workspace, at time.Time) bool {
	inWindow := workspace{}
	for name, rows := range tables {
		inWindow[name] = between(rows, at.Add(-a.window), at)
	}
	return len(p.run(t, a.query, inWindow, at)) > 0
}

func (p plan) firing(t *testing.T, tables workspace, at time.Time) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(p.alerts)), func(name string) bool { return !p.fires(t, p.alerts[name], tables, at) })
}

// alertKeys gives the module's keys for the alerts that a situation names.
func alertKeys(names []string) (keys []string) {
	for _, name := range names {
		keys = append(keys, cmp.Or(map[string]string{"silent": "no_signal", "no_size": "no_signal", "below_demand": belowNeed}[name], name))
	}
	return keys
}

// lastMinute gives every line of the workbook in the last whole minute.
func (p plan) lastMinute(t *testing.T, tables workspace, at time.Time) map[string]float64 {
	lines, minute := map[string]float64{}, at.Truncate(time.Minute).Add(-time.Minute)
	for _, query := range p.charts {
		for _, point := range p.run(t, query, tables, at) {
			if point["Minute"] != minute {
				continue
			}
			for line, value := range point {
				if line == "Value" {
					line = point["Name"].(string)
				}
				if number, ok := value.(float64); ok {
					lines[line] = number
				}
			}
		}
	}
	return lines
}
