package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

const (
	memoryLimitMiB    = 100
	ceilingAimPercent = 90
)

// A line holds the runs of one case on one target.
type line struct {
	workload workload
	target   string
	runs     []figures
}

func report(out io.Writer, lines []line) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\ncase\ttarget\tcalls/s\trange\tp50 ms\tp99 ms\tpeak MiB\tCPU µs/call")
	byRate := func(a, b figures) int { return cmp.Compare(a.rate, b.rate) }
	for _, l := range lines {
		f := combine(l.runs)
		server := "-\t-"
		if l.target != pgxTarget {
			server = fmt.Sprintf("%.0f\t%d", f.peakMiB, f.cpu.Microseconds())
		}
		fmt.Fprintf(table, "%s\t%s\t%.0f\t%.0f-%.0f\t%.2f\t%.2f\t%s\n", l.workload.name, l.target, f.rate,
			slices.MinFunc(l.runs, byRate).rate, slices.MaxFunc(l.runs, byRate).rate, f.p50.Seconds()*1000, f.p99.Seconds()*1000, server)
	}

	fmt.Fprintln(table, "\ncase\tmeasure\tgot\taim")
	for _, l := range lines {
		f := combine(l.runs)
		for _, other := range lines {
			least, compared := aim(l.workload, l.target, other.target)
			if !compared || other.workload != l.workload {
				continue
			}
			ratio, goal := f.rate/combine(other.runs).rate, "-"
			if least > 0 {
				goal = fmt.Sprintf("at least %.1f×: %s", least, verdict(ratio >= least))
			}
			if other.target == bareTarget {
				goal = fmt.Sprintf("%.0f%% of the ceiling; the long aim is %d%%", 100*ratio, ceilingAimPercent)
			}
			fmt.Fprintf(table, "%s\t%s / %s\t%.2f×\t%s\n", l.workload.name, l.target, other.target, ratio, goal)
		}
		if l.target == heldTarget {
			fmt.Fprintf(table, "%s\t%s p99\t%.2f s\tunder %s: %s\n", l.workload.name, l.target, f.p99.Seconds(), previewLimit, verdict(f.p99 < previewLimit))
		}
		if l.target == sqliteTarget || l.target == heldTarget {
			fmt.Fprintf(table, "%s\t%s memory\t%.0f MiB\tunder %d MiB: %s\n",
				l.workload.name, l.target, f.peakMiB, memoryLimitMiB, verdict(f.peakMiB < memoryLimitMiB))
		}
	}
	return table.Flush()
}

// aim says whether a target's rate is compared with another's, and the least
// ratio that is wanted, or 0 for none.
func aim(w workload, target, other string) (least float64, compared bool) {
	switch [2]string{target, other} {
	case [2]string{sqliteTarget, toolboxTarget}:
		return w.overToolbox, true
	case [2]string{sqliteTarget, bareTarget}, [2]string{bareTarget, toolboxTarget}:
		return 0, true
	case [2]string{postgresTarget, sqliteTarget}, [2]string{maskedTarget, sqliteTarget}, [2]string{undoTarget, sqliteTarget}:
		return 0.6, true
	case [2]string{grownTarget, sqliteTarget}, [2]string{filteredTarget, sqliteTarget}:
		return 0.8, true
	}
	return 0, other == target+baselineSuffix
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
