package sqlsource

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/scalesignal/scalesignal/source/internal/served"
)

const (
	// defaultPollSeconds is pg-boss's polling interval.
	defaultPollSeconds = 2

	// An instance is live for three of its heartbeats, as pg-boss itself holds. It lists its workers
	// from its first heartbeat on, so until then it may be a worker or a producer.
	pgBossInstances = `SELECT workers::text, heartbeat_on < started_on + interval '1 second' FROM {schema}.instance
WHERE stopped_on IS NULL AND heartbeat_on > now() - 3 * heartbeat_seconds * interval '1 second'`
)

// A pgBossWork is one call of the method work.
type pgBossWork struct {
	Queue                       string
	LocalConcurrency, BatchSize int64
	PollingIntervalSeconds      float64
	Options                     struct{ BurstWhenBatchFull, BurstWhenReadyExceeds any }
}

// pollSeconds is the least time from one fetch to the next, even in a backlog.
func (w pgBossWork) pollSeconds() float64 {
	if w.Options.BurstWhenBatchFull == true || w.Options.BurstWhenReadyExceeds != nil {
		return 0
	}
	return max(cmp.Or(w.PollingIntervalSeconds, defaultPollSeconds), 0)
}

// readInstances records the live workers, and reports whether every record could be parsed.
func (r *pgBossReader) readInstances(ctx context.Context, db querier) (understood bool, err error) {
	var workers []served.Worker
	understood, complete := true, true
	err = eachRow(ctx, db, strings.ReplaceAll(pgBossInstances, "{schema}", r.schema), nil, func(rows *sql.Rows) error {
		var text sql.RawBytes
		var isNew bool
		if err := rows.Scan(&text, &isNew); err != nil {
			return err
		}
		var works []pgBossWork
		understood = json.Unmarshal(text, &works) == nil && understood
		var worker served.Worker
		for _, work := range works {
			if understood = understood && work.Queue != ""; understood && !strings.HasPrefix(work.Queue, "__pgboss__") {
				worker = append(worker, served.Pool{Queues: []string{work.Queue}, Slots: max(work.LocalConcurrency, 0) * max(work.BatchSize, 1)})
				r.pollSeconds[work.Queue] = work.pollSeconds()
			}
		}
		workers, complete = append(workers, worker), complete && (len(worker) > 0 || !isNew)
		return nil
	})
	// Until one worker has been seen, they may all have turned registerInstance off.
	r.fleet.See(workers, err == nil && understood && complete && len(r.pollSeconds) > 0)
	return understood, err
}
