package policy

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/assign"
	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/spelling"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A Flow says where the values that a statement stores or returns may come from.
type Flow struct {
	// Relations are all that it names.
	Relations []string
	// Stored may go into the columns that it assigns, and into its result. Returned go only there.
	Stored, Returned []Source
	// Assigned are those columns, and the ones that are generated from them.
	Assigned []string
	// ViaView says that a view has them, so that its table may have other names for them.
	ViaView bool
}

// A Source is a relation's column, or all of them if Column is empty.
type Source struct{ Relation, Column string }

// Flow leaves out what only chooses rows. Where it can't be sure, it counts a column.
func (c *Catalog) Flow(sql string) (flow Flow, err error) {
	statement, err := c.parse(sql)
	if err != nil {
		return flow, err
	}
	tree, relations := statement.Tree, usage.Of(statement).Relations
	reads, followed := lineage.Statement(tree, c.lookup)
	possible, ok := spelling.Reads(tree, relations, c.lookup)
	for _, read := range possible {
		reads = append(reads, read.Read)
	}
	for _, r := range relations {
		name := c.resolve(Name{r.Node.Schemaname, r.Node.Relname}).String()
		if flow.Relations = append(flow.Relations, name); !followed || !ok {
			flow.Stored = append(flow.Stored, Source{Relation: name})
		}
	}
	choosing, returning := map[*pg.ColumnRef]bool{}, map[*pg.ColumnRef]bool{}
	markConditions(tree, choosing)
	for _, result := range slices.Concat(tree.GetInsertStmt().GetReturningList(), tree.GetUpdateStmt().GetReturningList(),
		tree.GetDeleteStmt().GetReturningList(), tree.GetMergeStmt().GetReturningList()) {
		markReferences(result, returning)
	}
	for _, read := range reads {
		source := Source{Name(read.Relation).String(), read.Column}
		if read.Column == lineage.All {
			source.Column = ""
		}
		switch {
		case read.Column == lineage.Rows, choosing[read.Ref]:
		case returning[read.Ref]:
			flow.Returned = append(flow.Returned, source)
		default:
			flow.Stored = append(flow.Stored, source)
		}
	}
	flow.Assigned, flow.ViaView = c.assigned(tree)
	return flow, nil
}

func (c *Catalog) assigned(tree *pg.Node) (columns []string, viaView bool) {
	relationOf := func(target *pg.RangeVar) *Relation {
		if relation := c.relation(c.resolve(Name{target.Schemaname, target.Relname})); relation != nil {
			return relation
		}
		return &Relation{Kind: KindView} // its columns are not known either
	}
	for target, a := range assign.Of(tree, assign.Catalog{
		Columns: func(target *pg.RangeVar) []string { return relationOf(target).Columns },
		Builtin: func(string) bool { return true },
	}) {
		own := slices.AppendSeq(slices.Collect(maps.Keys(a.Inserted)), maps.Keys(a.Set))
		for generated, inputs := range relationOf(target).Generated {
			if slices.ContainsFunc(inputs, func(input string) bool { return slices.Contains(own, input) }) {
				own = append(own, generated)
			}
		}
		columns, viaView = append(columns, own...), viaView || relationOf(target).isView() && len(own) > 0
	}
	return distinct(columns), viaView
}

// markConditions marks the references in each WHERE and ON.
func markConditions(message proto.Message, marked map[*pg.ColumnRef]bool) {
	var condition *pg.Node
	switch n := message.(type) {
	case interface{ GetWhereClause() *pg.Node }:
		condition = n.GetWhereClause()
	case *pg.JoinExpr:
		condition = n.Quals
	case *pg.MergeStmt:
		condition = n.JoinCondition
	}
	if condition != nil {
		markReferences(condition, marked)
	}
	syntax.Children(message, func(child proto.Message) {
		if child != proto.Message(condition) {
			markConditions(child, marked)
		}
	})
}

func markReferences(message proto.Message, marked map[*pg.ColumnRef]bool) {
	if ref, ok := message.(*pg.ColumnRef); ok {
		marked[ref] = true
	}
	syntax.Children(message, func(child proto.Message) { markReferences(child, marked) })
}
