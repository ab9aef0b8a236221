package main

import (
	"database/sql"
	"fmt"
	"strconv"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

func graphileSource() source {
	schema := setting{"graphile-schema", "SCALESIGNAL_GRAPHILE_SCHEMA", `the schema of its tables (default "graphile_worker")`}
	concurrentJobs := setting{"graphile-concurrent-jobs", "SCALESIGNAL_GRAPHILE_CONCURRENT_JOBS", "one worker's concurrentJobs; what its local queue holds beyond them is queued"}
	return source{
		name:        "graphile",
		cannotTell:  "workers, slots or the length of jobs",
		mixesFleets: true,
		settings:    []setting{schema, concurrentJobs},
		open: onPostgres(func(db *sql.DB, tasks []string) (core.Source, error) {
			slots, err := parseSetting(concurrentJobs, strconv.Atoi, "a whole number of jobs")
			if err != nil {
				return nil, err
			}
			return sqlsource.NewGraphile(db, sqlsource.GraphileConfig{Schema: schema.value(), Tasks: tasks, ConcurrentJobs: slots})
		}),
		fix: onMissingTable(fmt.Sprintf("the schema's setting is %s", schema)),
	}
}
