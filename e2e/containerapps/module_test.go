package containerapps

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling"
)

// awkwardFleet has what KQL, JSON or Terraform might take for syntax.
const awkwardFleet = `a" or 1 == 1 | take 1; // \n  '${x}' %{z} <&> \`

func TestModule(t *testing.T) {
	module := tf.Init(t, "terraform/containerapps", tf.Config{})
	watcher := tf.Vars{
		"image": "watcher", "source": "river", "environment_id": providers + "Microsoft.App/managedEnvironments/main",
		"secret": tf.Vars{
			"versionless_id": "https://vault.invalid/secrets/store", "resource_versionless_id": providers + "Microsoft.KeyVault/vaults/main/secrets/store",
		},
	}

	t.Run("defaults", func(t *testing.T) {
		p := newPlan(t, module, nil)
		assert.Equal(t, "azure-log-analytics", p.scaleRule.Type)
		assert.Equal(t, "5.6", p.scaleRule.Metadata["threshold"])
		assert.Equal(t, map[string]int{
			"min_replicas": 1, "max_replicas": situation.MaxInstances, "polling_interval_in_seconds": 15, "cooldown_period_in_seconds": 300,
		}, p.scale)
		t.Run("the simulator reads this policy", func(t *testing.T) { checkSimulator(t, p, nil) })
		t.Run("ingestion", func(t *testing.T) { checkIngestion(t, p) })
		t.Run("Microsoft's parser", func(t *testing.T) { checkWithMicrosoftsParser(t, p, "Demand") })
		t.Run("statistics", func(t *testing.T) {
			checkStatistics(t, p.query())
			for _, alert := range p.alerts {
				checkStatistics(t, alert.query)
			}
		})
		t.Run("a delay common to all changes nothing", func(t *testing.T) { checkDelay(t, p) })
		t.Run("too many workers", func(t *testing.T) { checkAboveDemand(t, p) })
		checkSituations(t, p)
	})

	t.Run("to zero", func(t *testing.T) {
		p := newPlan(t, module, tf.Vars{"fleet": awkwardFleet, "interval_seconds": 30, "min_instances": 0, "watcher": watcher})
		require.Equal(t, awkwardFleet, p.environment["SCALESIGNAL_FLEET"])
		require.Zero(t, p.scale["min_replicas"])
		assert.Equal(t, "0", p.scaleRule.Metadata["activationThreshold"], "one queued job must wake the fleet")
		t.Run("Microsoft's parser", func(t *testing.T) { checkWithMicrosoftsParser(t, p, "Demand") })
		checkSituations(t, p)
	})

	t.Run("wait", func(t *testing.T) {
		checkWait(t, module, tf.Vars{"target_wait_seconds": 140})
	})

	t.Run("wait to zero", func(t *testing.T) {
		checkWait(t, module, tf.Vars{
			"target_wait_seconds": 300, "fleet": awkwardFleet, "interval_seconds": 30, "min_instances": 0, "watcher": watcher,
			"startup_seconds": 45.5, "job_seconds": 20, "hold_seconds": 400, "per_queue": tf.Vars{"default": tf.Vars{"target_wait_seconds": 200}},
		})
	})

	t.Run("asking the watcher", func(t *testing.T) {
		inputs := tf.Vars{
			"target_wait_seconds": 140, "scaler": nil, "size_token": "made-up", "watcher": watcher, "min_instances": 2, "max_instances": 100,
			"name_prefix": "shop-", "tags": tf.Vars{"team": "shop"},
		}
		p := newPlan(t, module, inputs)
		situation.CheckEnvironment(t, situation.ContainerApps, withDefaults(inputs), p.environment)
		body, err := json.Marshal(core.Size{Instances: 7})
		require.NoError(t, err)
		var fields map[string]any
		require.NoError(t, json.Unmarshal(body, &fields))
		assert.Equal(t, 7.0, fields[p.scaleRule.Metadata["valueLocation"]], "the rule must find the size in the watcher's answer")
		t.Run("too many workers", func(t *testing.T) { checkAboveSize(t, p) })
		t.Run("tags and prefix", func(t *testing.T) { checkTagsAndPrefix(t, p, "shop-", map[string]string{"team": "shop"}) })
	})

	t.Run("a threshold below one job keeps one instance, not two", func(t *testing.T) {
		p := newPlan(t, module, tf.Vars{"target_utilization": 0.1, "min_instances": 0, "watcher": watcher})
		record := situation.OnlyLeases().Play(t, p.environment, cloud)
		assert.Equal(t, "0.8", p.scaleRule.Metadata["threshold"])
		assert.Equal(t, kql.Table{{"Demand": 0.8}}, p.compile(t, p.query())(kql.Rows(record.Fake.Series()), record.End))
	})
}

func checkSimulator(t *testing.T, p plan, inputs tf.Vars) {
	read, err := policy.ForContainerApps(withDefaults(inputs))
	require.NoError(t, err)
	assert.Equal(t,
		[]any{p.table.Name, p.query(), p.scaleRule.Metadata["threshold"], p.scale["polling_interval_in_seconds"], p.scale["cooldown_period_in_seconds"]},
		[]any{read.Table, read.Trigger.Query, fmt.Sprint(read.Trigger.Threshold), read.Polling, read.Cooldown})
	situation.CheckEnvironment(t, situation.ContainerApps, withDefaults(inputs), p.environment)
}

// checkStatistics covers the gauges that are only compared with zero, where no data tells a sum from a maximum.
func checkStatistics(t *testing.T, query string) {
	functions, want := map[core.Statistic]string{core.Maximum: "max", core.Sum: "sum"}, map[string]string{}
	for _, metric := range core.Catalog() {
		want[metric.Name] = functions[metric.Statistic]
	}
	uses := regexp.MustCompile(`(\w+)\(iff\(Name == "([^"]+)", Value`).FindAllStringSubmatch(query, -1)
	require.NotEmpty(t, uses)
	for _, use := range uses {
		assert.Equal(t, want[use[2]], use[1], use[2])
	}
}

func checkDelay(t *testing.T, p plan) {
	record := situation.All()[0].Play(t, p.environment, cloud)
	query, rows := p.compile(t, p.query()), kql.Rows(record.Fake.Series())
	demand, _ := record.Reference.Demand()
	assert.Equal(t, kql.Table{{"Demand": demand}}, query(rows, record.End.Add(4*time.Minute)))
	assert.Empty(t, query(rows, record.End.Add(5*time.Minute)))

	record = situation.OutOfStep().Play(t, p.environment, cloud)
	record.CheckFading(t, p.scaler(t, kql.Rows(record.Fake.Series()), "Demand"))
}

func checkSituations(t *testing.T, p plan) {
	for _, s := range situation.All() {
		t.Run(s.Name, func(t *testing.T) {
			record := s.Play(t, p.environment, cloud)
			rows := kql.Rows(record.Fake.Series())
			record.CheckScaler(t, situation.ContainerApps, p.scale["min_replicas"] == 0, p.scaler(t, rows, "Demand"))
			assert.ElementsMatch(t, alertKeys(s.Alerts), p.firing(t, workspace{p.table.Name: rows}, record.End), "alerts")
			if s.Steady {
				checkWorkbook(t, p, record, rows)
			}
		})
	}
}

// checkWorkbook compares the last whole minute of every line with the reference.
func checkWorkbook(t *testing.T, p plan, record situation.Record, rows kql.Table) {
	want := maps.Clone(record.Reference)
	delete(want, core.MetricSlotsFree)
	delete(want, core.MetricLeasesHeld)
	delete(want, scaling.LastHeard) // a chart believes the store
	if demand, known := want.Demand(); known {
		want["Demand"] = demand
	}
	if len(record.Reference) > 0 {
		want["Workers"] = record.Workers
	}

	assert.Equal(t, map[string]float64(want), p.lastMinute(t, workspace{p.table.Name: rows}, record.End), "dashboard")
}
