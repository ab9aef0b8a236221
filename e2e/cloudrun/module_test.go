package cloudrun

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/promql"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// awkwardFleet has what PromQL, YAML, a regular expression, a dashboard or Terraform might take for syntax.
const awkwardFleet = `a"} or vector(9) #\n: '${x}' $y %{z} <&> .* \`

func TestModule(t *testing.T) {
	module := tf.Init(t, "terraform/cloudrun", tf.Config{})
	watcher := tf.Vars{"image": "watcher", "source": "river", "secret_id": "projects/fake-project/secrets/store"}

	t.Run("defaults", func(t *testing.T) {
		p := newPlan(t, module, nil)
		t.Run("CREMA", func(t *testing.T) { checkCREMA(t, p) })
		t.Run("the simulator reads this policy", func(t *testing.T) { checkSimulator(t, p, nil) })
		t.Run("brief spikes are a need", func(t *testing.T) { checkSpikes(t, p) })
		checkSituations(t, p)
	})

	t.Run("to zero", func(t *testing.T) {
		p := newPlan(t, module, tf.Vars{"fleet": awkwardFleet, "interval_seconds": 30, "min_instances": 0, "watcher": watcher})
		require.Equal(t, awkwardFleet, p.environment["SCALESIGNAL_FLEET"])
		require.Zero(t, p.target().MinReplicaCount)
		for _, query := range p.lines {
			assert.NotContains(t, query, "$", "a dashboard would take it for a variable")
		}
		checkStatistics(t, p.trigger().Metadata["query"])
		checkSituations(t, p)
	})

	t.Run("wait", func(t *testing.T) {
		checkWait(t, module, tf.Vars{"target_wait_seconds": 140})
	})

	t.Run("wait to zero", func(t *testing.T) {
		checkWait(t, module, tf.Vars{
			"target_wait_seconds": 300, "fleet": awkwardFleet, "interval_seconds": 30, "min_instances": 0, "watcher": watcher,
			"startup_seconds": 45.5, "job_seconds": 20, "hold_seconds": 240, "per_queue": tf.Vars{"default": tf.Vars{"target_wait_seconds": 200}},
		})
	})

	t.Run("a threshold below one job keeps one instance, not two", func(t *testing.T) {
		p := newPlan(t, module, tf.Vars{"target_utilization": 0.1, "min_instances": 0, "watcher": watcher})
		record := situation.OnlyLeases().Play(t, p.environment, cloud)
		value, _ := newDatabase(t, record.Fake).value(t, p.trigger().Metadata["query"], record.End)
		assert.Equal(t, "0.8", p.trigger().Metadata["threshold"])
		assert.Equal(t, 0.8, value)
	})
}

func checkCREMA(t *testing.T, p plan) {
	assert.Equal(t, "crema/v1 CremaConfig", p.crema.APIVersion+" "+p.crema.Kind)
	assert.Equal(t, 15, p.crema.Spec.PollingInterval)
	assert.Equal(t, "projects/fake-project/locations/us-central1/workerpools/orders", p.target().ScaleTargetRef.Name)
	assert.Equal(t, []int{1, situation.MaxInstances}, []int{p.target().MinReplicaCount, p.target().MaxReplicaCount})

	trigger, authentication := p.trigger(), p.crema.Spec.TriggerAuthentications[0]
	assert.Equal(t, "prometheus AverageValue", trigger.Type+" "+trigger.MetricType)
	assert.Equal(t, map[string]string{
		"serverAddress": "https://monitoring.googleapis.com/v1/projects/fake-project/location/global/prometheus",
		"query":         trigger.Metadata["query"], "threshold": "5.6", "ignoreNullValues": "false",
	}, trigger.Metadata)
	assert.Equal(t, authentication.Metadata.Name, trigger.AuthenticationRef.Name)
	assert.Equal(t, "gcp", authentication.Spec.PodIdentity.Provider)

	behavior := p.target().Advanced.HorizontalPodAutoscalerConfig.Behavior
	assert.Equal(t, scalingRules{30, "Max", []scalingPolicy{{"Percent", 100, 180}, {"Pods", 48, 180}, {"Pods", 0, 1}}}, behavior.ScaleUp)
	assert.Equal(t, scalingRules{300, "Min", []scalingPolicy{{"Percent", 100, 15}}}, behavior.ScaleDown)
}

// checkStatistics covers the gauges that are only compared with zero, where no data tells a sum from a maximum.
func checkStatistics(t *testing.T, query string) {
	functions := map[core.Statistic]string{core.Maximum: "max", core.Sum: "sum"}
	found := 0
	for _, metric := range core.Catalog() {
		use := regexp.MustCompile(`\b(max|sum)\(last_over_time\(\S+?:scalesignal_` + strings.ReplaceAll(metric.Name, ".", "_") + `\{`)
		for _, match := range use.FindAllStringSubmatch(query, -1) {
			assert.Equal(t, functions[metric.Statistic], match[1], metric.Name)
			found++
		}
	}
	assert.Equal(t, strings.Count(query, "(last_over_time(")-strings.Count(query, "count("), found, "every gauge must be checked")
}

func checkSimulator(t *testing.T, p plan, inputs tf.Vars) {
	vars := tf.Vars{"fleet": "orders", "project": gcmtest.Project, "max_instances": situation.MaxInstances}
	maps.Copy(vars, inputs)
	read, err := policy.ForCloudRun(vars)
	require.NoError(t, err)
	assert.Equal(t, p.trigger().Metadata["query"], read.Trigger.Metadata.Query)
	assert.Equal(t, p.trigger().Metadata["threshold"], fmt.Sprint(read.Trigger.Metadata.Threshold))
	assert.Equal(t, p.crema.Spec.PollingInterval, read.Polling)
	behavior := p.target().Advanced.HorizontalPodAutoscalerConfig.Behavior
	assert.Equal(t, behavior.ScaleUp.simulated(), read.Behavior.ScaleUp)
	assert.Equal(t, behavior.ScaleDown.simulated(), read.Behavior.ScaleDown)
	situation.CheckEnvironment(t, situation.CloudRun, vars, p.environment)
}

func checkSituations(t *testing.T, p plan) {
	for _, s := range situation.All() {
		t.Run(s.Name, func(t *testing.T) {
			record := s.Play(t, p.environment, cloud)
			db := newDatabase(t, record.Fake)
			record.CheckScaler(t, situation.CloudRun, p.target().MinReplicaCount == 0, p.scaler(t, db, record.Fake))

			assert.ElementsMatch(t, alertKeys(s.Alerts), db.firing(t, p.alertsBut(aboveNeed), record.End), "alerts")
			if s.Steady {
				checkDashboard(t, p, record, db)
				checkAboveDemand(t, p, record, db)
			}
		})
	}
}

// scaler asks CREMA's query of Prometheus's engine, and holds the simulator's model to the same answer.
func (p plan) scaler(t *testing.T, db *database, fake sinktest.Fake) func(time.Time) (float64, bool) {
	model, err := promql.Parse(p.trigger().Metadata["query"])
	require.NoError(t, err)
	return func(at time.Time) (float64, bool) {
		value, known := db.value(t, p.trigger().Metadata["query"], at)
		modelled, modelKnows, err := model.Ask(fake, at)
		require.Equal(t, []any{value, known, nil}, []any{modelled, modelKnows, err}, "the simulator's PromQL at %s", at)
		return value, known
	}
}

func checkDashboard(t *testing.T, p plan, record situation.Record, db *database) {
	want := map[string]float64{}
	for legend, metric := range map[string]string{
		"Queued": core.MetricQueued, "Running": core.MetricRunning, "Oldest": core.MetricOldestQueued, "Readable": core.MetricStoreReadable,
		"Slots": core.MetricSlotsLimit, "Busy": core.MetricSlotsBusy, "Waiting": core.MetricJobsWaiting,
	} {
		if value, ok := record.Reference[metric]; ok {
			want[legend] = value
		}
	}
	if demand, known := record.Reference.Demand(); known {
		want["Demand"] = demand
	}
	if record.Workers > 0 {
		want["Workers"] = record.Workers
	}
	if record.JobsPerTick > 0 {
		want["${labels.outcome}"] = record.JobsPerTick / record.Interval.Seconds()
	}

	got := db.chart(t, p.lines, record.End)
	assert.InDeltaMapValues(t, want, got, 1e-9, "dashboard: %v", got)
}
