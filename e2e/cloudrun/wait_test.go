package cloudrun

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// followLag is a minute for the gauge, a start-up, and the three minutes in which Cloud Run's count shows.
const followLag = 5 * time.Minute

func checkWait(t *testing.T, module *tf.Module, inputs tf.Vars) {
	maps.Copy(inputs, situation.Stated())
	p := newPlan(t, module, inputs)
	t.Run("CREMA follows at once", func(t *testing.T) {
		assert.Equal(t, []string{"AverageValue", "1", "false"}, []string{p.trigger().MetricType, p.trigger().Metadata["threshold"], p.trigger().Metadata["ignoreNullValues"]})
		behavior := p.target().Advanced.HorizontalPodAutoscalerConfig.Behavior
		assert.Equal(t, scalingRules{0, "Max", []scalingPolicy{{"Pods", situation.MaxInstances, 1}}}, behavior.ScaleUp)
		assert.Equal(t, scalingRules{0, "Min", []scalingPolicy{{"Percent", 100, 1}}}, behavior.ScaleDown)
	})
	t.Run("a missed target", func(t *testing.T) { checkMisses(t, p) })
	t.Run("the simulator reads this policy", func(t *testing.T) { checkSimulator(t, p, inputs) })

	if p.target().MinReplicaCount == 0 {
		situation.CheckLastInstance(t, p.environment, cloud, func(t *testing.T, fake sinktest.Fake) func(time.Time) (float64, bool) {
			return p.scaler(t, newDatabase(t, fake), fake)
		})
	}
	for _, story := range situation.SizeStories() {
		t.Run(story.Name, func(t *testing.T) {
			record := story.Play(t, p.environment, cloud)
			db := newDatabase(t, record.Fake)
			record.CheckScaler(t, situation.CloudRun, p.scaler(t, db, record.Fake))
			if story.Fades {
				record.CheckFading(t, p.scaler(t, db, record.Fake))
			}
			assert.ElementsMatch(t, alertKeys(story.Alerts), db.firing(t, p.alertsBut(belowNeed, aboveNeed), record.End), "alerts")
			record.CheckOffSize(t, float64(p.target().MinReplicaCount), followLag, func(counts []situation.Count, at time.Time) bool {
				counted := db.withCounts(counts)
				below, above := counted.fires(t, p.alerts[belowNeed], at), counted.fires(t, p.alerts[aboveNeed], at)
				if size, _ := record.Size(); below || above {
					need := min(max(size, float64(p.target().MinReplicaCount)), situation.MaxInstances)
					assert.Equal(t, []bool{counts[0].Instances < need, counts[0].Instances > need}, []bool{below, above})
				}
				return below || above
			})
			if story.Steady {
				checkWaitDashboard(t, p, record, db)
			}
		})
	}
}

// withCounts adds Cloud Run's own metric, split by state and absent at zero, beside that of workloads with a label that differs.
func (db *database) withCounts(counts []situation.Count) *database {
	var active, idle []promql.FPoint
	for _, count := range counts {
		if count.Instances > 0 {
			active = append(active, promql.FPoint{T: count.At.UnixMilli(), F: count.Instances - 1})
			idle = append(idle, promql.FPoint{T: count.At.UnixMilli(), F: 1})
		}
	}
	with := &database{engine: db.engine, series: slices.Clone(db.series)}
	for _, differs := range []string{"revision_name", "project_id", "location", "worker_pool_name"} {
		all := map[string]string{
			"__name__": "run_googleapis_com:container_instance_count", "monitored_resource": "cloud_run_worker_pool",
			"project_id": gcmtest.Project, "location": "us-central1", "worker_pool_name": "orders",
		}
		all[differs] = "another"
		for state, points := range map[string][]promql.FPoint{"active": active, "idle": idle} {
			all["state"] = state
			with.series = append(with.series, promql.Series{Metric: labels.FromMap(all), Floats: points})
		}
	}
	return with
}

func checkWaitDashboard(t *testing.T, p plan, record situation.SizeRecord, db *database) {
	target, err := time.ParseDuration(p.environment["SCALESIGNAL_TARGET_WAIT"])
	require.NoError(t, err)
	want := map[string]float64{"Instances": 2, "Target": target.Seconds()}
	for legend, metric := range map[string]string{
		"Queued": core.MetricQueued, "Running": core.MetricRunning, "Oldest": core.MetricOldestQueued, "Readable": core.MetricStoreReadable,
		"Past its target": core.MetricOverdue,
	} {
		if value, ok := record.Reference[metric]; ok {
			want[legend] = value
		}
	}
	if size, known := record.Size(); known {
		want["Size"] = size
	}
	counted := db.withCounts([]situation.Count{{At: record.End.Add(-3 * time.Minute), Instances: 2}})
	assert.Equal(t, want, counted.chart(t, p.lines, record.End), "dashboard")
}
