package kql

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheModelOfKQL(t *testing.T) {
	now := time.Date(2026, time.March, 1, 12, 0, 30, 0, time.UTC)
	rows := Table{
		{"At": now.Add(-time.Minute), "Key": "a", "Value": 5.0},
		{"At": now, "Key": "a", "Value": 2.0},
		{"At": now.Add(-time.Second), "Key": `"b\`, "Value": 4.0},
	}
	run := func(text string) (Table, error) {
		query, err := Parse(text, "T")
		if err != nil {
			return nil, err
		}
		return query.Run(rows, now)
	}
	for query, want := range map[string]Table{
		`T | summarize S = sum(Value), H = max(Value), L = min(Value), N = countif(Value > 2)`:                             {{"S": 11.0, "H": 5.0, "L": 2.0, "N": 2.0}},
		`T | where Value > 9 | summarize S = sum(Value), H = max(Value), N = countif(1 == 1)`:                              {{"S": 0.0, "H": nil, "N": 0.0}},
		`T | where Value > 9 | summarize S = sum(Value) by Key`:                                                            nil,
		`T | where Key in ("a", "c") | summarize arg_max(At, Value) by Key`:                                                {{"Key": "a", "At": now, "Value": 2.0}},
		`T | where Key == "\"b\\" | project X = 1 + Value * 2, Y = max_of(Value, 7.0)`:                                     {{"X": 9.0, "Y": 7.0}},
		`T | where At + 1s == now() | project X = min_of(Value, 7.0)`:                                                      {{"X": 4.0}},
		`T | where At > ago(1m) and At < now() or Value == 5 | project Value`:                                              {{"Value": 5.0}, {"Value": 4.0}},
		`T | summarize S = sum(iff(Key == "a", Value, 1.0)) by M = bin(At, 1m) | project S`:                                {{"S": 5.0}, {"S": 3.0}},
		`T | summarize N = count() by Key | project N`:                                                                     {{"N": 2.0}, {"N": 1.0}},
		`T | where Value > 9 | summarize H = max(Value), N = count() | project H = coalesce(H, 7.0), N = coalesce(N, 7.0)`: {{"H": 7.0, "N": 0.0}},
		`let Top = toscalar(T | summarize max(Value)); T | where Value >= Top | project Key`:                               {{"Key": "a"}},
	} {
		got, err := run(query)
		require.NoError(t, err, query)
		assert.Equal(t, want, got, query)
	}
	for _, query := range []string{`T | take 1`, `T | summarize avg(Value)`, `T | project Other`, `T | where Value != 2`, `U`} {
		_, err := run(query)
		assert.Error(t, err, query)
	}
}
