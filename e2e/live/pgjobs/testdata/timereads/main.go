// Command timereads reads a store once for each line of its input, and prints how many nanoseconds that took.
// It is built against this tree and against the release. It takes a library, a URL, a schema and MaxQueued.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/scalesignal/scalesignal/source/sqlsource"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	// The command plans each query anew too, so as to work through a pooler.
	db := must(sql.Open("pgx", os.Args[2]+"&default_query_exec_mode=cache_describe"))
	schema, maxQueued := os.Args[3], must(strconv.Atoi(os.Args[4]))
	source := must(sqlsource.NewRiver(db, sqlsource.RiverConfig{Schema: schema, MaxQueued: maxQueued}))
	switch os.Args[1] {
	case "graphile":
		source = must(sqlsource.NewGraphile(db, sqlsource.GraphileConfig{Schema: schema}))
	case "pg-boss":
		source = must(sqlsource.NewPgBoss(db, sqlsource.PgBossConfig{Schema: schema, MaxQueued: maxQueued}))
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		began := time.Now()
		must(source.Depth(context.Background()))
		fmt.Println(time.Since(began).Nanoseconds())
	}
}
