package cloudrun

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/situation"
)

const (
	belowNeed = "below_need"
	aboveNeed = "above_need"
)

// alertKeys gives the module's keys for the alerts of a story.
func alertKeys(alerts []string) (keys []string) {
	renamed := map[string]string{"silent": "no_signal", "no_size": "no_signal", "below_demand": belowNeed}
	for _, name := range alerts {
		keys = append(keys, cmp.Or(renamed[name], name))
	}
	return keys
}

func (p plan) alertsBut(keys ...string) map[string]alert {
	others := maps.Clone(p.alerts)
	maps.DeleteFunc(others, func(key string, _ alert) bool { return slices.Contains(keys, key) })
	return others
}

// checkAboveDemand tries that alert's condition at the count that CREMA asks for, and at one more.
func checkAboveDemand(t *testing.T, p plan, record situation.Record, db *database) {
	holdsAt := func(instances float64) bool {
		return len(db.stuckAt(instances, record.End).query(t, p.alerts[aboveNeed].query, record.End)) > 0
	}
	demand, known := db.value(t, p.trigger().Metadata["query"], record.End)
	if !known {
		assert.False(t, holdsAt(100), "a fleet without a signal is meant to keep its count")
		return
	}
	threshold, err := strconv.ParseFloat(p.trigger().Metadata["threshold"], 64)
	require.NoError(t, err)
	need := min(max(math.Ceil(demand/threshold), float64(p.target().MinReplicaCount)), situation.MaxInstances)
	assert.False(t, holdsAt(need), "at its need of %v", need)
	assert.True(t, holdsAt(need+1), "above its need of %v", need)
}

// checkSpikes is a queue that fills for one tick in every five minutes, for which CREMA rightly holds the maximum.
func checkSpikes(t *testing.T, p plan) {
	record := situation.OnlyLeases().Play(t, p.environment, cloud)
	db := newDatabase(t, record.Fake).stuckAt(situation.MaxInstances, record.End)
	require.True(t, db.fires(t, p.alerts[aboveNeed], record.End), "before the spikes are added")

	for _, series := range db.series {
		if series.Metric.Get("__name__") == "custom_googleapis_com:scalesignal_cluster_jobs_queued" {
			for i := 2; i < len(series.Floats); i += int(5 * time.Minute / record.Interval) {
				series.Floats[i].F = 100
			}
		}
	}
	assert.False(t, db.fires(t, p.alerts[aboveNeed], record.End))
}

func (db *database) stuckAt(instances float64, end time.Time) *database {
	var counts []situation.Count
	for before := time.Hour; before > 0; before -= time.Minute {
		counts = append(counts, situation.Count{At: end.Add(-before), Instances: instances})
	}
	return db.withCounts(counts)
}
