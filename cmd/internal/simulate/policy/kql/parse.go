package kql

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/syntax"
)

type (
	// A scope is what an expression can see: the query's tables and lets, the time, and a row or a group of rows.
	scope struct {
		names map[string]any
		now   time.Time
		row   Row
		group Table
	}
	expression func(scope) any
	operator   func(scope, Table) Table

	// A column is "Name = expression", or an expression that names itself.
	column struct {
		name  string
		value expression
	}
)

type parser struct{ syntax.Tokens }

func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.Accept(",") {
		items = append(items, item())
	}
	return items
}

func (p *parser) column() column {
	name := p.Peek(0)
	if p.Peek(1) == "=" {
		p.Tokens = p.Tokens[2:]
	}
	return column{name, p.binary(0)}
}

func (p *parser) pipeline() expression {
	result := p.binary(0)
	for p.Accept("|") {
		input, apply := result, p.operator()
		result = func(s scope) any { return apply(s, input(s).(Table)) }
	}
	return result
}

func (p *parser) operator() operator {
	switch name := p.Next(); name {
	case "where":
		keep := p.binary(0)
		return func(s scope, rows Table) (kept Table) {
			for _, s.row = range rows {
				if keep(s) == true {
					kept = append(kept, s.row)
				}
			}
			return kept
		}
	case "project":
		columns := list(p, p.column)
		return func(s scope, rows Table) (projected Table) {
			for _, s.row = range rows {
				projected = append(projected, evaluate(s, columns))
			}
			return projected
		}
	case "summarize":
		aggregates := list(p, p.column)
		if p.Accept("by") {
			return summarizeBy(aggregates, list(p, p.column))
		}
		// Without keys, even an empty table gives a row.
		return func(s scope, rows Table) Table {
			s.row, s.group = nil, rows
			return Table{evaluate(s, aggregates)}
		}
	default:
		panic("the model has no operator " + name)
	}
}

func summarizeBy(aggregates, keys []column) operator {
	return func(s scope, rows Table) (summary Table) {
		groups := map[[4]any]Table{}
		var order [][4]any
		for _, s.row = range rows {
			var key [4]any
			for i, column := range keys {
				key[i] = column.value(s)
			}
			if groups[key] == nil {
				order = append(order, key)
			}
			groups[key] = append(groups[key], s.row)
		}
		for _, key := range order {
			s.row, s.group = nil, groups[key]
			result := evaluate(s, aggregates)
			for i, column := range keys {
				result[column.name] = key[i]
			}
			summary = append(summary, result)
		}
		return summary
	}
}

func evaluate(s scope, columns []column) Row {
	result := Row{}
	for _, column := range columns {
		switch value := column.value(s).(type) {
		case Row: // of arg_max
			maps.Copy(result, value)
		default:
			result[column.name] = value
		}
	}
	return result
}

func (p *parser) binary(level int) expression {
	precedence := [][]string{{"or"}, {"and"}, {"==", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*"}}
	if level == len(precedence) {
		return p.primary()
	}
	result := p.binary(level + 1)
	for slices.Contains(precedence[level], p.Peek(0)) {
		symbol, left := p.Next(), result
		if symbol == "in" {
			p.Expect("(")
			set := list(p, p.primary)
			p.Expect(")")
			result = func(s scope) any {
				value := left(s)
				return slices.ContainsFunc(set, func(member expression) bool { return member(s) == value })
			}
			continue
		}
		right := p.binary(level + 1)
		result = func(s scope) any {
			first := left(s)
			if symbol == "and" && first == false { // even if the other side is null
				return false
			}
			return calculate(first, symbol, right(s))
		}
	}
	return result
}

func (p *parser) primary() expression {
	token := p.Next()
	if value, ok := literal(token); ok {
		return func(scope) any { return value }
	}
	if token == "(" {
		defer p.Expect(")")
		return p.binary(0)
	}
	if !p.Accept("(") {
		return lookUp(token)
	}
	defer p.Expect(")")
	switch token {
	case "now":
		return func(s scope) any { return s.now }
	case "count":
		return func(s scope) any { return float64(len(s.group)) }
	case "arg_max":
		return argMax(list(p, p.column))
	default:
		return call(token, list(p, p.pipeline))
	}
}

func literal(token string) (any, bool) {
	if text, err := strconv.Unquote(token); err == nil {
		return text, true
	}
	if number, err := strconv.ParseFloat(token, 64); err == nil {
		return number, true
	}
	span, err := time.ParseDuration(token)
	return span, err == nil
}

func lookUp(name string) expression {
	return func(s scope) any {
		if value, ok := s.row[name]; ok {
			return value
		}
		if value, ok := s.names[name]; ok {
			return value
		}
		panic("the query has no column or name " + name)
	}
}
