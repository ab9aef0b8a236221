package ecs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
)

const provider = `
provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "testing"
  secret_key                  = "testing"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  max_retries                 = 1
}`

// initRoot makes a root module of a folder of testdata, and of any further files by their names there.
func initRoot(t *testing.T, name, endpoint string, further map[string]string) *tf.Module {
	files := readFiles(t, "testdata/"+name+"/*.tf")
	files["provider.tf"] = provider
	maps.Copy(files, further)
	return tf.Init(t, name, tf.Config{Files: files, Env: []string{"AWS_ENDPOINT_URL=" + endpoint}})
}

// readFiles returns them by their base names.
func readFiles(t *testing.T, pattern string) map[string]string {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		files[filepath.Base(path)] = string(content)
	}
	return files
}

// A planned is one configuration of the module, as the provider would send it to AWS.
type planned struct {
	inputs             tf.Vars
	environment        map[string]string
	watcherEnvironment map[string]string // nil without a watcher
	service            string
	name               string
	minInstances       int
	maxInstances       int
	alerts             map[string]alarm
	graphs             map[string]query // by "title: label", one for each visible line

	// The Wait policy, from the lowest.
	bands []band

	// The Demand policy.
	target     float64
	cooldowns  [3]int // out, in, step
	tracking   query
	step, wake alarm
	rungs      []rung
}

type query struct {
	metrics     map[string]metric
	expressions map[string]string
	results     []string
}

type metric struct {
	namespace, name, statistic string
	dimensions                 map[string]string
	period                     time.Duration
}

type alarm struct {
	query
	Comparison  string  `json:"comparison_operator"`
	Threshold   float64 `json:"threshold"`
	Datapoints  int     `json:"datapoints_to_alarm"`
	Periods     int     `json:"evaluation_periods"`
	MissingData string  `json:"treat_missing_data"`
}

type rung struct {
	From       string `json:"metric_interval_lower_bound"`
	To         string `json:"metric_interval_upper_bound"`
	Adjustment int    `json:"scaling_adjustment"`
}

type stepPolicy struct {
	Type     string `json:"adjustment_type"`
	Rungs    []rung `json:"step_adjustment"`
	Cooldown int
}

type band struct {
	alarm
	stepPolicy
}

func newQuery() query { return query{metrics: map[string]metric{}, expressions: map[string]string{}} }

func (q *query) add(id, expression string, returned bool) {
	if expression != "" {
		q.expressions[id] = expression
	}
	if returned {
		q.results = append(q.results, id)
	}
}

// alarmQueries counts target tracking's query once, though AWS makes two alarms of it.
func (p planned) alarmQueries() map[string]query {
	all := map[string]query{}
	if p.bands == nil {
		all["tracking"], all["step"] = p.tracking, p.step.query
	}
	for i, b := range p.bands {
		all[fmt.Sprint("band ", i)] = b.query
	}
	for name, alert := range p.alerts {
		all[name] = alert.query
	}
	return all
}

func (p planned) queries() map[string]query {
	all := p.alarmQueries()
	maps.Copy(all, p.graphs)
	return all
}

var (
	valuesOnce  *tf.Values
	plannedOnce map[string]planned
)

// plannedValues is the one plan of testdata/plans. It is not for parallel tests.
func plannedValues(t *testing.T) tf.Values {
	if valuesOnce == nil {
		valuesOnce = &tf.Values{} // a plan that fails is not tried again
		*valuesOnce = initRoot(t, "plans", unusedEndpoint(t), nil).Plan(t, nil)
	}
	require.NotEmpty(t, valuesOnce.Resources, "the plan failed in an earlier test")
	return *valuesOnce
}

// plans holds the configurations of testdata/plans by name. It is not for parallel tests.
func plans(t *testing.T) map[string]planned {
	if plannedOnce != nil {
		return plannedOnce
	}
	values := plannedValues(t)
	var environments map[string]map[string]string
	values.Output(t, "environments", &environments)
	var inputs map[string]tf.Vars
	values.Output(t, "configurations", &inputs)
	all := map[string]planned{}
	for name, environment := range environments {
		p := readModule(t, values, fmt.Sprintf("module.scaling[%q].", name))
		p.inputs, p.environment, p.service = inputs[name], environment, name
		all[name] = p
	}
	plannedOnce = all
	return all
}

func readModule(t *testing.T, values tf.Values, prefix string) (p planned) {
	for _, key := range instanceKeys(values, prefix+"aws_cloudwatch_metric_alarm.band") {
		p.bands = append(p.bands, band{
			readAlarm(t, values, prefix+"aws_cloudwatch_metric_alarm.band"+key),
			readStepPolicy(t, values, prefix+"aws_appautoscaling_policy.band"+key),
		})
	}
	slices.SortFunc(p.bands, func(a, b band) int { return cmp.Compare(a.Threshold, b.Threshold) })
	if p.bands == nil {
		p = readTracking(t, values, prefix+"aws_appautoscaling_policy.tracking[0]")
		step := readStepPolicy(t, values, prefix+"aws_appautoscaling_policy.step[0]")
		require.Equal(t, "ChangeInCapacity", step.Type)
		p.rungs, p.cooldowns[2] = step.Rungs, step.Cooldown
		p.step = readAlarm(t, values, prefix+"aws_cloudwatch_metric_alarm.step[0]")
		if wake := prefix + "aws_cloudwatch_metric_alarm.wake[0]"; values.Resources[wake] != nil {
			p.wake = readAlarm(t, values, wake)
		}
	}

	var target struct {
		Min int `json:"min_capacity"`
		Max int `json:"max_capacity"`
	}
	values.Resource(t, prefix+"aws_appautoscaling_target.this[0]", &target)
	var taskPolicy struct{ Name string }
	values.Resource(t, prefix+"aws_iam_policy.task", &taskPolicy)
	p.name, p.minInstances, p.maxInstances = taskPolicy.Name, target.Min, target.Max

	p.graphs = readDashboard(t, values, prefix+"aws_cloudwatch_dashboard.this[0]")
	p.alerts = map[string]alarm{}
	for _, key := range instanceKeys(values, prefix+"aws_cloudwatch_metric_alarm.alert") {
		p.alerts[strings.Trim(key, `["]`)] = readAlarm(t, values, prefix+"aws_cloudwatch_metric_alarm.alert"+key)
	}
	for _, key := range instanceKeys(values, prefix+"aws_ecs_task_definition.watcher") {
		p.watcherEnvironment = readEnvironment(t, values, prefix+"aws_ecs_task_definition.watcher"+key)
	}
	return p
}

// instanceKeys returns them with their brackets.
func instanceKeys(values tf.Values, resource string) (keys []string) {
	for address := range values.Resources {
		if key, ok := strings.CutPrefix(address, resource); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func readEnvironment(t *testing.T, values tf.Values, address string) map[string]string {
	var task struct {
		Containers string `json:"container_definitions"`
	}
	values.Resource(t, address, &task)
	var containers []struct {
		Environment []struct{ Name, Value string }
	}
	require.NoError(t, json.Unmarshal([]byte(task.Containers), &containers))
	environment := map[string]string{}
	for _, variable := range containers[0].Environment {
		environment[variable.Name] = variable.Value
	}
	return environment
}

func readStepPolicy(t *testing.T, values tf.Values, address string) stepPolicy {
	var resource struct {
		Configuration []stepPolicy `json:"step_scaling_policy_configuration"`
	}
	values.Resource(t, address, &resource)
	step := resource.Configuration[0]
	slices.SortFunc(step.Rungs, func(a, b rung) int { return a.Adjustment - b.Adjustment })
	return step
}

func readTracking(t *testing.T, values tf.Values, address string) planned {
	type metricStat struct {
		Stat   string
		Metric []struct {
			Name       string `json:"metric_name"`
			Namespace  string
			Dimensions []struct{ Name, Value string }
		}
	}
	var policy struct {
		Configuration []struct {
			Target        float64 `json:"target_value"`
			Out           int     `json:"scale_out_cooldown"`
			In            int     `json:"scale_in_cooldown"`
			Specification []struct {
				Metrics []struct {
					ID, Expression string
					Returned       bool         `json:"return_data"`
					Stat           []metricStat `json:"metric_stat"`
				}
			} `json:"customized_metric_specification"`
		} `json:"target_tracking_scaling_policy_configuration"`
	}
	values.Resource(t, address, &policy)
	c := policy.Configuration[0]
	p := planned{target: c.Target, cooldowns: [3]int{c.Out, c.In}, tracking: newQuery()}
	for _, entry := range c.Specification[0].Metrics {
		p.tracking.add(entry.ID, entry.Expression, entry.Returned)
		for _, stat := range entry.Stat {
			dimensions := map[string]string{}
			for _, d := range stat.Metric[0].Dimensions {
				dimensions[d.Name] = d.Value
			}
			// The API has no period: target tracking's alarms use one minute.
			p.tracking.metrics[entry.ID] = metric{stat.Metric[0].Namespace, stat.Metric[0].Name, stat.Stat, dimensions, time.Minute}
		}
	}
	return p
}

func readAlarm(t *testing.T, values tf.Values, address string) alarm {
	var resource struct {
		alarm
		Queries []struct {
			ID, Expression string
			Returned       bool `json:"return_data"`
			Metric         []struct {
				Name            string `json:"metric_name"`
				Namespace, Stat string
				Dimensions      map[string]string
				Period          time.Duration
			}
		} `json:"metric_query"`
	}
	values.Resource(t, address, &resource)
	resource.query = newQuery()
	for _, entry := range resource.Queries {
		resource.add(entry.ID, entry.Expression, entry.Returned)
		for _, m := range entry.Metric {
			resource.metrics[entry.ID] = metric{m.Namespace, m.Name, m.Stat, m.Dimensions, m.Period * time.Second}
		}
	}
	return resource.alarm
}

func readDashboard(t *testing.T, values tf.Values, address string) map[string]query {
	var resource struct {
		Body string `json:"dashboard_body"`
	}
	values.Resource(t, address, &resource)
	var body struct {
		PeriodOverride string
		Widgets        []struct {
			Properties struct {
				Title   string
				Period  time.Duration
				Metrics [][]any
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(resource.Body), &body))
	require.Equal(t, "inherit", body.PeriodOverride, "a wide view would lengthen the period of sums")

	lines := map[string]query{}
	for _, widget := range body.Widgets {
		graph := newQuery()
		for _, row := range widget.Properties.Metrics {
			options := row[len(row)-1].(map[string]any)
			id := options["id"].(string)
			if len(row) == 1 {
				graph.expressions[id] = options["expression"].(string)
			} else {
				dimensions := map[string]string{}
				for pair := range slices.Chunk(row[2:len(row)-1], 2) {
					dimensions[pair[0].(string)] = pair[1].(string)
				}
				graph.metrics[id] = metric{
					row[0].(string), row[1].(string), options["stat"].(string),
					dimensions, widget.Properties.Period * time.Second,
				}
			}
			if options["visible"] == true {
				lines[fmt.Sprint(widget.Properties.Title, ": ", options["label"])] = query{graph.metrics, graph.expressions, []string{id}}
			}
		}
	}
	return lines
}
