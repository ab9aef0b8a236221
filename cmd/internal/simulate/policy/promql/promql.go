// Package promql is a model of the subset of PromQL that the Cloud Run module scales on. It refuses
// the rest. An end-to-end test holds it to Prometheus's own engine.
package promql

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/syntax"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/guard"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// A Query is a parsed expression.
type Query struct{ result expression }

// An expression is a vector, or a scalar if vector is nil.
type expression struct {
	vector func(*reader) vector
	scalar float64
}

// Parse reads an instant query.
func Parse(query string) (*Query, error) {
	var q Query
	err := guard.Call(func() error {
		p := &parser{syntax.Split(query)}
		q.result = p.binary(0)
		p.Expect("")
		if q.result.vector == nil {
			return errors.New("the result is a scalar")
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("promql: %w", err)
	}
	return &q, nil
}

// Ask answers from what a fake Cloud Monitoring can read at a time. As for KEDA, no element is no
// value, and several are an error.
func (q *Query) Ask(cloud sinktest.Fake, at time.Time) (value float64, known bool, err error) {
	switch result := q.result.vector(&reader{cloud, at, map[selector]vector{}}); len(result) {
	case 0:
		return 0, false, nil
	case 1:
		return result[0].value, true, nil
	default:
		return 0, false, fmt.Errorf("promql: the query gave %d elements", len(result))
	}
}

type parser struct{ syntax.Tokens }

func (p *parser) binary(level int) expression {
	precedence := [][]string{{"or"}, {"and", "unless"}, {"==", "<", "<=", ">", ">="}, {"+", "-"}, {"*"}}
	if level == len(precedence) {
		return p.primary()
	}
	result := p.binary(level + 1)
	for slices.Contains(precedence[level], p.Peek(0)) {
		symbol := p.Next()
		result = combine(result, symbol, p.binary(level+1))
	}
	return result
}

func (p *parser) primary() expression {
	token := p.Next()
	if number, err := strconv.ParseFloat(token, 64); err == nil {
		return expression{scalar: number}
	}
	if token == "(" {
		defer p.Expect(")")
		return p.binary(0)
	}
	p.Expect("(")
	defer p.Expect(")")
	if token == "last_over_time" {
		return p.lastOverTime()
	}
	args := []expression{p.binary(0)}
	for p.Accept(",") {
		args = append(args, p.binary(0))
	}
	return call(token, args)
}

// lastOverTime heeds only the matcher on job, since the fake has one project and one kind of resource.
func (p *parser) lastOverTime() expression {
	name, fleet := catalogName(p.Next()), ""
	for p.Expect("{"); !p.Accept("}"); p.Accept(",") {
		label := p.Next()
		p.Expect("=")
		if value := must(strconv.Unquote(p.Next())); label == "job" {
			fleet = value
		}
	}
	p.Expect("[")
	window, offset := must(time.ParseDuration(p.Next())), time.Duration(0)
	if p.Expect("]"); p.Accept("offset") {
		offset = must(time.ParseDuration(p.Next()))
	}
	return expression{vector: func(r *reader) vector { return r.newest(selector{fleet, name, window, offset}) }}
}

type selector struct {
	fleet, name    string
	window, offset time.Duration
}

// A reader serves one evaluation, in which the same selector comes many times.
type reader struct {
	cloud sinktest.Fake
	at    time.Time
	read  map[selector]vector
}

func (r *reader) newest(s selector) vector {
	newest, done := r.read[s]
	if done {
		return slices.Clone(newest)
	}
	for _, series := range r.cloud.Select(s.fleet, s.name, r.at.Add(-s.offset-s.window), r.at.Add(-s.offset), r.at) {
		id := series.Instance
		if len(series.Labels) > 0 {
			id += fmt.Sprint(series.Labels)
		}
		newest = append(newest, element{id, series.Samples[len(series.Samples)-1].Value})
	}
	r.read[s] = newest
	return slices.Clone(newest)
}

func catalogName(name string) string {
	for _, metric := range core.Catalog() {
		if name == "custom_googleapis_com:scalesignal_"+strings.ReplaceAll(metric.Name, ".", "_") {
			return metric.Name
		}
	}
	panic("the catalog has no metric " + name)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
