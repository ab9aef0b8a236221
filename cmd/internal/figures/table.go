package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A table has a row for each figure, and a column for each thing that is compared.
type table struct {
	// labels head the columns that say what a row is, the last of which is its goal.
	labels, columns []string
	rows            []row
}

type row struct {
	labels []string
	cells  []cell
}

type cell struct {
	text   string
	value  float64
	missed bool
}

// number has three significant digits, or all those before the point.
func number(x float64) cell {
	text := strconv.FormatFloat(x, 'f', 0, 64)
	if math.IsInf(x, 0) {
		text = "never"
	} else if x < 100 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
		text = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return cell{text: text, value: x}
}

func atMost(x, limit float64) cell { return number(x).unless(x <= limit) }

// unless marks the cell as a miss unless its goal is met.
func (c cell) unless(met bool) cell { return cell{c.text, c.value, c.missed || !met} }

// worst adds the worst seed in brackets.
func (c cell) worst(x float64) cell {
	return cell{c.text + " [" + number(x).text + "]", c.value, c.missed}
}

func (t table) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "| %s |\n|%s%s\n", strings.Join(slices.Concat(t.labels, t.columns), " | "),
		strings.Repeat("---|", len(t.labels)), strings.Repeat("--:|", len(t.columns)))
	for _, r := range t.rows {
		fmt.Fprintf(&text, "| %s |", strings.Join(r.labels, " | "))
		for _, c := range r.cells {
			if c.missed {
				c.text = "**" + c.text + "**"
			}
			fmt.Fprintf(&text, " %s |", c.text)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (t table) misses() (errs []error) {
	for _, r := range t.rows {
		for i, c := range r.cells {
			if c.missed {
				errs = append(errs, fmt.Errorf("missed: %q: %s is %s", r.labels, t.columns[i], c.text))
			}
		}
	}
	return errs
}
