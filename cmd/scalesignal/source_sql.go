package main

import (
	"database/sql"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

func sqlSource() source {
	query := setting{"sql-query", "SCALESIGNAL_SQL_QUERY", "a query that returns the columns queue and queued"}
	return source{
		name:       "sql",
		cannotTell: "workers, slots or due jobs",
		settings:   []setting{query},
		open: onPostgres(func(db *sql.DB, _ []string) (core.Source, error) {
			text, err := query.required(`a query that returns the columns "queue" and "queued"`)
			if err != nil {
				return nil, err
			}
			return sqlsource.New(db, sqlsource.Config{Query: text})
		}),
		fix: func(err error) string {
			if state := sqlState(err); state == "42601" || state == "42703" || state == "42883" { // its syntax, a column or a function
				return "correct the query in " + query.String()
			}
			return onMissingTable("run the queue's migrations, or name its schema in the query")(err)
		},
		toCountRunning: `give the query the column "running"`,
	}
}
