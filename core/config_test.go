package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
)

func TestWrongConfigNamesFieldValueAndWhatIsAllowed(t *testing.T) {
	sink := &coretest.Sink{}
	for want, spoil := range map[string]func(*core.Config){
		`Fleet is "": use 1 to 200 printable ASCII`:                                  func(c *core.Config) { c.Fleet = "" },
		`Fleet is "orders ": use 1 to 200`:                                           func(c *core.Config) { c.Fleet = "orders " },
		`Fleet is "注文": use 1 to 200`:                                                func(c *core.Config) { c.Fleet = "注文" },
		`Instance is "a\nb": use 1 to 200`:                                           func(c *core.Config) { c.Instance = "a\nb" },
		`Slots is 0: use the number of jobs`:                                         func(c *core.Config) { c.Slots = 0 },
		`Slots is -2: use the number of jobs`:                                        func(c *core.Config) { c.Slots, c.Watcher = -2, true },
		`Interval is 10ns: use the time between reads, 10, 15, 20, 30 or 60 seconds`: func(c *core.Config) { c.Interval = 10 },
		`Interval is 5s: use the time`:                                               func(c *core.Config) { c.Interval = 5 * time.Second },
		`Interval is 12s: use the time`:                                              func(c *core.Config) { c.Interval = 12 * time.Second },
		`Interval is 2m0s: use the time`:                                             func(c *core.Config) { c.Interval = 2 * time.Minute },
		`ReadTimeout is 6s: use a positive duration of at mo`:                        func(c *core.Config) { c.ReadTimeout = 6 * time.Second },
		`ReadTimeout is -1s: use a positive`:                                         func(c *core.Config) { c.ReadTimeout = -time.Second },
		`Queues is ["a" "a"]: list each queue once`:                                  func(c *core.Config) { c.Queues = []string{"a", "a"} },
		`Queues is [""]: list each queue once`:                                       func(c *core.Config) { c.Queues = []string{""} },
		`MaxLabelValues is 50001: use 1 to 50000`:                                    func(c *core.Config) { c.MaxLabelValues = 50_001 },
		`MaxSeries is 19: use 20 or more`:                                            func(c *core.Config) { c.MaxSeries = 19 },
		`Source is a nil *coretest.Source: use a working`:                            func(c *core.Config) { c.Source = (*coretest.Source)(nil) },
		`MeterProvider is a nil *metric.MeterProvider`:                               func(c *core.Config) { c.MeterProvider = (*sdkmetric.MeterProvider)(nil) },
		`Sinks[0] is nil: use a working sink`:                                        func(c *core.Config) { c.Sinks = []core.Sink{(*coretest.Sink)(nil)} },
		`Sinks[1] is nil: use a working sink`:                                        func(c *core.Config) { c.Sinks = []core.Sink{sink, nil} },
		`Sinks[1] is a repeat of an earlier sink: list each`:                         func(c *core.Config) { c.Sinks = []core.Sink{sink, sink} },
	} {
		config := core.Config{Fleet: "orders", Slots: 1}
		spoil(&config)
		_, err := core.New(config)
		require.ErrorContains(t, err, "scalesignal: Config."+want)
		assert.Equal(t, 1, strings.Count(err.Error(), "scalesignal:"), "one fault, one message: %v", err)
	}

	_, err := core.New(core.Config{Fleet: strings.Repeat("x", 201)})
	require.ErrorContains(t, err, "Config.Fleet")
	require.ErrorContains(t, err, "Config.Slots", "every fault is reported at once")
}

func TestDefaults(t *testing.T) {
	t.Setenv("SCALESIGNAL_INTERVAL", "60") // New reads no environment
	queues := []string{"a"}
	r := newRig(t, core.Config{Queues: queues})
	queues[0] = "changed"
	config := r.Config()
	assert.Equal(t, []string{"a"}, config.Queues)
	assert.Equal(t, 10*time.Second, config.Interval)
	assert.Equal(t, 5*time.Second, config.ReadTimeout)
	assert.NotEqual(t, config.Instance, newRig(t, core.Config{}).Config().Instance)
}

// setOnlyEnv sets the variables given without their prefix, and empties the rest.
func setOnlyEnv(t *testing.T, values map[string]string) {
	t.Helper()
	for _, name := range []string{"FLEET", "INSTANCE", "SLOTS", "WATCHER", "QUEUES", "INTERVAL", "DETAIL"} {
		t.Setenv("SCALESIGNAL_"+name, values[name])
	}
}

func TestConfigFromEnv(t *testing.T) {
	for _, test := range []struct {
		env  map[string]string
		want core.Config
	}{
		{nil, core.Config{}},
		{
			map[string]string{"FLEET": " orders\r\n", "INSTANCE": "one", "SLOTS": "8", "QUEUES": "a, b c", "INTERVAL": "15", "DETAIL": "True"},
			core.Config{Fleet: "orders", Instance: "one", Slots: 8, Queues: []string{"a", "b c"}, Interval: 15 * time.Second, Detail: true},
		},
		{map[string]string{"SLOTS": "Unlimited", "INTERVAL": "1m"}, core.Config{Slots: core.Unlimited, Interval: time.Minute}},
		{map[string]string{"WATCHER": "1", "INTERVAL": "30S"}, core.Config{Watcher: true, Interval: 30 * time.Second}},
	} {
		setOnlyEnv(t, test.env)
		got, err := core.ConfigFromEnv()
		require.NoError(t, err)
		assert.Equal(t, test.want, got)
	}
}

func TestWrongEnvironmentNamesVariableValueAndWhatIsAllowed(t *testing.T) {
	for _, test := range [][3]string{
		{"FLEET", "bestellungen-ü", "use 1 to 200 printable ASCII"},
		{"INSTANCE", "ü", "use 1 to 200 printable ASCII"},
		{"SLOTS", "0", "use the number of jobs"},
		{"SLOTS", "-1", "use the number of jobs"},
		{"SLOTS", "8.5", "use the number of jobs"},
		{"WATCHER", "maybe", "use true or false"},
		{"DETAIL", "2", "use true or false"},
		{"QUEUES", "a,,b", "list each queue once"},
		{"INTERVAL", "0", "use the time between reads, 10, 15"},
		{"INTERVAL", "45", "use the time between reads, 10, 15"},
		{"INTERVAL", "soon", "use the time between reads, 10, 15"},
	} {
		setOnlyEnv(t, map[string]string{test[0]: test[1]})
		_, err := core.ConfigFromEnv()
		require.ErrorContains(t, err, "SCALESIGNAL_"+test[0]+` is "`+test[1]+`": `+test[2])
	}
}

func TestBadSizingIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*core.Config){
		"Sizing.TargetWait is 0s: use how long":            func(c *core.Config) { c.Sizing.TargetWait = 0 },
		"Sizing.TargetWait is 90ns":                        func(c *core.Config) { c.Sizing.TargetWait = 90 },
		"Sizing.Startup is 2h0m0s":                         func(c *core.Config) { c.Sizing.Startup = 2 * time.Hour },
		"Sizing.Hold is -1s":                               func(c *core.Config) { c.Sizing.Hold = -time.Second },
		"Sizing.JobDuration is 5ns":                        func(c *core.Config) { c.Sizing.JobDuration = 5 },
		"Sizing.TargetUtilization is 70: use the greatest": func(c *core.Config) { c.Sizing.TargetUtilization = 70 },
		"Sizing.Min is 9: use at most":                     func(c *core.Config) { c.Sizing.Min, c.Sizing.Max = 9, 8 },
		"Sizing.PlatformHold is -1s":                       func(c *core.Config) { c.Sizing.PlatformHold = -time.Second },
		"Sizing.Max is -1":                                 func(c *core.Config) { c.Sizing.Max = -1 },
		"Sizing.Slots is -1":                               func(c *core.Config) { c.Sizing.Slots = -1 },
		`for the slots of "a"`:                             func(c *core.Config) { c.Sizing.PerQueue["a"] = core.QueueSizing{Slots: -1} },
		`for the target of "a"`:                            func(c *core.Config) { c.Sizing.PerQueue["a"] = core.QueueSizing{TargetWait: 30} },
		`the fleet's queues, which "b" is not`:             func(c *core.Config) { c.Sizing.PerQueue["b"] = core.QueueSizing{} },
	} {
		config := core.Config{
			Fleet: "orders", Slots: 8, Queues: []string{"a"}, Sizing: &core.Sizing{TargetWait: time.Minute, PerQueue: map[string]core.QueueSizing{}},
		}
		edit(&config)
		_, err := core.New(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestSizingFromTheEnvironment(t *testing.T) {
	for name, value := range map[string]string{"SLOTS": "8", "MIN_INSTANCES": "2", "PLATFORM_HOLD": "5m", "DRAINS": "true", "WATCHER_SIZES": "true"} {
		t.Setenv("SCALESIGNAL_"+name, value)
	}
	config, err := core.ConfigFromEnv()
	require.NoError(t, err)
	assert.Nil(t, config.Sizing, "what only describes the fleet asks for no size")

	for name, value := range map[string]string{
		"TARGET_WAIT": "2m", "STARTUP": "45", "JOB_DURATION": "0.25", "HOLD": "600S", "TARGET_UTILIZATION": "0.5", "MAX_INSTANCES": "20",
		"PER_QUEUE": `{"mail": {"target_wait_seconds": 30, "slots": null}, "video": {"slots": 2}}`,
	} {
		t.Setenv("SCALESIGNAL_"+name, value)
	}
	config, err = core.ConfigFromEnv()
	require.NoError(t, err)
	assert.Equal(t, &core.Sizing{
		TargetWait: 2 * time.Minute, Startup: 45 * time.Second, JobDuration: 250 * time.Millisecond, Hold: 10 * time.Minute, TargetUtilization: 0.5, Max: 20,
		Min: 2, PlatformHold: 5 * time.Minute, Drains: true, WatcherOnly: true,
		PerQueue: map[string]core.QueueSizing{"mail": {TargetWait: 30 * time.Second}, "video": {Slots: 2}},
	}, config.Sizing)

	for name, values := range map[string][]string{
		"TARGET_WAIT": {"0", "soon", "NaN", "1e30"}, "TARGET_UTILIZATION": {"70", "NaN", "0,7"}, "MAX_INSTANCES": {"0", "1.5", "Inf", "2m"},
		"MIN_INSTANCES": {"-1", "none"}, "PLATFORM_HOLD": {"-1", "25h", "long"}, "DRAINS": {"maybe"},
		"PER_QUEUE": {`{"a": {"wait": 1}}`, `{"a": {"slots": 1.5}}`, `{"a": {"target_wait_seconds": 1e30}}`, `{} {}`, `a=1`},
	} {
		for _, value := range values {
			t.Run(name+"="+value, func(t *testing.T) {
				t.Setenv("SCALESIGNAL_"+name, value)
				_, err := core.ConfigFromEnv()
				assert.ErrorContains(t, err, "SCALESIGNAL_"+name+" is")
			})
		}
	}
}
