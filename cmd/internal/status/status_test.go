package status

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
)

var nine = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

func newKeeper() *Keeper {
	return NewKeeper(Setup{Fleet: "orders", IntervalSeconds: 10, MinInstances: 1, MaxInstances: 30},
		core.Sizing{TargetWait: 140 * time.Second, PerQueue: map[string]core.QueueSizing{"mail": {TargetWait: 30 * time.Second}}})
}

func text(t *testing.T, k *Keeper) string {
	var out strings.Builder
	require.NoError(t, k.Status().WriteText(&out))
	return out.String()
}

func late(queue string) Observation {
	return Observation{
		Time: nine, Depths: []core.QueueDepth{{Queue: queue, Queued: 900, Running: 60, Workers: 30, WorkersKnown: true}},
		Size: &core.Size{
			Instances: 40, Reason: "backlog", Startup: core.Estimate{Value: 60, From: "setting"},
			Queues: []core.QueueSize{{
				Queue: queue, Queued: 900, Running: 60, WaitSeconds: 200, TargetSeconds: 140, JobSeconds: 12.345, JobFrom: "store",
				Slots: core.Estimate{Value: 2, From: "measured"}, Arrivals: core.Estimate{Value: 5, From: "measured"},
				Throughput: core.Estimate{Value: 4.86, From: "measured"}, Forecast: core.Estimate{From: "unknown"},
			}},
			Warnings: []core.Warning{{Event: "setting_contradicted", Queue: queue, Message: "Workers have 2 slots, not 8.", Fix: "Set it to 2."}},
		},
	}
}

func TestTheTextSaysWhyAndWhatToFix(t *testing.T) {
	k := newKeeper()
	k.Observe(late("reports"))
	assert.Equal(t, `Fleet "orders" needs 40 instances, to start 900 waiting jobs in time; its maximum holds it at 30.
The target is being missed: a job has waited 200 s, and may wait 140 s. It was missed for 1 of the last 1 minute.

Of         What               Value                   From
the fleet  start-up           60 s                    setting
           live workers       30                      store
"reports"  jobs               900 queued, 60 running  store
           job length         12.3 s                  store
           slots an instance  2                       measured
           arrivals           5 a second              measured
           throughput         4.86 a second           measured
           about to arrive    -                       unknown

Warning: Workers have 2 slots, not 8. (setting_contradicted, queue "reports")
    Fix: Set it to 2.
`, text(t, k))
}

func TestWithoutASize(t *testing.T) {
	for want, o := range map[string]Observation{
		"(?s)cannot be read.*being met is unknown": {Failed: true},
		"cannot count running jobs":                {Depths: []core.QueueDepth{{RunningUnknown: true}}},
		"(?s)first minutes.*being met is unknown":  {Depths: []core.QueueDepth{{Queued: 5}}},
		"being met: no job is waiting":             {},
		"being missed: a job has waited 40 s, and may wait 30 s": {Depths: []core.QueueDepth{
			{Queue: "reports", Queued: 1, OldestQueued: 100 * time.Second}, {Queue: "mail", Queued: 1, OldestQueued: 40 * time.Second},
		}},
	} {
		k := newKeeper()
		o.Time = nine
		k.Observe(o)
		assert.Regexp(t, want, text(t, k))
		assert.Nil(t, k.Status().History[0].Instances)
	}
}

func TestTheHistoryIsBounded(t *testing.T) {
	k := newKeeper()
	for minute := range 1000 {
		k.Observe(Observation{Time: nine.Add(time.Duration(minute) * time.Minute)})
	}
	assert.Len(t, k.Status().History, 6*60+1)
	k.Observe(Observation{Time: nine})
	assert.Len(t, k.Status().History, 1, "the clock was set back")
}

func TestNamesStayText(t *testing.T) {
	k, o := newKeeper(), late("<i>a</i>\x1b[2J\n\u202e")
	o.Warnings = []core.Warning{{Message: "<i>b</i>\x1b[2J"}}
	k.Observe(o)
	assert.Contains(t, text(t, k), `"<i>a</i>\x1b[2J\n\u202e"`)
	assert.NotRegexp(t, "[\x1b\u202e]", text(t, k))

	var html strings.Builder
	require.NoError(t, k.Status().WriteHTML(&html))
	assert.Contains(t, html.String(), "&lt;i&gt;a&lt;/i&gt;")
	assert.NotRegexp(t, `<i>|src=|href=|url\(|<script|NaN|ZgotmplZ`, html.String())
}
