package workload

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Header names, without case, punctuation, unit or filler. A name in an earlier group wins: a job
// table often has both created_at and started_at. csv_columns.go has the exceptions.
var (
	enqueuedNames = []string{"enqueued", "enqueue", "queued", "submitted", "submit", "submission", "received", "ready"}
	arrivalNames  = [][]string{
		{"arrival", "arrivals", "arrived", "arrive"},
		enqueuedNames,
		{"created", "creation", "create", "inserted"},
		{"scheduled"},
		{"timestamp", "datetime", "ts", "offset", "unix", "epoch"},
		{"time", "t", "at", "when"},
		{"started", "start"},
		{"date"},
	}
	durationNames = [][]string{
		{"duration", "durations", "dur"},
		{"runtime", "run", "running", "execution", "exec", "processing", "service", "work"},
		{"elapsed", "took", "taken"},
	}
	// vagueNames may as well be a wait or a size. The last is a unit alone, as "seconds".
	vagueNames  = [][]string{{"length", "latency", ""}}
	startNames  = [][]string{{"started", "start", "attempted"}}
	finishNames = [][]string{{"finished", "finish", "finalized", "completed", "ended", "end"}}
	// Alone, these name something else: "service" is a name, "service_time" a duration.
	needTimeOrUnit = []string{"run", "running", "execution", "exec", "processing", "service", "work", "queued", "ready"}
	fillers        = []string{"job", "task", "in", "of", "utc", "local", "iso", "on", "at", "unix", "epoch", "time", "date", "datetime", "timestamp", "ts", "offset"}

	wordBoundary = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	word         = regexp.MustCompile(`[\pL\d]+`)
	formatHint   = regexp.MustCompile(`(?i)h+:mm:ss`)
)

// A layout says where in a file the jobs are.
type layout struct {
	separator         rune
	header            []string // nil if there is none
	firstLine, width  int
	arrival, duration heading
	// The rest are none in most files.
	date   heading // dates an arrival which is a time of day
	rival  heading // could be the arrival too, so the two must agree
	finish heading // makes duration the column of starts
	state  heading // of a job with a start and a finish
	queue  heading
	slurm  heading // Slurm's id of a job or of one of its steps
}

type heading struct {
	index      int
	text, name string
	unit       time.Duration
}

// none is the heading of a column that a file lacks.
var none heading

func parseHeading(index int, text string) heading {
	h := heading{index: index, text: text}
	text = wordBoundary.ReplaceAllString(formatHint.ReplaceAllString(text, ""), "$1 $2")
	words := word.FindAllString(strings.ToLower(text), -1)
	if last := len(words) - 1; last >= 0 {
		// Alone, "day" or "hour" is a part of a date, and "min" a minimum.
		if unit := units[words[last]]; unit != 0 && (last > 0 || unit <= time.Second || words[0] == "minutes") {
			h.unit, words = unit, words[:last]
		}
	}
	core := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return slices.Contains(fillers, w) })
	h.name = strings.Join(core, "")
	switch {
	case len(words) == 0 && h.unit == 0, len(words) == 1 && h.unit == 0 && slices.Contains(needTimeOrUnit, h.name):
		h.name = "?"
	case len(core) == 0 && len(words) > 0:
		h.name = words[len(words)-1]
		if slices.Contains(words, "date") && slices.Contains(words, "time") {
			h.name = "datetime"
		} else if i := slices.IndexFunc(words, func(w string) bool { return rank(arrivalNames, w) >= 0 }); i >= 0 {
			h.name = words[i]
		}
	case h.name != "runtime":
		h.name = strings.TrimSuffix(strings.TrimSuffix(h.name, "time"), "at") // ARRIVALTIME, createdat
	}
	return h
}

func rank(names [][]string, name string) int {
	return slices.IndexFunc(names, func(group []string) bool { return slices.Contains(group, name) })
}

// candidates returns the headings that have the best of the names.
func candidates(headings []heading, names [][]string) []heading {
	for _, group := range names {
		found := slices.DeleteFunc(slices.Clone(headings), func(h heading) bool { return !slices.Contains(group, h.name) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

var errNoHeader = errors.New("no header")

// findLayout looks in the top of a file for a header, and failing that for two columns of values.
func findLayout(top string, chosen Columns) (layout, error) {
	splits := map[rune][]row{}
	for _, separator := range separators {
		for rows := newRowReader(top, separator); ; {
			r, err := rows.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				continue
			}
			if l, err := headerLayout(r, separator, chosen); !errors.Is(err, errNoHeader) {
				return l, err
			}
			splits[separator] = append(splits[separator], r)
		}
	}
	var widest row
	for _, separator := range separators {
		if l, ok := bareLayout(splits[separator], separator); ok && chosen == (Columns{}) {
			return l, nil
		}
		for _, r := range splits[separator] {
			if len(r.filled()) > len(widest.filled()) {
				widest = r
			}
		}
	}
	if widest.fields == nil {
		return layout{}, errors.New("the file has no jobs; it needs a row for each, with its arrival and duration")
	}
	fields := widest.fields[:min(len(widest.fields), 20)]
	for _, name := range chosen.names() {
		if !slices.ContainsFunc(widest.fields, func(field string) bool { return strings.EqualFold(field, name) }) {
			return layout{}, refuseHeader(widest, "there is no column %.60q among %.30q", name, fields)
		}
	}
	return layout{}, refuseHeader(widest, "cannot tell the arrival and the duration among %.30q", fields)
}

// bareLayout accepts two columns of values below titles of one cell each. Anything wider above them
// is a header that we do not know, which may give another order or unit.
func bareLayout(rows []row, separator rune) (layout, bool) {
	firstLine := 0
	for _, r := range rows {
		filled := r.filled()
		if firstLine == 0 && (len(filled) > 1 || isValue(r.fields[filled[0]])) {
			firstLine = r.line // a lone value is a bad row, not a title
		}
		if len(filled) == 1 {
			continue
		}
		if len(filled) > 2 || !isValue(r.fields[filled[0]]) && !isValue(r.fields[filled[1]]) {
			break
		}
		return layout{
			separator: separator, firstLine: firstLine, width: filled[1] + 1,
			arrival: heading{index: filled[0]}, duration: heading{index: filled[1]},
		}, true
	}
	return layout{}, false
}

func isValue(text string) bool {
	if _, err := (&column{decimal: '.'}).duration(text); !errors.Is(err, errNotDuration) {
		return true
	}
	_, err := new(calendar).moment(text)
	return err == nil || strings.Trim(text, "0123456789.,;|-\t ") == ""
}
