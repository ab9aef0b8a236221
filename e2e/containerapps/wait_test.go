package containerapps

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	// The table that a diagnostic setting exports metrics to, with the columns of Microsoft's reference that matter here.
	metricsTable  = "AzureMetrics"
	metricsSchema = "(TimeGenerated:datetime, MetricName:string, Average:real, Count:real, Maximum:real, Minimum:real, Total:real)"

	// followLag is a minute for the gauge, two for the cache, the platform's hold, and six for the export.
	followLag = 14 * time.Minute
)

func checkWait(t *testing.T, module *tf.Module, inputs tf.Vars) {
	maps.Copy(inputs, situation.Stated())
	inputs["app_id"] = providers + "Microsoft.App/containerApps/orders"
	p := newPlan(t, module, inputs)
	assert.Equal(t, []string{"1", "0"}, []string{p.scaleRule.Metadata["threshold"], p.scaleRule.Metadata["activationThreshold"]})
	t.Run("a missed target", func(t *testing.T) { checkMisses(t, p) })
	t.Run("the simulator reads this policy", func(t *testing.T) { checkSimulator(t, p, inputs) })
	t.Run("Microsoft's parser", func(t *testing.T) { checkWithMicrosoftsParser(t, p, "Size") })

	if p.scale["min_replicas"] == 0 {
		situation.CheckLastInstance(t, p.environment, cloud, func(t *testing.T, fake sinktest.Fake) func(time.Time) (float64, bool) {
			return p.scaler(t, kql.Rows(fake.Series()), "Size")
		})
	}
	for _, story := range situation.SizeStories() {
		t.Run(story.Name, func(t *testing.T) {
			record := story.Play(t, p.environment, cloud)
			rows := kql.Rows(record.Fake.Series())
			with := func(counts []situation.Count) workspace {
				return workspace{p.table.Name: rows, metricsTable: exported(counts)}
			}

			record.CheckScaler(t, situation.ContainerApps, p.scaler(t, rows, "Size"))
			if story.Fades {
				record.CheckFading(t, p.scaler(t, rows, "Size"))
			}
			firing := slices.DeleteFunc(p.firing(t, with(nil), record.End), func(name string) bool { return name == belowNeed || name == aboveNeed })
			assert.ElementsMatch(t, alertKeys(story.Alerts), firing, "alerts")
			record.CheckOffSize(t, float64(p.scale["min_replicas"]), followLag, func(counts []situation.Count, at time.Time) bool {
				return p.fires(t, p.alerts[belowNeed], with(counts), at) || p.fires(t, p.alerts[aboveNeed], with(counts), at)
			})
			if story.Steady {
				assert.False(t, p.fires(t, p.alerts[aboveNeed], with(nil), record.End), "an app with no replica is not above its need")
				counts := []situation.Count{{At: record.End.Add(-time.Minute), Instances: 2}}
				assert.Equal(t, waitLines(t, p, record, 2), p.lastMinute(t, with(counts), record.End), "dashboard")
			}
		})
	}
}

// exported has no count for an app at zero, and another metric beside it.
func exported(counts []situation.Count) (rows kql.Table) {
	for _, count := range counts {
		rows = append(rows, kql.Row{"TimeGenerated": count.At, "MetricName": "RxBytes", "Maximum": 1e6})
		if count.Instances > 0 {
			rows = append(rows, kql.Row{"TimeGenerated": count.At, "MetricName": "Replicas", "Maximum": count.Instances})
		}
	}
	return rows
}

func waitLines(t *testing.T, p plan, record situation.SizeRecord, replicas float64) map[string]float64 {
	want := map[string]float64{"Replicas": replicas}
	for _, metric := range []string{core.MetricQueued, core.MetricRunning, core.MetricStoreReadable} {
		if value, ok := record.Reference[metric]; ok {
			want[metric] = value
		}
	}
	oldest, aged := record.Reference[core.MetricOldestQueued]
	if overdue, sized := record.Reference[core.MetricOverdue]; aged || sized {
		target, err := time.ParseDuration(p.environment["SCALESIGNAL_TARGET_WAIT"])
		require.NoError(t, err)
		want["Oldest"], want["PastItsTarget"], want["Target"] = oldest, overdue, target.Seconds()
	}
	if size, known := record.Size(); known {
		want[core.MetricDesiredInstances] = size
	}
	return want
}
