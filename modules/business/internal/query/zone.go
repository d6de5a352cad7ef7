package query

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Day stands for all of a date in the company's time zone. It is that date's midnight in UTC.
type Day time.Time

// withTimeForDay puts the first or the last moment of a Day in its place.
func (s *statement) withTimeForDay(ctx context.Context, f Filter) (Filter, error) {
	if len(f.Values) != 1 {
		return f, nil
	}
	day, isDay := f.Values[0].(Day)
	if !isDay {
		return f, nil
	}
	locale, err := s.readLocale(ctx)
	if err != nil {
		return f, err
	}
	bound := startOfDay(time.Time(day), locale.Zone)
	if f.Op == Gt || f.Op == Lte {
		bound = startOfDay(time.Time(day).AddDate(0, 0, 1), locale.Zone).Add(-time.Millisecond)
	}
	f.Values = []any{spell(bound)}
	return f, nil
}

// startOfDay searches, as a change of the clocks can skip midnight or repeat it.
func startOfDay(date time.Time, zone *time.Location) time.Time {
	const day = 24 * 60 * 60
	earliest := date.Unix() - day
	seconds := sort.Search(2*day, func(i int) bool {
		moment := earliest + int64(i)
		_, offset := time.Unix(moment, 0).In(zone).Zone()
		return moment+int64(offset) >= date.Unix()
	})
	return time.Unix(earliest+int64(seconds), 0)
}

// spell gives a time as it is stored. A later year than 9999 would not sort as text.
func spell(t time.Time) string {
	if t = t.UTC(); t.Year() > 9999 {
		return "9999-12-31T23:59:59.999Z"
	}
	return t.Format(model.DatetimeLayout)
}

// maxYears bounds the changes of the clocks that one statement spells out.
const maxYears = 300

// localDate is the date of a time in the company's zone. SQLite knows no zones, and
// Postgres has its own edition of them, so the statement spells out the offsets.
func (s *statement) localDate(ctx context.Context, q Query, p Path, now time.Time) (string, error) {
	locale, err := s.readLocale(ctx)
	if err != nil {
		return "", err
	}
	column := s.column(p)
	if start, end := now.In(locale.Zone).ZoneBounds(); start.IsZero() && end.IsZero() && offsetAt(now, locale.Zone) == 0 {
		return "substr(" + column + ", 1, 10)", nil
	}
	years, err := s.yearsOf(ctx, q, p)
	if err != nil {
		return "", err
	}
	// This year counts for the records that are written meanwhile.
	offset := offsetCase(column, periodsIn(append(years, now.UTC().Year()), locale.Zone))
	// The stores disagree on the dates before the year 1 and after 9999.
	offset = "CASE WHEN " + column + " < '0001-01-02' OR " + column + " >= '9999-12-31' THEN 0 ELSE " + offset + " END"
	if s.reader.Dialect() == store.Postgres {
		return "to_char(CAST(" + column + " AS timestamp) + " + offset + " * interval '1 second', 'YYYY-MM-DD')", nil
	}
	return "date(" + column + ", " + offset + " || ' seconds')", nil
}

// yearsOf lists those in which the matches of q have a time at p.
func (s *statement) yearsOf(ctx context.Context, q Query, p Path) (years []int, err error) {
	own := &statement{reader: s.reader, model: s.model, locale: s.locale}
	where, err := own.where(ctx, q)
	if err != nil {
		return nil, err
	}
	column := own.column(p)
	sql := "SELECT DISTINCT substr(" + column + ", 1, 4)" + own.from() + where + " AND " + column + " IS NOT NULL" + page(maxYears+1, 0)
	err = own.run(ctx, sql, 1, func(cells []any) error {
		year, err := strconv.Atoi(fmt.Sprint(cells[0]))
		years = append(years, year)
		return err
	})
	if len(years) > maxYears {
		return nil, refuse(p.String(), "has times in more than %d years: filter it to a shorter range", maxYears)
	}
	return years, err
}

// A period has one offset from UTC, in seconds, until the next period starts.
type period struct {
	start  time.Time
	offset int
}

func offsetAt(t time.Time, zone *time.Location) int {
	_, offset := t.In(zone).Zone()
	return offset
}

// periodsIn lists the periods that are right for these years of UTC, in order.
func periodsIn(years []int, zone *time.Location) (all []period) {
	slices.Sort(years)
	for _, year := range slices.Compact(years) {
		for t := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); t.UTC().Year() == year; {
			if offset := offsetAt(t, zone); len(all) == 0 || all[len(all)-1].offset != offset {
				all = append(all, period{t, offset})
			}
			// The end is zero if there is none. On the last day of a leap year, it can lie before t.
			_, end := t.In(zone).ZoneBounds()
			if !end.After(t) {
				break
			}
			t = end
		}
	}
	return all
}

// offsetCase halves the periods at each step, so that a row takes few comparisons.
func offsetCase(column string, periods []period) string {
	if len(periods) == 1 {
		return strconv.Itoa(periods[0].offset)
	}
	half := len(periods) / 2
	return "CASE WHEN " + column + " < '" + spell(periods[half].start) + "' THEN " + offsetCase(column, periods[:half]) +
		" ELSE " + offsetCase(column, periods[half:]) + " END"
}
