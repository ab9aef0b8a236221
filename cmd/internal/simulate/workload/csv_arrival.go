package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

var errNotArrival = errors.New("is not a time; write it as seconds from the start, a Unix time or 2026-01-31 09:30:00")

// times returns each cell's distance from some origin. The first cell decides whether the column holds
// numbers, lengths of time or dates.
func (col *column) times() ([]time.Duration, error) {
	first := col.cells[0].text
	if _, isNumber := decimalMark(first); isNumber && !compactDate.MatchString(first) {
		return col.numberOffsets()
	} else if _, err := col.duration(first); !isNumber && !errors.Is(err, errNotDuration) {
		return col.elapsedOffsets()
	}
	return col.dateOffsets()
}

// offsets returns each arrival's distance from the earliest.
func (col *column) offsets() ([]time.Duration, error) {
	offsets, err := col.times()
	if err != nil {
		return nil, err
	}
	earliest, latest := slices.Index(offsets, slices.Min(offsets)), slices.Index(offsets, slices.Max(offsets))
	origin := offsets[earliest]
	if offsets[latest]-origin > MaxCSVSpan {
		return nil, col.refuse(col.cells[latest], fmt.Errorf(
			`is more than %d days after %.60q on line %d; export a shorter period or, if the unit is wrong, name it in the header, as "arrival_ms"`,
			MaxCSVSpan/day, col.cells[earliest].text, col.cells[earliest].line))
	}
	for i := range offsets {
		offsets[i] -= origin
	}
	return offsets, nil
}

// unlikeFirst explains a cell that the column's reader cannot read.
func (col *column) unlikeFirst(c cell) error {
	if first := col.cells[0]; c != first {
		return col.refuse(c, fmt.Errorf("is not a time like %.60q on line %d; write every %s in the same way", first.text, first.line, col.role))
	}
	return col.refuse(c, errNotArrival)
}

func (col *column) numberOffsets() ([]time.Duration, error) {
	numbers := make([]number, len(col.cells))
	for i, c := range col.cells {
		n, err := col.number(c.text)
		switch {
		case errors.Is(err, errNotNumber):
			if _, err := col.duration(c.text); err == nil {
				return col.elapsedOffsets() // 0, 30s, 1m
			}
			return nil, col.unlikeFirst(c)
		case err != nil:
			return nil, col.refuse(c, err)
		case n.whole >= 1e9 && strings.ContainsAny(c.text, "eE") && len(c.text) < len("1.767225600e9"):
			return nil, col.refuse(c, errors.New("has lost digits to a spreadsheet's rounding; format the column as a number and export it again"))
		}
		numbers[i] = n
	}
	unit, err := col.arrivalUnit(numbers)
	if err != nil {
		return nil, col.refuse(col.cells[0], err)
	}
	offsets := make([]time.Duration, len(numbers))
	for i, n := range numbers {
		offsets[i] = number{n.whole - numbers[0].whole, n.fraction - numbers[0].fraction}.times(unit)
	}
	return offsets, nil
}

// The years 2000 to 2100, as each way of counting writes them.
const (
	unix2000, unix2100     = 946_684_800, 4_102_444_800
	serial2000, serial2100 = 36_526, 73_051
	julian2000, julian2100 = 2_451_544, 2_488_070
)

// arrivalUnit is the header's unit, or the one in which the numbers are Unix times, or seconds.
func (col *column) arrivalUnit(numbers []number) (time.Duration, error) {
	if col.unit != 0 {
		return col.unit, nil
	}
	least, most := numbers[0].whole, numbers[0].whole
	for _, n := range numbers {
		least, most = min(least, n.whole), max(most, n.whole)
	}
	// Numbers spread over more than ten years of days are no export of jobs by date.
	if most-least < 3653 && (least >= serial2000 && most < serial2100 || least >= julian2000 && most < julian2100) {
		return 0, errors.New(`could be seconds or a serial date, which counts days; name the column "arrival_s" or "arrival_days", or format it as a date and time`)
	}
	first := numbers[0].whole
	if first < unix2100 {
		return time.Second, nil
	}
	for _, unit := range []time.Duration{time.Millisecond, time.Microsecond, time.Nanosecond} {
		if seconds := first / int64(time.Second/unit); seconds >= unix2000 && seconds < unix2100 {
			return unit, nil
		}
	}
	return 0, errors.New(`is not a Unix time of this century in any unit; name the unit in the header, as "arrival_ms"`)
}

// elapsedOffsets reads lengths of time, and so also times of day on a 24-hour clock.
func (col *column) elapsedOffsets() ([]time.Duration, error) {
	offsets := make([]time.Duration, len(col.cells))
	for i, c := range col.cells {
		d, err := col.duration(c.text)
		if errors.Is(err, errNotDuration) {
			return nil, col.unlikeFirst(c)
		} else if err != nil {
			return nil, col.refuse(c, err)
		}
		offsets[i] = d
	}
	if slices.Max(offsets) < day && timeOfDayOnly.MatchString(col.cells[0].text) {
		return offsets, col.checkOneDay(offsets)
	}
	return offsets, nil
}

// checkOneDay refuses times of day that may run past midnight, in either order of rows.
func (col *column) checkOneDay(offsets []time.Duration) error {
	if slices.IsSorted(offsets) {
		return nil
	}
	for i := 1; i < len(offsets); i++ {
		if (offsets[i] - offsets[i-1]).Abs() > day/2 {
			return col.refuse(col.cells[i], fmt.Errorf("could be on the same day as %.60q on line %d or across midnight; add the dates, or sort the rows by time",
				col.cells[i-1].text, col.cells[i-1].line))
		}
	}
	return nil
}
