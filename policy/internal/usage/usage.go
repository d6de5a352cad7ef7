// Package usage lists what a parsed statement does: the relations and functions
// that it names, and how it uses them. It knows SQL's scoping and which kinds
// of statement can be checked, but neither the policy nor the catalog.
package usage

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// Use is what a statement does to a relation.
type Use int

// The uses. All but Read need a writable relation.
const (
	Read Use = iota
	Lock
	Write
	// Alter changes, empties or drops a table or an index.
	Alter
	// Create makes a table, so its name is not looked up.
	Create
	// CreateChild makes a partition or an inheritance child.
	CreateChild
)

// Relation is one mention of a relation, never of a CTE.
type Relation struct {
	// Node holds the name as written, its alias and its position.
	Node *pg.RangeVar
	Use  Use
	// NewSchema and NewName are set by SET SCHEMA and RENAME TO.
	NewSchema, NewName string
	// Change is set for a Write.
	Change Change
}

// Change is what an INSERT, UPDATE, DELETE or MERGE may do to its target.
type Change struct {
	Inserts, Updates, Deletes bool
	// Upserts is ON CONFLICT DO UPDATE.
	Upserts bool
	// Sets has the columns that an UPDATE or a MERGE changes in rows that exist.
	Sets []string
	// Constraint is the one after ON CONFLICT ON CONSTRAINT.
	Constraint string
}

// And is what two changes of one table may do to its rows.
func (c Change) And(other Change) Change {
	sets := slices.Concat(c.Sets, other.Sets)
	slices.Sort(sets)
	return Change{Inserts: c.Inserts || other.Inserts, Updates: c.Updates || other.Updates, Deletes: c.Deletes || other.Deletes, Sets: slices.Compact(sets)}
}

// Usage is everything that a policy checks in a statement.
type Usage struct {
	// Type is the verb that governs the statement, such as SELECT after WITH.
	Type string
	// Relations are in the order of the text.
	Relations []Relation

	Functions, Operators []Call
	Fields               []Field
	Types                []TypeName
	Mentions             []Mention
	// AnyColumn says that it can use a column that it doesn't mention.
	AnyColumn bool
	// MakesRows says that a whole row may be used as a value.
	MakesRows bool
	// MakesJSON is set by SQL's own JSON constructors.
	MakesJSON bool

	ChangesRows, ChangesSchema, LocksRows bool
	Truncates                             bool
	// OnlyPlans is an EXPLAIN that doesn't run its statement.
	OnlyPlans bool
	// Target is set for an INSERT, UPDATE, DELETE or MERGE that is the whole
	// statement, and its only change.
	Target *pg.RangeVar
	// Unqualified is the target of a change whose condition names no column.
	Unqualified *pg.RangeVar
	// Refusal says why no policy allows the statement. If it is set, the other
	// fields may be incomplete.
	Refusal string
}

// Writes reports whether the statement needs a writable transaction.
func (u *Usage) Writes() bool { return u.ChangesRows || u.ChangesSchema || u.LocksRows }

// Of reads a statement that was parsed without error.
func Of(statement *syntax.Statement) *Usage {
	w := &walker{Usage: &Usage{Type: typeOf(statement)}}
	tree := statement.Tree
	if explain := tree.GetExplainStmt(); explain != nil {
		tree = explain.Query
		// ANALYZE counts whatever its value, which has many spellings.
		w.OnlyPlans = !slices.ContainsFunc(explain.Options, func(n *pg.Node) bool { return n.GetDefElem().GetDefname() == "analyze" })
	}
	switch {
	case isQuery(tree) || w.definition(tree):
		w.markShown(tree)
		w.visit(tree)
		w.resolveFields()
		if w.changes > 1 || w.Type == "SELECT" || !isQuery(statement.Tree) {
			w.Target = nil
		}
	case tree.GetVariableShowStmt() != nil:
		w.refuse("SHOW reads settings, and no policy allows it; " + builtin.Instead("current_setting"))
	default:
		w.refuse("this kind of " + w.Type + " statement is never allowed. Send SELECT, VALUES, TABLE, EXPLAIN, " +
			"INSERT, UPDATE, DELETE or MERGE, or a change to a table or an index; each call is a transaction of its own")
	}
	slices.SortStableFunc(w.Relations, func(a, b Relation) int { return cmp.Compare(a.Node.Location, b.Node.Location) })
	return w.Usage
}

func typeOf(statement *syntax.Statement) string {
	return cmp.Or(queryType(statement.Tree), statement.Verb())
}

func isQuery(tree *pg.Node) bool { return queryType(tree) != "" }

func queryType(tree *pg.Node) string {
	switch tree.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return "SELECT"
	case *pg.Node_InsertStmt:
		return "INSERT"
	case *pg.Node_UpdateStmt:
		return "UPDATE"
	case *pg.Node_DeleteStmt:
		return "DELETE"
	case *pg.Node_MergeStmt:
		return "MERGE"
	}
	return ""
}

// splitName returns the last two parts of a dotted name.
func splitName(parts []*pg.Node) (schema, name string) {
	for _, part := range parts {
		schema, name = name, part.GetString_().GetSval()
	}
	return schema, name
}
