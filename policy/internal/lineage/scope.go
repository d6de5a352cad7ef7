package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A column has no source if it is computed: what went into it is read already.
type column struct {
	name   string
	source Read
	behind []Read
	// exact is the relation's column whose values it has in every row, if there is one.
	exact Read
	// asText says that those are cast to text.
	asText bool
	// unsure is a name that an alias list left, going by our count of the columns.
	// It hides no outer column, so a wrong count can't hide a read.
	unsure bool
	// strand is set for the values that Strands follows.
	strand *Strand
	// doubted says that exact rests on a name which something unknown may shadow.
	doubted bool
	// constant says that it is a literal, which takes the type of a UNION's other arm.
	constant bool
}

func (c column) reads() []Read {
	if c.source.Column == "" {
		return c.behind
	}
	return append(slices.Clip(c.behind), c.source)
}

// A row is the columns of a FROM item or of a query's result.
type row struct {
	columns []column
	// open says that there may be more columns, at any position.
	open bool
	// relations are those whose columns the row has.
	relations []Read
	// behind has the reads that may show in any of its columns.
	behind []Read
	// early, if set, learns that a CTE was used before its columns were known.
	early *bool
}

// An item is a row that is in scope.
type item struct {
	row
	// schema is set if the item can be named as schema.table.
	schema, name string
	// joined is an item that only its name reaches: its join has its columns.
	joined bool
	// mention is set if the item is a relation.
	mention *pg.RangeVar
	// star spells out `*` for an item without a name, and listed does so column by
	// column. Each is nil if that can't be done.
	star, listed []StarItem
}

// A scope is one level of a query.
type scope struct {
	outer *scope
	items []item
	ctes  map[string]row
}

func (s *scope) with(items ...item) *scope { return &scope{outer: s, items: items} }

func (s *scope) cte(name string) (row, bool) {
	for ; s != nil; s = s.outer {
		if found, ok := s.ctes[name]; ok {
			return found, true
		}
	}
	return row{}, false
}

func (r *resolver) named(s *scope, schema, name string) (item, bool) {
	for ; s != nil && r.spend(len(s.items)); s = s.outer {
		for _, it := range s.items {
			if it.name == name && (schema == "" || it.schema == schema) {
				return it, true
			}
		}
	}
	return item{}, false
}

// mayBeFunction reports whether a function without an alias, whose name Postgres
// derives, is nearer than the item of this name.
func (r *resolver) mayBeFunction(s *scope, name string) bool {
	for ; s != nil && r.spend(len(s.items)); s = s.outer {
		if slices.ContainsFunc(s.items, func(it item) bool { return it.name == name }) {
			return false
		} else if slices.ContainsFunc(s.items, func(it item) bool { return it.name == "" && it.open }) {
			return true
		}
	}
	return false
}

// renamed applies an alias list, which goes by position.
func (r *resolver) renamed(of row, names []*pg.Node) row {
	if len(names) == 0 || !r.spend(len(of.columns)) {
		return of
	}
	if of.open {
		start := len(r.reads)
		r.readAll(of)
		of = row{open: true, columns: make([]column, len(names)), behind: r.readsSince(start)}
	}
	of.columns = slices.Clone(of.columns)
	for i := range of.columns {
		if of.columns[i].unsure = i >= len(names); i < len(names) {
			of.columns[i].name = names[i].GetString_().GetSval()
		}
	}
	return of
}

// readAll is for a row that is used as a whole.
func (r *resolver) readAll(of row) {
	if r.readEach(of); r.follows != nil {
		tie(of.columns...)
	}
}

// readStar is for a star, which in a list of results only passes its columns on.
func (r *resolver) readStar(of row) {
	if r.kept[r.ref] {
		r.readEach(of)
	} else {
		r.readAll(of)
	}
}

func (r *resolver) readEach(of row) {
	if r.spend(len(of.relations)) {
		for _, relation := range of.relations {
			r.read(relation, All)
		}
	}
	if r.flows && r.spend(len(of.columns)) {
		r.reread(of.behind)
		for _, c := range of.columns {
			r.reread(c.reads())
		}
	}
}

// readColumn reports whether the row surely has the column.
func (r *resolver) readColumn(of row, name string) (found bool) {
	if !r.spend(len(of.columns)) {
		return true
	}
	for _, c := range of.columns {
		if c.name == name {
			r.found = append(r.found, c)
			if found = true; c.source.Column != "" {
				r.read(c.source, c.source.Column)
			}
			r.reread(c.behind)
		}
	}
	if found || of.open || r.flows && hasColumn(of.columns, "") {
		r.reread(of.behind)
	}
	if !found && r.flows {
		// It may be a column whose name Postgres derives.
		for _, c := range of.columns {
			if c.name == "" {
				r.reread(c.behind)
			}
		}
	}
	if of.open {
		r.guess(of, name)
	}
	return found
}

// guess covers a column that the catalog doesn't have yet.
func (r *resolver) guess(of row, name string) {
	if r.spend(len(of.relations)) {
		for _, relation := range of.relations {
			r.read(relation, name)
		}
	}
}

// IsSystemColumn reports whether every table has a column of this name.
func IsSystemColumn(name string) bool {
	return slices.Contains([]string{"ctid", "tableoid", "xmin", "xmax", "cmin", "cmax"}, name)
}

// Parts splits a reference, less any database's name. A star is an empty column.
func Parts(ref *pg.ColumnRef) (schema, table, column string) {
	for _, field := range ref.Fields {
		schema, table, column = table, column, field.GetString_().GetSval()
	}
	return schema, table, column
}

// reference resolves a column reference. For a star it returns the columns.
func (r *resolver) reference(ref *pg.ColumnRef, s *scope) row {
	r.ref, r.found = ref, r.found[:0]
	defer func() { r.noteUse(ref, s); r.ref = nil }()
	schema, table, name := Parts(ref)
	if table == "" && name == "" {
		return r.star(s)
	} else if table == "" {
		r.unqualified(name, s)
		return row{}
	}
	it, ok := r.named(s, schema, table)
	if ok && schema != "" {
		nearest, _ := r.named(s, "", table)
		r.trace.Qualified = append(r.trace.Qualified, Qualified{ref, it.mention, nearest.mention != it.mention})
	}
	switch {
	case !ok:
		r.trace.Unknown = append(r.trace.Unknown, ref)
		return row{open: true}
	case name == "":
		if r.readStar(it.row); r.mayBeFunction(s, table) {
			tie(it.columns...)
			return row{open: true}
		}
	case r.readColumn(it.row, name):
	case IsSystemColumn(name) && it.mention != nil:
		r.guess(it.row, name)
	default:
		// Postgres takes t.f for f(t).
		r.readAll(it.row)
	}
	return it.row
}

func (r *resolver) star(s *scope) (all row) {
	for _, it := range s.items {
		if !it.joined && r.spend(len(it.columns)) {
			r.readStar(it.row)
			all.columns, all.open = append(all.columns, it.columns...), all.open || it.open
			all.behind = append(all.behind, it.behind...)
		}
	}
	return all
}

// unqualified prefers a column at any level to a whole row at any level.
func (r *resolver) unqualified(name string, s *scope) {
	passedOpen := false
	for level := s; level != nil && r.spend(len(level.items)); level = level.outer {
		found := false
		for _, it := range level.items {
			if !it.joined && r.readColumn(it.row, name) {
				found = found || slices.ContainsFunc(it.columns, func(c column) bool { return c.name == name && !c.unsure })
			}
		}
		if found && passedOpen {
			r.trace.Unsure = append(r.trace.Unsure, r.ref)
		}
		if found {
			return
		}
		passedOpen = passedOpen || slices.ContainsFunc(level.items, func(it item) bool { return it.open })
	}
	if passedOpen {
		r.trace.Unsure = append(r.trace.Unsure, r.ref)
	} else {
		r.trace.Unknown = append(r.trace.Unknown, r.ref)
	}
	if it, ok := r.named(s, "", name); ok {
		r.readAll(it.row)
		return
	}
	for level := s; level != nil && r.spend(len(level.items)); level = level.outer {
		for _, it := range level.items {
			r.guess(it.row, name)
		}
	}
}
