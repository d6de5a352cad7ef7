package typeset

import (
	"slices"

	"github.com/go-text/typesetting/bidi"
	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/shaping"
	classes "golang.org/x/text/unicode/bidi"
)

// A level is a character's depth in Unicode's bidirectional algorithm. Without
// explicit embeddings there are three.
type level uint8

const (
	plain       level = iota
	rightToLeft       // Arabic or Hebrew
	nested            // left to right within that, such as a house number
)

func classOf(r rune) classes.Class {
	properties, _ := classes.LookupRune(r)
	return properties.Class()
}

// levelsOf gives a paragraph's direction, which is that of its first letter, and each
// character's level. The wrapper's own order knows only two levels.
func levelsOf(text []rune) (di.Direction, []level) {
	direction, base := di.DirectionLTR, bidi.LeftToRight
	first := slices.IndexFunc(text, func(r rune) bool {
		return slices.Contains([]classes.Class{classes.L, classes.R, classes.AL}, classOf(r))
	})
	if first >= 0 && classOf(text[first]) != classes.L {
		direction, base = di.DirectionRTL, bidi.RightToLeft
	}
	levels := make([]level, len(text))
	runs := new(bidi.Paragraph).Segment(text, base)
	for i := range runs.NumRuns() {
		run := runs.Run(i)
		if direction == di.DirectionLTR && level(run.Level) == nested {
			// A run has the level of its start, and takes in any plain text after the number.
			run.End = run.Start + numberLength(text[run.Start:run.End])
		}
		for at := run.Start; at < run.End; at++ {
			levels[at] = level(run.Level)
		}
	}
	return direction, levels
}

// numberLength measures the number that text starts with, such as 1,200.50 or 5%.
func numberLength(text []rune) (length int) {
	for i, r := range text {
		switch classOf(r) {
		case classes.EN, classes.AN, classes.ET, classes.NSM:
			length = i + 1
		case classes.CS, classes.ES, classes.BN:
		default:
			return length
		}
	}
	return length
}

func splitByLevel(input shaping.Input, levels []level) (parts []shaping.Input) {
	for at := input.RunStart + 1; at < input.RunEnd; at++ {
		if levels[at] != levels[at-1] {
			part := input
			part.RunEnd, input.RunStart = at, at
			parts = append(parts, part)
		}
	}
	return append(parts, input)
}

// leftToRight orders a line's runs in place, by rule L2 of the algorithm.
func leftToRight(runs []shaping.Output, levels []level) []shaping.Output {
	for _, depth := range []level{nested, rightToLeft} {
		start := 0
		for end := range len(runs) + 1 {
			if end == len(runs) || levels[runs[end].Runes.Offset] < depth {
				slices.Reverse(runs[start:end])
				start = end + 1
			}
		}
	}
	return runs
}
