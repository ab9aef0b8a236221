// Package kql is a model of the subset of KQL that the Container Apps module uses, written from the
// language's reference. It is not Kusto. Anything outside that subset is an error, not a guess.
package kql

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/syntax"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/guard"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// A Row holds float64, string, bool, time.Time and time.Duration. A null is nil.
type Row map[string]any

// A Table is rows in no order.
type Table []Row

// A Query is parsed KQL. Its table is the one that holds the fleet's rows.
type Query struct {
	table  string
	lets   []column
	result expression

	// horizons has how far back it looks for each metric that it names.
	horizons map[string]time.Duration
}

// Parse reads a query of the named table.
func Parse(query, table string) (*Query, error) {
	tokens := syntax.Split(query)
	q := &Query{table: table, horizons: horizons(tokens)}
	err := guard.Call(func() error {
		p := &parser{tokens}
		for p.Accept("let") {
			q.lets = append(q.lets, p.column())
			p.Expect(";")
		}
		q.result = p.pipeline()
		p.Expect("")
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("kql: %w", err)
	}
	return q, nil
}

// horizons gives each metric the longest span in any statement that names it.
func horizons(tokens syntax.Tokens) map[string]time.Duration {
	all := map[string]time.Duration{}
	for len(tokens) > 0 {
		var statement []string
		var longest time.Duration
		for token := tokens.Next(); token != ";" && token != ""; token = tokens.Next() {
			span, _ := time.ParseDuration(token) // 0 for anything else
			statement, longest = append(statement, token), max(longest, span)
		}
		for _, metric := range core.Catalog() {
			if slices.Contains(statement, strconv.Quote(metric.Name)) {
				all[metric.Name] = max(all[metric.Name], longest)
			}
		}
	}
	return all
}

// Run runs the query on rows.
func (q *Query) Run(rows Table, now time.Time) (Table, error) {
	return q.RunOn(map[string]Table{q.table: rows}, now)
}

// RunOn runs the query on several tables, by name.
func (q *Query) RunOn(tables map[string]Table, now time.Time) (result Table, err error) {
	err = guard.Call(func() error {
		s := scope{names: map[string]any{}, now: now}
		for name, rows := range tables {
			s.names[name] = rows
		}
		for _, let := range q.lets {
			s.names[let.name] = let.value(s)
		}
		result = q.result(s).(Table)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("kql: %w", err)
	}
	return result, nil
}

// Ask answers from the rows of a fleet that a fake Azure Monitor can read at a time. As for KEDA,
// no row is no value, and anything but one number is an error.
func (q *Query) Ask(cloud sinktest.Fake, fleet string, at time.Time) (value float64, known bool, err error) {
	var series []sinktest.Series
	for _, name := range slices.Sorted(maps.Keys(q.horizons)) {
		series = append(series, cloud.Select(fleet, name, at.Add(-q.horizons[name]), at, at)...)
	}
	result, err := q.Run(Rows(series), at)
	if len(result) == 0 {
		return 0, false, err
	}
	cells := slices.Collect(maps.Values(result[0]))
	if value, known = cells[0].(float64); !known || len(result) > 1 || len(cells) > 1 {
		return 0, false, fmt.Errorf("kql: the query gave %v, not one number", result)
	}
	return value, true, nil
}

// Rows gives the columns that the fake keeps, newest row first so that no query can lean on the order of arrival.
func Rows(all []sinktest.Series) (rows Table) {
	for _, series := range all {
		var fleet, instance, name, labels any = series.Fleet, series.Instance, series.Name, series.Labels["Labels"]
		for _, sample := range slices.Backward(series.Samples) {
			rows = append(rows, Row{
				"TimeGenerated": sample.Time, "Fleet": fleet, "Instance": instance, "Name": name, "Labels": labels, "Value": sample.Value,
			})
		}
	}
	return rows
}
