package kql

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

func call(function string, args []expression) expression {
	switch fmt.Sprint(function, "/", len(args)) {
	case "materialize/1":
		return args[0]
	case "toscalar/1":
		return func(s scope) any {
			rows := args[0](s).(Table)
			if len(rows) != 1 || len(rows[0]) != 1 {
				panic("the model's toscalar takes one cell")
			}
			return slices.Collect(maps.Values(rows[0]))[0]
		}
	case "ago/1":
		return func(s scope) any { return calculate(s.now, "-", args[0](s)) }
	case "bin/2":
		return func(s scope) any { return args[0](s).(time.Time).Truncate(args[1](s).(time.Duration)) }
	case "max_of/2":
		return func(s scope) any { return max(args[0](s).(float64), args[1](s).(float64)) }
	case "min_of/2":
		return func(s scope) any { return min(args[0](s).(float64), args[1](s).(float64)) }
	case "coalesce/2":
		return func(s scope) any { return cmp.Or(args[0](s), args[1](s)) }
	case "iff/3":
		return func(s scope) any {
			if args[0](s) == true {
				return args[1](s)
			}
			return args[2](s)
		}
	case "sum/1":
		return aggregate(args[0], 0.0, func(total, value any) any { return calculate(total, "+", value) })
	case "countif/1":
		return aggregate(args[0], 0.0, func(count, value any) any {
			if value == true {
				return count.(float64) + 1
			}
			return count
		})
	case "max/1":
		return extreme(args[0], ">")
	case "min/1":
		return extreme(args[0], "<")
	}
	panic(fmt.Sprintf("the model has no function %s of %d arguments", function, len(args)))
}

func aggregate(of expression, empty any, add func(result, value any) any) expression {
	return func(s scope) any {
		result := empty
		for _, s.row = range s.group {
			result = add(result, of(s))
		}
		return result
	}
}

func extreme(of expression, beyond string) expression {
	return aggregate(of, nil, func(best, value any) any {
		if best == nil || calculate(value, beyond, best) == true {
			return value
		}
		return best
	})
}

func argMax(columns []column) expression {
	by := columns[0].name
	return aggregate(func(s scope) any { return evaluate(s, columns) }, nil, func(best, candidate any) any {
		if best == nil || calculate(candidate.(Row)[by], ">", best.(Row)[by]) == true {
			return candidate
		}
		return best
	})
}

// calculate follows Kusto in that arithmetic on a null gives null, and a comparison with one is false.
func calculate(a any, symbol string, b any) any {
	if a == nil || b == nil {
		if strings.ContainsAny(symbol, "<=>") {
			return false
		}
		return nil
	}
	switch symbol {
	case "and":
		return a.(bool) && b.(bool)
	case "or":
		return a.(bool) || b.(bool)
	case "+":
		if moment, ok := a.(time.Time); ok {
			return moment.Add(b.(time.Duration))
		}
		return a.(float64) + b.(float64)
	case "*":
		return a.(float64) * b.(float64)
	case "-":
		if moment, ok := a.(time.Time); ok {
			return moment.Add(-b.(time.Duration))
		}
		return a.(float64) - b.(float64)
	case "==":
		return compare(a, b) == 0
	case "<":
		return compare(a, b) < 0
	case "<=":
		return compare(a, b) <= 0
	case ">":
		return compare(a, b) > 0
	default:
		return compare(a, b) >= 0
	}
}

func compare(a, b any) int {
	switch a := a.(type) {
	case time.Time:
		return a.Compare(b.(time.Time))
	case string:
		return cmp.Compare(a, b.(string))
	default:
		return cmp.Compare(a.(float64), b.(float64))
	}
}
