package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
	"github.com/gatehouse/gatehouse/policy/internal/spelling"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// covers reports whether a key names a column of a relation.
func covers(key policyfile.ColumnKey, name Name) bool {
	return key.Table == name.Name && (key.Schema == "" || key.Schema == name.Schema)
}

func coversAny(key policyfile.ColumnKey, names []Name) bool {
	return slices.ContainsFunc(names, func(name Name) bool { return covers(key, name) })
}

// origins says which of a policy's marked columns show through one relation.
// Each value is such a column, as "schema.table.column".
type origins struct {
	columns map[string]string
	// always shows whatever is read, as when a view filters on it.
	always string
}

func (o origins) of(column string) string {
	if column != lineage.All || o.always != "" || len(o.columns) == 0 {
		return cmp.Or(o.columns[column], o.always)
	}
	return slices.Min(slices.Collect(maps.Values(o.columns)))
}

func (o *origins) add(column, origin string) {
	if origin == "" || o.columns[column] != "" {
		return
	}
	if o.columns == nil {
		o.columns = map[string]string{}
	}
	o.columns[column] = origin
}

// A tracer follows marked columns through partitions, inheritance, generated
// columns and views. It is not safe for concurrent use.
type tracer struct {
	catalog *Catalog
	marked  markedColumns
	// unreviewed marks more columns of a relation. It may be nil.
	unreviewed func(Name) []UnreviewedColumn
	known      map[Name]origins
}

func (t *tracer) origins(name Name) origins {
	if o, ok := t.known[name]; ok {
		return o
	}
	// Views can form a cycle, which Postgres refuses to read.
	t.known[name] = origins{}
	var o origins
	t.inherit(&o, name, map[Name]bool{})
	if relation := t.catalog.relation(name); relation != nil {
		for _, child := range t.catalog.children[name] {
			for column, origin := range t.origins(child).columns {
				if slices.Contains(relation.Columns, column) {
					o.add(column, origin)
				}
			}
		}
		for column, inputs := range relation.Generated {
			for _, input := range inputs {
				o.add(column, o.columns[input])
			}
		}
		if relation.isView() {
			t.view(&o, relation)
		}
	}
	t.known[name] = o
	return o
}

// inherit adds the marks on a relation and on its ancestors.
func (t *tracer) inherit(o *origins, name Name, seen map[Name]bool) {
	if seen[name] {
		return
	}
	seen[name] = true
	for _, key := range t.marked[name.Name] {
		if covers(key, name) {
			o.add(key.Column, name.String()+"."+key.Column)
		}
	}
	if t.unreviewed != nil {
		for _, c := range t.unreviewed(name) {
			o.add(c.Column, name.String()+"."+c.Column)
		}
	}
	if relation := t.catalog.relation(name); relation != nil {
		for _, parent := range relation.Parents {
			t.inherit(o, parent, seen)
		}
	}
}

func (t *tracer) view(o *origins, relation *Relation) {
	var anywhere string
	for _, read := range relation.Reads {
		anywhere = cmp.Or(anywhere, t.origins(read).of(lineage.All))
	}
	if anywhere == "" {
		return
	}
	// Without a definition to follow, any column may show it.
	o.always = anywhere
	var view lineage.View
	definition, err := t.catalog.parse(relation.Definition)
	ok := err == nil
	if ok {
		view, ok = t.follow(definition)
	}
	if !ok || len(view.Columns) != len(relation.Columns) {
		for _, column := range relation.Columns {
			o.add(column, anywhere)
		}
		return
	}
	o.always = firstOrigin(view.Always, t.origins)
	for i, reads := range view.Columns {
		o.add(relation.Columns[i], firstOrigin(reads, t.origins))
	}
}

// follow adds what a view may read by its spelling to what lineage finds, so
// that an error there can't make a mask or a label be skipped.
func (t *tracer) follow(definition *syntax.Statement) (lineage.View, bool) {
	view, followed := lineage.OfView(definition.Tree, t.catalog.lookup)
	possible, ok := spelling.Reads(definition.Tree, usage.Of(definition).Relations, t.catalog.lookup)
	for _, read := range possible {
		if i := read.Result - 1; i >= 0 && i < len(view.Columns) {
			view.Columns[i] = append(view.Columns[i], read.Read)
		} else {
			view.Always = append(view.Always, read.Read)
		}
	}
	return view, followed && ok
}

func firstOrigin(reads []lineage.Read, of func(Name) origins) string {
	for _, read := range reads {
		if origin := of(Name(read.Relation)).of(read.Column); origin != "" {
			return origin
		}
	}
	return ""
}

// lookup is a lineage.Lookup.
func (c *Catalog) lookup(written lineage.Name) (lineage.Name, []string) {
	name := c.resolve(Name(written))
	if relation := c.relation(name); relation != nil {
		return lineage.Name(name), relation.Columns
	}
	return lineage.Name(name), nil
}
