package cloudrun

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
)

// The provider asks Google who it is as it starts, so it is mocked. Its schema and validators still apply.
const mocks = `
mock_provider "time" {}

mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "mocked@fake-project.iam.gserviceaccount.com"
      member = "serviceAccount:mocked@fake-project.iam.gserviceaccount.com"
    }
  }
}`

// A plan is what the module makes of some inputs.
type plan struct {
	environment map[string]string
	crema       cremaConfig
	alerts      map[string]alert
	// lines holds the dashboard's queries by their legends.
	lines map[string]string
}

type alert struct {
	query           string
	duration, every time.Duration
}

// cremaConfig has the fields of CREMA's and KEDA's types that the module uses. CREMA refuses unknown ones.
type cremaConfig struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }
	Spec       struct {
		PollingInterval        int `yaml:"pollingInterval"`
		TriggerAuthentications []struct {
			Metadata struct{ Name string }
			Spec     struct {
				PodIdentity struct{ Provider string } `yaml:"podIdentity"`
			}
		} `yaml:"triggerAuthentications"`
		ScaledObjects []struct{ Spec scaledObject } `yaml:"scaledObjects"`
	}
}

type scaledObject struct {
	ScaleTargetRef  struct{ Name string } `yaml:"scaleTargetRef"`
	MinReplicaCount int                   `yaml:"minReplicaCount"`
	MaxReplicaCount int                   `yaml:"maxReplicaCount"`
	Triggers        []trigger
	Advanced        struct {
		HorizontalPodAutoscalerConfig struct {
			Behavior struct {
				ScaleUp   scalingRules `yaml:"scaleUp"`
				ScaleDown scalingRules `yaml:"scaleDown"`
			}
		} `yaml:"horizontalPodAutoscalerConfig"`
	}
}

type trigger struct {
	Type, Name        string
	MetricType        string `yaml:"metricType"`
	Metadata          map[string]string
	AuthenticationRef struct{ Name string } `yaml:"authenticationRef"`
}

type scalingRules struct {
	StabilizationWindowSeconds int    `yaml:"stabilizationWindowSeconds"`
	SelectPolicy               string `yaml:"selectPolicy"`
	Policies                   []scalingPolicy
}

func (r scalingRules) simulated() policy.Rules {
	rules := policy.Rules{StabilizationWindowSeconds: r.StabilizationWindowSeconds, SelectPolicy: r.SelectPolicy}
	for _, limit := range r.Policies {
		rules.Policies = append(rules.Policies, policy.Limit(limit))
	}
	return rules
}

type scalingPolicy struct {
	Type          string
	Value         int
	PeriodSeconds int `yaml:"periodSeconds"`
}

func (p plan) target() scaledObject { return p.crema.Spec.ScaledObjects[0].Spec }
func (p plan) trigger() trigger     { return p.target().Triggers[0] }

func newPlan(t *testing.T, module *tf.Module, inputs tf.Vars) (p plan) {
	vars := tf.Vars{
		"fleet": "orders", "project": gcmtest.Project, "region": "us-central1", "workload": tf.Vars{"name": "orders"},
		"service_account": "orders@fake-project.iam.gserviceaccount.com", "max_instances": situation.MaxInstances, "dashboard": true,
		"notification_channels": []string{},
	}
	maps.Copy(vars, inputs)
	if vars["target_wait_seconds"] == nil {
		vars["policy"] = "demand"
	}
	values := module.MockApply(t, mocks, vars)
	values.Output(t, "environment", &p.environment)

	var version struct {
		Data string `json:"parameter_data"`
	}
	values.Resource(t, "google_parameter_manager_parameter_version.crema[0]", &version)
	decoder := yaml.NewDecoder(strings.NewReader(version.Data))
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(&p.crema))
	require.Len(t, p.crema.Spec.ScaledObjects, 1)
	require.Len(t, p.target().Triggers, 1, "CREMA takes the greatest of several triggers, never their sum")

	p.alerts, p.lines = readAlerts(t, values), readDashboard(t, values)
	return p
}

func readAlerts(t *testing.T, values tf.Values) map[string]alert {
	alerts := map[string]alert{}
	for address := range values.Resources {
		key, ok := strings.CutPrefix(address, "google_monitoring_alert_policy.this")
		if !ok {
			continue
		}
		var policy struct {
			Conditions [1]struct {
				PromQL [1]struct {
					Query, Duration string
					Every           string `json:"evaluation_interval"`
				} `json:"condition_prometheus_query_language"`
			}
		}
		values.Resource(t, address, &policy)
		condition := policy.Conditions[0].PromQL[0]
		duration, err := time.ParseDuration(condition.Duration)
		require.NoError(t, err)
		every, err := time.ParseDuration(condition.Every)
		require.NoError(t, err)
		alerts[strings.Trim(key, `["]`)] = alert{condition.Query, duration, every}
	}
	return alerts
}

func readDashboard(t *testing.T, values tf.Values) map[string]string {
	var resource struct {
		JSON string `json:"dashboard_json"`
	}
	values.Resource(t, "google_monitoring_dashboard.this[0]", &resource)
	var dashboard struct {
		GridLayout struct {
			Widgets []struct {
				XYChart struct {
					DataSets []struct {
						LegendTemplate  string
						TimeSeriesQuery struct{ PrometheusQuery string }
					}
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(resource.JSON), &dashboard))
	lines := map[string]string{}
	for _, widget := range dashboard.GridLayout.Widgets {
		for _, line := range widget.XYChart.DataSets {
			require.NotContains(t, lines, line.LegendTemplate)
			lines[line.LegendTemplate] = line.TimeSeriesQuery.PrometheusQuery
		}
	}
	return lines
}
