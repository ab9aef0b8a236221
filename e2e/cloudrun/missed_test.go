package cloudrun

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
)

const targetMissed = "target_missed"

func checkMisses(t *testing.T, p plan) {
	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: 1e6, Timeout: time.Minute})
	defer engine.Close()
	start := time.Date(2026, 3, 1, 12, 0, 3, 0, time.UTC)
	end := start.Add(situation.MissMinutes*time.Minute - time.Second)
	for name, miss := range situation.Misses(situation.MaxInstances) {
		db := &database{engine: engine}
		for _, metric := range []string{core.MetricOverdue, core.MetricBottleneck, core.MetricDesiredInstances, core.MetricRunning} {
			series := promql.Series{Metric: labels.FromStrings(
				"__name__", "custom_googleapis_com:scalesignal_"+strings.ReplaceAll(metric, ".", "_"), "monitored_resource", "generic_task",
				"project_id", gcmtest.Project, "namespace", "scalesignal", "job", p.environment["SCALESIGNAL_FLEET"])}
			for minute := range situation.MissMinutes {
				if value, sent := miss.Gauges(minute)[metric]; sent {
					series.Floats = append(series.Floats, promql.FPoint{T: start.Add(time.Duration(minute) * time.Minute).UnixMilli(), F: value})
				}
			}
			db.series = append(db.series, series)
		}
		var cause string
		if db.fires(t, p.alerts[targetMissed], end) {
			incidents := db.query(t, p.alerts[targetMissed].query, end)
			require.Len(t, incidents, 1, name)
			cause = incidents[0].Metric.Get("cause")
		}
		assert.Equal(t, miss.Cause, cause, name)
	}
}
