package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// units are those that a header or a value may name.
var units = func() map[string]time.Duration {
	byName := map[string]time.Duration{}
	for unit, names := range map[time.Duration]string{
		time.Nanosecond:  "ns nsec nanos nanosecond nanoseconds",
		time.Microsecond: "us µs μs usec micros microsecond microseconds",
		time.Millisecond: "ms msec msecs millis millisecond milliseconds",
		time.Second:      "s sec secs second seconds",
		time.Minute:      "m min mins minute minutes",
		time.Hour:        "h hr hrs hour hours",
		day:              "d day days",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = unit
		}
	}
	return byName
}()

const (
	jobLimit = "the limit of 24 hours for a job"
	// clockSkew is how far a finish may precede its start, since a database may stamp one and a worker the other.
	clockSkew = time.Second
)

var (
	errNotDuration = errors.New("is not a length of time; write it as 90, 1m30s or 00:01:30")
	errNegative    = errors.New("is negative; correct it, or leave the row out")

	durationTerm  = regexp.MustCompile(`^([\d.,][\d.,]*) ?([a-zµμ]+),? *`)
	durationClock = regexp.MustCompile(`^(?:(\d{1,5}):)?(\d{1,5}):([0-5]\d)([.,]\d+)?$`)
	isoDuration   = regexp.MustCompile(`^p(\d+d)?(?:t(.+))?$`)
)

// lengths reads a duration from each cell.
func (col *column) lengths() ([]time.Duration, error) {
	lengths := make([]time.Duration, len(col.cells))
	for i, c := range col.cells {
		d, err := col.duration(c.text)
		switch {
		case err != nil:
			return nil, col.refuse(c, err)
		case d < 0:
			return nil, col.refuse(c, errNegative)
		case d > MaxCSVDuration:
			return nil, col.refuse(c, fmt.Errorf(`is over %s; if the unit is wrong, name it in the header, as "duration_ms"`, jobLimit))
		}
		lengths[i] = d
	}
	return lengths, nil
}

// spans reads a duration from each two cells, which are a start and a finish.
func (col *column) spans() ([]time.Duration, error) {
	times, err := col.times()
	if err != nil {
		return nil, err
	}
	spans := make([]time.Duration, len(times)/2)
	for i := range spans {
		start, finish := col.cells[2*i], col.cells[2*i+1]
		switch spans[i] = times[2*i+1] - times[2*i]; {
		case spans[i] < -clockSkew:
			return nil, col.refuse(finish, fmt.Errorf("is a finish before its start, %.60q; correct it, or leave the row out", start.text))
		case spans[i] > MaxCSVDuration:
			return nil, col.refuse(finish, fmt.Errorf("is later than its start, %.60q, by over %s; leave the row out", start.text, jobLimit))
		}
		spans[i] = max(spans[i], 0)
	}
	return spans, nil
}

// duration reads a number in the column's unit, or text that carries its own: 1m30s, 1 min 30 secs,
// PT1M30S, 00:01:30 or 0 days 00:01:30.
func (col *column) duration(text string) (time.Duration, error) {
	if n, err := col.number(text); !errors.Is(err, errNotNumber) {
		return n.times(cmp.Or(col.unit, time.Second)), err
	}
	text = strings.TrimPrefix(strings.ToLower(text), "@ ")
	text, negative := strings.CutPrefix(text, "-")
	if m := isoDuration.FindStringSubmatch(text); m != nil {
		text = m[1] + m[2]
	}
	if text == "" {
		return 0, errNotDuration
	}
	var total time.Duration
	for larger := 2 * day; text != ""; {
		m := durationTerm.FindStringSubmatch(text)
		if m == nil {
			d, err := clockDuration(text)
			if err != nil {
				return 0, err
			}
			total += d
			break
		}
		terms := col
		if strings.Contains(m[1], ".") && (col.decimal == 0 || total > 0) {
			terms = &column{decimal: '.'} // 1.234s is how programs print a duration
		}
		n, err := terms.number(m[1])
		unit := units[m[2]]
		switch {
		case errors.Is(err, errNotNumber) || unit == 0 || unit >= larger:
			return 0, errNotDuration
		case err != nil:
			return 0, err
		}
		if total += n.times(unit); total >= 1<<61 {
			return 0, errTooLarge
		}
		larger, text = unit, text[len(m[0]):]
	}
	if negative {
		return -total, nil
	}
	return total, nil
}

func clockDuration(text string) (time.Duration, error) {
	m := durationClock.FindStringSubmatch(text)
	switch {
	case m == nil || m[1] != "" && atoi(m[2]) > 59:
		return 0, errNotDuration
	case m[1] == "" && m[4] == "":
		return 0, fmt.Errorf("could be hours and minutes or minutes and seconds; write %s:00 or 0:%[1]s", text)
	}
	return clock(atoi(m[1]), atoi(m[2]), atoi(m[3]), m[4]), nil
}

// clock adds up the parts of a time. The fraction, if any, starts with its decimal mark.
func clock(hours, minutes, seconds int, fraction string) time.Duration {
	d := time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute + time.Duration(seconds)*time.Second
	if fraction != "" {
		d += time.Duration(atoi((fraction[1:] + "00000000")[:9]))
	}
	return d
}

// atoi reads digits that a pattern has matched; none are 0.
func atoi(digits string) int {
	if digits == "" {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}
