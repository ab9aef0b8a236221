package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	timeOfDayOnly = regexp.MustCompile(`(?i)^\d\d?:\d\d[\d:.,]* ?(?:[ap]\.?m\.?)?(?: ?[a-z]{1,5}| ?[-+][\d:]+)?$`)
	compactDate   = regexp.MustCompile(`(?i)^(20\d\d)([01]\d)([0-3]\d)(?:[t ]?([0-2]\d)([0-5]\d)([0-5]\d)?(\.\d+)?(z|[-+]\d{4})?)?$`)
	// timeOfDay matches from the hour on: hour, minute, second, fraction, a or p, zone name, the
	// offset's sign, hours and minutes, and what is left, which may be the year.
	timeOfDay = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)? ?(?:([ap])\.?m\b\.?)? ?([a-z]{1,5})? ?(?:([-+])(\d\d?):?(\d\d)?(?: [a-z]{3,5}| \(.*\)|\[.*\])?)?( \d{4})?$`)
	dateWord  = regexp.MustCompile(`\d+|\pL+`)
)

// Where 01/02/2026 has its day.
const (
	dayFirst = iota
	monthFirst
)

// A moment is an arrival whose date may have two readings.
type moment struct {
	dates   *[2]time.Time // by dayFirst and monthFirst, zero where there is no such date; nil without a date
	clock   time.Duration // since midnight, less the zone's offset
	zone    string        // "utc" if the offset is known, else the zone's name, if any
	hasTime bool
}

// A calendar reads dates and times, and remembers the dates, which repeat.
type calendar map[string]*[2]time.Time

func (cal *calendar) moment(text string) (moment, error) {
	text = strings.ToLower(text)
	if m := compactDate.FindStringSubmatch(text); m != nil {
		if text = m[1] + "-" + m[2] + "-" + m[3]; m[4] != "" {
			text += " " + m[4] + ":" + m[5] + ":" + cmp.Or(m[6], "00") + m[7] + m[8]
		}
	}
	var result moment
	date := text
	if toHour, _, hasTime := strings.Cut(text, ":"); hasTime {
		date = strings.TrimRight(toHour, "0123456789")
		m := timeOfDay.FindStringSubmatch(text[len(date):])
		if m == nil {
			return moment{}, errNotArrival
		}
		hour, minute, second, half := atoi(m[1]), atoi(m[2]), atoi(m[3]), m[5]
		if hour > 23 || minute > 59 || second > 60 || half != "" && hour > 12 {
			return moment{}, errors.New("has a time of day that does not exist; correct it")
		}
		if half != "" {
			hour %= 12
		}
		if half == "p" {
			hour += 12
		}
		result = moment{clock: clock(hour, minute, second, m[4]), zone: m[6], hasTime: true}
		if m[7] != "" || m[6] == "z" || m[6] == "gmt" {
			result.zone = "utc"
			result.clock -= clock(atoi(m[7]+m[8]), atoi(m[7]+cmp.Or(m[9], "0")), 0, "")
		}
		if date += m[10]; date == "" {
			return result, nil
		}
	}
	if result.dates = (*cal)[date]; result.dates != nil {
		return result, nil
	}
	dates, err := parseDate(date)
	if err != nil {
		return moment{}, err
	}
	if len(*cal) == 0 || len(*cal) > 1000 {
		*cal = calendar{}
	}
	(*cal)[date], result.dates = &dates, &dates
	return result, nil
}

// parseDate reads a date in lower case both ways. The readings differ only if it is all numbers with
// the year last.
func parseDate(text string) ([2]time.Time, error) {
	var numbers []string
	month := 0
	for _, w := range dateWord.FindAllString(text, 12) {
		switch named := nameIndex("january february march april may june july august september october november december", w); {
		case w[0] <= '9' && len(w) <= 4:
			numbers = append(numbers, w)
		case named >= 0 && month == 0:
			month = named + 1
		case nameIndex("monday tuesday wednesday thursday friday saturday sunday", w) >= 0:
		case !slices.Contains([]string{"t", "at", "of", "st", "nd", "rd", "th", "年", "月", "日"}, w):
			return [2]time.Time{}, errNotArrival
		}
	}
	if month != 0 && len(numbers) == 2 {
		numbers = slices.Insert(numbers, 1, fmt.Sprint(month))
	} else if month != 0 || len(numbers) != 3 {
		return [2]time.Time{}, errNotArrival
	}
	a, b, c := atoi(numbers[0]), atoi(numbers[1]), atoi(numbers[2])
	if len(numbers[0]) != 4 && len(numbers[2]) == 2 {
		c += 2000
	}
	dates := [2]time.Time{validDate(c, b, a), validDate(c, a, b)}
	if len(numbers[0]) == 4 {
		dates = [2]time.Time{validDate(a, b, c), validDate(a, b, c)}
	} else if month != 0 || strings.Count(text, ".") >= 2 { // no locale writes month.day.year
		dates[monthFirst] = dates[dayFirst]
	}
	if dates[dayFirst].IsZero() && dates[monthFirst].IsZero() {
		return dates, errors.New("has a date that does not exist; correct it")
	}
	return dates, nil
}

// nameIndex finds a name, or three or more of its first letters, in a list.
func nameIndex(names, w string) int {
	return slices.IndexFunc(strings.Fields(names), func(name string) bool { return len(w) >= 3 && strings.HasPrefix(name, w) })
}

func validDate(year, month, dayOfMonth int) time.Time {
	t := time.Date(year, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC)
	if year < 1000 || int(t.Month()) != month || t.Day() != dayOfMonth {
		return time.Time{}
	}
	return t
}

func (col *column) moments() ([]moment, error) {
	var cal calendar
	moments := make([]moment, len(col.cells))
	timed := -1 // the first with a time of day; some exports leave out that of midnight
	for i, c := range col.cells {
		m, err := cal.moment(c.text)
		moments[i] = m
		if m.hasTime && timed < 0 {
			timed = i
		}
		switch {
		case errors.Is(err, errNotArrival), err == nil && (m.dates == nil) != (moments[0].dates == nil):
			return nil, col.unlikeFirst(c)
		case err != nil:
			return nil, col.refuse(c, err)
		case m.hasTime && m.zone != moments[timed].zone:
			return nil, col.refuse(c, fmt.Errorf("does not name the same time zone as %.60q on line %d; give each an offset, as +01:00, or export them in UTC",
				col.cells[timed].text, col.cells[timed].line))
		}
	}
	if timed < 0 {
		return nil, col.refuse(col.cells[0], errors.New("has no time of day; format the column as 2026-01-31 09:30:00 and export it again"))
	}
	return moments, nil
}

func (col *column) dateOffsets() ([]time.Duration, error) {
	moments, err := col.moments()
	if err != nil {
		return nil, err
	}
	if moments[0].dates == nil {
		offsets := make([]time.Duration, len(moments))
		for i, m := range moments {
			offsets[i] = m.clock
		}
		return offsets, col.checkOneDay(offsets)
	}
	byDay, byMonth := offsetsIn(moments, dayFirst), offsetsIn(moments, monthFirst)
	const fix = "write the dates as 2026-01-31"
	switch all := len(moments); {
	case len(byDay) < all && len(byMonth) < all:
		earlier, later := col.cells[min(len(byDay), len(byMonth))], col.cells[max(len(byDay), len(byMonth))]
		return nil, col.refuse(later, fmt.Errorf("has day and month in another order than %.60q on line %d; %s", earlier.text, earlier.line, fix))
	case len(byDay) < all:
		return byMonth, nil
	case len(byMonth) < all:
		return byDay, nil
	}
	for i := range byDay {
		if byDay[i] != byMonth[i] {
			return nil, col.refuse(col.cells[i], errors.New("could have the day or the month first, and no other date tells; "+fix))
		}
	}
	return byDay, nil
}

// offsetsIn reads the moments in one order of day and month, up to the first that has no such reading.
func offsetsIn(moments []moment, order int) []time.Duration {
	offsets := make([]time.Duration, 0, len(moments))
	for _, m := range moments {
		if m.dates[order].IsZero() {
			break
		}
		seconds := m.dates[order].Unix() - moments[0].dates[order].Unix()
		offsets = append(offsets, number{whole: seconds}.times(time.Second)+m.clock)
	}
	return offsets
}
