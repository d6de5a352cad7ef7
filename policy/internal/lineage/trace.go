package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// Trace has what a rewrite must know of a statement's names.
type Trace struct {
	Reads []Read
	// Stored are the reads whose values a write puts in a table.
	Stored    []Read
	Qualified []Qualified
	Groupings []Grouping
	Returns   []Return
	// Unknown has the references that no column in the statement answers, so that one in a
	// query around it could. Unsure has the names that may be columns of a function in FROM.
	Unknown, Unsure []*pg.ColumnRef
}

// Qualified is a reference that names its relation's schema.
type Qualified struct {
	Ref     *pg.ColumnRef
	Mention *pg.RangeVar
	// Shadowed says that it would mean something else without the schema.
	Shadowed bool
}

// Grouping is a relation in the FROM of a query that groups by some of its columns.
type Grouping struct {
	Mention *pg.RangeVar
	// Keys has the item of GROUP BY for each such column.
	Keys map[string]*pg.Node
	// Uses are the relation's reads that come after the grouping.
	Uses []Read
}

// Return is a write, with its RETURNING list.
type Return struct {
	Target *pg.RangeVar
	List   []*pg.Node
	// Star is what `*` lists. It is nil if that can't be spelled out.
	Star []StarItem
	// Versions has those of old and new that mean the target's row.
	Versions []string
}

// Follow is Statement in more detail. Stored is filled in only for a write.
func Follow(tree *pg.Node, lookup Lookup, writes bool) (trace Trace, ok bool) {
	r := resolver{lookup: lookup, flows: writes}
	_, ok = r.statement(tree, nil)
	r.trace.Reads = r.reads
	return r.trace, ok && r.steps <= maxSteps
}

func (r *resolver) assign(s *scope, values []*pg.Node) {
	start := len(r.reads)
	r.expressions(s, values...)
	r.trace.Stored = append(r.trace.Stored, r.readsSince(start)...)
}

func (r *resolver) store(result row) {
	start := len(r.reads)
	r.readAll(result)
	r.trace.Stored, r.reads = append(r.trace.Stored, r.readsSince(start)...), r.reads[:start]
}

func (r *resolver) returning(target *pg.RangeVar, list []*pg.Node, level *scope) row {
	defer r.enter(false)()
	found := Return{Target: target, List: list, Star: starOf(level.items)}
	own := level.items[slices.IndexFunc(level.items, func(it item) bool { return it.mention == target })]
	for _, name := range syntax.RowVersions() {
		if !slices.ContainsFunc(level.items, func(it item) bool { return it.name == name }) {
			found.Versions = append(found.Versions, name)
			level = level.outer.with(append(slices.Clip(level.items), item{row: own.row, name: name, joined: true, mention: target})...)
		}
	}
	start := len(r.reads)
	result := r.targets(list, level, nil)
	returned := func(read *Read) { read.Returned = read.Returned || read.Mention == target }
	for i := start; i < len(r.reads); i++ {
		returned(&r.reads[i])
	}
	for i := range result.behind {
		returned(&result.behind[i])
	}
	for i := range result.columns {
		c := &result.columns[i]
		returned(&c.source)
		for j := range c.behind {
			returned(&c.behind[j])
		}
	}
	r.trace.Returns = append(r.trace.Returns, found)
	return result
}

func (of row) source(name string) Read {
	if i := slices.IndexFunc(of.columns, func(c column) bool { return c.name == name }); i >= 0 {
		return of.columns[i].source
	}
	return Read{}
}

// plain returns the source of a value that is just a column of level.
func (r *resolver) plain(value *pg.Node, level *scope) Read {
	ref := value.GetColumnRef()
	if ref == nil || !r.spend(len(level.items)) {
		return Read{}
	}
	schema, table, name := Parts(ref)
	for _, it := range level.items {
		reached := table == "" && !it.joined || table != "" && it.name == table && (schema == "" || it.schema == schema)
		if reached && hasColumn(it.columns, name) {
			return it.source(name)
		}
	}
	return Read{}
}

func (r *resolver) grouping(q *pg.SelectStmt, level *scope, result row, uses []Read) {
	if len(q.GroupClause) == 0 {
		return
	}
	keys := map[*pg.RangeVar]map[string]*pg.Node{}
	for queue := slices.Clone(q.GroupClause); len(queue) > 0 && r.spend(len(result.columns)); queue = queue[1:] {
		key := queue[0]
		source := r.plain(key, level)
		if list := key.GetRowExpr(); list.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			queue = append(queue, list.Args...)
		} else if n := int(key.GetAConst().GetIval().GetIval()); n > 0 && n <= len(result.columns) {
			source = result.columns[n-1].source
		} else if fields := key.GetColumnRef().GetFields(); len(fields) == 1 && source.Mention == nil {
			source = result.source(fields[0].GetString_().GetSval())
		}
		if keys[source.Mention] == nil {
			keys[source.Mention] = map[string]*pg.Node{}
		}
		keys[source.Mention][source.Column] = key
	}
	for _, it := range level.items {
		if it.mention != nil && keys[it.mention] != nil && r.spend(len(uses)) {
			own := slices.DeleteFunc(slices.Clone(uses), func(read Read) bool { return read.Mention != it.mention })
			r.trace.Groupings = append(r.trace.Groupings, Grouping{it.mention, keys[it.mention], own})
		}
	}
}
