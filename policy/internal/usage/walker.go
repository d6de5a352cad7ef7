package usage

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// walker visits every node. A statement marks the relations that it changes on
// the way down; any relation left unmarked is a read.
type walker struct {
	*Usage
	marks map[*pg.RangeVar]Relation
	// changes counts the INSERTs, UPDATEs, DELETEs and MERGEs.
	changes int
	// ctes has, for each name, the columns of the CTEs in scope at the current node.
	ctes map[string][]map[string]bool
	// fields holds each `source.field`, and sources the items in any FROM.
	fields  []field
	sources map[string][]source
	shown   map[*pg.ColumnRef]bool
}

func (w *walker) refuse(reason string) { w.Refusal = cmp.Or(w.Refusal, reason) }

func (w *walker) mark(relation Relation) {
	if w.marks == nil {
		w.marks = map[*pg.RangeVar]Relation{}
	}
	w.marks[relation.Node] = relation
}

func (w *walker) visit(message proto.Message) {
	var with *pg.WithClause
	switch n := message.(type) {
	case *pg.RangeVar:
		w.relation(n)
		return
	case *pg.ColumnRef:
		w.column(n)
		return
	case *pg.WithClause, *pg.LockingClause:
		// Their statement reads both. The names after FOR UPDATE OF are aliases.
		return
	case *pg.SelectStmt:
		with = n.WithClause
		w.locks(n)
	case *pg.InsertStmt:
		with = n.WithClause
		w.change(n.Relation, insertChange(n), true, n.ReturningList)
		w.addSource("excluded", nil, source{table: n.Relation})
	case *pg.UpdateStmt:
		with = n.WithClause
		w.change(n.Relation, Change{Updates: true, Sets: assigned(n.TargetList)}, namesColumn(n.WhereClause), n.ReturningList)
	case *pg.DeleteStmt:
		with = n.WithClause
		w.change(n.Relation, Change{Deletes: true}, namesColumn(n.WhereClause), n.ReturningList)
	case *pg.MergeStmt:
		with = n.WithClause
		w.change(n.Relation, mergeChange(n), mergeIsQualified(n), n.ReturningList)
	case *pg.IntoClause:
		w.create(n.Rel, Create)
	case *pg.RangeFunction:
		w.addSource(anySource, n.Alias, source{scalar: true})
	case *pg.RangeSubselect:
		if n.Alias != nil {
			w.addSource(anySource, n.Alias, source{columns: outputs(n.Subquery)})
		}
	case *pg.RangeTableFunc:
		w.addSource("xmltable", n.Alias, source{})
	case *pg.JsonTable:
		w.addSource("json_table", n.Alias, source{})
	case *pg.JoinExpr:
		for _, alias := range []*pg.Alias{n.Alias, n.JoinUsingAlias} {
			if alias != nil {
				w.addSource(anySource, alias, source{})
			}
		}
	}
	w.expression(message)
	w.enter(with)
	syntax.Children(message, w.visit)
	w.leave(with)
}

func (w *walker) relation(node *pg.RangeVar) {
	relation := w.marks[node]
	relation.Node = node
	// The target of a change is a table even if a CTE has its name.
	mayBeCTE := node.Schemaname == "" && (relation.Use == Read || relation.Use == Lock)
	if ctes := w.ctes[node.Relname]; mayBeCTE && len(ctes) > 0 {
		w.addSource(node.Relname, node.Alias, source{columns: ctes[len(ctes)-1]})
		return
	}
	w.addSource(node.Relname, node.Alias, source{table: node})
	w.Relations = append(w.Relations, relation)
}

// enter visits the CTEs and brings them into scope. A CTE sees those before
// it; under RECURSIVE it sees itself and the later ones too.
func (w *walker) enter(with *pg.WithClause) {
	if with == nil {
		return
	}
	if w.ctes == nil {
		w.ctes = map[string][]map[string]bool{}
	}
	for _, cte := range with.Ctes {
		if !with.Recursive {
			w.visit(cte)
		}
		n := cte.GetCommonTableExpr()
		columns := outputs(n.GetCtequery())
		if renamed := n.GetAliascolnames(); len(renamed) > 0 {
			columns, w.AnyColumn = words(renamed), true
		}
		w.ctes[n.GetCtename()] = append(w.ctes[n.GetCtename()], columns)
	}
	if with.Recursive {
		syntax.Children(with, w.visit)
	}
}

func (w *walker) leave(with *pg.WithClause) {
	for _, cte := range with.GetCtes() {
		name := cte.GetCommonTableExpr().GetCtename()
		w.ctes[name] = w.ctes[name][:len(w.ctes[name])-1]
	}
}
