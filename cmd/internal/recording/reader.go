package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes is the largest recording that is read.
	MaxBytes = 256 << 20
	// maxLineBytes has room for thousands of queues.
	maxLineBytes = 4 << 20
	// maxCount is far past any real queue, and keeps sums exact.
	maxCount = 1e12
)

// ToShorten tells how to cut a recording down. Its second line has the settings.
const ToShorten = "keep its first two lines and its last week, as with (head -n 2 FILE; tail -n 60480 FILE) > week.jsonl"

var errTooLarge = fmt.Errorf("it is larger than %d MiB: %s", MaxBytes>>20, ToShorten)

// Scan calls visit with each read, in the file's order, and stops at its first error. It skips and counts the
// lines that are damaged, as by a crash. It accepts concatenated files, and those that were saved on Windows.
func Scan(r io.Reader, visit func(Read) error) (header Header, damaged int, err error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
			return header, 0, errTooLarge
		}
	}
	limited := &io.LimitedReader{R: r, N: MaxBytes + 1}
	lines := newLineReader(limited)
	if header, err = readHeader(lines); err != nil {
		return header, 0, err
	}
	for {
		text, err := lines.next()
		var line struct {
			Header
			Read
		}
		switch {
		case limited.N == 0:
			err = errTooLarge
		case errors.Is(err, io.EOF):
			return header, damaged, nil
		case err != nil:
		case json.Unmarshal(text, &line) != nil || line.Format == 0 && !line.isSound():
			damaged++
		case line.Format == 0:
			err = visit(line.Read)
		case line.Fleet != header.Fleet:
			err = fmt.Errorf("it joins recordings of the fleets %.200q and %.200q: replay each by itself", header.Fleet, line.Fleet)
		default:
			err = line.check()
		}
		if err != nil {
			return header, damaged, err
		}
	}
}

func (r Read) isSound() bool {
	return !r.Time.IsZero() && !slices.ContainsFunc(r.Queues, func(q Queue) bool {
		counts := []int64{q.Queued, q.Running, q.Slots, q.Due}
		if q.Workers != nil {
			counts = append(counts, *q.Workers)
		}
		return slices.Min(counts) < 0 || slices.Max(counts) > maxCount || min(q.Oldest, q.Job) < 0 || max(q.Oldest, q.Job) > maxCount
	})
}

func readHeader(lines lineReader) (header Header, err error) {
	text, err := lines.next()
	switch {
	case errors.Is(err, io.EOF):
		return header, errors.New(`it is empty: fill it with "scalesignal run --record"`)
	case err != nil:
		return header, err
	}
	// A newer format may give the other keys other types, so ignore the error and check only for a version.
	if _ = json.Unmarshal(text, &header); header.Format < 1 {
		return header, fmt.Errorf(`it is not a recording of "scalesignal run --record", whose first line begins {"format":%d`, Format)
	}
	return header, header.check()
}

func (h Header) check() error {
	if h.Format > Format {
		return fmt.Errorf("it has format %d, and this release reads up to format %d: use a newer scalesignal", h.Format, Format)
	}
	return nil
}

type lineReader struct{ *bufio.Scanner }

func newLineReader(r io.Reader) lineReader {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			return end + 1, data[:end], nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	return lineReader{lines}
}

// next returns the next line that is not blank, or io.EOF. It trims the NULs that a crash can leave, and the byte order marks of concatenated files.
func (r lineReader) next() ([]byte, error) {
	for r.Scan() {
		if line := bytes.Trim(r.Bytes(), " \t\x00\x1a\ufeff"); len(line) > 0 {
			return line, nil
		}
	}
	switch err := r.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("it has a line longer than %d MiB, which no recording does", maxLineBytes>>20)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}
