package main

import (
	"slices"
	"time"
)

// figures are those of one run, or of several.
type figures struct {
	rate     float64
	p50, p99 time.Duration

	// These are the server's, and 0 where there is none. cpu is per call.
	cpu     time.Duration
	peakMiB float64
}

func summarize(latencies []time.Duration, elapsed time.Duration) figures {
	slices.Sort(latencies)
	nearestRank := func(percent int) time.Duration { return latencies[(len(latencies)*percent+99)/100-1] }
	return figures{rate: float64(len(latencies)) / elapsed.Seconds(), p50: nearestRank(50), p99: nearestRank(99)}
}

// combine takes the highest memory, and the median of each other figure.
func combine(runs []figures) figures {
	f := figures{
		rate: median(runs, func(f figures) float64 { return f.rate }),
		p50:  median(runs, func(f figures) time.Duration { return f.p50 }),
		p99:  median(runs, func(f figures) time.Duration { return f.p99 }),
		cpu:  median(runs, func(f figures) time.Duration { return f.cpu }),
	}
	for _, run := range runs {
		f.peakMiB = max(f.peakMiB, run.peakMiB)
	}
	return f
}

func median[T any, N float64 | time.Duration](items []T, of func(T) N) N {
	values := make([]N, len(items))
	for i, item := range items {
		values[i] = of(item)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
