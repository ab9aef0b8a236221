// Package metricmath evaluates CloudWatch metric math at one timestamp, by the missing-value rules in
// the CloudWatch User Guide's "Using metric math".
//
// It knows + - * /, the comparisons, AND, OR, IF, FILL with a value, ABS, CEIL, FLOOR and TIME_SERIES.
// Anything else is an error, as is whatever the guide leaves open about syntax.
package metricmath

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// A Point is what a series has at the timestamp. The zero Point is a missing one.
type Point struct {
	Value   float64
	Present bool
}

// A Request is the queries of one alarm, policy or graph.
type Request struct {
	// Metrics are the ids of the metrics, in the order that [Program.Eval] takes their points.
	Metrics []string
	// Expressions are by id. They may refer to metrics and to each other.
	Expressions map[string]string
	// Result is the id whose value is wanted.
	Result string
	// Dense settles what the guide does not: whether an operator gives a point when none of its series
	// has one. By default it does not; with Dense, they all count as 0. A sound policy suits both.
	Dense bool
}

// A Program is a parsed [Request]. It is safe for concurrent use.
type Program struct{ result term }

var validID = regexp.MustCompile(`^[a-z]\w*$`)

// Parse checks every expression, also those that the result does not use.
func Parse(request Request) (*Program, error) {
	c := compiler{request: request, terms: map[string]term{}, open: map[string]bool{}}
	expressions := slices.Sorted(maps.Keys(request.Expressions))
	ids := slices.Concat(request.Metrics, expressions)
	for i, id := range ids {
		if !validID.MatchString(id) || slices.Contains(ids[:i], id) {
			return nil, fmt.Errorf("metricmath: id %q: use a unique one of letters, digits and _, that begins in lower case", id)
		}
	}
	for i, id := range request.Metrics {
		c.terms[id] = term{series: true, at: func(points []Point) Point { return points[i] }}
	}
	for _, id := range append(expressions, request.Result) {
		if _, err := c.resolve(id); err != nil {
			return nil, fmt.Errorf("metricmath: %w", err)
		}
	}
	return &Program{c.terms[request.Result]}, nil
}

// Eval takes a point for each of Request.Metrics and returns the result's. It does not allocate.
func (p *Program) Eval(points []Point) Point { return p.result.at(points) }
