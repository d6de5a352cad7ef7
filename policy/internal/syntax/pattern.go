package syntax

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// maxDigits is the most digits that always fit an int4, and so are one kind of token.
const maxDigits = 9

// A Pattern is a text in which the digits of some integers may be any digits.
// Every text that fits it has the same tokens at the same places, and the same
// tree but for those integers' values.
type Pattern struct {
	text string
	free []token // in order
}

// Outline is equal for all texts that fit one Pattern, and for some that don't.
func Outline(text string) string {
	outline := []byte(text)
	for i, c := range outline {
		if isDigit(rune(c)) {
			outline[i] = '0'
		}
	}
	return string(outline)
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

func allDigits(text string) bool { return strings.TrimLeftFunc(text, isDigit) == "" }

// Exactly is the pattern that only this text fits.
func (s *Statement) Exactly() Pattern { return Pattern{text: s.Text} }

// WithAnyKeys frees the integers that the outermost WHERE of a SELECT compares
// with a column, as in id = 7, id IN (7, 8) and id BETWEEN 7 AND 9.
func (s *Statement) WithAnyKeys() Pattern {
	p := s.Exactly()
	var visit func(*pg.Node)
	visit = func(condition *pg.Node) {
		for _, part := range condition.GetBoolExpr().GetArgs() {
			visit(part)
		}
		comparison := condition.GetAExpr()
		if comparison.GetLexpr().GetColumnRef() == nil {
			return
		}
		for _, operand := range append([]*pg.Node{comparison.Rexpr}, comparison.Rexpr.GetList().GetItems()...) {
			if operand.GetAConst().GetIval() == nil {
				continue
			}
			t := s.tokenAt(operand.GetAConst().Location)
			if t.kind == pg.Token_ICONST && t.end-t.start <= maxDigits && allDigits(s.Text[t.start:t.end]) {
				p.free = append(p.free, t)
			}
		}
	}
	visit(s.Tree.GetSelectStmt().GetWhereClause())
	slices.SortFunc(p.free, func(a, b token) int { return int(a.start - b.start) })
	return p
}

// Fits compares byte by byte.
func (p Pattern) Fits(text string) bool {
	if len(text) != len(p.text) {
		return false
	}
	var from int32
	for _, t := range p.free {
		if text[from:t.start] != p.text[from:t.start] || !allDigits(text[t.start:t.end]) {
			return false
		}
		from = t.end
	}
	return text[from:] == p.text[from:]
}

// On makes the same edits to a text that fits the pattern of the edited one.
func (e Edited) On(text string) Edited { return Edited{text: text, edits: e.edits} }
