package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errNotNumber = errors.New("is not a number")
	errTooLarge  = errors.New("is too large; check the value and the unit in the header")

	plainNumber   = regexp.MustCompile(`^[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?$`)
	groupedNumber = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+(?:\.\d*)?|(?:\.\d{3})+(?:,\d*)?|(?:[ '’]\d{3})+(?:[.,]\d*)?)$`)
)

// undecided stands for the decimal mark of a number like 1,234.
const undecided = '?'

// decimalMark says whether text is a number, and which decimal mark it implies; 0 is none.
func decimalMark(text string) (mark byte, ok bool) {
	if text != "" && strings.Trim(text, "0123456789") == "" {
		return 0, true
	}
	plain, grouped := plainNumber.MatchString(text), groupedNumber.MatchString(text)
	last := strings.LastIndexAny(text, ".,")
	switch {
	case !plain && !grouped || last < 0:
		return 0, plain || grouped
	case plain && grouped:
		return undecided, true
	case strings.IndexByte(text, text[last]) < last: // repeated, so it parts thousands
		return '.' + ',' - text[last], true
	}
	return text[last], true
}

// numeral returns the number in a cell such as "1,234" or "1,234 ms".
func numeral(text string) string {
	return strings.TrimRight(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyzµμ ")
}

// settleDecimalMarks learns each column's decimal mark from its own values, or else from the other's.
func (t *table) settleDecimalMarks() error {
	if err := cmp.Or(t.arrivals.learnDecimalMark(), t.durations.learnDecimalMark()); err != nil {
		return err
	}
	t.arrivals.decimal = cmp.Or(t.arrivals.decimal, t.durations.decimal)
	t.durations.decimal = cmp.Or(t.durations.decimal, t.arrivals.decimal)
	// Spreadsheets that write a thousand as 1.000 part their columns with semicolons or tabs.
	if t.arrivals.decimal == 0 && (t.separator == ',' || t.separator == '|') {
		t.arrivals.decimal, t.durations.decimal = pointUnlessComma, pointUnlessComma
	}
	return nil
}

// pointUnlessComma is a column's decimal mark when 1.234 is a fraction but 1,234 remains unclear.
const pointUnlessComma = 'p'

func (col *column) learnDecimalMark() error {
	var witness cell
	var unclear byte // the mark in a number like 1,234
	ungrouped := false
	for _, c := range col.cells {
		text := numeral(c.text)
		mark, ok := decimalMark(text)
		switch {
		case !ok:
		case mark == 0:
			ungrouped = ungrouped || len(text) > 3 && !strings.ContainsAny(text, "+-eE")
		case mark == undecided:
			unclear = text[len(text)-4]
		case col.decimal == 0:
			col.decimal, witness = mark, c
		case mark != col.decimal:
			return col.refuse(c, fmt.Errorf("has another decimal mark than %.60q on line %d; use one throughout", witness.text, witness.line))
		}
	}
	if col.decimal == 0 && ungrouped {
		col.decimal = unclear // beside 5000, the mark in 1,234 does not part thousands
	}
	return nil
}

// A number keeps its whole part apart, since a float64 cannot hold Unix nanoseconds.
type number struct {
	whole    int64
	fraction float64
}

func (col *column) number(text string) (number, error) {
	mark, ok := decimalMark(text)
	if !ok {
		return number{}, errNotNumber
	}
	if mark == undecided {
		mark = col.decimal
		if mark == pointUnlessComma && strings.Contains(text, ".") {
			mark = '.'
		}
		if mark != '.' && mark != ',' {
			return number{}, fmt.Errorf("could be a fraction or thousands, and no other value tells; write %s0 or %s",
				text, text[:len(text)-4]+text[len(text)-3:])
		}
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == rune(mark):
			return '.'
		case strings.ContainsRune(".,'’ ", r):
			return -1
		}
		return r
	}, text)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.Abs(value) >= 1<<62 {
		return number{}, errTooLarge
	}
	if strings.ContainsAny(text, "eE") {
		whole, fraction := math.Modf(value)
		return number{int64(whole), fraction}, nil
	}
	// The pattern and the range are checked, so these fail only on an empty part, which is 0.
	wholeText, fractionText, _ := strings.Cut(text, ".")
	whole, _ := strconv.ParseInt(wholeText, 10, 64)
	fraction, _ := strconv.ParseFloat("0."+fractionText, 64)
	return number{whole, math.Copysign(fraction, value)}, nil
}

// times returns n units. Past about 70 years it saturates, which any limit refuses and no
// difference of two overflows.
func (n number) times(unit time.Duration) time.Duration {
	const most = 1 << 61
	if rough := (float64(n.whole) + n.fraction) * float64(unit); math.Abs(rough) > most {
		return time.Duration(math.Copysign(most, rough))
	}
	d := time.Duration(n.whole)*unit + time.Duration(math.Round(n.fraction*float64(unit)))
	if unit == day {
		return d.Round(time.Millisecond) // a spreadsheet's own precision
	}
	return d
}
