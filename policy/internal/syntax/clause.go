package syntax

import (
	"iter"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A Span is the bytes from Start to End.
type Span struct{ Start, End int }

// A Clause is the place of a write's condition.
type Clause struct {
	// Conjuncts are the parts that AND joins.
	Conjuncts []Span
	// Keyword is set if the write has no such condition. It would then go to End.
	Keyword string
	Span
}

// Where finds the condition of an UPDATE or a DELETE.
func (s *Statement) Where(target *pg.RangeVar) Clause { return s.whereFrom(s.targetIndex(target)) }

// ConflictWhere finds the condition of an ON CONFLICT DO UPDATE.
func (s *Statement) ConflictWhere(conflict *pg.OnConflictClause) Clause {
	return s.whereFrom(s.nextKeyword(s.index(conflict.Location), pg.Token_DO))
}

func (s *Statement) whereFrom(first int) Clause {
	where, end := s.nextKeyword(first, pg.Token_WHERE), s.nextKeyword(first, pg.Token_RETURNING)
	if where >= end {
		return s.absent("WHERE", end)
	}
	return s.clause(where+1, end)
}

// Merge finds the ON of a MERGE, and the condition of each WHEN NOT MATCHED BY SOURCE.
func (s *Statement) Merge(target *pg.RangeVar) (on Clause, bySource []Clause) {
	first := s.targetIndex(target)
	// A join in the source has an ON too, which comes earlier.
	var lastOn, when int
	for i := range s.outermost(first, s.nextKeyword(first, pg.Token_RETURNING)) {
		switch s.tokens[i].kind {
		case pg.Token_ON:
			lastOn = i
		case pg.Token_WHEN:
			if when == 0 {
				on = s.clause(lastOn+1, i)
			}
			when = i
		case pg.Token_THEN:
			after := when + len([]string{"WHEN", "NOT", "MATCHED", "BY", "SOURCE"})
			switch {
			case !s.is(after-2, pg.Token_BY) || !s.is(after-1, pg.Token_SOURCE):
			case after == i:
				bySource = append(bySource, s.absent("AND", i))
			default:
				bySource = append(bySource, s.clause(after+1, i))
			}
		default:
		}
	}
	return on, bySource
}

// WriteEnd returns where a write ends, in a WITH too.
func (s *Statement) WriteEnd(target *pg.RangeVar) int {
	return s.endBefore(s.afterItem(s.targetIndex(target), true))
}

func (s *Statement) targetIndex(target *pg.RangeVar) int {
	first := s.index(target.Location)
	if !target.Inh && s.is(first-1, openParen) {
		first--
	}
	return first
}

func (s *Statement) absent(keyword string, before int) Clause {
	return Clause{Keyword: keyword, Span: Span{s.endBefore(before), s.endBefore(before)}}
}

// clause takes the tokens of a condition.
func (s *Statement) clause(first, end int) Clause {
	return Clause{Conjuncts: s.conjuncts(first, end), Span: s.span(first, end)}
}

func (s *Statement) span(first, end int) Span {
	return Span{int(s.tokens[first].start), s.endBefore(end)}
}

// conjuncts looks into parentheses too, unless those hold a query, a row or an OR.
func (s *Statement) conjuncts(first, end int) (spans []Span) {
	whole := []Span{s.span(first, end)}
	if s.is(first, openParen) && s.afterItem(first+1, true) == end-1 {
		if inner := s.conjuncts(first+1, end-1); len(inner) > 1 {
			return inner
		}
		return whole
	}
	start, betweens := first, 0
	for i := range s.outermost(first, end) {
		switch kind := s.tokens[i].kind; {
		case slices.Contains([]pg.Token{pg.Token_OR, comma, pg.Token_SELECT, pg.Token_ORDER, pg.Token_LIMIT, pg.Token_OFFSET}, kind):
			return whole
		case kind == pg.Token_BETWEEN:
			betweens++
		case kind == pg.Token_AND && betweens > 0:
			betweens--
		case kind == pg.Token_AND:
			spans, start = append(spans, s.conjuncts(start, i)...), i+1
		}
	}
	if start == first {
		return whole
	}
	return append(spans, s.conjuncts(start, end)...)
}

// outermost yields the tokens that are in no brackets and no CASE, and follow no dot.
func (s *Statement) outermost(first, end int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, depth := first, 0; i < end; i++ {
			switch kind := s.tokens[i].kind; {
			case s.is(i-1, dot):
			case kind == openParen:
				i = s.afterItem(i+1, true)
			case kind == openBracket || kind == pg.Token_CASE:
				depth++
			case kind == closeBracket || kind == pg.Token_END_P:
				depth--
			case depth == 0 && !yield(i):
				return
			}
		}
	}
}

// WithoutAnalyze is the edit by which an EXPLAIN ANALYZE only plans its statement.
func (s *Statement) WithoutAnalyze() Edit {
	second := slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == pg.Token_EXPLAIN }) + 1
	if !s.is(second, openParen) {
		return Edit{int(s.tokens[second].start), int(s.tokens[second].end), ""}
	}
	// The last value of an option counts.
	end := s.endBefore(s.afterItem(second+1, true))
	edit := Edit{Start: end, End: end}
	for _, option := range s.Tree.GetExplainStmt().Options {
		if name := option.GetDefElem().GetDefname(); slices.Contains([]string{"analyze", "timing", "wal", "serialize"}, name) {
			edit.Text += ", " + name + " off"
		}
	}
	return edit
}
