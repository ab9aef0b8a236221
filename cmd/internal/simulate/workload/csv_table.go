package workload

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// separators are tried in this order, as a file that uses another may hold decimal commas.
	separators = "\t;|,"
	// maxTitleLines is how far down the header is looked for.
	maxTitleLines = 100
	// maxLineBytes bounds the memory that splitting one line takes.
	maxLineBytes = 1 << 20
)

// A table is the two columns that matter. Each has a cell for a job, or durations has its start and its finish.
type table struct {
	layout
	Trace
	arrivals, durations column
	// queueOf has an index into Queues for each job.
	queueOf []int
}

func readTable(text string, chosen Columns) (*table, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	top, lines := 0, 0
	for line := range strings.Lines(text) {
		if lines++; lines <= maxTitleLines {
			top += len(line)
		}
		if len(line) > maxLineBytes {
			return nil, fmt.Errorf("line %d: is longer than %d MiB; export only the arrival and duration columns", lines, maxLineBytes>>20)
		}
	}
	if first, _, _ := strings.Cut(text, "\n"); strings.ContainsRune(first, 0) {
		return nil, errors.New("the file is not text; save it as CSV in UTF-8")
	}
	l, err := findLayout(text[:top], chosen)
	if err != nil {
		return nil, err
	}
	t := &table{
		layout: l, Trace: Trace{Columns: l.columns()},
		arrivals:  column{role: "arrival", unit: l.arrival.unit},
		durations: column{role: "duration", unit: l.duration.unit},
	}
	if l.finish != none {
		t.durations.role = "start or finish"
	}
	isStep := stepFinder(text, l)
	for rows := newRowReader(text, l.separator); ; {
		r, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return t, nil
		case r.line < l.firstLine || err == nil && slices.Equal(r.fields, l.header):
			continue // a title, or the header, which joined exports repeat
		case err != nil:
			return nil, err
		case isStep(r):
			t.Steps++
			continue
		case len(t.arrivals.cells) == MaxCSVJobs:
			return nil, fmt.Errorf("line %d: the file has more than %d jobs; export a shorter period", r.line, MaxCSVJobs)
		}
		if err := t.add(r); err != nil {
			return nil, err
		}
	}
}

func (t *table) add(r row) error {
	if filled := r.filled(); filled[len(filled)-1] >= t.width {
		return fmt.Errorf("line %d: has %d columns, not %d; put quotes around a value that contains %q",
			r.line, filled[len(filled)-1]+1, t.width, t.separator)
	}
	arrival, err := r.value(t.arrival, "arrival")
	if err != nil {
		return err
	}
	if t.rival != none && r.field(t.rival) != "" && r.field(t.rival) != arrival {
		return refuseHeader(r, "both %.60q and %.60q could be the arrival, and they differ", t.arrival.text, t.rival.text)
	}
	if t.date != none && timeOfDayOnly.MatchString(arrival) {
		date, err := r.value(t.date, "date")
		if err != nil {
			return err
		}
		arrival = date + " " + arrival
	}
	switch duration, err := r.value(t.duration, "duration"); {
	case t.finish == none && err != nil:
		return err
	case t.finish == none:
		t.durations.cells = append(t.durations.cells, cell{r.line, duration})
	case t.unfinished(r):
		t.Unfinished++
		return nil
	default:
		t.durations.cells = append(t.durations.cells, cell{r.line, duration}, cell{r.line, r.field(t.finish)})
	}
	t.arrivals.cells = append(t.arrivals.cells, cell{r.line, arrival})
	return t.addQueue(r)
}

func (t *table) addQueue(r row) error {
	if t.queue == none {
		return nil
	}
	name := cmp.Or(r.field(t.queue), "default")
	i := slices.Index(t.Queues, name)
	if i < 0 {
		if i = len(t.Queues); i == MaxCSVQueues {
			return fmt.Errorf("line %d: column %.60q has more than %d queues; export one fleet's, or leave the column out", r.line, t.queue.text, MaxCSVQueues)
		}
		t.Queues = append(t.Queues, name)
	}
	t.queueOf = append(t.queueOf, i)
	return nil
}

// unfinished says whether a row's start and finish do not tell a job's length. A job that is cancelled while
// it waits for a retry has both, hours apart. Slurm has words for a time that has not come.
func (l layout) unfinished(r row) bool {
	missing := func(h heading) bool { return slices.Contains([]string{"", "Unknown", "None"}, r.field(h)) }
	return missing(l.duration) || missing(l.finish) || l.state != none && r.field(l.state) == "cancelled"
}

// A row has trimmed fields, at least one of them filled.
type row struct {
	line   int
	fields []string
}

// filled lists the indexes of the fields that are not empty.
func (r row) filled() []int {
	indexes := make([]int, 0, 8)
	for i, field := range r.fields {
		if field != "" {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// oddSpaces are those that locales put between thousands and before "PM".
var oddSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ")

// field is empty for a null.
func (r row) field(h heading) string {
	if h.index >= len(r.fields) || r.fields[h.index] == `\N` || strings.EqualFold(r.fields[h.index], "null") {
		return ""
	}
	if value := r.fields[h.index]; !strings.ContainsAny(value, "\u00a0\u202f\u2009") {
		return value
	}
	return oddSpaces.Replace(r.fields[h.index])
}

func (r row) value(h heading, role string) (string, error) {
	value := r.field(h)
	if value == "" {
		return "", fmt.Errorf("line %d: has no %s; fill it in, or leave the row out", r.line, role)
	}
	return value, nil
}

type rowReader struct {
	text string
	csv  *csv.Reader
}

func newRowReader(text string, separator rune) rowReader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	r.TrimLeadingSpace = separator != '\t'
	r.LazyQuotes = true // MySQL and SQLite do not quote a field that holds JSON
	return rowReader{text, r}
}

// decoration matches the rules and row counts that database shells print, and Markdown fences.
var decoration = regexp.MustCompile(`^(?:[-+=|:\s]{3,}$|\(\d+ rows?\)$|\d+ rows? in set|\x60{3}\w*$)`)

// next returns the next row that has content, or io.EOF.
func (r rowReader) next() (row, error) {
	for {
		start := r.csv.InputOffset()
		fields, err := r.csv.Read()
		if err != nil {
			return row{}, err
		}
		line, _ := r.csv.FieldPos(0)
		source := strings.Trim(r.text[start:r.csv.InputOffset()], "\n")
		if strings.Contains(source, "\n") {
			// Read leniently, a stray quote would swallow the jobs below it.
			strict := newRowReader(source, r.csv.Comma).csv
			strict.LazyQuotes = false
			if _, err := strict.Read(); err != nil {
				return row{line: line}, fmt.Errorf(`line %d: has a quote that is not closed; close it, or write "" for a quote inside quotes`, line)
			}
		}
		empty := true
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
			empty = empty && fields[i] == ""
		}
		if !empty && !decoration.MatchString(source) {
			return row{line, fields}, nil
		}
	}
}
