package containerapps

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/sink/azure/azuretest"
)

const (
	guid      = "00000000-0000-0000-0000-000000000000"
	providers = "/subscriptions/" + guid + "/resourceGroups/shop/providers/"
)

// The provider cannot start without a login, so it is mocked. Its schema and validators still apply.
const mocks = `
mock_provider "time" {}
mock_provider "azurerm" {
  mock_resource "azurerm_log_analytics_workspace" {
    defaults = { id = "` + providers + `Microsoft.OperationalInsights/workspaces/mocked" }
  }
  mock_resource "azurerm_monitor_data_collection_endpoint" {
    defaults = { id = "` + providers + `Microsoft.Insights/dataCollectionEndpoints/mocked", logs_ingestion_endpoint = "https://127.0.0.1" }
  }
  mock_resource "azurerm_monitor_data_collection_rule" {
    defaults = { id = "` + providers + `Microsoft.Insights/dataCollectionRules/mocked", immutable_id = "` + azuretest.RuleID + `" }
  }
  mock_resource "azurerm_user_assigned_identity" {
    defaults = { id = "` + providers + `Microsoft.ManagedIdentity/userAssignedIdentities/mocked", principal_id = "` + guid + `" }
  }
}`

// A plan is what the module makes of some inputs.
type plan struct {
	values      tf.Values
	environment map[string]string
	scale       map[string]int
	scaleRule   struct {
		Type     string `json:"custom_rule_type"`
		Metadata map[string]string
	}
	table struct {
		Name   string
		Column []tableColumn
	}
	collectionRule struct {
		Streams [1]struct {
			Name   string `json:"stream_name"`
			Column []tableColumn
		} `json:"stream_declaration"`
		Flows [1]struct {
			Streams []string
			Output  string `json:"output_stream"`
		} `json:"data_flow"`
	}
	alerts map[string]alert
	// charts holds the dashboard's queries by their titles.
	charts map[string]string
}

type tableColumn struct{ Name, Type string }

// An alert fires when its query gives a row from the rows of its window.
type alert struct {
	query  string
	window time.Duration
}

func (p plan) query() string { return p.scaleRule.Metadata["query"] }

func withDefaults(inputs tf.Vars) tf.Vars {
	vars := tf.Vars{
		"fleet": "orders", "resource_group_name": "shop", "location": "westeurope", "max_instances": situation.MaxInstances, "dashboard": true,
		"action_group_ids": []string{},
		"worker_identity":  tf.Vars{"client_id": "worker", "principal_id": guid},
		"scaler":           tf.Vars{"principal_id": guid, "tenant_id": "tenant", "client_id": "scaler", "secret_name": "password"},
	}
	maps.Copy(vars, inputs)
	if vars["target_wait_seconds"] == nil {
		vars["policy"] = "demand"
	}
	return vars
}

func newPlan(t *testing.T, module *tf.Module, inputs tf.Vars) (p plan) {
	values := module.MockApply(t, mocks, withDefaults(inputs))
	p.values = values
	values.Output(t, "environment", &p.environment)
	values.Output(t, "scale", &p.scale)
	values.Output(t, "scale_rule", &p.scaleRule)
	values.Resource(t, "azurerm_log_analytics_workspace_table_custom_log.this", &p.table)
	values.Resource(t, "azurerm_monitor_data_collection_rule.this", &p.collectionRule)
	p.alerts, p.charts = readAlerts(t, values), readWorkbook(t, values)
	return p
}

func readAlerts(t *testing.T, values tf.Values) map[string]alert {
	alerts := map[string]alert{}
	for address := range values.Resources {
		key, ok := strings.CutPrefix(address, "azurerm_monitor_scheduled_query_rules_alert_v2.this")
		if !ok {
			continue
		}
		var rule struct {
			Window   string `json:"window_duration"`
			Criteria [1]struct {
				Query, Operator string
				Measure         string `json:"time_aggregation_method"`
				Threshold       float64
			}
		}
		values.Resource(t, address, &rule)
		criteria := rule.Criteria[0]
		require.Equal(t, "Count GreaterThan 0", fmt.Sprintf("%s %s %v", criteria.Measure, criteria.Operator, criteria.Threshold))
		window, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(rule.Window, "PT")))
		require.NoError(t, err)
		alerts[strings.Trim(key, `["]`)] = alert{criteria.Query, window}
	}
	return alerts
}

func readWorkbook(t *testing.T, values tf.Values) map[string]string {
	var resource struct {
		JSON string `json:"data_json"`
	}
	values.Resource(t, "azurerm_application_insights_workbook.this[0]", &resource)
	var workbook struct {
		Items []struct{ Content struct{ Title, Query string } }
	}
	require.NoError(t, json.Unmarshal([]byte(resource.JSON), &workbook))
	charts := map[string]string{}
	for _, item := range workbook.Items {
		charts[item.Content.Title] = item.Content.Query
	}
	return charts
}
