package query

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Bucket gathers dates, or times by their date in the company's zone.
type Bucket string

// The buckets. Their keys read 2026-12-31, 2026-W53 (ISO 8601), 2026-12, 2026-Q4
// and 2026. Age counts the days before today: not due, 1-30, 31-60, 61-90, over 90.
const (
	ByDay     Bucket = "day"
	ByWeek    Bucket = "week"
	ByMonth   Bucket = "month"
	ByQuarter Bucket = "quarter"
	ByYear    Bucket = "year"
	ByAge     Bucket = "age"
)

// Buckets lists the buckets.
func Buckets() []string { return strings.Fields("day week month quarter year age") }

// A Key is what to group by. Only a date or a datetime may have a Bucket.
type Key struct {
	Path   Path
	Bucket Bucket
}

// The ages go in steps of ageDays, and the last has no end.
const ageDays = 30

func ages() []string { return []string{"not due", "1-30", "31-60", "61-90", "over 90"} }

// key is an expression that sorts as the groups do. For an age, it is the place among ages.
func (s *statement) key(ctx context.Context, q Query, k Key, now time.Time) (_ string, err error) {
	date := s.column(k.Path)
	if k.Bucket != "" && k.Path.Field().Kind == model.Datetime {
		if date, err = s.localDate(ctx, q, k.Path, now); err != nil {
			return "", err
		}
	}
	switch k.Bucket {
	case ByWeek:
		if s.reader.Dialect() == store.Postgres {
			return "to_char(CAST(CAST(" + date + ` AS date) AS timestamp), 'IYYY-"W"IW')`, nil
		}
		return "strftime('%G-W%V', " + date + ")", nil
	case ByMonth:
		return "substr(" + date + ", 1, 7)", nil
	case ByQuarter:
		return "substr(" + date + ", 1, 5) || 'Q' || CAST((CAST(substr(" + date + ", 6, 2) AS INTEGER) + 2) / 3 AS TEXT)", nil
	case ByYear:
		return "substr(" + date + ", 1, 4)", nil
	case ByAge:
		return s.age(ctx, date, now)
	}
	return date, nil
}

func (s *statement) age(ctx context.Context, date string, now time.Time) (string, error) {
	locale, err := s.readLocale(ctx)
	if err != nil {
		return "", err
	}
	year, month, day := now.In(locale.Zone).Date()
	last := len(ages()) - 1
	var cases strings.Builder
	for i := range last {
		earliest := time.Date(year, month, day-i*ageDays, 0, 0, 0, 0, time.UTC)
		fmt.Fprintf(&cases, " WHEN %s >= '%s' THEN %d", date, earliest.Format(time.DateOnly), i)
	}
	return fmt.Sprintf("CASE%s WHEN %s IS NOT NULL THEN %d END", &cases, date, last), nil
}
