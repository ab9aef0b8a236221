package status

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/scalesignal/scalesignal/core"
)

// WriteText writes the status for a terminal.
func (s Status) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%s\n", printable(s.sizeSentence()), s.targetSentence())
	if rows := s.estimates(); rows != nil {
		text.WriteString("\n")
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			for i, cell := range row {
				row[i] = printable(cell)
			}
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		_ = table.Flush() // writing to a Builder cannot fail
	}
	if len(s.Warnings) == 0 {
		text.WriteString("\nNo warnings.\n")
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "\nWarning: %s\n", printable(describe(warning)))
		if warning.Fix != "" {
			fmt.Fprintf(&text, "    Fix: %s\n", printable(warning.Fix))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// printable replaces control characters, so that text cannot send escape sequences to a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func describe(warning core.Warning) string {
	if warning.Queue == "" {
		return fmt.Sprintf("%s (%s)", warning.Message, warning.Event)
	}
	return fmt.Sprintf("%s (%s, queue %q)", warning.Message, warning.Event, warning.Queue)
}

func (s Status) sizeSentence() string {
	if s.Size == nil {
		return fmt.Sprintf("Fleet %q has no size, since %s.", s.Fleet, s.NoSize)
	}
	sentence := fmt.Sprintf("Fleet %q needs %s, %s", s.Fleet, count(int64(s.Size.Instances), "instance"), reason(*s.Size))
	switch {
	case s.Shadow:
		sentence += "; this watcher publishes nothing"
	case s.MaxInstances > 0 && s.Size.Instances > s.MaxInstances:
		sentence += fmt.Sprintf("; its maximum holds it at %d", s.MaxInstances)
	case s.Size.Instances < s.MinInstances:
		sentence += fmt.Sprintf("; its minimum keeps it at %d", s.MinInstances)
	}
	return sentence + "."
}

func reason(size core.Size) string {
	var queued int64
	for _, q := range size.Queues {
		queued += q.Queued
	}
	waiting := count(queued, "waiting job")
	return cmp.Or(map[string]string{
		"steady":     "for the jobs that keep arriving",
		"backlog":    "to start " + waiting + " in time",
		"capped":     "to start at least " + waiting + " in time",
		"forecast":   "for jobs that are about to arrive",
		"measuring":  "while it learns how much work is in " + waiting,
		"late":       "since jobs are waiting past the target",
		"bottleneck": "since more than that finished no more jobs",
		"held":       "kept from earlier so as not to interrupt jobs or pay for another start",
		"awake":      "since it has work now or had some in the last minutes",
		"idle":       "since it has had no work for minutes",
	}[size.Reason], fmt.Sprintf("for the reason %q", size.Reason))
}

func (s Status) targetSentence() string {
	if len(s.History) == 0 || s.History[len(s.History)-1].WaitSeconds == nil {
		return "Whether the target is being met is unknown."
	}
	now, late := s.History[len(s.History)-1], 0
	for _, p := range s.History {
		if p.isLate() {
			late++
		}
	}
	wait := fmt.Sprintf("a job has waited %s s of the %g s that it may", number(*now.WaitSeconds), now.TargetSeconds)
	if *now.WaitSeconds == 0 {
		wait = "no job is waiting"
	}
	sentence := "The target is being met: " + wait + "."
	if now.isLate() {
		sentence = fmt.Sprintf("The target is being missed: a job has waited %s s, and may wait %g s.", number(*now.WaitSeconds), now.TargetSeconds)
	}
	if late > 0 {
		minutes := func(reads int) int64 { return int64(math.Ceil(float64(reads) * s.IntervalSeconds / 60)) }
		sentence += fmt.Sprintf(" It was missed for %d of the last %s.", minutes(late), count(minutes(len(s.History)), "minute"))
	}
	return sentence
}

// estimates returns the table of estimates, with its header first, or nil if there is no size.
func (s Status) estimates() [][]string {
	if s.Size == nil {
		return nil
	}
	rows := [][]string{{"Of", "What", "Value", "From"}}
	add := func(of, what, unit string, e core.Estimate) {
		value := number(e.Value) + unit
		if e.From == "unknown" || e.From == "" {
			value = "-"
		}
		rows = append(rows, []string{of, what, value, cmp.Or(e.From, "unknown")})
	}
	add("the fleet", "start-up", " s", s.Size.Startup)
	if n := len(s.History); n > 0 && s.History[n-1].Workers != nil {
		add("", "live workers", "", core.Estimate{Value: float64(*s.History[n-1].Workers), From: "store"})
	}
	for _, q := range s.Size.Queues {
		rows = append(rows, []string{strconv.Quote(q.Queue), "jobs", fmt.Sprintf("%d queued, %d running", q.Queued, q.Running), "store"})
		add("", "job length", " s", core.Estimate{Value: q.JobSeconds, From: q.JobFrom})
		add("", "slots an instance", "", q.Slots)
		add("", "arrivals", " a second", q.Arrivals)
		add("", "throughput", " a second", q.Throughput)
		add("", "about to arrive", " jobs", q.Forecast)
	}
	return rows
}

// number formats x to three significant digits, or from 100 up as a whole number.
func number(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
