// Package preview turns a write into a SELECT that shows what it would do.
//
// Each way in which the write can touch a row becomes one branch of a UNION
// ALL. The write itself always runs from its own text, never from a tree.
package preview

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// Table is the target of a write. Types and expressions are SQL, as Postgres
// prints them.
type Table struct {
	Schema, Name string
	Columns      []Column
	// Key is the primary key, or else a unique key that can't be null.
	Key     []string
	Uniques []Unique
	// Stored says that each row has a tableoid and a ctid.
	Stored bool
	// Volatile names the database's volatile functions.
	Volatile []string
	// Shown, if set, gives the SQL for a column with its mask. table is quoted.
	Shown func(table, column string) string `json:"-"`
}

// Column is a column of a Table.
type Column struct {
	Name, Type, Default string
	Generated           bool
}

// Unique is a unique index.
type Unique struct {
	Name, Predicate string
	Expressions     []string
	NullsEqual      bool
}

// Preview has the reads that show what a write would do.
type Preview struct {
	// Plan has Postgres plan the write without running it, and takes its
	// parameters. It is empty for a statement that can't be planned.
	Plan string

	// Unknown, if set, is a sentence on why the rows can't be shown. The fields
	// below are then empty.
	Unknown string

	// Rows takes the write's parameters, whose types must be declared, and gives
	// one JSON object:
	//
	//	counts   the number of rows, by "insert", "update" and "delete"
	//	sample   a few rows, each a list of texts or nulls that matches Columns
	//	witness  a text that changes if the rows do
	//	tables, places  where the old rows are stored, as two Postgres arrays
	Rows    string
	Columns []string

	// Untouched takes tables and places, and counts the rows still stored there.
	// It is empty if the target's rows have no place.
	Untouched string
}

// Of takes an allowed write, and changes its tree.
func Of(statement *syntax.Statement, table Table) Preview {
	u := usage.Of(statement)
	switch {
	case u.OnlyPlans:
		return Preview{Unknown: "It only shows a query plan, and changes nothing."}
	case u.Truncates:
		return Preview{Unknown: "It removes every row. They are not counted or checked."}
	case u.ChangesSchema:
		return Preview{Unknown: "A schema change can't be previewed, and may lose data. Read the statement."}
	case u.Type == "EXPLAIN":
		return Preview{Unknown: "EXPLAIN ANALYZE runs the statement inside it. Its rows are not counted or checked."}
	}
	p := Preview{Plan: "EXPLAIN " + statement.Bare()}
	switch {
	case !u.ChangesRows:
		p.Unknown = "It only locks rows while it runs, and changes none."
		return p
	case u.Target == nil:
		p.Unknown = "It changes rows inside WITH, so they can't be counted or checked beforehand. Read the statement."
		return p
	}

	walk(statement.Tree, func(m proto.Message) {
		// A read-only transaction can't lock rows.
		if query, ok := m.(*pg.SelectStmt); ok {
			query.LockingClause = nil
		}
	})
	b := newBuilder(statement.Version, table, u.Target)
	b.statement(statement.Tree)
	if b.unknown != "" {
		p.Unknown = "Its rows can't be counted or checked beforehand, as " + b.unknown + ". Read the statement."
		return p
	}
	p.Rows, p.Columns = b.query()
	if table.Stored {
		p.Untouched = "SELECT count(*) FROM " + b.tableName() + " WHERE ctid = ANY ($2::tid[]) AND " +
			"(tableoid, ctid) IN (SELECT * FROM unnest($1::oid[], $2::tid[]))"
	}
	return p
}

func walk(root proto.Message, visit func(proto.Message)) {
	var descend func(proto.Message)
	descend = func(m proto.Message) {
		visit(m)
		syntax.Children(m, descend)
	}
	descend(root)
}

// stable reports whether nodes give the same values later, on the same data.
func (b *builder) stable(nodes ...*pg.Node) bool {
	clocks := []string{"now", "transaction_timestamp", "statement_timestamp", "age", "txid_current"}
	stable := true
	for _, node := range nodes {
		walk(node, func(m proto.Message) {
			switch n := m.(type) {
			case *pg.SQLValueFunction:
				stable = false
			case *pg.TypeCast:
				stable = stable && n.Arg.GetAConst().GetSval().GetSval() != "now"
			case *pg.FuncCall:
				name := n.Funcname[len(n.Funcname)-1].GetString_().GetSval()
				stable = stable && !slices.Contains(clocks, name) && !slices.Contains(b.table.Volatile, name)
			}
		})
	}
	return stable
}

// fromData reports whether a value is worked out from rows, and from nothing
// that changes by itself. Only such a value belongs in a witness.
func (b *builder) fromData(node *pg.Node) bool {
	reads := false
	walk(node, func(m proto.Message) {
		switch m.(type) {
		case *pg.ColumnRef, *pg.RangeVar:
			reads = true
		}
	})
	return reads && b.steadySources && b.stable(node)
}
