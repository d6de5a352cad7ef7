package syntax

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// CapRows returns the edits by which a read yields at most rows rows. Other
// statements get none.
//
// It edits the text and never prints the tree, so what runs is what was checked.
// Each addition starts on a new line, out of reach of a trailing comment.
func (s *Statement) CapRows(rows int) []Edit {
	query := s.Tree.GetSelectStmt()
	if query == nil {
		return nil
	}
	limit := strconv.Itoa(rows)
	if query.LimitCount == nil && !s.has(pg.Token_READ, pg.Token_ONLY) {
		return []Edit{{s.end, len(s.Text), "\nLIMIT " + limit}}
	}
	count := query.LimitCount.GetAConst()
	if count != nil && query.LimitOption != pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		if n := count.GetIval(); n != nil && int(n.Ival) <= rows {
			return nil
		}
		t := s.tokenAt(count.Location)
		if t.kind == pg.Token_ICONST || t.kind == pg.Token_ALL || t.kind == pg.Token_NULL_P {
			return []Edit{{int(t.start), int(t.end), limit}}
		}
	}
	// The count is known only at run time, or no LIMIT may follow (as after
	// OFFSET … FOR READ ONLY). Postgres keeps the order of a lone subquery.
	return []Edit{{0, s.start, "SELECT * FROM ("}, {s.end, len(s.Text), "\n) AS capped LIMIT " + limit}}
}

func (s *Statement) tokenAt(position int32) token {
	i := s.index(position)
	if i == len(s.tokens) || s.tokens[i].start != position {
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
