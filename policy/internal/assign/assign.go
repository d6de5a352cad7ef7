// Package assign finds the columns that a statement's writes give a value, and says
// of each whether that value can differ between two runs on the same data.
package assign

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// Variation says whether a value changes by itself. Of a column that is given
// several, the highest counts.
type Variation int

// The variations.
const (
	// Steady is a value that follows from the data.
	Steady Variation = iota
	// MayVary is one of which only running the statement tells.
	MayVary
	// ByDefault is the column's default.
	ByDefault
	// Varies is a random value, or one made from nothing but the clock.
	Varies
)

// Columns are those that a write assigns to.
type Columns map[string]Variation

// Assignments are those of one write: to its new rows, and to rows that exist.
type Assignments struct {
	Inserted, Set Columns
	// Opaque says that a value may come from chance, a view, or a function of the database's own.
	Opaque bool
}

// Catalog is what the text doesn't tell.
type Catalog struct {
	// Columns lists a target's, in order.
	Columns func(*pg.RangeVar) []string
	Builtin func(function string) bool
	// ReadsView says that the statement does. A view can show any value.
	ReadsView bool
}

// An assignment gives a column one value. A nil value is one that a star stands for.
type assignment struct {
	to     Columns
	column string
	value  *pg.Node
	// excluded has the row that an upsert proposes.
	excluded Columns
}

type finder struct {
	Catalog
	writes      map[*pg.RangeVar]Assignments
	assignments []assignment
	// outputs are all values that a part of the statement hands on to another.
	outputs []*pg.Node
	// opaque says that a value that was looked at draws on chance, or on a function that may.
	opaque bool
}

// Of returns the assignments of each write in a statement, by its target.
func Of(tree *pg.Node, catalog Catalog) map[*pg.RangeVar]Assignments {
	f := finder{Catalog: catalog, writes: map[*pg.RangeVar]Assignments{}}
	f.visit(tree)
	assigned := make(map[*pg.Node]bool, len(f.assignments))
	for _, a := range f.assignments {
		assigned[a.value] = true
	}
	// One write can read what another returns, such as a new key.
	rowsVary := f.ReadsView || len(f.writes) > 1
	for _, value := range f.outputs {
		if !assigned[value] {
			t := f.traitsOf(value, nil)
			rowsVary, f.opaque = rowsVary || t.variation(false) != Steady, f.opaque || t.chance || t.unknown
		}
	}
	for _, a := range f.assignments {
		a.to[a.column] = max(a.to[a.column], f.variationOf(a, rowsVary))
	}
	for target, w := range f.writes {
		w.Opaque = f.ReadsView || f.opaque
		f.writes[target] = w
	}
	return f.writes
}

func (f *finder) visit(message proto.Message) {
	switch n := message.(type) {
	case *pg.InsertStmt:
		w := f.write(n.Relation)
		f.insert(w.Inserted, f.named(n.Relation, n.Cols), n.SelectStmt.GetSelectStmt())
		f.set(w.Set, n.OnConflictClause.GetTargetList(), w.Inserted)
	case *pg.UpdateStmt:
		f.set(f.write(n.Relation).Set, n.TargetList, nil)
	case *pg.DeleteStmt:
		f.write(n.Relation)
	case *pg.MergeStmt:
		f.merge(n)
	case *pg.SelectStmt:
		for _, row := range rowsOf(n) {
			f.outputs = append(f.outputs, row...)
		}
	case *pg.RangeFunction:
		f.outputs = append(f.outputs, n.Functions...)
	}
	syntax.Children(message, f.visit)
}

func (f *finder) write(target *pg.RangeVar) Assignments {
	f.writes[target] = Assignments{Inserted: Columns{}, Set: Columns{}}
	return f.writes[target]
}

func (f *finder) merge(n *pg.MergeStmt) {
	w, inserts, given := f.write(n.Relation), 0, map[string]int{}
	for _, node := range n.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		if when.CommandType != pg.CmdType_CMD_INSERT {
			f.set(w.Set, when.TargetList, nil)
			continue
		}
		columns := f.named(n.Relation, when.TargetList)
		f.row(w.Inserted, columns, when.Values)
		for _, column := range columns[:min(len(columns), len(when.Values))] {
			given[column]++
		}
		inserts++
	}
	for column, times := range given {
		if times < inserts {
			w.Inserted[column] = ByDefault
		}
	}
}

// named returns the columns that an INSERT lists, or else all.
func (f *finder) named(target *pg.RangeVar, list []*pg.Node) (columns []string) {
	if len(list) == 0 {
		return f.Columns(target)
	}
	for _, node := range list {
		columns = append(columns, node.GetResTarget().GetName())
	}
	return columns
}

func (f *finder) insert(to Columns, columns []string, source *pg.SelectStmt) {
	if source.GetLarg() != nil {
		f.insert(to, columns, source.Larg)
		f.insert(to, columns, source.Rarg)
	}
	for _, row := range rowsOf(source) {
		if slices.ContainsFunc(row, isStar) {
			row = make([]*pg.Node, len(columns))
		}
		f.row(to, columns, row)
	}
}

func (f *finder) row(to Columns, columns []string, values []*pg.Node) {
	for i := range min(len(columns), len(values)) {
		f.assignments = append(f.assignments, assignment{to: to, column: columns[i], value: values[i]})
	}
}

func (f *finder) set(to Columns, list []*pg.Node, excluded Columns) {
	for _, node := range list {
		set := node.GetResTarget()
		value, several := set.Val, set.Val.GetMultiAssignRef()
		if items := several.GetSource().GetRowExpr().GetArgs(); several != nil && int(several.Colno) <= len(items) {
			value = items[several.Colno-1]
		}
		f.assignments = append(f.assignments, assignment{to, set.Name, value, excluded})
	}
}

// rowsOf returns the rows of a VALUES, or the results of a SELECT as one row.
func rowsOf(query *pg.SelectStmt) (rows [][]*pg.Node) {
	for _, row := range query.GetValuesLists() {
		rows = append(rows, row.GetList().GetItems())
	}
	var results []*pg.Node
	for _, node := range query.GetTargetList() {
		results = append(results, node.GetResTarget().GetVal())
	}
	return append(rows, results)
}

func isStar(value *pg.Node) bool {
	parts := slices.Concat(value.GetColumnRef().GetFields(), value.GetAIndirection().GetIndirection())
	return len(parts) > 0 && parts[len(parts)-1].GetAStar() != nil
}
