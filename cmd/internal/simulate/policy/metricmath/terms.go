package metricmath

import (
	"fmt"
	"go/token"
	"math"
)

// A term is a compiled scalar or series.
type term struct {
	series bool
	at     func([]Point) Point
}

func scalar(value float64) term {
	return term{at: func([]Point) Point { return Point{value, true} }}
}

func (p Point) orZero() float64 {
	if p.Present {
		return p.Value
	}
	return 0
}

func truth(holds bool) Point {
	if holds {
		return Point{1, true}
	}
	return Point{0, true}
}

func operator(op token.Token) func(a, b float64) Point {
	return map[token.Token]func(a, b float64) Point{
		token.ADD: func(a, b float64) Point { return Point{a + b, true} },
		token.SUB: func(a, b float64) Point { return Point{a - b, true} },
		token.MUL: func(a, b float64) Point { return Point{a * b, true} },
		token.QUO: func(a, b float64) Point {
			if b == 0 {
				return Point{}
			}
			return Point{a / b, true}
		},
		token.EQL:  func(a, b float64) Point { return truth(a == b) },
		token.NEQ:  func(a, b float64) Point { return truth(a != b) },
		token.LSS:  func(a, b float64) Point { return truth(a < b) },
		token.LEQ:  func(a, b float64) Point { return truth(a <= b) },
		token.GTR:  func(a, b float64) Point { return truth(a > b) },
		token.GEQ:  func(a, b float64) Point { return truth(a >= b) },
		token.LAND: func(a, b float64) Point { return truth(a != 0 && b != 0) },
		token.LOR:  func(a, b float64) Point { return truth(a != 0 || b != 0) },
	}[op]
}

// combine counts a missing point as 0, provided that the other operand is a series that has one.
func combine(left, right term, apply func(a, b float64) Point, dense bool) term {
	series := left.series || right.series
	return term{series, func(points []Point) Point {
		a, b := left.at(points), right.at(points)
		if dense || !series || left.series && a.Present || right.series && b.Present {
			return apply(a.orZero(), b.orZero())
		}
		return Point{}
	}}
}

func call(name string, args []term) (term, error) {
	var usage string
	switch name {
	case "IF":
		if len(args) == 2 {
			args = append(args, term{true, func([]Point) Point { return Point{} }})
		}
		if len(args) == 3 && (args[0].series || args[1].series && args[2].series) {
			return choose(args[0], args[1], args[2]), nil
		}
		usage = "a condition and one or two values, which must be series if the condition is not"
	case "FILL":
		if len(args) == 2 && args[0].series {
			return fill(args[0], args[1]), nil
		}
		usage = "a series and a value"
	case "TIME_SERIES":
		if len(args) == 1 && !args[0].series {
			return term{true, args[0].at}, nil
		}
		usage = "one scalar"
	case "ABS", "CEIL", "FLOOR":
		if len(args) == 1 && args[0].series {
			return each(args[0], map[string]func(float64) float64{"ABS": math.Abs, "CEIL": math.Ceil, "FLOOR": math.Floor}[name]), nil
		}
		usage = "one series"
	default:
		return term{}, fmt.Errorf("unknown function %s", name)
	}
	return term{}, fmt.Errorf("%s takes %s", name, usage)
}

// choose is IF, whose branches differ: a point missing from the first becomes 0, and from the second stays missing.
func choose(condition, whenTrue, whenFalse term) term {
	return term{true, func(points []Point) Point {
		switch c := condition.at(points); {
		case !c.Present:
			return Point{}
		case c.Value == 0:
			return whenFalse.at(points)
		case !condition.series:
			return whenTrue.at(points)
		}
		return Point{whenTrue.at(points).orZero(), true}
	}}
}

func fill(series, filler term) term {
	return term{true, func(points []Point) Point {
		if p := series.at(points); p.Present {
			return p
		}
		return filler.at(points)
	}}
}

func each(series term, apply func(float64) float64) term {
	return term{true, func(points []Point) Point {
		if p := series.at(points); p.Present {
			return Point{apply(p.Value), true}
		}
		return Point{}
	}}
}
