package workload

import (
	"errors"
	"io"
	"regexp"
)

// slurmStep matches the id of a job's step, as 7.batch or 7_2.0: the job's id, and the step's name if it has one.
var slurmStep = regexp.MustCompile(`^(\d+(?:[_+]\d+)?)\.(?:\d+|([a-z]+))$`)

// stepFinder returns a test for the rows that sacct prints for a job's steps, which repeat the job.
// A numbered step needs its job in the file, since 7.0 is also how a spreadsheet may write an id.
func stepFinder(text string, l layout) func(row) bool {
	if l.slurm == none {
		return func(row) bool { return false }
	}
	ids := map[string]bool{}
	for rows := newRowReader(text, l.separator); len(ids) <= MaxCSVJobs; {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		ids[r.field(l.slurm)] = true
	}
	return func(r row) bool {
		m := slurmStep.FindStringSubmatch(r.field(l.slurm))
		return m != nil && (m[2] != "" || ids[m[1]])
	}
}
