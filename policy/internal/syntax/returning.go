package syntax

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A Returning is the place for one more result column of a write.
type Returning struct {
	// Target is the write's. It is nil unless the statement is one that can return rows.
	Target *pg.RangeVar

	position int
	// listed says that the statement has a RETURNING of its own.
	listed bool
}

// Returning finds the place, as the server of a grammar would take it.
func (s *Statement) Returning(g Grammar) Returning {
	var write interface {
		GetRelation() *pg.RangeVar
		GetReturningList() []*pg.Node
	}
	switch n := s.Tree.GetNode().(type) {
	case *pg.Node_InsertStmt:
		write = n.InsertStmt
	case *pg.Node_UpdateStmt:
		write = n.UpdateStmt
	case *pg.Node_DeleteStmt:
		write = n.DeleteStmt
	case *pg.Node_MergeStmt:
		if write = n.MergeStmt; g < 17 {
			return Returning{}
		}
	default:
		return Returning{}
	}
	if list := write.GetReturningList(); len(list) > 0 {
		return Returning{write.GetRelation(), int(list[0].GetResTarget().Location), true}
	}
	return Returning{Target: write.GetRelation(), position: s.end}
}

// ReturnsRows holds for a query, a plan, and a write with a RETURNING of its own.
func (s *Statement) ReturnsRows() bool {
	t := s.Tree
	return t.GetSelectStmt() != nil && t.GetSelectStmt().IntoClause == nil || t.GetExplainStmt() != nil ||
		len(t.GetInsertStmt().GetReturningList())+len(t.GetUpdateStmt().GetReturningList())+
			len(t.GetDeleteStmt().GetReturningList())+len(t.GetMergeStmt().GetReturningList()) > 0
}

// With returns the edited statement with a value as its first result column.
func (r Returning) With(e Edited, value string) string {
	if r.listed {
		e.edits = slices.Concat([]Edit{{r.position, r.position, " " + value + ", "}}, e.edits)
	} else {
		e.edits = slices.Concat(e.edits, []Edit{{r.position, r.position, "\nRETURNING " + value}})
	}
	sortEdits(e.edits)
	return e.String()
}
