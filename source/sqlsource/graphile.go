package sqlsource

import (
	"cmp"
	"database/sql"
	"fmt"
	"strings"
)

// GraphileConfig configures a source for Graphile Worker. The zero value suits its defaults.
type GraphileConfig struct {
	// Schema defaults to "graphile_worker".
	Schema string
	// Tasks are the identifiers of those that the fleet runs. The default is all. Give them if it runs only some,
	// or another task at the head of a named queue hides the fleet's job behind it.
	Tasks []string
	// ConcurrentJobs is that of one worker. The jobs that it has locked beyond these wait in its local queue,
	// and are queued. The default, 0, counts every locked job as running.
	ConcurrentJobs int
}

// NewGraphile returns a source that reads the view "jobs" of Graphile Worker 0.16 or later on PostgreSQL.
// It reports each task that has a job that is running, ready or due soon as a queue.
//
// Graphile's named queues run one job at a time, so their other ready jobs are the state "blocked".
// A dead worker's job is running for four hours, as Graphile itself holds. Finished jobs are deleted,
// so their count is unknown. No index finds the running jobs, so a read visits every job, delayed and failed ones too.
func NewGraphile(db *sql.DB, config GraphileConfig) (*Source, error) {
	schema, err := quoteSchema("GraphileConfig.Schema", cmp.Or(config.Schema, "graphile_worker"))
	if err != nil {
		return nil, err
	}
	if config.ConcurrentJobs < 0 {
		return nil, fmt.Errorf("sqlsource: GraphileConfig.ConcurrentJobs is %d: use a positive number, or 0 if workers have no local queue", config.ConcurrentJobs)
	}
	source, err := New(db, Config{
		Query: strings.NewReplacer(append(dueWords(0), "{schema}", schema)...).Replace(graphileDepth),
		Args:  []any{jsonNames(config.Tasks), config.ConcurrentJobs},
	})
	if err != nil {
		return nil, err
	}
	return library{name: "Graphile Worker", schema: schema, tables: "view jobs", versions: "0.16 or later"}.explaining(source), nil
}

// The view is Graphile's public interface. Row-level security makes the tables behind it look empty to all but their owner.
//
// A lane is one locked job, or all the ready jobs of a task in one named queue or in none. A named queue's turn
// goes to a held job of any task, or else to the first of the fleet's. One scan for both kinds of lane takes longer than two.
const graphileDepth = `
WITH unlocked AS (
	SELECT task_identifier, queue_name, CASE WHEN ready_at > now() THEN {due_step} END AS step, count(*) AS jobs, min(run_at) AS since, min(priority) AS priority
	FROM {schema}.jobs, LATERAL (SELECT run_at AS ready_at) AS ready
	WHERE locked_at IS NULL AND attempts < max_attempts AND run_at <= {horizon}
	GROUP BY 1, 2, 3
), lane AS (
	SELECT task_identifier, queue_name, jobs, since, priority, NULL AS holder, NULL::timestamptz AS locked_at
	FROM unlocked
	WHERE step IS NULL
	UNION ALL
	SELECT task_identifier, queue_name, 1, CASE WHEN lapse < now() THEN lapse ELSE run_at END, priority,
		CASE WHEN lapse >= now() THEN coalesce(locked_by, '') END, locked_at
	FROM {schema}.jobs, LATERAL (SELECT locked_at + interval '4 hours' AS lapse) AS lock
	WHERE locked_at IS NOT NULL AND (lapse >= now() OR attempts < max_attempts)
), counted AS (
	SELECT task_identifier, wanted, jobs, since,
		(holder IS NOT NULL AND ($2::bigint = 0 OR row_number() OVER by_worker <= $2::bigint))::int AS running,
		CASE WHEN holder IS NOT NULL OR queue_name IS NULL THEN 0 ELSE jobs - (row_number() OVER by_turn = 1)::int END AS blocked
	FROM lane, LATERAL (SELECT $1::text = '[]' OR $1::text::jsonb @> to_jsonb(task_identifier) AS wanted) AS fleet
	WINDOW by_worker AS (PARTITION BY holder ORDER BY locked_at, priority, since),
		by_turn AS (PARTITION BY queue_name ORDER BY holder IS NULL, NOT wanted, priority, since)
), due AS (
	SELECT task_identifier, json_object_agg(step, jobs)::text AS steps
	FROM unlocked
	WHERE step IS NOT NULL AND queue_name IS NULL AND ($1::text = '[]' OR $1::text::jsonb @> to_jsonb(task_identifier))
	GROUP BY task_identifier
)
SELECT task_identifier AS queue, coalesce(sum(jobs - running - blocked), 0) AS queued, coalesce(sum(running), 0) AS running, coalesce(sum(blocked), 0) AS blocked,
	extract(epoch FROM now() - min(since) FILTER (WHERE jobs > running + blocked)) AS oldest_seconds, min(steps) AS "` + columnDue + `"
FROM (SELECT * FROM counted WHERE wanted) AS fleet FULL JOIN due USING (task_identifier)
GROUP BY task_identifier`
