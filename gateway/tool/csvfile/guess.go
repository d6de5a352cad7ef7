package csvfile

import (
	"slices"
	"strings"
	"unicode"
)

// isMoreRegular reports whether a splits into columns at least as well as b.
// A tie thus goes against the comma, which is the likeliest to stand inside a cell.
func isMoreRegular(a, b []Row) bool {
	regularity := func(rows []Row) []int {
		best, count := []int{0, 0}, map[int]int{}
		for _, row := range rows {
			width := len(row.Cells)
			if count[width]++; width > 1 && slices.Compare([]int{count[width], width}, best) > 0 {
				best = []int{count[width], width}
			}
		}
		return best
	}
	ofA := regularity(a)
	return ofA[0] > 0 && slices.Compare(ofA, regularity(b)) >= 0
}

// firstLikeHeader passes over titles, which have fewer cells than the rows
// below them, or fewer words. A header may leave a quarter of its cells empty.
func firstLikeHeader(rows []Row) Row {
	for i, row := range rows[:len(rows)-1] {
		keepsUp := func(count func([]string) int) bool { return 4*count(row.Cells) >= 3*median(rows[i+1:], count) }
		if keepsUp(Filled) && keepsUp(words) {
			return row
		}
	}
	return rows[len(rows)-1]
}

// isCaption finds a label and its value, such as "Name:" and "Ann Smith", above a wider table.
func isCaption(row Row) bool {
	return Filled(row.Cells) == 2 && strings.HasSuffix(row.Cells[0], ":") && !strings.HasSuffix(row.Cells[1], ":")
}

// isChanceMatch reports whether the one known header in named is rather a title
// such as "Notes", or a value in the table that guess has found.
func isChanceMatch(named Row, guess Layout) bool {
	header, below := guess.Header, guess.below()
	if words(header.Cells) < 3 || len(below) == 0 || len(below[0].Cells) != len(header.Cells) {
		return false
	}
	return named.Row < header.Row && Filled(named.Cells) == 1 || named.Row > header.Row && Filled(named.Cells) <= Filled(header.Cells)
}

func median(rows []Row, count func([]string) int) int {
	counts := make([]int, len(rows))
	for i, row := range rows {
		counts[i] = count(row.Cells)
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

// words counts the cells that have a letter.
func words(cells []string) (n int) {
	for _, cell := range cells {
		if strings.ContainsFunc(cell, unicode.IsLetter) {
			n++
		}
	}
	return n
}
