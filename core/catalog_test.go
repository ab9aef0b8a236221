package core_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
)

// Users' policies and dashboards are written against these. Add lines; never change or remove one.
const pinnedCatalog = `
cluster.jobs.queued gauge "{job}" Maximum []
cluster.jobs.running gauge "{job}" Maximum []
cluster.jobs.oldest_queued_seconds gauge "s" Maximum []
cluster.store.readable gauge "" Maximum []
cluster.queue.jobs gauge "{job}" Maximum [queue state] detail
cluster.queue.oldest_queued_seconds gauge "s" Maximum [queue] detail
instance.slots.busy gauge "{slot}" Sum []
instance.slots.limit gauge "{slot}" Sum []
instance.slots.free gauge "{slot}" Sum []
instance.jobs.waiting gauge "{job}" Sum []
instance.leases.held gauge "{lease}" Sum []
instance.jobs.ended counter "{job}" Sum [kind queue outcome]
instance.lease.takeovers counter "{takeover}" Sum [reason]
instance.jobs.handed_over counter "{job}" Sum [reason]
instance.compensations counter "{action}" Sum [kind status]
instance.polls counter "{poll}" Sum [kind queue outcome] detail
instance.requests counter "{request}" Sum [method route plane status_code outcome] detail
instance.job.duration histogram "s" Sum [kind queue outcome] detail
instance.poll.duration histogram "s" Sum [kind queue outcome] detail
instance.request.duration histogram "s" Sum [method route plane status_code outcome] detail
instance.job.schedule_to_start histogram "s" Sum [kind queue] detail
sampler.collection_errors counter "{error}" Sum []
sampler.push_errors counter "{error}" Sum [sink]
cluster.instances.desired gauge "{instance}" Maximum []
cluster.jobs.overdue_seconds gauge "s" Maximum []
cluster.bottleneck gauge "" Maximum []
`

func TestCatalogIsPinned(t *testing.T) {
	var lines []string
	for _, m := range core.Catalog() {
		line := fmt.Sprintf("%s %s %q %s %v", m.Name, m.Kind, m.Unit, m.Statistic, m.LabelKeys)
		if m.Detail {
			line += " detail"
		}
		lines = append(lines, line)
	}
	assert.Equal(t, strings.Split(strings.TrimSpace(pinnedCatalog), "\n"), lines)
}

func TestDocumentedCatalogIsTheCatalog(t *testing.T) {
	page, err := os.ReadFile("../docs/catalog.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "---|\n")
	table, _, _ = strings.Cut(table, "\n\n")

	var want []string
	for _, m := range core.Catalog() {
		name := "`" + m.Name + "`"
		if m.Detail {
			name += " (detail)"
		}
		cells := []string{name, string(m.Kind), m.Unit, string(m.Statistic), strings.Join(m.LabelKeys, ", "), m.Description}
		want = append(want, "| "+strings.Join(cells, " | ")+" |")
	}
	assert.Equal(t, want, strings.Split(table, "\n"))
}

func TestPointsFollowTheCatalog(t *testing.T) {
	for _, detail := range []bool{false, true} {
		r := newSizedRig(t, core.Config{Detail: detail})
		r.store.Set(core.QueueDepth{Queue: "a", Queued: 1, OldestQueued: time.Second})
		r.pass(5 * time.Minute)
		require.NoError(t, r.worker.Do(t.Context(), core.Job{HasReadyAge: true}, noWork))
		r.worker.RecordTakeover("expired")
		r.worker.RecordHandOver("shutdown")
		r.worker.RecordCompensation("refund", nil)
		r.worker.RecordPoll(core.Poll{Outcome: core.PollTask})
		r.RecordRequest(core.Request{})
		r.sink.Fail(errBoom)
		require.Error(t, r.Flush(t.Context()))
		r.sink.Fail(nil)
		r.flush()
		pushed, _ := r.sink.Latest()
		latest, _ := r.Latest()

		for _, m := range core.Catalog() {
			assert.Equal(t, detail || !m.Detail, len(readingsOf(t, pushed).under(m.Name)) > 0, "%s is pushed", m.Name)
			found := false
			for _, point := range latest.Points {
				if point.Name != m.Name {
					continue
				}
				found = true
				var keys []string
				for _, label := range point.Labels {
					keys = append(keys, label.Key)
				}
				assert.ElementsMatch(t, m.LabelKeys, keys, m.Name)
				assert.IsIncreasing(t, keys, m.Name)
				assert.Equal(t, []any{m.Kind, m.Unit, m.Statistic, m.Kind == core.Histogram},
					[]any{point.Kind, point.Unit, point.Statistic, point.Distribution != nil}, m.Name)
			}
			assert.True(t, found, "%s is in Latest", m.Name)
		}
	}
}
