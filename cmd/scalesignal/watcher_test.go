package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

func TestCheckPushesOnceAndSaysWhatAndWhere(t *testing.T) {
	where := map[string]string{"cloudwatch": "CloudWatch namespace", "gcm": "Cloud Monitoring project", "azure": "Azure Monitor stream"}
	for _, kind := range clouds.All() {
		t.Run(kind.Name, func(t *testing.T) {
			term := newTerminal(t, kind.Start)
			t.Setenv("SCALESIGNAL_FLEET", "overridden")
			t.Setenv("SCALESIGNAL_SLOTS", "8")
			t.Setenv("SCALESIGNAL_INSTANCE", "a-live-worker")
			require.Zero(t, term.run(append(listFlags(t), "check", "--detail")...), term.stderr.String())

			assert.Contains(t, term.stdout.String(), "Sent to "+where[kind.Name])
			assert.Regexp(t, `cluster.jobs.queued +12\n`, term.stdout.String())
			assert.Regexp(t, `cluster.queue.jobs queue="mail" state="running" +3\n`, term.stdout.String())
			assert.Equal(t, 1, term.cloud.Traffic().Requests)
			require.Len(t, term.cloud.Series(), 1)
			assert.Empty(t, term.cloud.Reading("orders", time.Now().Add(time.Minute)), "no gauge joins the fleet's")
			for _, series := range term.cloud.Series() {
				assert.Equal(t, "orders", series.Fleet)
				assert.NotEqual(t, "a-live-worker", series.Instance)
				assert.Contains(t, series.Name, "collection_errors")
			}
		})
	}
}

func TestCheckChangesNoAlertWhenTheStoreFails(t *testing.T) {
	for _, kind := range clouds.All() {
		term := newTerminal(t, kind.Start)
		assert.Equal(t, 1, term.run("check", "--fleet=orders", "--source=asynq", "--store-url=redis://:wrong@"+scriptedRedis(t)))
		assert.Contains(t, term.stdout.String(), "Sent to")
		series := term.cloud.Series()
		require.Len(t, series, 1, kind.Name)
		assert.Contains(t, series[0].Name, "collection_errors")
		assert.Zero(t, series[0].Samples[0].Value)
	}
}

func TestOnlyADashboardReadsWhatCheckSends(t *testing.T) {
	files, err := filepath.Glob("../../terraform/*/*.tf")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		if name := filepath.Base(file); name != "dashboard.tf" && name != "main.tf" { // main.tf only names the metrics
			assert.NotContains(t, string(content), "collection_errors", file)
		}
	}
}

func TestDryRunNeedsNoSink(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	term.platform.openSink = nil
	require.Zero(t, term.run(append(listFlags(t), "check", "--dry-run", "--sink=cloudwatch")...), term.stderr.String())
	assert.Regexp(t, `(?s)cluster.jobs.queued +12\n.*Nothing was sent`, term.stdout.String())
	assert.Equal(t, 1, term.run("check", "--dry-run", "--store-url=redis://:wrong@"+scriptedRedis(t)))
}

func TestCheckNamesBothFailures(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	term.cloud.SetFault(sinktest.Deny)
	assert.Equal(t, 1, term.run("check", "--fleet=orders", "--source=asynq", "--store-url=redis://:wrong@"+scriptedRedis(t)))
	assert.Regexp(t, "cannot read Redis at .*WRONGPASS.*check the user and password", term.stderr.String())
	assert.Regexp(t, "cannot send to CloudWatch.*allow cloudwatch:PutMetricData", term.stderr.String())
	assert.Empty(t, term.stdout.String())
}

// checkSource runs check on a store that no setting could name.
func checkSource(term *terminal, config core.Config, source core.SourceFunc) error {
	return checkStore(term, config, source)
}

func checkStore(term *terminal, config core.Config, source core.Source) error {
	sink, err := term.platform.openSink(term.t.Context())
	require.NoError(term.t, err)
	config.Fleet, config.Watcher, config.Logger = "orders", true, slog.New(slog.DiscardHandler)
	return check(term.t.Context(), &watcher{config, &store{source: source, where: "the store"}, sink}, &term.stdout)
}

func TestCheckFailsOnAnAnswerThatOnlyTheSamplerRefuses(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	err := checkSource(term, core.Config{}, func(context.Context) ([]core.QueueDepth, error) { return make([]core.QueueDepth, 2), nil })
	require.ErrorContains(t, err, "return one entry for each queue")
	assert.Equal(t, 1, term.cloud.Traffic().Requests)
}

func TestCheckNamesTheFixForASlowStore(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	err := checkSource(term, core.Config{ReadTimeout: time.Millisecond}, func(ctx context.Context) ([]core.QueueDepth, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	assert.ErrorContains(t, err, "cannot read the store: no answer within 1ms; the store has half an interval")
}

func TestCheckPointsOutAQueueThatTheStoreDoesNotList(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.NoError(t, checkSource(term, core.Config{Queues: []string{"mail", "mial"}}, func(context.Context) ([]core.QueueDepth, error) {
		return []core.QueueDepth{{Queue: "mail"}}, nil
	}))
	assert.Contains(t, term.stdout.String(), `does not list queue "mial"`)
	assert.NotContains(t, term.stdout.String(), `queue "mail"`, "it is listed")
	assert.NotContains(t, term.stdout.String(), `="mail"`, "without --detail no series names it")
}

func TestCheckPointsOutSettingsForAQueueThatTheStoreDoesNotList(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	sizing := &core.Sizing{TargetWait: time.Hour, PerQueue: map[string]core.QueueSizing{"mial": {TargetWait: time.Minute}}}
	require.NoError(t, checkSource(term, core.Config{Slots: 8, Sizing: sizing}, func(context.Context) ([]core.QueueDepth, error) {
		return []core.QueueDepth{{Queue: "mail"}}, nil
	}))
	assert.Contains(t, term.stdout.String(), `does not list queue "mial"`)
}

func TestRunPushesAndAnswersOnPort(t *testing.T) {
	term := newTerminal(t, clouds.Azure)
	t.Setenv("PORT", "8080")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	term.platform.listen = func(_, address string) (net.Listener, error) {
		assert.Equal(t, ":8080", address)
		return listener, nil
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	args, status := append(listFlags(t), "run"), make(chan int, 1)
	go func() { status <- term.runUntil(ctx, args...) }()

	response, err := (&http.Client{Timeout: time.Minute}).Get("http://" + listener.Addr().String())
	require.NoError(t, err)
	response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	require.Eventually(t, func() bool { return term.cloud.Reading("orders", time.Now())[core.MetricQueued] == 12 }, time.Minute, time.Millisecond)
	stop()
	assert.Zero(t, <-status)
}

func TestRunOutlivesADeniedPush(t *testing.T) {
	term := newTerminal(t, clouds.GCM)
	term.cloud.SetFault(sinktest.Deny)
	assert.Zero(t, term.watchUntil("event=push_failed", listFlags(t)...))
	assert.Contains(t, term.stderr.String(), "roles/monitoring.metricWriter")
}

func TestWrongSettingsAreNamed(t *testing.T) {
	const postgres, redis = "--store-url=postgres://127.0.0.1/db", "--store-url=redis://127.0.0.1"
	for want, flags := range map[string][]string{
		"SCALESIGNAL_FLEET (--fleet) is not set":              {"--fleet="},
		`SCALESIGNAL_INTERVAL is "7"`:                         {"--interval-seconds=7"},
		`(--source) is "kafka": use one of asynq, `:           {"--source=kafka"},
		"SCALESIGNAL_STORE_URL (--store-url) is not set":      {"--source=river"},
		"use postgres://USER:PASSWORD@HOST":                   {"--source=river", redis},
		"use redis://USER:PASSWORD@HOST":                      {"--source=asynq", postgres},
		"SCALESIGNAL_SQL_QUERY":                               {"--source=sql", postgres},
		`(--river-max-queued) is "many"`:                      {"--source=river", postgres, "--river-max-queued=many"},
		`(--river-rescue-after) is "60"`:                      {"--source=river", postgres, "--river-rescue-after=60"},
		"name the lists":                                      {"--source=redis-list", redis},
		"name the streams":                                    {"--source=redis-stream", redis},
		"SCALESIGNAL_STREAM_GROUP":                            {"--source=redis-stream", redis, "--queues=a"},
		"a duration with its unit":                            {"--source=redis-stream", redis, "--queues=a", "--stream-group=g", "--stream-claim-timeout=5"},
		`(--sink) is "statsd": use one of azure, cloudwatch,`: {"--source=asynq", redis, "--sink=statsd"},
		`SCALESIGNAL_CLOUDWATCH_NAMESPACE is "AWS/ECS"`:       {"--source=asynq", redis, "--sink=cloudwatch", "--cloudwatch-namespace=AWS/ECS"},
		`SCALESIGNAL_GCM_PROJECT is "My Project"`:             {"--source=asynq", redis, "--sink=gcm", "--gcm-project=My Project"},
		`SCALESIGNAL_AZURE_RULE_ID is "my-rule"`:              {"--source=asynq", redis, "--sink=azure", "--azure-rule-id=my-rule"},
		"(--target-wait-seconds) is not set":                  {"--startup-seconds=30"},
		`SCALESIGNAL_SLOTS is "0"`:                            {"--target-wait-seconds=140", "--slots-per-instance=0"},
		`SCALESIGNAL_TARGET_WAIT is "0"`:                      {"--target-wait-seconds=0"},
		"unknown flag: --slots; see scalesignal check --help": {"--slots=8"},
	} {
		term := newTerminal(t, clouds.CloudWatch)
		term.platform.openSink = openSink // each case is refused before any search for credentials
		assert.Equal(t, 1, term.run(append([]string{"check", "--fleet=orders"}, flags...)...))
		assert.Contains(t, term.stderr.String(), want)
	}
}

// A source's own settings may stand on its store's page.
func TestEverySettingIsDocumented(t *testing.T) {
	pages, err := filepath.Glob("../../docs/stores/*.md")
	require.NoError(t, err)
	var all []byte
	for _, page := range append(pages, "../../docs/command.md") {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		all = append(all, content...)
	}
	text := string(all)
	for _, s := range allSettings() {
		assert.True(t, strings.Contains(text, "`--"+s.flag+"`") || strings.Contains(text, "`"+s.variable+"`"), "%s is not documented", s)
	}
}
