// Package spelling lists the columns that a statement may read, as a check on
// package lineage that shares none of its reasoning.
//
// A reference counts for every relation around it that its spelling fits. One
// argument alone clears it: Postgres takes the nearest match, and a nearer FROM
// item evidently has that name. A case that is missing here adds reads.
package spelling

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// maxSteps bounds the work, since references multiply with FROM items.
const maxSteps = 4 << 20

// Read is a possible read. Filters and Spread are never set.
type Read struct {
	lineage.Read
	// Result is the position, from 1, of the only result column that it can
	// affect, or else 0. It holds for a query as pg_get_viewdef prints it.
	Result int
	// Partial marks an assignment to an element or field, which keeps the rest.
	Partial bool
}

// Reads takes a statement and its relations. ok is false if it is too large.
func Reads(tree *pg.Node, relations []usage.Relation, lookup lineage.Lookup) (reads []Read, ok bool) {
	w := walker{tables: map[*pg.RangeVar]table{}, ctes: map[string][]*pg.CommonTableExpr{}, known: map[itemColumn]bool{}}
	for _, relation := range relations {
		name, columns := lookup(lineage.Name{Schema: relation.Node.Schemaname, Name: relation.Node.Relname})
		w.tables[relation.Node] = table{name, columns}
		w.read(relation.Node, lineage.Rows, nil)
	}
	if w.findCTEs(tree); tree.GetSelectStmt() != nil {
		w.query(tree.GetSelectStmt(), nil, true)
	} else {
		w.visit(tree, nil)
	}
	return w.reads, w.steps <= maxSteps
}

type table struct {
	name    lineage.Name
	columns []string
}

type walker struct {
	tables map[*pg.RangeVar]table
	ctes   map[string][]*pg.CommonTableExpr
	known  map[itemColumn]bool
	reads  []Read
	steps  int
	// result and returning say where the walk is.
	result    int
	returning *pg.RangeVar
}

// A level is one query, as seen from a place in it.
type level struct {
	outer *level
	// maybe has every relation that could be in scope, and sure only FROM items that are.
	maybe []candidate
	sure  []*pg.Node
}

// A candidate is a relation under the name of item: itself, or a join around it.
type candidate struct {
	mention *pg.RangeVar
	item    *pg.Node
}

func (w *walker) spend(n int) bool {
	w.steps += n
	return w.steps <= maxSteps
}

func (w *walker) read(mention *pg.RangeVar, column string, ref *pg.ColumnRef) {
	// A read is kept, so it costs more than a look.
	w.spend(8)
	w.reads = append(w.reads, Read{Result: w.result, Read: lineage.Read{
		Relation: w.tables[mention].name, Column: column, Mention: mention, Ref: ref, Returned: mention == w.returning,
	}})
}

// column reads what a relation calls name, once its alias list is applied.
func (w *walker) column(mention *pg.RangeVar, name string, ref *pg.ColumnRef) {
	columns, renamed := w.tables[mention].columns, mention.GetAlias().GetColnames()
	w.spend(len(renamed) + len(columns)/16)
	for i, alias := range renamed {
		if alias.GetString_().GetSval() == name && i < len(columns) {
			w.read(mention, columns[i], ref)
		} else if alias.GetString_().GetSval() == name {
			w.read(mention, lineage.All, ref)
		}
	}
	if columns == nil || slices.Index(columns, name) >= len(renamed) {
		w.read(mention, name, ref)
	}
}

func (w *walker) reference(ref *pg.ColumnRef, at *level) {
	schema, qualifier, name := lineage.Parts(ref)
	switch {
	case qualifier == "" && name == "":
		// A bare star stays within its own query.
		for i := 0; at != nil && i < len(at.maybe) && w.spend(1); i++ {
			w.read(at.maybe[i].mention, lineage.All, ref)
		}
		return
	case qualifier == "":
		if w.bare(ref, name, at) {
			return
		}
		qualifier, name = name, ""
	}
	for ; at != nil && w.spend(1+len(at.maybe)+len(at.sure)); at = at.outer {
		for _, c := range at.maybe {
			switch {
			case nameOf(c.item) != qualifier, !w.spend(1):
			case name != "" && w.has(c.item, name):
				w.column(c.mention, name, ref)
			case !lineage.IsSystemColumn(name) || c.item.GetRangeVar() == nil:
				// What is no column is the whole row, or a function of it.
				w.read(c.mention, lineage.All, ref)
			}
		}
		// A name with a schema passes over aliases, and over a mask's subquery.
		if schema == "" && slices.ContainsFunc(at.sure, func(item *pg.Node) bool { return w.named(item, qualifier) }) {
			return
		}
	}
}

// bare reports whether name is surely a column, which then hides any whole row.
func (w *walker) bare(ref *pg.ColumnRef, name string, at *level) bool {
	for ; at != nil && w.spend(1+len(at.maybe)); at = at.outer {
		for i := 0; i < len(at.maybe) && w.spend(1); i++ {
			w.column(at.maybe[i].mention, name, ref)
		}
		if w.anyHas(at.sure, name) {
			return true
		}
	}
	return false
}
