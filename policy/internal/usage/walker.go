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
	// ctes counts, for each name, the CTEs in scope at the current node.
	ctes map[string]int
	// fields holds each `source.field`, and functionSources the names of the
	// functions in any FROM.
	fields          []field
	functionSources map[string]bool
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
		w.change(n.Relation, true)
	case *pg.UpdateStmt:
		with = n.WithClause
		w.change(n.Relation, namesColumn(n.WhereClause))
	case *pg.DeleteStmt:
		with = n.WithClause
		w.change(n.Relation, namesColumn(n.WhereClause))
	case *pg.MergeStmt:
		with = n.WithClause
		w.change(n.Relation, mergeIsQualified(n))
	case *pg.IntoClause:
		w.create(n.Rel, Create)
	case *pg.FuncCall:
		schema, name := splitName(n.Funcname)
		w.Functions = append(w.Functions, Function{Schema: schema, Name: name, Arguments: len(n.Args)})
	case *pg.A_Indirection:
		w.indirection(n)
	case *pg.RangeFunction:
		w.functionSource(n)
	}
	w.enter(with)
	syntax.Children(message, w.visit)
	w.leave(with)
}

func (w *walker) relation(node *pg.RangeVar) {
	relation := w.marks[node]
	relation.Node = node
	// The target of a change is a table even if a CTE has its name.
	mayBeCTE := node.Schemaname == "" && (relation.Use == Read || relation.Use == Lock)
	if !mayBeCTE || w.ctes[node.Relname] == 0 {
		w.Relations = append(w.Relations, relation)
	}
}

// enter visits the CTEs and brings them into scope. A CTE sees those before
// it; under RECURSIVE it sees itself and the later ones too.
func (w *walker) enter(with *pg.WithClause) {
	if with == nil {
		return
	}
	if w.ctes == nil {
		w.ctes = map[string]int{}
	}
	for _, cte := range with.Ctes {
		if !with.Recursive {
			w.visit(cte)
		}
		w.ctes[cte.GetCommonTableExpr().GetCtename()]++
	}
	if with.Recursive {
		syntax.Children(with, w.visit)
	}
}

func (w *walker) leave(with *pg.WithClause) {
	for _, cte := range with.GetCtes() {
		w.ctes[cte.GetCommonTableExpr().GetCtename()]--
	}
}
