package sheet

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

// A verdict says what a row is, from the least like a total to the most.
type verdict int

const (
	isRecord verdict = iota

	// isNamedLikeTotal is a record that deserves a word.
	isNamedLikeTotal
	mayBeTotal
	isTotal
)

// totals tells a row of totals from a record. It goes by the text of every
// column, so neither the mapping nor another row's errors can hide one.
type totals struct {
	columns []tally
	rows    int
}

// A tally is what the records so far have in one column.
type tally struct {
	// section starts anew after each total.
	all, section sum
	filled       int

	// incomplete says that some cell could not be added, or that rows are missing.
	incomplete bool
}

// A sum counts its terms that are not zero.
type sum struct {
	hundredths int64
	terms      int
}

func (s *sum) add(n int64) {
	if n != 0 {
		s.hundredths, s.terms = s.hundredths+n, s.terms+1
	}
}

// termsOf is the number of cells that add up to n, or 0.
func (c tally) termsOf(n int64) (terms int) {
	for _, s := range []sum{c.section, c.all} {
		if n != 0 && s.hundredths == n {
			terms = s.terms
		}
	}
	return terms
}

// add takes in a record. Unless it is aligned, its cells may be in other columns.
func (t *totals) add(cells []string, aligned bool) {
	t.rows++
	for i := range t.columns {
		c := &t.columns[i]
		c.incomplete = c.incomplete || !aligned
		if i < len(cells) && cells[i] != "" {
			n, ok := amount(cells[i])
			c.all.add(n)
			c.section.add(n)
			c.filled, c.incomplete = c.filled+1, c.incomplete || !ok
		}
	}
}

// amount reads a number, with or without a currency.
func amount(cell string) (hundredths int64, ok bool) {
	if len(cell) > maxLabelBytes || !strings.ContainsAny(cell, "0123456789") {
		return 0, false
	}
	for _, word := range wordsOf(cell) {
		if !isCurrency(word) {
			return 0, false
		}
		cell = strings.Replace(strings.ToLower(cell), word, "", 1)
	}
	n, _, err := written.Money(strings.TrimSpace(cell), false)
	return n, err == nil
}

// signs are what a row has in common with a total.
type signs struct {
	// labelled says that a cell is a totalLabel, and text that one is otherText.
	labelled, text bool

	// figures says that it has a number, terms how many cells above add up to
	// one, and unchecked that the cells above one can't be added up.
	figures, unchecked bool
	terms              int

	// gaps says that it leaves a column empty that most records fill.
	gaps bool
}

func (t *totals) signsOf(cells []string) (s signs) {
	for i, c := range t.columns {
		if i >= len(cells) || cells[i] == "" {
			s.gaps = s.gaps || 2*c.filled >= t.rows
			continue
		}
		switch wordingOf(cells[i]) {
		case totalLabel:
			s.labelled = true
		case otherText:
			s.text = true
		case figure:
			n, ok := amount(cells[i])
			s.figures, s.unchecked, s.terms = true, s.unchecked || c.incomplete || !ok, max(s.terms, c.termsOf(n))
		}
	}
	return s
}

// judge calls isLast only for a row that has a word for a total.
func (t *totals) judge(cells []string, isLast func() bool) verdict {
	if !slices.ContainsFunc(cells, hasTotalWord) {
		return isRecord
	}
	v := t.signsOf(cells).verdict(isLast())
	if v >= mayBeTotal {
		for i := range t.columns {
			t.columns[i].section = sum{}
		}
	}
	return v
}

func (s signs) verdict(last bool) verdict {
	// One equal number above is as likely to be chance.
	addsUp := s.terms > 1 || s.terms == 1 && s.gaps
	switch bare := !s.text; {
	case s.labelled && bare && addsUp:
		return isTotal
	case s.labelled && s.terms > 0,
		s.labelled && s.figures && bare && (s.gaps || last || s.unchecked),
		s.labelled && s.unchecked && s.gaps && last,
		bare && addsUp && (s.gaps || last),
		bare && s.unchecked && s.gaps && last:
		return mayBeTotal
	case bare && (s.labelled || s.figures && s.gaps):
		return isNamedLikeTotal
	}
	return isRecord
}
