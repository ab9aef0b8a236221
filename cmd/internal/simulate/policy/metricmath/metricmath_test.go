package metricmath_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
)

func Example() {
	program, err := metricmath.Parse(metricmath.Request{
		Metrics:     []string{"queued", "busy"},
		Expressions: map[string]string{"demand": "queued + busy", "instances": "CEIL(demand / 8)"},
		Result:      "instances",
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(program.Eval([]metricmath.Point{{}, {Value: 9, Present: true}}))
	// Output: {2 true}
}

func request(expression string) metricmath.Request {
	return metricmath.Request{Metrics: []string{"a", "b", "range"}, Expressions: map[string]string{"e": expression}, Result: "e"}
}

// points reads "30 - 0", where a dash is a missing point.
func points(text string) (series []metricmath.Point) {
	for field := range strings.FieldsSeq(text) {
		value, err := strconv.ParseFloat(field, 64)
		series = append(series, metricmath.Point{Value: value, Present: err == nil})
	}
	return series
}

func evaluate(t *testing.T, request metricmath.Request, metrics ...string) (results []metricmath.Point) {
	program, err := metricmath.Parse(request)
	require.NoError(t, err)
	for i := range points(metrics[0]) {
		at := make([]metricmath.Point, len(request.Metrics))
		for m, series := range metrics {
			at[m] = points(series)[i]
		}
		results = append(results, program.Eval(at))
	}
	return results
}

func TestDocumentedRulesHoldWhetherDenseOrNot(t *testing.T) {
	compared := []string{"30 20 0 0", "20 - 20 -"}
	chosen := []string{"1 1 0 0 -", "30 - 0 0 30", "0 0 20 - 20"}
	for _, c := range []struct {
		expression, want string
		metrics          []string
	}{
		// The guide's own tables.
		{"(a < b)", "0 0 1 0", compared},
		{"(a >= 30)", "1 0 0 0", compared},
		{"(a > 15 AND b > 15)", "1 0 0 0", compared},
		{"IF(a, b, range)", "30 0 20 - -", chosen},
		{"IF(a, 5, range)", "5 5 20 - -", chosen},
		{"IF(a, b, 5)", "30 0 5 5 -", chosen},
		// Its prose.
		{"IF(a, b)", "30 0 - - -", chosen},
		{"IF(-a, 1, 2)", "1 1 2 2", compared},
		{"IF(1, b, a)", "20 - 20 -", compared},
		{"IF(0, a)", "- - - -", compared},
		{"a + b", "50 20 20 0", compared},
		{"b - a", "-10 -20 20 0", compared},
		{"a * b", "600 0 0 0", compared},
		{"a / b", "1.5 - 0 -", compared},
		{"a == b", "0 0 0 1", compared},
		{"a != b", "1 1 1 0", compared},
		{"a <= b", "0 0 1 1", compared},
		{"a OR b", "1 1 1 0", compared},
		{"a || (b && a)", "1 1 0 0", compared},
		{"FILL(b, 7)", "20 7 20 7", compared},
		{"FILL(b, a)", "20 20 20 0", compared},
		{"TIME_SERIES(2 * 3)", "6 6 6 6", compared},
		{"1 + a\n* 2 - 6 / 3 / 2", "60 40 0 0", compared},
		{"CEIL(a)", "2 -1 -", []string{"1.5 -1.5 -"}},
		{"FLOOR(a)", "1 -2 -", []string{"1.5 -1.5 -"}},
		{"ABS(a)", "1.5 1.5 -", []string{"1.5 -1.5 -"}},
	} {
		r := request(c.expression)
		for _, r.Dense = range []bool{false, true} {
			assert.Equal(t, points(c.want), evaluate(t, r, c.metrics...), "%s, dense %t", c.expression, r.Dense)
		}
	}
}

func TestDenseDecidesWhenNoSeriesHasAPoint(t *testing.T) {
	for expression, dense := range map[string]string{"a + b": "0", "a + 5": "5", "IF(a < 1, 2, 3)": "2"} {
		r := request(expression)
		assert.Equal(t, points("-"), evaluate(t, r, "-"), expression)
		r.Dense = true
		assert.Equal(t, points(dense), evaluate(t, r, "-"), expression)
	}
}

func TestBadExpressionsAreRefused(t *testing.T) {
	for expression, want := range map[string]string{
		"a + c": `unknown id "c"`, "RATE(a)": "unknown function RATE", "if(a, b)": "unknown function if",
		"FILL(a, REPEAT)": `unknown id "REPEAT"`, "e + 1": "e refers to itself", "1 + 2": "scalar",
		"a OR b AND a": "parentheses", "a & b": "unknown operator", "))) nonsense": "bad syntax", "": "bad syntax",
		"IF(a)": "IF takes", "IF(1, 2, 3)": "IF takes", "FILL(1, a)": "FILL takes", "CEIL(2)": "CEIL takes",
		"TIME_SERIES(a)": "TIME_SERIES takes", "a ^ 2": "unsupported", "MAX([a, b])": "unsupported", "!a": "unsupported",
		"a // b": "unsupported", "a + 1_0": "unsupported", "IF(a, b,)": "unsupported", "a.b": "unsupported", "_a": "unsupported",
	} {
		_, err := metricmath.Parse(request(expression))
		require.ErrorContains(t, err, want, expression)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	for want, r := range map[string]metricmath.Request{
		`id "A"`:         {Metrics: []string{"A"}, Result: "A"},
		`id "a": use`:    {Metrics: []string{"a", "b"}, Expressions: map[string]string{"a": "b"}, Result: "a"},
		`unknown id "z"`: {Metrics: []string{"a"}, Result: "z"},
		`unknown id "y"`: {Metrics: []string{"a"}, Expressions: map[string]string{"unused": "y"}, Result: "a"},
	} {
		_, err := metricmath.Parse(r)
		require.ErrorContains(t, err, want)
	}
}

func TestEvalDoesNotAllocate(t *testing.T) {
	program, err := metricmath.Parse(request("IF(a > 0 AND FILL(b, 0) < 5, CEIL(a / range))"))
	require.NoError(t, err)
	at := points("9 - 2")
	assert.Equal(t, points("5")[0], program.Eval(at))
	assert.Zero(t, testing.AllocsPerRun(10, func() { program.Eval(at) }))
}
