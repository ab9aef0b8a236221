package sqlsource

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

const (
	columnQueue   = "queue"
	columnQueued  = "queued"
	columnRunning = "running"
	columnOldest  = "oldest_seconds"
	columnEnded   = "ended_total"
	columnDue     = "due steps" // for the package's own queries: no state can have this name

	maxCount      = 1 << 53 // a float64 holds every whole number up to here
	maxAgeSeconds = float64(math.MaxInt64 / time.Second)
)

var (
	stateName = regexp.MustCompile(`^[\pL][\pL\pN_-]*$`)
	// An age under another name would otherwise be published as a number of jobs.
	ageName = regexp.MustCompile(`^oldest|^age$|_(age|seconds|secs|ms)$`)
)

// row holds one result row. Numbers are floats because databases disagree on the type of a sum.
type row struct {
	columns []string
	queue   sql.NullString
	numbers []sql.NullFloat64 // by column
	due     []core.DueJobs
	targets []any
}

func newRow(names []string) (*row, error) {
	r := &row{numbers: make([]sql.NullFloat64, len(names))}
	for _, name := range names {
		r.columns = append(r.columns, strings.ToLower(name))
	}
	for _, required := range []string{columnQueue, columnQueued} {
		if !slices.Contains(r.columns, required) {
			return nil, fmt.Errorf("the query has no column %q, only %.100q: name one with AS", required, names)
		}
	}
	for i, column := range r.columns {
		switch {
		case slices.Index(r.columns, column) < i:
			return nil, fmt.Errorf("the query has two columns named %.100q: give each its own name with AS", column)
		case column == columnDue:
			r.targets = append(r.targets, dueSteps{&r.due})
		case !stateName.MatchString(column):
			return nil, fmt.Errorf("column %.100q does not name a state: name it with AS, in letters, digits and underscores", column)
		case column != columnOldest && ageName.MatchString(column):
			return nil, fmt.Errorf("column %.100q would be read as a number of jobs: the age must be named %q", column, columnOldest)
		case column == columnQueue:
			r.targets = append(r.targets, &r.queue)
		default:
			r.targets = append(r.targets, &r.numbers[i])
		}
	}
	return r, nil
}

func (r *row) scan(rows *sql.Rows) (core.QueueDepth, error) {
	if err := rows.Scan(r.targets...); err != nil {
		return core.QueueDepth{}, fmt.Errorf("every column but %q must be a number: %w", columnQueue, err)
	}
	if !r.queue.Valid {
		return core.QueueDepth{}, errors.New(`column "queue" is NULL: give those jobs a name with coalesce, or leave them out`)
	}
	depth := core.QueueDepth{Queue: r.queue.String, RunningUnknown: true, Due: r.due}
	for i, column := range r.columns {
		if err := setField(&depth, column, r.numbers[i]); err != nil {
			return core.QueueDepth{}, fmt.Errorf("column %.100q of queue %.100q %w", column, depth.Queue, err)
		}
	}
	if depth.Queued == 0 {
		depth.OldestQueued = 0
	}
	return depth, nil
}

func setField(depth *core.QueueDepth, column string, value sql.NullFloat64) (err error) {
	switch column {
	case columnQueue, columnDue:
	case columnQueued:
		depth.Queued, err = toCount(value)
	case columnRunning:
		if value.Valid {
			depth.RunningUnknown = false
			depth.Running, err = toCount(value)
		}
	case columnOldest:
		if value.Valid {
			depth.OldestQueued = toAge(value.Float64)
		}
	case columnEnded:
		if value.Valid {
			depth.EndedKnown = true
			depth.Ended, err = toCount(value)
		}
	default:
		if depth.Other == nil {
			depth.Other = map[string]int64{}
		}
		depth.Other[column], err = toCount(value)
	}
	return err
}

func toCount(value sql.NullFloat64) (int64, error) {
	if !value.Valid {
		return 0, errors.New("is NULL: use count, or coalesce a sum that can be empty")
	}
	n := value.Float64
	if n < 0 || n > maxCount || n != math.Trunc(n) {
		return 0, fmt.Errorf("is %v: return a whole number of jobs, 0 or more", n)
	}
	return int64(n), nil
}

// toAge gives 0, for unknown, where the age is implausible: that is no reason to lose the counts.
// A job committed just after the database read its clock has a negative age, and an unset time one of centuries.
func toAge(seconds float64) time.Duration {
	if seconds > 0 && seconds < maxAgeSeconds {
		return time.Duration(seconds * float64(time.Second))
	}
	return 0
}
