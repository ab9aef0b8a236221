package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of ReadCSV.
const (
	MaxCSVBytes    = 64 << 20
	MaxCSVJobs     = 1_000_000
	MaxCSVQueues   = 500
	MaxCSVSpan     = 7 * day // from the first arrival to the last
	MaxCSVDuration = day     // of one job
)

const day = 24 * time.Hour

// Columns names the columns to read, as the header spells them. One that is empty is found by its name.
type Columns struct {
	Arrival string `json:"arrival"`
	// Duration may also be two columns of times, as "started_at..finished_at".
	Duration string `json:"duration"`
	// Queue is optional.
	Queue string `json:"queue,omitempty"`
}

// A Trace is what ReadCSV made of a file.
type Trace struct {
	// Jobs are in order of arrival, the first at 0.
	Jobs []Job `json:"-"`
	// Queues has the names in the column of queues, if there is one.
	Queues []string `json:"queues,omitempty"`
	// Columns are those that were read. They are empty if the file has no header.
	Columns Columns `json:"columns"`
	// Unfinished and Steps count the rows that were left out: jobs that did not run to their end, and parts of Slurm jobs.
	Unfinished int `json:"unfinished_rows"`
	Steps      int `json:"step_rows"`
}

// String says what was read, so that a user can see a wrong choice.
func (t Trace) String() string {
	text := fmt.Sprintf("%d jobs, with arrivals from the first column and durations from the second", len(t.Jobs))
	if t.Columns != (Columns{}) {
		text = fmt.Sprintf("%d jobs, with arrivals from %.60q and durations from %.120q", len(t.Jobs), t.Columns.Arrival, t.Columns.Duration)
	}
	if t.Columns.Queue != "" {
		text += fmt.Sprintf(", in %d queues from %.60q", len(t.Queues), t.Columns.Queue)
	}
	if t.Unfinished > 0 {
		text += fmt.Sprintf("; left out %d that have not run to their end", t.Unfinished)
	}
	if t.Steps > 0 {
		text += fmt.Sprintf("; left out %d job steps, such as .batch", t.Steps)
	}
	return text
}

// ReadCSV reads arrival times and durations as a spreadsheet or a database exports them. A value that can
// be read in two ways is settled by the rest of the file or refused. An error about a row names its line,
// the value and the fix.
func ReadCSV(r io.Reader, chosen Columns) (Trace, error) {
	text, err := readText(r)
	if err != nil {
		return Trace{}, err
	}
	table, err := readTable(text, chosen)
	if err != nil {
		return Trace{}, err
	}
	table.Jobs, err = table.jobs()
	return table.Trace, err
}

func readText(r io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxCSVBytes+1))
	if err != nil {
		return "", fmt.Errorf("reading the file: %w", err)
	}
	if len(raw) > MaxCSVBytes {
		return "", fmt.Errorf("the file is larger than %d MiB; export a shorter period, or only the arrival and duration columns", MaxCSVBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", fmt.Errorf("decoding the file: %w", err)
	}
	return string(text), nil
}

func (t *table) jobs() ([]Job, error) {
	switch {
	case len(t.arrivals.cells) > 0:
	case t.Unfinished+t.Steps > 0:
		return nil, fmt.Errorf("the file has %d unfinished jobs and %d job steps, and nothing else; export whole jobs that have ended", t.Unfinished, t.Steps)
	default:
		return nil, errors.New("the file has a header but no jobs")
	}
	if err := t.settleDecimalMarks(); err != nil {
		return nil, err
	}
	arrivals, err := t.arrivals.offsets()
	if err != nil {
		return nil, err
	}
	read := t.durations.lengths
	if t.finish != none {
		read = t.durations.spans
	}
	durations, err := read()
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, len(arrivals))
	for i := range jobs {
		jobs[i] = Job{Arrival: arrivals[i], Duration: durations[i]}
		if t.queue != none {
			jobs[i].Queue = t.queueOf[i]
		}
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Arrival, b.Arrival) })
	return jobs, nil
}

// A column is the arrivals or the durations, still as text: how to read one cell can depend on the rest.
type column struct {
	role    string        // what errors call a cell
	unit    time.Duration // from the header; 0 if it names none
	decimal byte          // '.' or ','; 0 if the file does not tell
	cells   []cell
}

type cell struct {
	line int
	text string
}

// refuse makes the error for one cell. The cause continues the sentence `arrival "x" …`.
func (col *column) refuse(c cell, cause error) error {
	return fmt.Errorf("line %d: %s %.60q %w", c.line, col.role, c.text, cause)
}
