package home

import (
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/trail"
)

const chartDays = 14

// A callChart has a bar for each day. Its lengths are percentages of the plot,
// so that it fits any width while its text keeps its size.
type callChart struct {
	Days  []chartDay
	Total trail.Count

	// Top and Middle label the grid.
	Top, Middle int64
}

type chartDay struct {
	trail.Count
	Day time.Time

	X, Width float64
	All      chartBar
	Denied   chartBar
}

type chartBar struct{ Y, Height float64 }

// newCallChart returns nil if there were no calls.
func newCallChart(start time.Time, counts []trail.Count) *callChart {
	c := new(callChart)
	var most int64
	for _, count := range counts {
		most = max(most, count.Calls)
		c.Total.Calls += count.Calls
		c.Total.Denials += count.Denials
	}
	if most == 0 {
		return nil
	}
	c.Middle = roundUp((most + 1) / 2)
	c.Top = 2 * c.Middle
	bar := func(n int64) chartBar {
		if n == 0 {
			return chartBar{Y: 100}
		}
		height := max(100*float64(n)/float64(c.Top), 1.5) // one denial among thousands still shows
		return chartBar{100 - height, height}
	}
	slot := 100 / float64(len(counts))
	for i, count := range counts {
		c.Days = append(c.Days, chartDay{count, start.AddDate(0, 0, i), slot * (float64(i) + 0.15), slot * 0.7, bar(count.Calls), bar(count.Denials)})
	}
	return c
}

// roundUp keeps only the first digit.
func roundUp(n int64) int64 {
	unit := int64(1)
	for n > 10*unit {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}
