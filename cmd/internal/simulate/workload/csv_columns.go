package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// spanMark parts the start from the finish in [Columns.Duration].
const spanMark = ".."

// names lists the columns that are chosen.
func (c Columns) names() []string {
	start, finish, _ := strings.Cut(c.Duration, spanMark)
	return slices.DeleteFunc([]string{c.Arrival, start, finish, c.Queue}, func(name string) bool { return name == "" })
}

// columns names those that a layout reads.
func (l layout) columns() Columns {
	if l.finish != none {
		return Columns{l.arrival.text, l.duration.text + spanMark + l.finish.text, l.queue.text}
	}
	return Columns{l.arrival.text, l.duration.text, l.queue.text}
}

func refuseHeader(r row, format string, args ...any) error {
	return fmt.Errorf(`line %d: %s; choose the columns with --arrival-column and --duration-column, or name them "arrival" and "duration" in a header row`,
		r.line, fmt.Sprintf(format, args...))
}

// A header is the headings of a row's filled cells.
type header []heading

func (h header) where(matches func(heading) bool) header {
	return slices.DeleteFunc(slices.Clone(h), func(c heading) bool { return !matches(c) })
}

func (h header) spelled(text string) header {
	return h.where(func(c heading) bool { return strings.EqualFold(c.text, strings.TrimSpace(text)) })
}

func (h header) named(names ...string) header { return candidates(h, [][]string{names}) }

func (h header) first() heading {
	if len(h) == 0 {
		return none
	}
	return h[0]
}

// headerLayout returns errNoHeader for a row that does not name both an arrival and a duration.
func headerLayout(r row, separator rune, chosen Columns) (layout, error) {
	var h header
	for _, i := range r.filled() {
		h = append(h, parseHeading(i, r.fields[i]))
	}
	arrivals, rival := h.arrivals(chosen)
	durations, finishes := h.durations(chosen, arrivals)
	queues := h.queues(chosen)
	if len(arrivals) == 0 || len(durations) == 0 || chosen.Queue != "" && len(queues) == 0 {
		return layout{}, errNoHeader
	}
	ofJob := func(c heading) bool { return strings.HasPrefix(strings.ToLower(c.text), "job") }
	l := layout{
		separator: separator, header: r.fields, firstLine: r.line, width: len(r.fields),
		duration: durations[0], finish: finishes.first(), rival: rival, queue: queues.first(),
		state: h.named("state").first(), slurm: h.named("id", "idraw").where(ofJob).first(),
	}
	isDate := func(c heading) bool { return c.name == "date" || strings.HasSuffix(strings.ToLower(c.text), "date") }
	if i := slices.IndexFunc(arrivals, isDate); i >= 0 && len(arrivals) == 2 && !isDate(arrivals[1-i]) {
		l.date, arrivals = arrivals[i], arrivals[1-i:2-i] // "arrival date" and "arrival time"
	} else if dates := h.named("date", "day"); len(dates) == 1 && dates[0] != arrivals[0] {
		l.date = dates[0]
	}
	l.arrival = arrivals[0]

	onlyOne := func(found header, role string) error {
		if len(found) <= 1 {
			return nil
		}
		return refuseHeader(r, "both %.60q and %.60q could be the %s", found[0].text, found[1].text, role)
	}
	switch {
	case l.finish != none && l.finish.unit != l.duration.unit:
		return l, refuseHeader(r, "%.60q and %.60q do not name the same unit", l.duration.text, l.finish.text)
	case l.finish != none:
		return l, cmp.Or(onlyOne(arrivals, "arrival"), onlyOne(durations, "start"), onlyOne(finishes, "finish"))
	case l.arrival == l.duration:
		return l, refuseHeader(r, "%.60q cannot be both the arrival and the duration", l.arrival.text)
	case l.arrival.unit == day && l.duration.unit == 0:
		return l, refuseHeader(r, `the arrivals are in days, so %.60q could be too, and needs a unit as in "duration_s" or "duration_days"`, l.duration.text)
	case len(durations) == 1 && chosen.Duration == "" && l.duration.name == "latency" && slices.Contains(enqueuedNames, l.arrival.name):
		return l, refuseHeader(r, "%.60q could be a job's wait in the queue, and not its duration", l.duration.text)
	}
	return l, cmp.Or(onlyOne(arrivals, "arrival"), onlyOne(durations, "duration"))
}

// arrivals returns the columns with the best claim to say when a job became ready. A job may be scheduled for
// long after it was made, so such a column is a rival to them.
func (h header) arrivals(chosen Columns) (best header, rival heading) {
	if chosen.Arrival != "" {
		return h.spelled(chosen.Arrival), none
	}
	h = h.where(func(c heading) bool { return !strings.EqualFold(c.text, chosen.Duration) })
	best, scheduled := candidates(h, arrivalNames), h.named("scheduled")
	switch {
	case len(scheduled) == 0 || rank(arrivalNames, best[0].name) == 0 || best[0] == scheduled[0]:
		return best, none
	case len(h.named("attempted")) > 0: // River's table, where both of these are of the job's last attempt
		return scheduled, none
	}
	return best, scheduled[0]
}

// queues goes by the whole heading, since "queue_time" is a wait.
func (h header) queues(chosen Columns) header {
	if chosen.Queue != "" {
		return h.spelled(chosen.Queue)
	}
	return slices.Concat(h.spelled("queue"), h.spelled("queue_name"), h.spelled("queue name"), h.spelled("queueName"))
}

// durations returns the columns with the best claim to be a job's length, or else its start and its finish.
func (h header) durations(chosen Columns, arrivals header) (best, finishes header) {
	if chosen.Duration != "" {
		start, finish, _ := strings.Cut(chosen.Duration, spanMark)
		if finishes = h.spelled(finish); len(finishes) > 0 {
			return h.spelled(start), finishes
		}
		return h.spelled(chosen.Duration), nil
	}
	others := h.where(func(c heading) bool { return !slices.Contains(arrivals, c) })
	if best = candidates(others, durationNames); len(best) > 0 {
		// Beside a run time, a duration may well include the wait.
		return append(best, others.named(durationNames[1]...).where(func(c heading) bool { return !slices.Contains(best, c) })...), nil
	}
	if best, finishes = candidates(h, startNames), candidates(h, finishNames); len(best) > 0 && len(finishes) > 0 {
		return best, finishes
	}
	if best = candidates(others, vagueNames); len(best) == 0 {
		return nil, nil
	}
	// A vague name has no better claim than any other length of time.
	return append(best, others.where(func(c heading) bool {
		text := strings.ToLower(c.text)
		measures := c.unit != 0 || strings.HasSuffix(text, "time") || strings.HasSuffix(text, "duration")
		return measures && !slices.Contains(best, c) && rank(slices.Concat(arrivalNames, finishNames), c.name) < 0
	})...), nil
}
