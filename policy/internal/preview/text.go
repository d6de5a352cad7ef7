package preview

import (
	"cmp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

func list(items []string) string { return strings.Join(items, ", ") }

// position names a column of a subquery of ours, counting from 0.
func position(i int) string { return "gatehouse_" + strconv.Itoa(i) }

func positions(n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = position(i)
	}
	return list(names)
}

// print reads its text back, since the printer can drop parentheses that
// matter, and an approver must not be shown another statement's values.
func (b *builder) print(query *pg.SelectStmt) string {
	query.Op = cmp.Or(query.Op, pg.SetOperation_SETOP_NONE)
	query.LimitOption = cmp.Or(query.LimitOption, pg.LimitOption_LIMIT_OPTION_DEFAULT)
	tree := &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
	text, err := pg.Deparse(&pg.ParseResult{Version: b.version, Stmts: []*pg.RawStmt{{Stmt: tree}}})
	var again *pg.ParseResult
	if err == nil {
		again, err = pg.Parse(text)
	}
	if err != nil || len(again.Stmts) != 1 || !proto.Equal(withoutPositions(tree), withoutPositions(again.Stmts[0].Stmt)) {
		b.unknown = "it can't be rewritten as a SELECT"
	}
	return text
}

// withoutPositions clears the positions in a tree.
func withoutPositions(tree *pg.Node) *pg.Node {
	walk(tree, func(m proto.Message) {
		// The walk doesn't enter leaves.
		if node, ok := m.(*pg.Node); ok && node.GetAConst() != nil {
			node.GetAConst().Location = 0
		} else if ok && node.GetParamRef() != nil {
			node.GetParamRef().Location = 0
		} else if field := m.ProtoReflect().Descriptor().Fields().ByName("location"); field != nil {
			m.ProtoReflect().Clear(field)
		}
	})
	return tree
}

// expression takes nil for a condition that always holds.
func (b *builder) expression(node *pg.Node) string {
	if node == nil {
		return "true"
	}
	text := b.print(&pg.SelectStmt{TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(node, 0)}})
	return "(" + strings.TrimPrefix(text, "SELECT ") + ")"
}

func (b *builder) fromList(items ...*pg.Node) string {
	return strings.TrimPrefix(b.print(&pg.SelectStmt{FromClause: items}), "SELECT FROM ")
}

// cast works on the tree, which spares printing each value of a long VALUES.
func (b *builder) cast(c Column) func(*pg.Node) *pg.Node {
	parsed, err := pg.Parse("SELECT NULL::" + c.Type)
	if err != nil {
		b.unknown = "the type of " + sqlquote.Identifier(c.Name) + " is not understood"
		return func(value *pg.Node) *pg.Node { return value }
	}
	name := parsed.Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Val.GetTypeCast().TypeName
	return func(value *pg.Node) *pg.Node {
		return &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: value, TypeName: name}}}
	}
}

// defaultLabel stands for a default, which is not evaluated for display: it may
// draw from a sequence.
func (c Column) defaultLabel() string {
	return sqlquote.Literal(strings.TrimSpace("DEFAULT " + c.Default))
}
