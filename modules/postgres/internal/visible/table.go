// Package visible works out the tables that one policy lets a caller read, as it may
// learn of them. Searching and wording see only these, so nothing that is denied can
// show in an answer or change its order.
package visible

import (
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/policy"
)

// A Table is a table or a view, with only the columns that the database role may read.
type Table struct {
	policy.Name
	OID  uint32
	Kind policy.Kind
	// Partition says that it is described only when it is named.
	Partition bool
	// Level is the policy's, and never Deny.
	Level         policy.Level
	Comment, Note string

	Columns     []Column
	PrimaryKey  []string
	UniqueKeys  [][]string
	ForeignKeys []catalog.ForeignKey

	// RowFilter says which rows show, if not all do.
	RowFilter string
	// TenantColumn is the one that a statement must filter by, if there is one.
	TenantColumn string
}

// A Column is one of a Table.
type Column struct {
	Name, Type string
	// BaseType is Type, or what is beneath a domain.
	BaseType      string
	Comment, Note string
	Enum          []string

	Required, Defaulted, Generated bool

	// Mask is the name of a transform, or says that it comes from a masked column.
	Mask string
	// Withheld says that a statement which names it is denied.
	Withheld bool
}

// IsView holds for a materialized view too.
func (t *Table) IsView() bool {
	return t.Kind == policy.KindView || t.Kind == policy.KindMaterializedView
}

// MayShowSize reports whether the policy shows every row that Postgres counts.
func (t *Table) MayShowSize() bool {
	return t.Kind != policy.KindView && t.RowFilter == "" && t.TenantColumn == ""
}

// Column is nil if there is none of that name.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

func (t *Table) hasAll(columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool { return t.Column(name) == nil })
}
