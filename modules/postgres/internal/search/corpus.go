package search

import (
	"iter"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
)

// A Scope is one database to search.
type Scope struct {
	Index *Index
	// Schema is empty for all.
	Schema string
}

// A corpus is the tables of several indexes in one row. They are ranked together, as what a
// word says of a table depends on all others that have it. A table goes by its place in the row.
type corpus struct {
	scopes []Scope
	// starts has the place of each scope's first table.
	starts []int32
	tables []member
	// schemas counts those of all scopes.
	schemas int
}

type member struct {
	*visible.Table
	scope, schema int
	inScope       bool
}

// newCorpus relies on the tables of a schema being next to each other.
func newCorpus(scopes []Scope) corpus {
	c := corpus{scopes: scopes}
	var start int32
	for s, scope := range scopes {
		c.starts = append(c.starts, start)
		for i, t := range scope.Index.tables {
			if i == 0 || t.Schema != scope.Index.tables[i-1].Schema {
				c.schemas++
			}
			c.tables = append(c.tables, member{t, s, c.schemas - 1, scope.Schema == "" || t.Schema == scope.Schema})
			start++
		}
	}
	return c
}

// neighbours yields the tables that one joins directly.
func (c *corpus) neighbours(table int32) iter.Seq[int32] {
	scope := c.tables[table].scope
	return func(yield func(int32) bool) {
		for _, next := range c.scopes[scope].Index.neighbours[table-c.starts[scope]] {
			if !yield(next + c.starts[scope]) {
				return
			}
		}
	}
}

func (c *corpus) refersTo(from, to int32) bool {
	scope := c.tables[from].scope
	return slices.Contains(c.scopes[scope].Index.referenced[from-c.starts[scope]], to-c.starts[scope])
}
