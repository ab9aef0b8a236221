package main

import (
	"database/sql"
	"fmt"
	"strconv"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

func riverSource() source {
	schema := setting{"river-schema", "SCALESIGNAL_RIVER_SCHEMA", "the schema of River's tables"}
	maxQueued := setting{"river-max-queued", "SCALESIGNAL_RIVER_MAX_QUEUED", "stop counting a queue at this many jobs"}
	rescueAfter := setting{"river-rescue-after", "SCALESIGNAL_RIVER_RESCUE_AFTER", `how long a job runs before it counts as stuck, and so as queued (default "1h")`}
	return source{
		name:        "river",
		cannotTell:  "workers or slots",
		mixesFleets: true,
		settings:    []setting{schema, maxQueued, rescueAfter},
		open: onPostgres(func(db *sql.DB, _ []string) (_ core.Source, err error) {
			config := sqlsource.RiverConfig{Schema: schema.value()}
			if config.MaxQueued, err = parseSetting(maxQueued, strconv.Atoi, "a whole number of jobs"); err != nil {
				return nil, err
			}
			if config.RescueAfter, err = parseSetting(rescueAfter, time.ParseDuration, `a duration with its unit, as in "90m"`); err != nil {
				return nil, err
			}
			return sqlsource.NewRiver(db, config)
		}),
		fix: onMissingTable(fmt.Sprintf("run the queue's migrations, or name its schema in %s", schema)),
	}
}
