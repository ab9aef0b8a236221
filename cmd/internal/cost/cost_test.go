package cost

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

const minutesPerMonth = 730 * 60

func tenWorkers() Fleet {
	return Fleet{Name: "orders-prod", Instances: 10, IntervalSeconds: 10, Queues: []string{"default"}, JobKinds: 1}
}

func estimate(t *testing.T, fleet Fleet, prices Prices) (healthy, backlog, gcm, azure Line) {
	t.Helper()
	report, err := Estimate(t.Context(), fleet, prices)
	require.NoError(t, err)
	require.Len(t, report.Lines, 4)
	return report.Lines[0], report.Lines[1], report.Lines[2], report.Lines[3]
}

// The figures here follow from the sinks' documented cadence, not from running them.
func TestCountsAgreeWithTheDocumentedCadence(t *testing.T) {
	// Nine gauges, two outcomes of a job and the error counter.
	const series = 12
	for _, seconds := range []int{10, 15, 20, 30, 60} {
		fleet := tenWorkers()
		fleet.IntervalSeconds = seconds
		ticks := int64(60 / seconds)
		healthy, backlog, gcm, azure := estimate(t, fleet, ListPrices())

		assert.EqualValues(t, 10*minutesPerMonth, healthy.Requests)
		assert.EqualValues(t, series+1, healthy.Series, "with instance.jobs.ended.all")
		assert.EqualValues(t, series+2, backlog.Series, "and instance.slots.free.sample")
		for _, line := range []Line{backlog, gcm, azure} {
			assert.Equal(t, 10*minutesPerMonth*ticks, line.Requests, line.title)
		}
		assert.EqualValues(t, 10*series, gcm.Series)
		assert.EqualValues(t, 10*series, azure.Series)
		assert.Equal(t, 10*minutesPerMonth*8*(3*ticks+series-3), gcm.BytesBilled)
	}
}

func TestATargetAddsThreeGaugesAndNoRequest(t *testing.T) {
	const ticks = 6
	watcherAlone := tenWorkers()
	watcherAlone.Instances, watcherAlone.Watcher = 0, true
	for processes, fleet := range map[int64]Fleet{10: tenWorkers(), 1: watcherAlone} {
		healthy, backlog, gcm, azure := estimate(t, fleet, ListPrices())
		fleet.TargetWaitSeconds = 140
		sizedHealthy, sizedBacklog, sizedGCM, sizedAzure := estimate(t, fleet, ListPrices())

		assert.Equal(t, healthy.Series+3, sizedHealthy.Series)
		assert.Equal(t, backlog.Series+3, sizedBacklog.Series)
		assert.Equal(t, processes*minutesPerMonth, sizedHealthy.Requests)
		assert.Equal(t, processes*minutesPerMonth*ticks, sizedBacklog.Requests)
		assert.Equal(t, gcm.BytesBilled+processes*minutesPerMonth*3*8, sizedGCM.BytesBilled, "a point a minute")
		assert.Equal(t, azure.Series+3*processes, sizedAzure.Series)
	}
}

func TestDollars(t *testing.T) {
	healthy, backlog, gcm, azure := estimate(t, tenWorkers(), Prices{CloudWatchMetric: 2, CloudWatchRequests: 1, GCMMiB: 100, AzureGB: 1000})
	assert.Equal(t, 2*13+438.0, healthy.Dollars)
	assert.Equal(t, 2*14+2628.0, backlog.Dollars)
	assert.Equal(t, 9022.52, gcm.Dollars) // 94,608,000 bytes are 90.2252 MiB
	assert.InDelta(t, float64(azure.BytesBilled)/1e6, azure.Dollars, 0.005)
}

func TestMultiplyingOneWorkerEqualsRunningAFleetForLonger(t *testing.T) {
	fleet := tenWorkers()
	fleet.Instances, fleet.Watcher, fleet.Detail, fleet.Queues, fleet.JobKinds = 3, true, true, []string{"a", "b"}, 2
	for _, kind := range clouds.All() {
		for _, backlog := range []bool{false, true} {
			month, err := trial{fleet, backlog, kind.Start, 5 * time.Minute}.month(t.Context())
			require.NoError(t, err)
			whole, err := trial{fleet, backlog, kind.Start, 20 * time.Minute}.run(t.Context(), worker, worker, worker, watcher)
			require.NoError(t, err)

			assert.Zero(t, whole.Invalid)
			assert.EqualValues(t, whole.sharedSeries+whole.ownSeries, month.Series, kind.Name)
			assert.EqualValues(t, 3*730*whole.Requests, month.Requests, kind.Name)
			// Cumulative counts gain digits as they grow.
			assert.InEpsilon(t, 3*730*whole.Bytes, month.BytesSent, 0.03, kind.Name)
			assert.InDelta(t, 3*730*whole.BilledBytes, month.BytesBilled, 0.03*float64(month.BytesBilled), kind.Name)
		}
	}
}

func TestEveryInputThatAddsSeriesCostsMore(t *testing.T) {
	base, err := Estimate(t.Context(), tenWorkers(), ListPrices())
	require.NoError(t, err)
	for name, change := range map[string]func(*Fleet){
		"detail":  func(f *Fleet) { f.Detail = true },
		"watcher": func(f *Fleet) { f.Watcher = true },
		"queues":  func(f *Fleet) { f.Queues = []string{"default", " mail"} },
		"kinds":   func(f *Fleet) { f.JobKinds = 2 },
	} {
		fleet := tenWorkers()
		change(&fleet)
		report, err := Estimate(t.Context(), fleet, ListPrices())
		require.NoError(t, err)
		for i, line := range report.Lines {
			assert.Greater(t, line.Dollars, base.Lines[i].Dollars, "%s on %s", name, line.title)
		}
	}
}

func TestRefusalsNameTheFlag(t *testing.T) {
	for want, change := range map[string]func(*Fleet, *Prices){
		"--instances is 0":             func(f *Fleet, _ *Prices) { f.Instances = 0 },
		"--instances is 100001":        func(f *Fleet, _ *Prices) { f.Instances = 100_001 },
		"--interval-seconds is 0":      func(f *Fleet, _ *Prices) { f.IntervalSeconds = 0 },
		"--interval-seconds is 12":     func(f *Fleet, _ *Prices) { f.IntervalSeconds = 12 },
		`--fleet is ""`:                func(f *Fleet, _ *Prices) { f.Name = "" },
		`--queues is []`:               func(f *Fleet, _ *Prices) { f.Queues = nil },
		`--queues is ["a" "a"]`:        func(f *Fleet, _ *Prices) { f.Queues = []string{"a", " a"} },
		"--job-kinds is 51":            func(f *Fleet, _ *Prices) { f.JobKinds = 51 },
		"--target-wait-seconds is 0.5": func(f *Fleet, _ *Prices) { f.TargetWaitSeconds = 0.5 },
		"--price-gcm-mib is -1":        func(_ *Fleet, p *Prices) { p.GCMMiB = -1 },
		"--price-azure-gb is NaN":      func(_ *Fleet, p *Prices) { p.AzureGB = math.NaN() },
	} {
		fleet, prices := tenWorkers(), ListPrices()
		change(&fleet, &prices)
		_, err := Estimate(t.Context(), fleet, prices)
		require.ErrorContains(t, err, want)
	}
}
