package ecs

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/moto"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
)

func TestOnMoto(t *testing.T) {
	endpoint := moto.Start(t)
	module := initRoot(t, "deployment", endpoint, map[string]string{
		"setups/business_hours/main.tf":      readFiles(t, "../../examples/ecs/setups/*.tf")["business_hours.tf"],
		"setups/business_hours/variables.tf": `variable "cluster_arn" { type = string }`,
	})
	state := module.Apply(t, nil)

	var environment map[string]string
	state.Output(t, "environment", &environment)
	client := enterTask(t, endpoint, environment)
	underDemand := alarms(t, client, "scalesignal-pools-")
	require.ElementsMatch(t, []string{"step", "silent", "store-unreadable", "stalled", "below-demand", "above-demand"}, slices.Collect(maps.Keys(underDemand)))
	require.Len(t, alarms(t, client, "scalesignal-mail-"), 6)

	t.Run("the example scales to zero beside its watcher", func(t *testing.T) {
		var target struct {
			ID  string `json:"resource_id"`
			Min int    `json:"min_capacity"`
		}
		var watcher struct {
			Count int `json:"desired_count"`
		}
		state.Resource(t, "module.example.module.scaling.aws_appautoscaling_target.this[0]", &target)
		state.Resource(t, "module.example.module.scaling.aws_ecs_service.watcher[0]", &watcher)
		assert.Equal(t, "service/orders-prod/worker", target.ID)
		assert.Zero(t, target.Min)
		assert.Equal(t, 1, watcher.Count)
	})

	t.Run("a second plan is empty, though a schedule has raised a minimum", func(t *testing.T) {
		// moto runs no schedule, so this does what the morning's would.
		callAutoScaling(t, endpoint, "RegisterScalableTarget", `{"ServiceNamespace": "ecs", "ResourceId": "service/orders-prod/reports",
			"ScalableDimension": "ecs:service:DesiredCount", "MinCapacity": 5}`, new(any))
		var described struct{ ScalableTargets []struct{ MinCapacity int } }
		callAutoScaling(t, endpoint, "DescribeScalableTargets", `{"ServiceNamespace": "ecs", "ResourceIds": ["service/orders-prod/reports"]}`, &described)
		require.Equal(t, []struct{ MinCapacity int }{{5}}, described.ScalableTargets)

		module.Run(t, "plan", "-detailed-exitcode")
	})

	t.Run("workers configured by the environment read back right", func(t *testing.T) {
		minute := time.Now().Truncate(time.Minute).Add(-2 * time.Minute)
		runWorkers(t, minute)
		tracking := readTracking(t, state, "module.second_pool[0].aws_appautoscaling_policy.tracking[0]").tracking
		readings := map[string]float64{}
		assert.InDelta(t, (12.0+9)/15, evaluate(t, tracking, func(m metric) (float64, bool) {
			value, ok := readStatistic(t, client, m, minute)
			if ok {
				readings[m.statistic+" "+m.name] = value
			}
			return value, ok
		}).Value, 1e-9)
		assert.Equal(t, map[string]float64{
			"Maximum " + core.MetricQueued: 12, "Maximum " + core.MetricRunning: 9, "Maximum " + core.MetricOldestQueued: 6,
			"Sum " + core.MetricSlotsBusy: 9, "SampleCount " + core.MetricSlotsBusy: 3, "Sum " + core.MetricSlotsLimit: 15,
			"Sum " + core.MetricJobsWaiting: 0, "Average " + cloudwatch.MetricFreeSample: 2,
		}, readings)
	})

	t.Run("replacing a service replaces the scaling of all its pools", func(t *testing.T) {
		assert.ElementsMatch(t, []string{
			`aws_ecs_service.this["pools"]`,
			"module.first_pool.terraform_data.service",
			"module.first_pool.aws_appautoscaling_target.this[0]",
			"module.first_pool.aws_appautoscaling_policy.tracking[0]",
			"module.first_pool.aws_appautoscaling_policy.step[0]",
			"module.second_pool[0].terraform_data.service",
			"module.second_pool[0].aws_appautoscaling_policy.tracking[0]",
			"module.second_pool[0].aws_appautoscaling_policy.step[0]",
		}, replaced(module.Run(t, "plan", "-refresh=false", "-var=give_service_id=true", `-replace=aws_ecs_service.this["pools"]`)))
	})

	// Applies are slow, so the one that switches the policy also changes what that module depends on,
	// gives it service_id, and replaces the example's service.
	policiesUnderDemand := scalingPolicies(t, endpoint, "service/orders-prod/pools")
	require.Len(t, policiesUnderDemand, 4, "each pool tracks and steps")
	examplesPolicies := scalingPolicies(t, endpoint, "service/orders-prod/worker")
	switched := replaced(module.Run(t, "apply", "-auto-approve", "-refresh=false",
		"-var=target_wait_seconds=140", "-var=give_service_id=true", "-replace=module.example.aws_ecs_service.worker"))

	t.Run("neither a change upstream nor giving service_id replaces anything", func(t *testing.T) {
		for _, address := range switched {
			assert.Regexp(t, `^module\.example\.`, address)
		}
	})

	t.Run("the apply that replaces a service restores its scaling", func(t *testing.T) {
		assert.Contains(t, switched, "module.example.module.scaling.aws_appautoscaling_target.this[0]")
		now, alarmsNow := scalingPolicies(t, endpoint, "service/orders-prod/worker"), alarms(t, client, "scalesignal-orders-prod-")
		require.NotEmpty(t, examplesPolicies)
		for name, old := range examplesPolicies {
			assert.NotEqual(t, old.PolicyARN, now[name].PolicyARN)
			assert.Equal(t, []string{now[name].PolicyARN}, alarmsNow[fleetsName.ReplaceAllString(name, "")].AlarmActions)
		}
	})

	t.Run("one apply switches to the Wait policy, and one back", func(t *testing.T) {
		policies := scalingPolicies(t, endpoint, "service/orders-prod/pools")
		var alerts, fired []string
		for name, alarm := range alarms(t, client, "scalesignal-pools-") {
			if !strings.HasPrefix(name, "size-") {
				alerts = append(alerts, name)
				continue
			}
			policy := policies[*alarm.AlarmName]
			assert.Equal(t, []string{policy.PolicyARN}, alarm.AlarmActions)
			assert.Equal(t, "ExactCapacity", policy.Steps.AdjustmentType)
			assert.Equal(t, aws.Int(0), policy.Steps.Cooldown, "left out, it would be 300 s")
			fired = append(fired, *alarm.AlarmName)
		}
		assert.NotEmpty(t, fired)
		assert.ElementsMatch(t, fired, slices.Collect(maps.Keys(policies)), "no other policy may be left on the service")
		assert.ElementsMatch(t, []string{"no-size", "store-unreadable", "stalled", "below-size", "above-size", "target-missed"}, alerts)

		module.Run(t, "apply", "-auto-approve", "-refresh=false")
		assert.ElementsMatch(t, slices.Collect(maps.Keys(policiesUnderDemand)), slices.Collect(maps.Keys(scalingPolicies(t, endpoint, "service/orders-prod/pools"))))
		back := alarms(t, client, "scalesignal-pools-")
		assert.Len(t, back, len(underDemand))
		for name, alarm := range underDemand {
			assert.ElementsMatch(t, alarm.Metrics, back[name].Metrics, name)
		}
	})

	t.Run("a second stage cannot take the fleet's name", func(t *testing.T) {
		_, err := module.Exec(t, tf.OpenTofu, "apply", "-auto-approve", "-refresh=false", "-var=second_stage=true")
		require.ErrorContains(t, err, "EntityAlreadyExists")
		assert.NotContains(t, module.Run(t, "state", "list"), "module.second_stage[0].aws_")
	})

	module.Run(t, "destroy", "-auto-approve", "-refresh=false")
	assert.Empty(t, strings.TrimSpace(module.Run(t, "state", "list")))
	assert.Empty(t, alarms(t, client, "scalesignal-"))
}

// enterTask sets the module's environment, and static stand-ins for what ECS would supply.
func enterTask(t *testing.T, endpoint string, environment map[string]string) *sdk.Client {
	setEnvironment(t, environment)
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_ENDPOINT_URL": endpoint,
		"AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	config, err := awsconfig.LoadDefaultConfig(t.Context(), awsconfig.WithRegion("eu-west-1"))
	require.NoError(t, err)
	return sdk.NewFromConfig(config)
}

// runWorkers has three workers with 2, 3 and 4 jobs report for a minute.
func runWorkers(t *testing.T, minute time.Time) {
	fleet := coretest.NewFleet(minute.Add(time.Second))
	fleet.Source.Set(
		core.QueueDepth{Queue: "mail", Queued: 10, Running: 9, OldestQueued: 6 * time.Second},
		core.QueueDepth{Queue: "sms", Queued: 2, OldestQueued: time.Second},
		core.QueueDepth{Queue: "another fleet's", Queued: 1000, OldestQueued: time.Hour},
	)
	config, err := core.ConfigFromEnv()
	require.NoError(t, err)
	require.Equal(t, 20*time.Second, config.Interval)
	for _, jobs := range []int{2, 3, 4} {
		sink, err := cloudwatch.FromEnv(t.Context())
		require.NoError(t, err)
		config.Sinks = []core.Sink{sink}
		instance, err := fleet.Add(config)
		require.NoError(t, err)
		for range jobs {
			instance.Worker().Begin(job)
		}
	}
	for range time.Minute / config.Interval {
		require.NoError(t, fleet.Tick(t.Context()))
		fleet.Clock.Advance(config.Interval)
	}
}

// readStatistic avoids GetMetricData, in which moto ignores the namespace.
func readStatistic(t *testing.T, client *sdk.Client, m metric, start time.Time) (float64, bool) {
	input := &sdk.GetMetricStatisticsInput{
		Namespace: &m.namespace, MetricName: &m.name, Statistics: []types.Statistic{types.Statistic(m.statistic)},
		StartTime: &start, EndTime: aws.Time(start.Add(m.period)), Period: aws.Int32(int32(m.period.Seconds())),
	}
	for name, value := range m.dimensions {
		input.Dimensions = append(input.Dimensions, types.Dimension{Name: &name, Value: &value})
	}
	output, err := client.GetMetricStatistics(t.Context(), input)
	require.NoError(t, err)
	if len(output.Datapoints) == 0 {
		return 0, false
	}
	require.Len(t, output.Datapoints, 1)
	d := output.Datapoints[0]
	value := map[string]*float64{"Sum": d.Sum, "Maximum": d.Maximum, "Average": d.Average, "SampleCount": d.SampleCount}[m.statistic]
	require.NotNil(t, value, m.statistic)
	return *value, true
}

var fleetsName = regexp.MustCompile(`^.*-[0-9a-f]{10}-`)

// alarms are by what follows the fleet's name. The prefix also leaves out those that moto makes up for target tracking.
func alarms(t *testing.T, client *sdk.Client, prefix string) map[string]types.MetricAlarm {
	output, err := client.DescribeAlarms(t.Context(), &sdk.DescribeAlarmsInput{AlarmNamePrefix: &prefix})
	require.NoError(t, err)
	byName := map[string]types.MetricAlarm{}
	for _, alarm := range output.MetricAlarms {
		for _, q := range alarm.Metrics {
			if q.MetricStat != nil { // the provider sends dimensions in any order
				slices.SortFunc(q.MetricStat.Metric.Dimensions, func(a, b types.Dimension) int { return strings.Compare(*a.Name, *b.Name) })
			}
		}
		byName[fleetsName.ReplaceAllString(*alarm.AlarmName, "")] = alarm
	}
	return byName
}

type scalingPolicy struct {
	PolicyName, PolicyARN string
	Steps                 struct {
		AdjustmentType string
		Cooldown       *int
	} `json:"StepScalingPolicyConfiguration"`
}

// scalingPolicies asks moto, since the state shows a cooldown of 0 whether or not one was sent.
func scalingPolicies(t *testing.T, endpoint, service string) map[string]scalingPolicy {
	var output struct{ ScalingPolicies []scalingPolicy }
	callAutoScaling(t, endpoint, "DescribeScalingPolicies", fmt.Sprintf(`{"ServiceNamespace": "ecs", "ResourceId": %q}`, service), &output)
	byName := map[string]scalingPolicy{}
	for _, policy := range output.ScalingPolicies {
		byName[policy.PolicyName] = policy
	}
	return byName
}

func callAutoScaling(t *testing.T, endpoint, operation, input string, output any) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint, strings.NewReader(input))
	require.NoError(t, err)
	request.Header = http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=testing/20300101/eu-west-1/application-autoscaling/aws4_request"},
		"Content-Type":  {"application/x-amz-json-1.1"},
		"X-Amz-Target":  {"AnyScaleFrontendService." + operation},
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode, operation)
	require.NoError(t, json.NewDecoder(response.Body).Decode(output))
}

// replaced returns the addresses that a printed plan replaces.
func replaced(plan string) (addresses []string) {
	for _, match := range regexp.MustCompile(`# (\S+) (?:must|will) be replaced`).FindAllStringSubmatch(plan, -1) {
		addresses = append(addresses, match[1])
	}
	return addresses
}
