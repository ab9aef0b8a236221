// Command figures runs the simulator's goals on many seeds, and writes their tables into the manual.
// It fails if a goal is missed. Run it from the top of the checkout, with the names of tables or with none for all.
// With -quick it runs fewer seeds, on which the sizer may be tuned, and writes nothing.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

// A section is the part of a page between the comments "<!-- figures: NAME -->" and "<!-- end -->".
// One without a page is only checked and printed.
type section struct {
	name, page string
	table      func(*lab) table
}

func sections() []section {
	return []section{
		{"random", "docs/figures.md", randomTable},
		{"wrong", "docs/figures.md", wrongTable},
		{"hard", "docs/figures.md", hardTable},
		{"named", "docs/figures.md", namedTable},
		{"safety", "docs/figures.md", safetyTable},
		{"demand", "", demandTable},
	}
}

func main() {
	debug.SetGCPercent(800) // the runs are short of time, not of memory
	quick := flag.Bool("quick", false, "run fewer seeds, and write nothing")
	flag.Parse()
	if err := run(flag.Args(), *quick); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(names []string, quick bool) error {
	all := sections()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("there is no table %q: use random, wrong, hard, named, safety or demand", name)
		}
	}
	var missed []error
	l := &lab{quick: quick, done: map[string]runs{}}
	for _, s := range all {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		t := s.table(l)
		if err := l.failure; err != nil {
			return err
		}
		fmt.Printf("%s\n\n%s\n", s.name, t)
		if missed = append(missed, t.misses()...); quick || s.page == "" {
			continue
		}
		if err := s.write(t.String()); err != nil {
			return err
		}
	}
	return errors.Join(missed...)
}

func (s section) write(table string) error {
	page, err := os.ReadFile(s.page)
	if err != nil {
		return err
	}
	text, err := s.replace(string(page), table)
	if err != nil {
		return err
	}
	return os.WriteFile(s.page, []byte(text), 0o644)
}

func (s section) replace(page, table string) (string, error) {
	start, end := "<!-- figures: "+s.name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(page, start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("%s has no place for a table: add the lines %q and %q", s.page, start, end)
	}
	return before + start + table + end + after, nil
}
