package clouds_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

var (
	chaosLong = flag.Bool("chaos.long", false, "run 100 instances for a simulated day, not 10 for an hour")
	chaosSeed = flag.Uint64("chaos.seed", 1, "the seed of the chaos test")
)

// Leaks need no check of their own: synctest fails a test that leaves a goroutine behind.
func TestChaos(t *testing.T) {
	instances, length := 10, time.Hour
	if *chaosLong {
		instances, length = 100, 24*time.Hour
	}
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		synctest.Test(t, func(t *testing.T) {
			c := &chaos{rig: newRig(t, kind, 10*time.Second, *chaosSeed), struck: map[string]int{}}
			for range instances {
				c.join()
			}
			c.work()
			c.sleepToEndOfFirstFullMinute()
			for end := time.Now().Add(length); time.Now().Before(end); {
				for _, i := range c.random.Perm(len(c.troubles())) {
					c.suffer(c.troubles()[i])
				}
			}

			// Ten minutes outlast the largest step of a clock, and every window.
			time.Sleep(10 * time.Minute)
			assert.Equal(t, c.truth(), c.cloud.Reading(fleetName, time.Now()))
			c.assertEachProcessCountedOnce(kind.Name == "cloudwatch")
			assert.LessOrEqual(t, c.endedInCloud(), float64(c.ended), "a count was doubled")
			assert.Greater(t, c.endedInCloud(), 0.7*float64(c.ended))
			assert.Zero(t, c.cloud.Traffic().Invalid)
			t.Logf("%d processes, %d requests, %.0f of %d jobs counted, %d of %d readings unknown, %v",
				c.joined, c.cloud.Traffic().Requests, c.endedInCloud(), c.ended, c.unknown, c.readings, c.struck)
		})
	})
}

type chaos struct {
	*rig
	struck            map[string]int
	readings, unknown int
}

type trouble struct {
	name       string
	begin, end func()
}

func (c *chaos) troubles() []trouble {
	nothing := func() {}
	replace := func(crash bool) func() {
		return func() {
			for range 1 + c.random.IntN(len(c.live)/2) {
				c.leave(c.any(), crash)
				c.join()
			}
		}
	}
	step := func(direction time.Duration) func() {
		return func() {
			for range 1 + len(c.live)/5 {
				c.any().skew.Store(int64(direction * c.upTo(3*time.Minute)))
			}
		}
	}
	setClocks := func() {
		for _, p := range c.live {
			p.skew.Store(0)
		}
	}
	fillLogs := func(full bool) {
		for _, p := range c.live {
			p.log.full.Store(full && c.random.IntN(2) == 0)
		}
	}
	troubles := []trouble{
		{"stuck loggers", func() {
			fillLogs(true)
			c.store.Fail(io.ErrUnexpectedEOF) // so that there is something to log, as it begins and as it ends
			time.Sleep(15 * time.Second)
			c.store.Fail(nil)
		}, func() { fillLogs(false) }},
		{"store outage", func() { c.store.Fail(io.ErrUnexpectedEOF) }, func() { c.store.Fail(nil) }},
		{"crashes", replace(true), nothing},
		{"rollout", replace(false), nothing},
		{"clocks forward", step(1), setClocks},
		{"clocks back", step(-1), setClocks},
	}
	for _, fault := range []sinktest.Fault{sinktest.Throttle, sinktest.Deny, sinktest.ServerError, sinktest.Delay, sinktest.LoseReply} {
		troubles = append(troubles, trouble{string(fault), func() { c.cloud.SetFault(fault) }, func() { c.cloud.SetFault(sinktest.NoFault) }})
	}
	return troubles
}

// suffer lets one trouble run, and half the time has another strike in the middle of it.
func (c *chaos) suffer(first trouble) {
	all := []trouble{first}
	if c.random.IntN(2) == 0 {
		all = append(all, c.troubles()[c.random.IntN(len(c.troubles()))])
	}
	for _, t := range all {
		c.struck[t.name]++
		t.begin()
		c.watch(c.upTo(3*time.Minute), c.check)
	}
	for _, t := range all {
		t.end()
	}
	c.watch(c.upTo(4*time.Minute), c.check)
}

// join adds a process that reports a summed gauge of 1 under its own name, so that it can be followed
// even on CloudWatch, where nothing else names the instance.
func (c *chaos) join() {
	p := c.rig.join(8)
	marker, err := p.Meter().Int64UpDownCounter("marker")
	require.NoError(c, err)
	marker.Add(context.Background(), 1, metric.WithAttributes(attribute.String("process", p.Config().Instance)))
	c.setBusy(p, 1)
}

// work always leaves every process a job, and often leaves the queue empty.
func (c *chaos) work() {
	c.setBusy(c.any(), 1+c.random.IntN(8))
	c.setQueued(max(c.random.Int64N(40)-20, 0), time.Second+c.upTo(5*time.Second))
}

func (c *chaos) check() {
	c.work()
	reading := scaling.Reading{}
	for name, statistic := range map[string]core.Statistic{
		core.MetricQueued: core.Maximum, core.MetricRunning: core.Maximum, core.MetricSlotsBusy: core.Sum,
	} {
		if value, ok := c.cloud.Gauge(fleetName, name, statistic, time.Now()); ok {
			reading[name] = value
		}
	}
	desired, known := reading.DesiredInstances(8, 0.7)
	c.readings++
	if !known {
		c.unknown++
	}
	require.False(c, known && desired == 0, "scaled to zero with work left, on %v", reading)
}

// assertEachProcessCountedOnce rules out what would double a sum: on CloudWatch two samples in a
// minute, and elsewhere a second series.
func (c *chaos) assertEachProcessCountedOnce(byMinute bool) {
	seen := map[string]bool{}
	for _, series := range c.cloud.Series() {
		if !strings.HasSuffix(series.Name, "marker") {
			continue
		}
		process := fmt.Sprint(series.Labels)
		require.False(c, seen[process], "%s has two series", process)
		seen[process] = true
		for i, sample := range series.Samples {
			require.LessOrEqual(c, sample.Value, 1.0)
			if byMinute && i > 0 {
				require.NotEqual(c, series.Samples[i-1].Time, sample.Time, "%s counts twice in a minute", process)
			}
		}
	}
	assert.GreaterOrEqual(c, len(seen), len(c.live))
}
