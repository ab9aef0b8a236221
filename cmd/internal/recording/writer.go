package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// A Writer appends reads to a file. It reopens the file each time, so that it can be rotated or deleted.
// It is not safe for concurrent use.
type Writer struct {
	path     string
	header   Header
	settings Settings
	// started says that the file has this watcher's settings.
	started bool
}

// NewWriter refuses a file that holds anything but this fleet's recording, or that cannot be made.
// A full disk is no error, since space may be freed later.
func NewWriter(path, fleet string, settings Settings) (*Writer, error) {
	w := &Writer{path: path, header: Header{Format, fleet}, settings: settings}
	file, size, err := w.open()
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return w, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size == 0 {
		return w, nil
	}
	header, err := readHeader(newLineReader(io.NewSectionReader(file, 0, size)))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot append to it: %w", err)
	case header.Fleet != fleet:
		return nil, fmt.Errorf("it is a recording of fleet %.200q: use a file for each fleet", header.Fleet)
	case isUTF16(file):
		return nil, errors.New("it has been saved as UTF-16, which can be replayed but not appended to: use a new file")
	}
	return w, nil
}

func (w *Writer) open() (file *os.File, size int64, err error) {
	if file, err = os.OpenFile(w.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, 0, errors.Join(err, file.Close())
	case info.Mode().IsRegular():
		return file, info.Size(), nil
	case w.started:
		return file, streaming, nil
	}
	return file, 0, nil
}

// streaming is the size that open reports for a pipe or a terminal, once the header has been written to it.
const streaming = -1

// Append adds a line. After a failure the file is as it was, and a later call may succeed.
func (w *Writer) Append(read Read) error {
	file, size, err := w.open()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	if size == 0 {
		w.started = false
		err = lines.Encode(w.header)
	} else if size != streaming && !endsLine(file, size) {
		text.WriteByte('\n') // the last watcher died as it wrote
	}
	if read.Time = read.Time.UTC().Truncate(time.Millisecond); !w.started {
		read.Started = &w.settings
	}
	if err = errors.Join(err, lines.Encode(read)); err == nil {
		if _, err = file.Write(text.Bytes()); err != nil && size != streaming {
			_ = file.Truncate(size) // if this fails too, a reader skips the part that was written
		}
	}
	err = errors.Join(err, file.Close())
	w.started = w.started || err == nil
	return err
}

func endsLine(file *os.File, size int64) bool {
	var last [1]byte
	_, err := file.ReadAt(last[:], size-1)
	return err == nil && last[0] == '\n'
}

func isUTF16(file *os.File) bool {
	var first [1]byte
	_, err := file.ReadAt(first[:], 0)
	return err == nil && first[0] >= 0xfe
}
