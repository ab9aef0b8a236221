package promql

import (
	"fmt"
	"slices"
)

type vector []element

// An element's id stands for its labels, by which operators match.
type element struct {
	id    string
	value float64
}

func (v vector) find(id string) (float64, bool) {
	i := slices.IndexFunc(v, func(e element) bool { return e.id == id })
	if i < 0 {
		return 0, false
	}
	return v[i].value, true
}

func call(function string, args []expression) expression {
	switch fmt.Sprint(function, "/", len(args)) {
	case "vector/1":
		return expression{vector: func(*reader) vector { return vector{{value: args[0].scalar}} }}
	case "clamp_max/2", "clamp_min/2":
		return combine(args[0], function, args[1])
	case "max/1":
		return aggregate(args[0], slices.Max)
	case "min/1":
		return aggregate(args[0], slices.Min)
	case "count/1":
		return aggregate(args[0], func(values []float64) float64 { return float64(len(values)) })
	case "sum/1":
		return aggregate(args[0], func(values []float64) (sum float64) {
			for _, value := range values {
				sum += value
			}
			return sum
		})
	}
	panic(fmt.Sprintf("the model has no function %s of %d arguments", function, len(args)))
}

func aggregate(of expression, reduce func([]float64) float64) expression {
	return expression{vector: func(r *reader) vector {
		var values []float64
		for _, e := range of.vector(r) {
			values = append(values, e.value)
		}
		if values == nil {
			return nil
		}
		return vector{{value: reduce(values)}}
	}}
}

func combine(left expression, symbol string, right expression) expression {
	if left.vector == nil {
		panic("the model wants a vector before " + symbol)
	}
	return expression{vector: func(r *reader) (result vector) {
		first, second := left.vector(r), vector(nil)
		if right.vector != nil {
			second = right.vector(r)
		}
		if symbol == "or" {
			return append(first, slices.DeleteFunc(second, func(e element) bool {
				_, matched := first.find(e.id)
				return matched
			})...)
		}
		for _, e := range first {
			other, matched := right.scalar, true
			if right.vector != nil {
				other, matched = second.find(e.id)
			}
			if value, keep := apply(e.value, symbol, other); keep && matched == (symbol != "unless") {
				result = append(result, element{e.id, value})
			}
		}
		return result
	}}
}

// apply is an operator on one pair. A comparison filters.
func apply(a float64, symbol string, b float64) (value float64, keep bool) {
	switch symbol {
	case "+":
		return a + b, true
	case "-":
		return a - b, true
	case "*":
		return a * b, true
	case "clamp_max":
		return min(a, b), true
	case "clamp_min":
		return max(a, b), true
	case "==":
		return a, a == b
	case "<":
		return a, a < b
	case "<=":
		return a, a <= b
	case ">":
		return a, a > b
	case ">=":
		return a, a >= b
	}
	return a, true // and, unless
}
