package prometheus_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/scrape"
)

const (
	token = "0f3c9a7be1d24c58"

	patience, pollEvery = time.Minute, 100 * time.Millisecond
)

// A process describes one scrape target.
type process struct {
	watcher       bool
	busy, waiting int
	source        core.Source // in place of the fleet's
	otherToken    bool        // so Prometheus cannot scrape it
}

func store(depth core.QueueDepth) *coretest.Source {
	source := &coretest.Source{}
	depth.Queue = "default"
	source.Set(depth)
	return source
}

func failingStore() core.Source {
	return core.SourceFunc(func(context.Context) ([]core.QueueDepth, error) { return nil, errors.New("connection refused") })
}

func hangingStore() core.Source {
	return core.SourceFunc(func(ctx context.Context) ([]core.QueueDepth, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
}

func (p process) start(t *testing.T, fleet string, source core.Source) (*core.Sampler, *httptest.Server) {
	t.Helper()
	config := core.Config{Fleet: fleet, Watcher: p.watcher, Slots: max(p.busy, 1), Source: source, Logger: slog.New(slog.DiscardHandler)}
	if p.source != nil {
		config.Source = p.source
	}
	sampler, err := core.New(config)
	require.NoError(t, err)
	worker := sampler.Worker()
	for range p.busy {
		worker.Begin(core.Job{})
	}
	for range p.waiting {
		go func() { _ = worker.Do(t.Context(), core.Job{}, func(context.Context) error { return nil }) }()
	}
	require.Eventually(t, func() bool { return worker.Stats().Waiting == p.waiting }, patience, time.Millisecond)

	access := scrape.Config{Token: token}
	if p.otherToken {
		access.Token = "another-token"
	}
	handler, err := scrape.New(sampler, access)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.Close()
		assert.NoError(t, sampler.Shutdown(context.Background()))
	})
	return sampler, server
}

type prometheus string

// startPrometheus uses the manual's configuration and alerts, with their waits cut short.
func startPrometheus(t *testing.T, servers ...*httptest.Server) prometheus {
	t.Helper()
	var targets []string
	for _, server := range servers {
		targets = append(targets, strconv.Quote(server.Listener.Addr().String()))
	}
	config := fromManual(t, "yaml", "scrape_configs:")
	config = replace(t, config, `"worker-1:8080", "worker-2:8080", "worker-3:8080"`, strings.Join(targets, ", "))
	config = replace(t, config, "/etc/prometheus/scalesignal-token", writeFile(t, token+"\n"))
	config = replace(t, config, "scrape_interval: 10s", "scrape_interval: 1s")
	alerts := writeFile(t, replace(t, alertRules(t), "for: 5m", "for: 0s"))
	return prometheus(testenv.Prometheus(t, config+fmt.Sprintf("global: {evaluation_interval: 1s}\nrule_files: [%q]\n", alerts)))
}

// await waits until a query gives exactly these values.
func (p prometheus) await(t *testing.T, query string, want ...float64) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		response, err := http.PostForm(string(p)+"/api/v1/query", url.Values{"query": {query}})
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		var reply struct {
			Data struct {
				Result []struct{ Value [2]json.Number }
			}
		}
		require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
		var got []float64
		for _, series := range reply.Data.Result {
			value, err := series.Value[1].Float64()
			require.NoError(t, err)
			got = append(got, value)
		}
		assert.Equal(t, want, got)
	}, patience, pollEvery, query)
}

func firing(alert, fleet string) string {
	return fmt.Sprintf(`ALERTS{alertname=%q,alertstate="firing",fleet=%q}`, alert, fleet)
}

func TestThreeWorkersThroughAnOutageAndADeparture(t *testing.T) {
	t.Parallel()
	source := store(core.QueueDepth{Queued: 12, Running: 8})
	var servers []*httptest.Server
	for _, p := range []process{{busy: 1}, {busy: 2}, {busy: 3, waiting: 2}} {
		_, server := p.start(t, manualFleet, source)
		servers = append(servers, server)
	}
	prometheus, demand := startPrometheus(t, servers...), demandQuery(t)

	prometheus.await(t, "scalesignal_cluster_jobs_queued", 12, 12, 12)
	prometheus.await(t, "max(scalesignal_cluster_jobs_queued)", 12)
	prometheus.await(t, demand, 20)
	prometheus.await(t, `ALERTS{alertname!="SizeUnknown"}`)

	source.Fail(errors.New("connection refused"))
	prometheus.await(t, "scalesignal_cluster_store_readable", 0, 0, 0)
	prometheus.await(t, demand)
	prometheus.await(t, "sum(scalesignal_instance_slots_busy)", 6)
	prometheus.await(t, firing("QueueDepthUnknown", manualFleet), 1)

	source.Fail(nil)
	prometheus.await(t, demand, 20)
	prometheus.await(t, `ALERTS{alertname!="SizeUnknown"}`)

	servers[2].Close()
	prometheus.await(t, "sum(scalesignal_instance_slots_busy)", 3)
	prometheus.await(t, demand, 20)
	source.Set(core.QueueDepth{Queue: "default", Queued: 12, Running: 500})
	prometheus.await(t, "min(scalesignal_cluster_jobs_running)", 500)
	prometheus.await(t, demand, 20)
	source.Set(core.QueueDepth{Queue: "default", Queued: 12, Running: 3})
	prometheus.await(t, demand, 15)
}

func TestDemandAndTheAlertInEverySituation(t *testing.T) {
	t.Parallel()
	watcher, muteStore := process{watcher: true}, store(core.QueueDepth{})
	fleets := map[string]struct {
		depth     core.QueueDepth
		processes []process
		demand    []float64 // empty: no value
		alerts    bool
	}{
		"idle":                  {core.QueueDepth{}, []process{{}, {}}, []float64{0}, false},
		"not-claiming":          {core.QueueDepth{Queued: 12}, []process{{}, {}}, []float64{12}, true},
		"one-blind":             {core.QueueDepth{Queued: 12, Running: 5}, []process{{busy: 2}, {busy: 3, source: failingStore()}}, []float64{17}, false},
		"one-hung":              {core.QueueDepth{Queued: 12, Running: 5}, []process{{busy: 2}, {busy: 3, source: hangingStore()}}, []float64{17}, false},
		"all-blind":             {core.QueueDepth{}, []process{{busy: 2, source: failingStore()}, {watcher: true, source: failingStore()}}, nil, false},
		"watcher-and-workers":   {core.QueueDepth{Queued: 12, Running: 3}, []process{watcher, {busy: 2, waiting: 1}}, []float64{15}, false},
		"watcher-alone":         {core.QueueDepth{Queued: 12}, []process{watcher, watcher}, []float64{12}, true},
		"watcher-alone-idle":    {core.QueueDepth{}, []process{watcher}, []float64{0}, false},
		"watcher-and-mute":      {core.QueueDepth{Queued: 12, Running: 3}, []process{watcher, {busy: 3, otherToken: true, source: muteStore}}, []float64{15}, false},
		"uncounted-and-watcher": {core.QueueDepth{Queued: 12, RunningUnknown: true}, []process{watcher}, nil, true},
		"leftover-claims":       {core.QueueDepth{Queued: 12, Running: 500}, []process{{busy: 2}}, []float64{14}, false},
		"uncounted-and-working": {core.QueueDepth{Queued: 12, RunningUnknown: true}, []process{{busy: 2}}, []float64{14}, false},
	}
	var servers []*httptest.Server
	var snapshots []core.Snapshot
	for name, fleet := range fleets {
		for _, p := range fleet.processes {
			sampler, server := p.start(t, name, store(fleet.depth))
			servers = append(servers, server)
			if !p.otherToken {
				snapshots = append(snapshots, sampler.Sample(t.Context()))
			}
		}
	}
	sampled := time.Now()
	prometheus := startPrometheus(t, servers...)
	// So that "no value" cannot mean "not scraped yet".
	prometheus.await(t, "count(up)", float64(len(servers)))
	prometheus.await(t, "sum(up)", float64(len(servers)-1))
	prometheus.await(t, `count(ALERTS{alertname="JobsQueuedNoneRunning"})`, 3)

	for name, fleet := range fleets {
		t.Run(name, func(t *testing.T) {
			prometheus.await(t, replace(t, demandQuery(t), manualFleet, name), fleet.demand...)

			var reference, alert []float64
			if demand, known := scaling.Combine(name, sampled, snapshots).Demand(); known {
				reference = []float64{demand}
			}
			assert.Equal(t, fleet.demand, reference, "package scaling disagrees")

			if fleet.alerts {
				alert = []float64{1}
			}
			prometheus.await(t, firing("JobsQueuedNoneRunning", name), alert...)
		})
	}
	assert.Zero(t, muteStore.Reads(), "a scrape with the wrong token read the store")
}

func TestTheWholeCatalogPassesPromtool(t *testing.T) {
	sink := &coretest.Sink{}
	sink.Fail(errors.New("refused"))
	sampler := agedSampler(t, mature, core.Config{Fleet: manualFleet, Slots: 1, Source: store(core.QueueDepth{}), Sinks: []core.Sink{sink}})
	require.Error(t, sampler.Flush(t.Context()))
	worker := sampler.Worker()
	require.NoError(t, worker.Do(t.Context(), core.Job{HasReadyAge: true}, func(context.Context) error { return nil }))
	worker.RecordPoll(core.Poll{Outcome: core.PollEmpty})
	worker.RecordTakeover("expired")
	worker.RecordHandOver("shutdown")
	worker.RecordCompensation("email", nil)
	sampler.RecordRequest(core.Request{})

	handler, err := scrape.New(sampler, scrape.Config{AllowAnonymous: true})
	require.NoError(t, err)
	page := httptest.NewRecorder()
	handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, len(core.Catalog()), strings.Count(page.Body.String(), "# TYPE "))
	promtool(t, page.Body.String(), "check", "metrics")
}
