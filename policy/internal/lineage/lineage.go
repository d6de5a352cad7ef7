// Package lineage finds the columns that a query reads, by resolving its names
// as Postgres does. Where it can't be sure, it counts a column as read.
//
// It stops at the relations that the query names. Its caller follows views,
// partitions and generated columns from there.
package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// maxSteps bounds the columns looked at, since joins and stars multiply them.
const maxSteps = 4 << 20

// Name is a relation's schema and name.
type Name struct{ Schema, Name string }

// Lookup resolves a name as written. columns is nil if they are not known.
type Lookup func(written Name) (name Name, columns []string)

// The values of Read.Column that name no column.
const (
	// Rows is a relation's mention, which shows no more than that rows exist.
	Rows = ""
	// All is a star or a whole-row reference. No column's name holds a NUL.
	All = "\x00*"
)

// Read is one use of a relation's column.
type Read struct {
	Relation Name
	Column   string
	// Mention is where the statement names the relation.
	Mention *pg.RangeVar
	// Ref is the reference that reads the column, if there is one. Spread says
	// that it is a star that stands for a list of this relation's columns alone.
	Ref    *pg.ColumnRef
	Spread bool
	// Returned marks a read in RETURNING, and Filters one in the WHERE of a SELECT.
	Returned, Filters bool
}

// Statement lists what a SELECT, INSERT, UPDATE, DELETE or MERGE reads anywhere.
// A column that is only assigned to is not read. ok is false for any other
// statement, and for one that is too large to follow.
func Statement(tree *pg.Node, lookup Lookup) (reads []Read, ok bool) {
	r := resolver{lookup: lookup}
	_, ok = r.statement(tree, nil)
	return r.reads, ok && r.steps <= maxSteps
}

// View is what a view's query reads.
type View struct {
	// Columns has the reads behind each of the view's columns.
	Columns [][]Read
	// Always has the reads that shape its rows, whichever columns are asked for.
	Always []Read
	// Exact has, for each of its columns, the one that it shows unchanged, if any.
	Exact []Read
}

// OfView takes a definition as pg_get_viewdef prints it, with its stars expanded.
func OfView(tree *pg.Node, lookup Lookup) (view View, ok bool) {
	if tree.GetSelectStmt() == nil {
		return view, false
	}
	r := resolver{lookup: lookup, flows: true}
	result := r.query(tree.GetSelectStmt(), nil, &view)
	view.Always = r.reads
	view.Columns, view.Exact = make([][]Read, len(result.columns)), make([]Read, len(result.columns))
	for i, c := range result.columns {
		view.Columns[i], view.Exact[i] = slices.Concat(c.reads(), result.behind), c.exact
	}
	return view, !result.open && r.steps <= maxSteps
}

type resolver struct {
	lookup Lookup
	reads  []Read
	steps  int
	// flows has each computed column remember the reads behind it.
	flows bool
	// ref is the reference being resolved, and found the columns that it has matched.
	ref   *pg.ColumnRef
	found []column
	trace Trace
	comparer
	strands
}

// spend reports whether n more steps may be taken.
func (r *resolver) spend(n int) bool {
	r.steps += n
	return r.steps <= maxSteps
}

func (r *resolver) read(of Read, column string) {
	of.Column, of.Ref = column, r.ref
	r.reads = append(r.reads, of)
}

// reread counts what is behind a computed value as read again.
func (r *resolver) reread(reads []Read) {
	if r.spend(len(reads)) {
		r.reads = append(r.reads, reads...)
	}
}

// readsSince returns the reads from start on, without repeats, if flows are followed.
func (r *resolver) readsSince(start int) (reads []Read) {
	if !r.flows || !r.spend(len(r.reads)-start) {
		return nil
	}
	seen := map[Read]bool{}
	for _, read := range r.reads[start:] {
		if read.Ref, read.Spread = nil, false; !seen[read] {
			seen[read], reads = true, append(reads, read)
		}
	}
	return reads
}
