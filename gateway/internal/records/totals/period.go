package totals

import (
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

// periodStart reads the key of a bucket. It reports false for an age, which is no period.
func periodStart(bucket, key string) (time.Time, bool) {
	var year, n int
	switch bucket {
	case "week":
		_, err := fmt.Sscanf(key, "%d-W%d", &year, &n)
		inFirst := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
		return inFirst.AddDate(0, 0, 7*(n-1)-(int(inFirst.Weekday())+6)%7), err == nil
	case "quarter":
		_, err := fmt.Sscanf(key, "%d-Q%d", &year, &n)
		return time.Date(year, time.Month(3*n-2), 1, 0, 0, 0, 0, time.UTC), err == nil
	default:
		start, err := time.Parse(map[string]string{"day": time.DateOnly, "month": "2006-01", "year": "2006"}[bucket], key)
		return start, err == nil && key != ""
	}
}

func periodLabel(bucket, key string) string {
	start, ok := periodStart(bucket, key)
	switch {
	case ok:
		return labelFrom(bucket, start)
	case key == "not due":
		return prose.Capital(key)
	default:
		return prose.Capital(key) + " days"
	}
}

func labelFrom(bucket string, start time.Time) string {
	switch bucket {
	case "week":
		year, week := start.ISOWeek()
		return fmt.Sprintf("Week %d, %d", week, year)
	case "quarter":
		return fmt.Sprintf("Q%d %d", (start.Month()+2)/3, start.Year())
	default:
		return start.Format(map[string]string{"day": "2 Jan 2006", "month": "Jan 2006", "year": "2006"}[bucket])
	}
}

func previousPeriod(bucket string, start time.Time) time.Time {
	return start.AddDate(0, -map[string]int{"month": 1, "quarter": 3, "year": 12}[bucket], -map[string]int{"day": 1, "week": 7}[bucket])
}

// A Period is one step of a timeline. Its Group is nil if it has no records.
type Period struct {
	Label string
	Group *records.Group
}

// Timeline has every period from a section's first to its last, or only the last
// ones if they are more than most. It is nil unless the first key is a period.
func (t *Totals) Timeline(s Section, most int) (periods []Period, cut bool) {
	groups := map[time.Time]*records.Group{}
	var first, last time.Time
	for i, g := range s.Bars {
		if start, ok := periodStart(t.Keys[0].Bucket, g.Values[0]); ok {
			if len(groups) == 0 || start.Before(first) {
				first = start
			}
			if len(groups) == 0 || start.After(last) {
				last = start
			}
			groups[start] = &s.Bars[i]
		}
	}
	for at := last; len(groups) > 0 && !at.Before(first); at = previousPeriod(t.Keys[0].Bucket, at) {
		if cut = len(periods) == most; cut {
			break
		}
		periods = append(periods, Period{labelFrom(t.Keys[0].Bucket, at), groups[at]})
	}
	slices.Reverse(periods)
	return periods, cut
}
