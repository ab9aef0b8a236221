package sqlsource

import (
	"cmp"
	"strconv"
	"strings"
)

// riverQuery takes one argument, the time after which to count ended jobs, or NULL at first.
func riverQuery(config RiverConfig) string {
	ready := riverReadyExact
	if config.MaxQueued > 0 {
		ready = riverReadyCapped
	}
	// The caps are literals so that the planner knows them, also in a prepared statement.
	return strings.NewReplacer(append(dueWords(int64(config.MaxQueued)),
		"{schema}", config.prefix(), "{max}", strconv.Itoa(config.MaxQueued),
		"{max_finalized}", strconv.Itoa(maxFinalized),
		"{rescue_after}", strconv.FormatInt(cmp.Or(config.RescueAfter, defaultRescueAfter).Milliseconds(), 10)+" milliseconds",
	)...).Replace(riverRunning + riverLanes + ready + riverDue + riverEnded + riverDepth)
}

// A running job is stuck by the same test as in River's rescuer. Its age counts from when it became stuck.
const riverRunning = `
WITH RECURSIVE running AS (
	SELECT queue, count(*) AS jobs, count(*) FILTER (WHERE stuck_at < now()) AS stuck,
		min(stuck_at) FILTER (WHERE stuck_at < now()) AS stuck_since
	FROM (SELECT queue, attempted_at + interval '{rescue_after}' AS stuck_at FROM {schema}river_job WHERE state = 'running') AS claim
	GROUP BY queue
)`

// The ready jobs' queries use only the columns of River's index on (state, queue, priority,
// scheduled_at, id), so they need not visit a finished job.
// Even an available job can have a scheduled_at in the future.

const riverReadyExact = `, ready AS (
	SELECT queue, count(*) AS jobs, min(scheduled_at) AS since
	FROM {schema}river_job
	WHERE state IN ('available', 'scheduled', 'retryable') AND scheduled_at <= now()
	GROUP BY queue
)`

// A lane is the jobs of one state, queue and priority, which the index keeps oldest first. The recursion
// hops from the head of one lane to the head of the next, so the age is exact however few jobs are counted.
const riverLanes = `, lane AS (
	SELECT head.*
	FROM unnest('{available,scheduled,retryable}'::{schema}river_job_state[]) AS waiting (state), LATERAL (
		SELECT state, queue, priority, scheduled_at FROM {schema}river_job
		WHERE state = waiting.state
		ORDER BY queue, priority, scheduled_at LIMIT 1
	) AS head
	UNION ALL
	SELECT head.*
	FROM lane, LATERAL (
		SELECT state, queue, priority, scheduled_at FROM {schema}river_job
		WHERE state = lane.state AND (queue, priority) > (lane.queue, lane.priority)
		ORDER BY queue, priority, scheduled_at LIMIT 1
	) AS head
)`

// The count's ORDER BY makes the planner use the index, and not scan the table. The test
// for a due lane is an equality so that it expects few lanes: with <= it expects a hundred, and a cost
// high enough to compile the query on every read.
const riverReadyCapped = `, ready AS (
	SELECT queue, sum(counted.jobs) AS jobs, min(scheduled_at) AS since
	FROM lane, LATERAL (
		SELECT count(*) AS jobs FROM (
			SELECT FROM {schema}river_job
			WHERE state = lane.state AND queue = lane.queue AND priority = lane.priority AND scheduled_at <= now()
			ORDER BY scheduled_at LIMIT {max}
		) AS due
	) AS counted
	WHERE lane.scheduled_at = least(lane.scheduled_at, now())
	GROUP BY queue
)`

const riverDue = `, due AS (
	SELECT queue, json_object_agg(step, jobs)::text AS steps
	FROM (
		SELECT queue, {due_step} AS step, count(*) AS jobs
		FROM lane, LATERAL (
			SELECT scheduled_at AS ready_at FROM {schema}river_job
			WHERE state = lane.state AND queue = lane.queue AND priority = lane.priority AND scheduled_at > now() AND scheduled_at <= {horizon}
			ORDER BY scheduled_at LIMIT {max_due}
		) AS soon
		WHERE lane.scheduled_at = least(lane.scheduled_at, {horizon})
		GROUP BY 1, 2
	) AS counted
	GROUP BY queue
)`

// This reads River's index on (state, finalized_at). The bound of infinity makes the
// planner expect a narrow range, not a third of the table. A job that was cancelled or discarded as it
// waited ended no attempt: it has none since it was last scheduled.
const riverEnded = `, ` + tallySpan + `, ended AS (
	SELECT queue, count(*) AS finalized, count(*) FILTER (WHERE ran) AS jobs,
		count(*) FILTER (WHERE ran AND finalized_at > (SELECT settled FROM span)) AS unsettled,
		sum(greatest(finalized_at - attempted_at, '0')) FILTER (WHERE ran) AS took
	FROM (
		SELECT job.*
		FROM unnest('{completed,cancelled,discarded}'::{schema}river_job_state[]) AS final (state), LATERAL (
			SELECT queue, attempted_at, finalized_at, state = 'completed' OR attempted_at >= scheduled_at AS ran
			FROM {schema}river_job
			WHERE state = final.state AND finalized_at > (SELECT since FROM span) AND finalized_at < 'infinity'
			ORDER BY finalized_at LIMIT {max_finalized}
		) AS job
		LIMIT {max_finalized}
	) AS recent
	GROUP BY queue
)`

const riverDepth = `, known AS (
	SELECT name AS queue, paused_at FROM {schema}river_queue
)
SELECT queue, paused_at IS NOT NULL, coalesce(ready.jobs, 0)::bigint, coalesce(extract(epoch FROM now() - ready.since), 0)::float8,
	coalesce(running.jobs, 0), coalesce(running.stuck, 0), coalesce(extract(epoch FROM now() - running.stuck_since), 0)::float8, due.steps,
	coalesce(ended.finalized, 0), coalesce(ended.jobs, 0), coalesce(ended.unsettled, 0), coalesce(extract(epoch FROM ended.took), 0)::float8,
	(SELECT settled FROM span), now(),
	(SELECT coalesce(has_table_privilege(to_regclass('{schema}river_leader'), 'SELECT'), true))
FROM ready FULL JOIN running USING (queue) FULL JOIN known USING (queue) FULL JOIN ended USING (queue) FULL JOIN due USING (queue)`
