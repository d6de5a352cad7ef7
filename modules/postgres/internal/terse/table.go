// Package terse words tables for a model: in few bytes, in the words of CREATE TABLE so
// that it needs no legend, and within a size.
package terse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/joins"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// An Entry is a table, and what else an answer says of it.
type Entry struct {
	*visible.Table
	// Database is empty if the call named one.
	Database string
	Joins    []joins.Join
	// Access is the caller's.
	Access policy.Level
	// Rows is nil if the number isn't known, or must not be.
	Rows *int64
}

// A table is an Entry on the wire.
type table struct {
	Database       string       `json:"database,omitempty"`
	Schema         string       `json:"schema"`
	Name           string       `json:"name"`
	Kind           string       `json:"kind,omitempty"`
	Access         policy.Level `json:"access,omitempty"`
	Comment        string       `json:"comment,omitempty"`
	Note           string       `json:"note,omitempty"`
	Rows           *int64       `json:"approx_rows,omitempty"`
	RowFilter      string       `json:"row_filter,omitempty"`
	TenantColumn   string       `json:"must_filter_by_tenant,omitempty"`
	Columns        []string     `json:"columns"`
	Keys           []string     `json:"keys,omitempty"`
	ColumnsLeftOut int          `json:"columns_left_out,omitempty"`
}

var kinds = map[policy.Kind]string{
	policy.KindView: "view", policy.KindMaterializedView: "materialized_view",
	policy.KindForeignTable: "foreign_table", policy.KindPartitionedTable: "partitioned_table",
}

// A detail bounds the parts of a table that can be of any length. The zero value bounds nothing.
type detail struct {
	textRunes, enumValues int
	// noComments spares the policy's notes, which were written for this reader.
	noComments bool
}

func (d detail) comment(text string) string {
	if d.noComments {
		return ""
	}
	return d.text(text)
}

func (d detail) text(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if d.textRunes == 0 || len(text) <= d.textRunes {
		return text
	} else if runes := []rune(text); len(runes) > d.textRunes {
		return string(runes[:d.textRunes]) + "…"
	}
	return text
}

func (d detail) enum(values []string) string {
	var spelled []string
	for i, value := range values {
		if i == d.enumValues && i > 0 {
			spelled = append(spelled, fmt.Sprintf("… %d more", len(values)-i))
			break
		}
		spelled = append(spelled, sqlquote.Literal(value))
	}
	return "enum(" + strings.Join(spelled, ",") + ")"
}

func (e Entry) table(d detail) table {
	t := table{
		Database: e.Database, Schema: e.Schema, Name: e.Name.Name, Kind: kinds[e.Kind], Comment: d.comment(e.Comment), Note: d.text(e.Note),
		RowFilter: d.text(e.RowFilter), TenantColumn: e.TenantColumn, Columns: make([]string, len(e.Columns)),
	}
	if e.Access == policy.ReadWrite {
		t.Access = e.Access
	}
	if e.Rows != nil {
		t.Rows = new(rough(*e.Rows))
	}
	for i, c := range e.Columns {
		t.Columns[i] = e.column(c, d)
	}
	if len(e.PrimaryKey) > 1 {
		t.Keys = append(t.Keys, "primary key "+list(e.PrimaryKey))
	}
	for _, key := range e.UniqueKeys {
		if len(key) > 1 {
			t.Keys = append(t.Keys, "unique "+list(key))
		}
	}
	for _, join := range e.Joins {
		if len(join.Columns) > 1 {
			t.Keys = append(t.Keys, list(join.Columns)+" "+e.reference(join))
		}
	}
	return t
}

func (e Entry) column(c visible.Column, d detail) string {
	parts := []string{Name(c.Name), shortTypes.Replace(c.Type)}
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	isOnly := func(key []string) bool { return len(key) == 1 && key[0] == c.Name }
	if len(c.Enum) > 0 {
		parts = append(parts, d.enum(c.Enum))
	}
	add(isOnly(e.PrimaryKey), "primary key")
	add(c.Required && !slices.Contains(e.PrimaryKey, c.Name), "not null")
	add(slices.ContainsFunc(e.UniqueKeys, isOnly) && !isOnly(e.PrimaryKey), "unique")
	// These only matter to an INSERT.
	add(e.Access == policy.ReadWrite && c.Generated, "generated")
	add(e.Access == policy.ReadWrite && c.Defaulted && !c.Generated, "has default")
	for _, join := range e.Joins {
		if isOnly(join.Columns) {
			parts = append(parts, e.reference(join))
		}
	}
	add(c.Mask != "", "[masked: "+c.Mask+"]")
	add(c.Withheld, "[withheld: don't name it]")
	add(c.Comment != "" && !d.noComments, "-- "+d.text(c.Comment))
	add(c.Note != "", "-- "+d.text(c.Note))
	return strings.Join(parts, " ")
}

func (e Entry) reference(join joins.Join) string {
	target := Name(join.To.Name.Name) + list(join.References)
	if join.To.Schema != e.Schema {
		target = Name(join.To.Schema) + "." + target
	}
	if join.Implied {
		return "likely joins " + target
	}
	return "references " + target
}

// rough keeps two digits, as the number is only an estimate.
func rough(rows int64) int64 {
	unit := int64(1)
	for rows/unit >= 100 {
		unit *= 10
	}
	return (rows + unit/2) / unit * unit
}
