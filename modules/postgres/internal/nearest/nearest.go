// Package nearest finds the names that a wrong one may have meant.
package nearest

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/words"
)

// To returns the candidates whose names are near to wrong, the nearest first, and equals
// in the order given. Case and separators don't count. A name is near if a few letters
// differ, or if one of the two holds the other.
func To[T any](wrong string, candidates []T, nameOf func(T) string) []T {
	type match struct {
		candidate T
		distance  int
	}
	var matches []match
	wrong = words.Flat(wrong)
	for _, c := range candidates {
		if d, near := distance(wrong, words.Flat(nameOf(c))); near {
			matches = append(matches, match{c, d})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })
	near := make([]T, len(matches))
	for i, m := range matches {
		near[i] = m.candidate
	}
	return near
}

func distance(a, b string) (edits int, near bool) {
	if utf8.RuneCountInString(a) > utf8.RuneCountInString(b) {
		a, b = b, a
	}
	shorter, longer := utf8.RuneCountInString(a), utf8.RuneCountInString(b)
	holds := shorter >= 3 && slices.ContainsFunc(words.Singulars(a), func(form string) bool { return len(form) >= 3 && strings.Contains(b, form) }) ||
		shorter == 2 && strings.HasSuffix(b, a)
	allowed := min(longer/2, max(2, longer/3))
	if !holds && longer-shorter > allowed {
		return 0, false
	}
	edits = levenshtein.ComputeDistance(a, b)
	return edits, holds || edits <= allowed
}
