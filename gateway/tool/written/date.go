package written

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder settles a date such as 03/04/2026.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// A Calendar reads dates. Without an Order, an ambiguous date is an error that
// ends with Advice.
type Calendar struct {
	Order  DateOrder
	Advice string
}

var (
	timeOfDay = regexp.MustCompile(`(?i)(?:T|,?\s+)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*([ap]m)?\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	weekday   = regexp.MustCompile(`^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?[.,]?\s+`)
	dateParts = regexp.MustCompile(`^(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+)\.?$`)

	errNotDate = errors.New("must be a date of the calendar, such as 2026-12-25 or 25 Dec 2026")
)

// Date gives 2006-01-02. It allows a time of midnight, which is how databases export a day.
func (c Calendar) Date(cell string) (string, error) {
	cell = plainSpaces(cell)
	if m := timeOfDay.FindStringSubmatch(cell); m != nil {
		if hour(m[1], m[5]) != "00" || strings.Trim(m[2]+m[3]+m[4], "0.,") != "" {
			return "", errors.New("has a time of day, but the field keeps only a date: remove the time")
		}
		cell = strings.TrimSuffix(cell, m[0])
	}
	return c.day(cell)
}

// Datetime gives RFC 3339, and leaves the ranges of the time to its caller.
func (c Calendar) Datetime(cell string) (string, error) {
	cell = plainSpaces(cell)
	m := timeOfDay.FindStringSubmatch(cell)
	if m == nil || m[6] == "" {
		return "", errors.New("needs a time and its zone, such as 2026-12-25 14:30 +01:00 or 2026-12-25T13:30:00Z")
	}
	d, err := c.day(strings.TrimSuffix(cell, m[0]))
	zone := "Z"
	if offset := strings.ReplaceAll(m[6], ":", "") + "00"; offset[0] == '+' || offset[0] == '-' {
		zone = offset[:3] + ":" + offset[3:5]
	}
	return d + "T" + hour(m[1], m[5]) + ":" + m[2] + ":" + twoDigits(m[3]) + strings.Replace(m[4], ",", ".", 1) + zone, err
}

func plainSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

func twoDigits(n string) string { return strings.Repeat("0", max(2-len(n), 0)) + n }

// hour is on the 24-hour clock.
func hour(written, half string) string {
	h, _ := strconv.Atoi(written) // timeOfDay admits only digits
	switch half = strings.ToLower(half); {
	case half == "am" && h == 12:
		h = 0
	case half == "pm" && h < 12:
		h += 12
	}
	return twoDigits(strconv.Itoa(h))
}

func (c Calendar) day(text string) (string, error) {
	if len(text) == 8 && digits(text) && (text[:2] == "19" || text[:2] == "20") {
		return calendar(text[:4], text[4:6], text[6:])
	}
	m := dateParts.FindStringSubmatch(weekday.ReplaceAllString(strings.ToLower(text), ""))
	if m == nil {
		return "", errNotDate
	}
	first, second, last := m[1], m[2], m[3]
	switch {
	case len(first) == 4 && digits(first):
		return calendar(first, second, last)
	case len(last) <= 2:
		return "", errors.New("has a two-digit year, which is ambiguous: write all four digits")
	case !digits(first), digits(second) && c.Order == MonthFirst:
		return calendar(last, first, second)
	case !digits(second), c.Order == DayFirst:
		return calendar(last, second, first)
	}
	dayFirst, notDayFirst := calendar(last, second, first)
	monthFirst, notMonthFirst := calendar(last, first, second)
	switch {
	case notDayFirst != nil:
		return monthFirst, notMonthFirst
	case notMonthFirst == nil && dayFirst != monthFirst:
		return "", errors.New("is ambiguous, as the day or the month may come first: write it as 2026-12-25, or " + c.Advice)
	}
	return dayFirst, nil
}

// calendar takes the month as a number, or by its English name.
func calendar(year, month, day string) (string, error) {
	if month == "sept" {
		month = "sep"
	}
	for _, layout := range []string{"2006 1 2", "2006 Jan 2", "2006 January 2"} {
		if t, err := time.Parse(layout, year+" "+month+" "+day); err == nil {
			return t.Format(time.DateOnly), nil
		}
	}
	return "", errNotDate
}
