package sqlsource

import (
	"strconv"
	"strings"
)

const pgBossVersions = "10.4 to 12"

// These are versions of pg-boss's tables, with the release that brought each.
const (
	pgBossOldest        = 24 // 10.4 has it
	pgBossExpireSeconds = 25 // 11.0
	pgBossHeartbeats    = 30 // 12.12
	pgBossDependencies  = 31 // 12.19
	pgBossInstanceTable = 44 // 12.36
	pgBossIndexes       = 46 // 12.38: on (name, state, blocked, start_after) and (name, completed_on)
	pgBossPauses        = 48 // 12.40
	pgBossNewest        = 48
)

// pgBossQuery takes the tally's mark, and as JSON the queues' names and their polling intervals.
func pgBossQuery(schema string, version int, maxQueued int64) string {
	lapse, unblocked, paused, firstJobs := "started_on + expire_in", "true", "false", ""
	if version >= pgBossExpireSeconds {
		lapse = "started_on + expire_seconds * interval '1 second'"
	}
	if version >= pgBossHeartbeats {
		lapse = "least(" + lapse + ", heartbeat_on + heartbeat_seconds * interval '1 second')"
	}
	if version >= pgBossDependencies {
		unblocked = "NOT blocked"
	}
	if version >= pgBossPauses {
		paused = "paused_on IS NOT NULL"
	}
	if maxQueued > 0 {
		firstJobs = "ORDER BY start_after LIMIT " + strconv.FormatInt(maxQueued, 10)
	}
	return strings.NewReplacer(append(dueWords(maxQueued),
		"{schema}", schema, "{lapse}", lapse, "{due}", unblocked+" AND start_after <= now()", "{first_jobs}", firstJobs,
		"{max_finalized}", strconv.Itoa(maxFinalized), "{unblocked}", unblocked, "{paused}", paused,
	)...).Replace(pgBossDepth)
}

// The counts in pg-boss's own table of queues are a cache, which only a running instance refreshes.
//
// The queue's policy selects one of the subqueries parallel and serial. The first asks for each state by itself, since the index
// keeps each oldest first, so that the age is exact however few jobs are counted. In the second, a key is held by its
// active job, and under key_strict_fifo also by one that has failed or waits for a retry.
// A job that was cancelled as it waited ended no attempt. One that ended within the polling interval still holds its slot.
const pgBossDepth = `
WITH ` + tallySpan + `, wanted AS (
	SELECT name, policy = 'key_strict_fifo' AS is_fifo, coalesce(policy IN ('singleton', 'stately', 'key_strict_fifo'), false) AS is_serial,
		{paused} AS is_paused, coalesce(($3::text::jsonb ->> name)::float8, 0) * interval '1 second' AS poll
	FROM {schema}.queue
	WHERE CASE WHEN $2::text = '[]' THEN NOT starts_with(name, '__pgboss__') ELSE $2::text::jsonb @> to_jsonb(name) END
)
SELECT q.name, is_serial, is_paused, EXISTS (SELECT FROM {schema}.queue WHERE dead_letter = q.name),
	parallel.jobs + serial.jobs + claims.lost, claims.jobs - claims.lost + ended.resting, coalesce(serial.due - serial.jobs, 0)::bigint,
	coalesce(extract(epoch FROM now() - least(parallel.since, serial.since, claims.lost_since)), 0)::float8,
	due.steps, ended.finalized, ended.jobs, ended.unsettled, coalesce(extract(epoch FROM ended.took), 0)::float8, (SELECT settled FROM span), now()
FROM wanted AS q, LATERAL (
	SELECT count(*) AS jobs, min(start_after) AS since
	FROM (
		(SELECT start_after FROM {schema}.job WHERE name = q.name AND state = 'created' AND {due} {first_jobs})
		UNION ALL
		(SELECT start_after FROM {schema}.job WHERE name = q.name AND state = 'retry' AND {due} {first_jobs})
	) AS ready
	WHERE NOT is_serial
) AS parallel, LATERAL (
	SELECT count(*) FILTER (WHERE due > 0 AND NOT held) AS jobs, min(since) FILTER (WHERE NOT held) AS since, sum(due) AS due
	FROM (
		SELECT count(*) FILTER (WHERE state < 'active' AND {due}) AS due,
			min(start_after) FILTER (WHERE state < 'active' AND {due}) AS since,
			bool_or(state >= 'active' OR is_fifo AND state = 'retry' AND start_after > now()) AS held
		FROM {schema}.job
		WHERE is_serial AND name = q.name AND state IN ('created', 'retry', 'active', 'failed') AND (is_fifo OR state <> 'failed')
		GROUP BY coalesce(singleton_key, '')
	) AS keys
) AS serial, LATERAL (
	SELECT count(*) AS jobs, count(*) FILTER (WHERE lapse < now()) AS lost, min(lapse) FILTER (WHERE lapse < now()) AS lost_since
	FROM (SELECT {lapse} AS lapse FROM {schema}.job WHERE name = q.name AND state = 'active') AS claim
) AS claims, LATERAL (
	SELECT json_object_agg(step, jobs)::text AS steps
	FROM (
		SELECT {due_step} AS step, count(*) AS jobs
		FROM unnest('{created,retry}'::{schema}.job_state[]) AS waiting (state), LATERAL (
			SELECT start_after AS ready_at FROM {schema}.job
			WHERE name = q.name AND state = waiting.state AND state < 'active' AND {unblocked} AND start_after > now() AND start_after <= {horizon}
			ORDER BY start_after LIMIT {max_due}
		) AS soon
		WHERE NOT is_serial AND NOT is_paused
		GROUP BY 1
	) AS counted
) AS due, LATERAL (
	SELECT count(*) AS finalized, count(*) FILTER (WHERE ran) AS jobs,
		count(*) FILTER (WHERE ran AND completed_on > (SELECT settled FROM span)) AS unsettled,
		count(*) FILTER (WHERE ran AND started_on > now() - poll AND poll > '0') AS resting,
		sum(greatest(completed_on - started_on, poll)) FILTER (WHERE ran) AS took
	FROM (
		SELECT started_on, completed_on, started_on >= CASE state WHEN 'cancelled' THEN start_after ELSE '-infinity' END AS ran
		FROM {schema}.job
		WHERE name = q.name AND completed_on > (SELECT since FROM span) AND completed_on < 'infinity'
		ORDER BY completed_on LIMIT {max_finalized}
	) AS recent
) AS ended`
