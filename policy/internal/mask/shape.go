// Package mask writes column masks into a statement. Each masked relation that
// it reads becomes a subquery of the same name and columns, so no part of the
// statement can reach a real value. Postgres flattens that subquery, and still
// uses the table's indexes. The same subquery has a table's row filter, and fences
// what hides rows.
//
// It splices text and never prints a tree, so the rest runs as it was checked.
package mask

import (
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Catalog resolves names.
type Catalog struct {
	Lookup lineage.Lookup
	// Shape returns nil for a relation that needs no masks, row filter or fence.
	Shape func(lineage.Name) *Shape
	// MayUseJSON reports whether the casts behind to_json pass the policy. Only
	// Rewrite asks.
	MayUseJSON func() bool
	// Grammar is the server's.
	Grammar syntax.Grammar
	// MayCall reports whether column syntax may be a call of a function.
	MayCall func(usage.Field) bool
}

// Shape is a relation as an agent sees it. It must not change once in use.
type Shape struct {
	Name    lineage.Name
	Columns []Column
	// Key is the primary key. A fenced view has that of its table, if it shows it.
	Key []string
	// Indexed has the columns that an index is known to start with.
	Indexed []string
	// Constraints has the columns of each constraint that can arbitrate a conflict.
	Constraints map[string][]string
	// Refusal says why it can't be used at all, and the way out.
	Refusal string
	// Rows is nil unless a row filter reaches it.
	Rows *Rows

	// IsInherited says that it has children, in which its Key may not hold.
	IsInherited bool

	IsView bool
	// Query is a view's query with masks and row filters written in, if it meets any.
	Query Query
	// Filter is a masked column on which a view's rows depend.
	Filter string
	// Barrier says that the view is a security barrier. Fenced says that a relation
	// must be treated as one: for its Rows, or as it is a view that HidesDenied rows.
	Barrier, Fenced, HidesDenied bool
	// ReturnsSets says that a function among the view's results makes rows.
	ReturnsSets bool

	// definition is what Query was made from, as asked.
	definition *syntax.Statement
	asked      asked

	once  sync.Once
	shown string
}

// asked is what the statement around a view's query needs of it.
type asked struct {
	folds []fold
	// sealed goes by the position of a column.
	sealed     map[int]sealing
	narrowings []narrowing
}

// hasTokens takes nil.
func (s *Shape) hasTokens() bool { return s != nil && slices.ContainsFunc(s.Columns, Column.isToken) }

func (s *Shape) clone() *Shape {
	return &Shape{
		Name: s.Name, Columns: slices.Clone(s.Columns), Key: s.Key, Indexed: s.Indexed, Constraints: s.Constraints, IsView: s.IsView, Query: s.Query,
		IsInherited: s.IsInherited,
		Filter:      s.Filter, Barrier: s.Barrier, Fenced: s.Fenced, HidesDenied: s.HidesDenied, Rows: s.Rows,
		ReturnsSets: s.ReturnsSets, definition: s.definition, asked: s.asked,
	}
}

// Query is SQL with masks written in.
type Query struct {
	SQL string
	Traits
}

// Traits are what follows from the masks in a statement.
type Traits struct {
	// Keyed says that it, or its preview, reads KeySetting.
	Keyed bool
	// Compares is a masked column by which it filters, joins, orders or groups.
	Compares string
	// Misleads is one by which it may choose other rows than the real values would.
	Misleads string
}

// Column is a column of a Shape.
type Column struct {
	// Type is as format_type prints it, with a domain replaced by its base.
	Name, Type string
	// Declared is the type as the relation has it, a domain too.
	Declared string
	// Citext says that Type is citext, and that the role may name that type.
	Citext bool
	// Ungroupable says that GROUP BY doesn't take its type.
	Ungroupable bool
	// Folds says that a keyed mask gives values that differ in case one result.
	Folds bool
	// Plain says that a table stores it, and a view takes it as it is, so reading it can't fail.
	Plain bool
	// Transform has no Kind if the column has no mask of its own.
	Transform Transform
	// Origin is the masked column that a view's column is computed from.
	Origin string
	// Withheld says why the column can't be shown, and the way out.
	Withheld string
	// TakesTokens says that a value which is written to it can only be read under the mask Token.
	TakesTokens bool

	sealing sealing
	// tokenBeneath says that a view shows a Token column unchanged, and sealsBeneath that its query can seal that.
	tokenBeneath, sealsBeneath bool
	// searched has SQL for the masks that a statement looks for, as text arrays.
	searched []string
	// source is the column of a view's query that this one shows unchanged, and
	// inherited the mask that it has there.
	source    lineage.Read
	inherited Transform
}

// mask is the one transform between a table's value and the column's, if there is one.
func (c Column) mask() Transform {
	switch {
	case c.Withheld != "", c.Origin != "" && c.Transform.Kind != "":
		return Transform{}
	case c.Origin != "":
		return c.inherited
	}
	return c.Transform.inStatement()
}

// isToken reports whether its values are those of a column with the mask Token.
func (c Column) isToken() bool {
	return c.Withheld == "" && (c.Transform.Kind == Token || c.Transform.Kind == "" && c.tokenBeneath)
}

// Hidden reports whether the real values must not show.
func (c Column) Hidden() bool { return c.Transform.Kind != "" || c.Origin != "" || c.Withheld != "" }

// Column returns the zero Column for a name that the relation lacks.
func (s *Shape) Column(name string) Column {
	if i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return s.Columns[i]
	}
	return Column{}
}

// Masked reports whether a mask reaches the relation's columns or rows.
func (s *Shape) Masked() bool {
	return s.Filter != "" || slices.ContainsFunc(s.Columns, Column.Hidden)
}

// Keyed reports whether a mask of the relation's own reads KeySetting.
func (s *Shape) Keyed() bool {
	return slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Transform.keyed() })
}

// Stored returns the SQL for a column of the relation itself, as a write's
// target has it. table is quoted.
func (s *Shape) Stored(table, column string) string {
	c := s.Column(column)
	if c.Name == "" || c.Origin != "" {
		return null(table + "." + sqlquote.Identifier(column))
	}
	return c.shown(table)
}

// shown takes a view's columns to come from its Query.
func (c Column) shown(table string) string {
	value := table + "." + sqlquote.Identifier(c.Name)
	switch diagnostic, ok := c.Transform.diagnostic(table, value); {
	case c.Withheld != "":
		return null(value)
	case ok:
		return diagnostic
	case c.sealing != unsealed:
		return c.seal(value)
	case c.Transform.Kind != "":
		return c.Transform.apply(value, c)
	}
	return value
}

// selectList reads from an item that has the relation's name.
func (s *Shape) selectList() string {
	s.once.Do(func() { s.shown = s.list(func(c Column) string { return c.shown(sqlquote.Identifier(s.Name.Name)) }) })
	return s.shown
}

func (s *Shape) list(value func(Column) string) string {
	items := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		if items[i] = value(c); c.Hidden() {
			items[i] += " AS " + sqlquote.Identifier(c.Name)
		}
	}
	return strings.Join(items, ", ")
}

func (s *Shape) String() string { return s.Name.Schema + "." + s.Name.Name }

func qualified(name lineage.Name) string { return sqlquote.Identifier(name.Schema, name.Name) }
