package containerapps

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
	"github.com/scalesignal/scalesignal/core"
)

// A halfHour is idle workers, and a watcher that reports one gauge twice a minute.
type halfHour struct {
	name    string
	workers int
	// fewerAfter is when all workers but one stop. With 0 they stay.
	fewerAfter time.Duration
	// value is the gauge's, but for spike in the first half of every fifth minute. With neither, it is unknown.
	value, spike any
	fires        bool
}

func (h halfHour) check(t *testing.T, p plan, gauge string) {
	start := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	var rows kql.Table
	for passed := time.Duration(0); passed < 30*time.Minute; passed += 30 * time.Second {
		report := func(instance, name string, value any) {
			rows = append(rows, kql.Row{
				"TimeGenerated": start.Add(passed), "Fleet": p.environment["SCALESIGNAL_FLEET"], "Instance": instance, "Name": name, "Value": value,
			})
		}
		for i := range h.workers {
			if i == 0 || h.fewerAfter == 0 || passed < h.fewerAfter {
				report(fmt.Sprint("worker-", i), core.MetricSlotsBusy, 0.0)
			}
		}
		if h.spike != nil && passed%(5*time.Minute) == 0 {
			report("watcher", gauge, h.spike)
		} else if h.value != nil {
			report("watcher", gauge, h.value)
		}
	}
	assert.Equal(t, h.fires, p.fires(t, p.alerts[aboveNeed], workspace{p.table.Name: rows}, start.Add(30*time.Minute)), h.name)
}

// checkAboveDemand is for a minimum of 1 and 5.6 jobs to a worker.
func checkAboveDemand(t *testing.T, p plan) {
	for _, h := range []halfHour{
		{name: "frozen at 100", workers: 100, value: 3.0, fires: true},
		{name: "idle at the minimum", workers: 1, value: 0.0},
		{name: "idle above the minimum", workers: 2, value: 0.0, fires: true},
		{name: "rounded up", workers: 3, value: 12.0},
		{name: "one more than that", workers: 3, value: 11.0, fires: true},
		{name: "within the tolerance", workers: 30, value: 152.0},
		{name: "past the tolerance", workers: 30, value: 151.0, fires: true},
		{name: "held up by short bursts", workers: 10, value: 0.0, spike: 56.0},
		{name: "slow to shrink", workers: 10, value: 0.0, fewerAfter: 20 * time.Minute},
		{name: "held while Demand is unknown", workers: 10},
	} {
		h.check(t, p, core.MetricQueued)
	}
}

// checkAboveSize is for a minimum of 2 and a maximum of 100.
func checkAboveSize(t *testing.T, p plan) {
	assert.Empty(t, analyze(t, p, []string{p.alerts[aboveNeed].query})[0].Problems)
	for _, h := range []halfHour{
		{name: "frozen at 100", workers: 100, value: 1.0, fires: true},
		{name: "idle at the minimum", workers: 2, value: 0.0},
		{name: "idle above the minimum", workers: 3, value: 0.0, fires: true},
		{name: "within the tolerance", workers: 30, value: 28.0},
		{name: "past the tolerance", workers: 30, value: 26.0, fires: true},
		{name: "held up by short bursts", workers: 10, value: 1.0, spike: 10.0},
		{name: "slow to shrink", workers: 10, value: 1.0, fewerAfter: 20 * time.Minute},
		{name: "held while there is no size", workers: 10},
	} {
		h.check(t, p, core.MetricDesiredInstances)
	}
}
