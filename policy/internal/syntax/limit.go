package syntax

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
)

const wrapPrefix = "SELECT * FROM ("

// CapRows returns the text of a read that yields at most rows rows, and by how
// many characters the edit moved the statement. Other statements are unchanged.
//
// It edits the text and never prints the tree, so what runs is what was judged.
// Each addition starts on a new line, out of reach of a trailing comment.
func (s *Statement) CapRows(rows int) (sql string, shift int) {
	query := s.Tree.GetSelectStmt()
	if query == nil {
		return s.Text, 0
	}
	limit := strconv.Itoa(rows)
	if query.LimitCount == nil && !s.has(pg.Token_READ, pg.Token_ONLY) {
		return s.Text[:s.end] + "\nLIMIT " + limit, 0
	}
	count := query.LimitCount.GetAConst()
	if count != nil && query.LimitOption != pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		if n := count.GetIval(); n != nil && int(n.Ival) <= rows {
			return s.Text, 0
		}
		t := s.tokenAt(count.Location)
		if t.kind == pg.Token_ICONST || t.kind == pg.Token_ALL || t.kind == pg.Token_NULL_P {
			return s.Text[:t.start] + limit + s.Text[t.end:], 0
		}
	}
	// The count is known only at run time, or no LIMIT may follow (as after
	// OFFSET … FOR READ ONLY). Postgres keeps the order of a lone subquery.
	return wrapPrefix + s.Text[s.start:s.end] + "\n) AS capped LIMIT " + limit, len(wrapPrefix) - utf8.RuneCountInString(s.Text[:s.start])
}

func (s *Statement) tokenAt(position int32) token {
	i, found := slices.BinarySearchFunc(s.tokens, position, func(t token, position int32) int {
		return cmp.Compare(t.start, position)
	})
	if !found {
		return token{}
	}
	return s.tokens[i]
}

func (s *Statement) has(first, second pg.Token) bool {
	for i := 1; i < len(s.tokens); i++ {
		if s.tokens[i-1].kind == first && s.tokens[i].kind == second {
			return true
		}
	}
	return false
}
