//go:build live

package pgjobs

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

type pgBoss struct{ library }

func (d database) openPgBoss(t testing.TB, with options, queues ...string) pgBoss {
	b := pgBoss{d.install(t, "pgboss.cjs", "{schema}.job, {schema}.queue, {schema}.version, {schema}.instance")}
	for _, queue := range queues {
		b.must(t, "createQueue", queue, with)
	}
	return b
}

func (b pgBoss) NewSource() (core.Source, error) {
	return sqlsource.NewPgBoss(b.reader, sqlsource.PgBossConfig{Schema: b.schema})
}

func (b pgBoss) source(t testing.TB, config sqlsource.PgBossConfig) *sqlsource.Source {
	config.Schema = b.schema
	source, err := sqlsource.NewPgBoss(b.reader, config)
	require.NoError(t, err)
	return source
}

func (b pgBoss) Enqueue(_ context.Context, queue string, delay time.Duration) error {
	return b.do("add", queue, "slow", options{"startAfter": delay.Seconds()})
}

var errNoJob = errors.New("pg-boss gave no job")

// Claim first fails the expired jobs, as a worker's supervisor would.
func (b pgBoss) Claim(ctx context.Context, queue string) (string, error) {
	expired, err := b.column(ctx, `SELECT id FROM {schema}.job WHERE state = 'active' AND started_on < now() - interval '15 min'`)
	if len(expired) > 0 {
		err = b.do("fail", queue, expired)
	}
	var jobs []struct{ ID string }
	if err := errors.Join(err, b.call(&jobs, "fetch", queue)); err != nil {
		return "", err
	}
	if len(jobs) == 0 {
		return "", errNoJob
	}
	return jobs[0].ID, nil
}

func (b pgBoss) Finish(_ context.Context, queue, id string) error { return b.do("complete", queue, id) }

func (b pgBoss) Abandon(ctx context.Context, _, id string) error {
	_, err := b.owner.ExecContext(ctx, b.sql(`UPDATE {schema}.job SET started_on = now() - interval '15 min' WHERE id = $1`), id)
	return err
}

func (b pgBoss) Purge(_ context.Context, queue string) error { return b.do("deleteQueuedJobs", queue) }

func TestPgBossPassesTheSuite(t *testing.T) {
	d := startDatabase(t)
	coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, queues []string) coretest.SourceStore {
		return d.openPgBoss(t, options{}, queues...)
	})
}

func TestPgBossWithAWorker(t *testing.T) {
	b := startDatabase(t).openPgBoss(t, options{"heartbeatSeconds": 10, "partition": true}, "emails")
	source := b.source(t, sqlsource.PgBossConfig{Queues: []string{"emails"}})
	doubts, err := source.Doubts(t.Context())
	require.NoError(t, err)
	assert.Empty(t, doubts)
	worker := b.start(t, "worker")
	worker.must(t, "runWorker", "emails", 2)
	await(t, source, load{})

	b.add(t, 3, "quick", nil)
	b.add(t, 1, "fail", options{"retryLimit": 0})
	b.add(t, 2, "quick", options{"startAfter": 3600})
	await(t, source, load{ended: 4})

	b.add(t, 5, "slow", nil)
	await(t, source, load{queued: 3, running: 2, ended: 4})
	require.Never(t, func() bool {
		depths, err := source.Depth(t.Context())
		return err != nil || depths[0].Running != 2
	}, 15*time.Second, time.Second, "heartbeats keep a long job running")

	worker.kill()
	await(t, source, load{queued: 5, ended: 4})
	b.start(t, "worker").must(t, "runWorker", "emails", 5)
	await(t, source, load{running: 5, ended: 4})

	_, err = b.source(t, sqlsource.PgBossConfig{Queues: []string{"email"}}).Depth(t.Context())
	require.ErrorContains(t, err, `pg-boss has no queue "email"`)
}

// pg-boss itself is the judge: the source must count as queued just the jobs that it then gives out.
func TestPgBossQueuedIsWhatCanBeFetched(t *testing.T) {
	d := startDatabase(t)
	for policy, want := range map[string]int64{"standard": 12, "short": 4, "exclusive": 2, "singleton": 3, "stately": 3, "key_strict_fifo": 1} {
		t.Run(policy, func(t *testing.T) {
			b := d.openPgBoss(t, options{"policy": policy}, "emails")
			for key, with := range map[string]options{"busy": {}, "failed": {"retryLimit": 0}, "backoff": {"retryDelay": 3600}} {
				with["singletonKey"] = key
				b.add(t, 1, "slow", with)
				id, err := b.Claim(t.Context(), "emails")
				require.NoError(t, err)
				if key != "busy" {
					b.must(t, "fail", "emails", id)
				}
			}
			for _, key := range []string{"busy", "failed", "backoff", "free"} {
				b.add(t, 3, "slow", options{"singletonKey": key})
			}

			depths, err := b.source(t, sqlsource.PgBossConfig{}).Depth(t.Context())
			require.NoError(t, err)
			var fetched int64
			for _, err = b.Claim(t.Context(), "emails"); err == nil; _, err = b.Claim(t.Context(), "emails") {
				fetched++
			}
			require.ErrorIs(t, err, errNoJob)
			assert.Equal(t, fetched, depths[0].Queued)
			assert.Equal(t, want, fetched)
		})
	}
}

func TestPgBossJobThatWaitsForAnotherIsNotQueued(t *testing.T) {
	b := startDatabase(t).openPgBoss(t, options{}, "emails")
	b.must(t, "flow", []options{{"ref": "first", "name": "emails"}, {"ref": "second", "name": "emails", "dependsOn": []string{"first"}}})
	await(t, b.source(t, sqlsource.PgBossConfig{}), load{queued: 1})
}
