package syntax

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// A Key is the place of an integer in a text. The zero Key is empty.
type Key struct{ start, end int32 }

// In returns the key's digits in a text that fits the statement's pattern.
func (k Key) In(text string) string { return text[k.start:k.end] }

// Lookup reports whether the statement only selects some of columns from one
// relation, where primary equals an integer or $1. For $1, the key is empty.
func (s *Statement) Lookup(columns []string, primary string) (key Key, ok bool) {
	query := s.Tree.GetSelectStmt()
	comparison := query.GetWhereClause().GetAExpr()
	if comparison.GetKind() != pg.A_Expr_Kind_AEXPR_OP || len(comparison.Name) != 1 || comparison.Name[0].GetString_().GetSval() != "=" ||
		lastField(comparison.Lexpr).GetString_().GetSval() != primary || !selectsOnly(query) {
		return Key{}, false
	}
	for _, target := range query.TargetList {
		if field := lastField(target.GetResTarget().GetVal()); field.GetAStar() == nil && !slices.Contains(columns, field.GetString_().GetSval()) {
			return Key{}, false
		}
	}
	if free := s.WithAnyKeys().free; len(free) == 1 {
		return Key{free[0].start, free[0].end}, true
	}
	return Key{}, comparison.Rexpr.GetParamRef().GetNumber() == 1
}

// lastField is nil unless n is a column reference.
func lastField(n *pg.Node) *pg.Node {
	if fields := n.GetColumnRef().GetFields(); len(fields) > 0 {
		return fields[len(fields)-1]
	}
	return nil
}

// selectsOnly holds if the query has one relation, under its own column names,
// and no other clause but WHERE and a constant LIMIT.
func selectsOnly(query *pg.SelectStmt) bool {
	if len(query.FromClause) != 1 || query.FromClause[0].GetRangeVar() == nil || query.FromClause[0].GetRangeVar().GetAlias().GetColnames() != nil {
		return false
	}
	bare := &pg.SelectStmt{
		TargetList: query.TargetList, FromClause: query.FromClause, WhereClause: query.WhereClause,
		LimitOption: query.LimitOption, Op: pg.SetOperation_SETOP_NONE,
	}
	if query.LimitCount.GetAConst() != nil {
		bare.LimitCount = query.LimitCount
	}
	return proto.Equal(query, bare)
}

// AsParameter is the edit that writes $1, of the same type, in place of the key.
func (k Key) AsParameter() []Edit {
	if k == (Key{}) {
		return nil
	}
	return []Edit{{int(k.start), int(k.end), " $1::pg_catalog.int4 "}}
}
