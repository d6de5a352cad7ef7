package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A RowFilter is an entry of `row_filters`.
type RowFilter struct {
	// Table is the entry's key, and Condition its text.
	Table, Condition string
	// Attributes are those that the condition reads, sorted.
	Attributes []string
}

// RowFilters has the entries that decide which rows of a relation show: its own, those
// of its parents and children, those of what a view reads, and those of what they read.
func (p *Policy) RowFilters(catalog *Catalog, name Name) []RowFilter {
	return slices.Clone(p.resolverFor(catalog).filters.behind(name).entries)
}

// IsOutsideFilter reports whether the message of an error in a write says that a row
// would be outside its filter.
func IsOutsideFilter(message string) bool { return strings.Contains(message, rowfilter.Violation) }

// rowFilters finds the entries for the relations of one catalog.
type rowFilters struct {
	conditions map[string]rowfilter.Condition
	catalog    *Catalog
	// missing has the keys that match no table, and meant the tables of nearly such a name.
	missing []string
	meant   map[Name]string
	// known maps a Name in the catalog to its filterSet.
	known sync.Map
}

// A filterSet is all that decides a relation's rows.
type filterSet struct {
	entries []RowFilter
	// reads has the relations that their conditions name.
	reads []Name
}

func newRowFilters(conditions map[string]rowfilter.Condition, catalog *Catalog) *rowFilters {
	f := &rowFilters{conditions: conditions, catalog: catalog, meant: map[Name]string{}}
	if catalog == nil {
		return f
	}
	for _, key := range slices.Sorted(maps.Keys(conditions)) {
		table := key[strings.IndexByte(key, '.')+1:]
		if slices.ContainsFunc(catalog.tables[strings.ToLower(table)], func(name Name) bool { return name.String() == key || name.Name == key }) {
			continue
		}
		f.missing = append(f.missing, key)
		for _, name := range catalog.tablesLike(table) {
			if len(f.keysOf(name)) == 0 {
				f.meant[name] = key
			}
		}
	}
	return f
}

// keysOf returns the entries that name a relation, with its schema or without. Both count.
func (f *rowFilters) keysOf(name Name) []string {
	return slices.DeleteFunc([]string{name.String(), name.Name}, func(key string) bool { return f.conditions[key].Text == "" })
}

// named has the relations that an entry names, in no order.
func (f *rowFilters) named() (names []Name) {
	seen := map[Name]bool{}
	for key := range f.conditions {
		for _, name := range f.catalog.relationsNamed(key) {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names
}

// reached has the relations that an entry names or may have meant, and their relatives.
func (f *rowFilters) reached() []Name {
	names := slices.AppendSeq(f.named(), maps.Keys(f.meant))
	return append(names, f.catalog.relatives(names, map[Name]bool{})...)
}

func (f *rowFilters) reach(name Name) bool { return len(f.behind(name).entries) > 0 }

func (f *rowFilters) behind(name Name) (set filterSet) {
	if len(f.conditions) == 0 {
		return set
	} else if known, ok := f.known.Load(name); ok {
		return known.(filterSet)
	}
	seen := map[Name]bool{}
	for queue := []Name{name}; len(queue) > 0; queue = queue[1:] {
		shown := f.catalog.appendShown(nil, queue[0], seen)
		var keys []string
		for _, table := range slices.Concat(queue[:1], shown, f.catalog.relatives(shown, map[Name]bool{})) {
			keys = append(append(keys, f.keysOf(table)...), f.meant[table])
		}
		for _, key := range keys {
			if key == "" || slices.ContainsFunc(set.entries, func(e RowFilter) bool { return e.Table == key }) {
				continue
			}
			condition := f.conditions[key]
			set.entries = append(set.entries, RowFilter{key, condition.Text, condition.Attributes})
			for _, read := range condition.Reads {
				set.reads = append(set.reads, f.catalog.resolve(Name(read)))
				queue = append(queue, f.catalog.resolve(Name(read)))
			}
		}
	}
	// Agents choose the other names, so those must not fill the cache.
	if f.catalog.relation(name) != nil {
		f.known.Store(name, set)
	}
	return set
}

// copied names a filtered table whose rows a materialized view holds, if there is one.
func (f *rowFilters) copied(relation *Relation) string {
	if relation == nil || relation.Kind != KindMaterializedView {
		return ""
	}
	for _, read := range relation.Reads {
		if entries := f.behind(read).entries; len(entries) > 0 {
			return entries[0].Table
		}
	}
	return ""
}

// filtered reports whether a filter reaches the statement, and lists the attributes that it needs.
func (d *decision) filtered() (filtered bool, attributes []string) {
	attributes = d.policy.rules.Claims.Attributes()
	for _, a := range d.accesses {
		if a.use == usage.Create || a.use == usage.CreateChild {
			continue
		}
		for _, entry := range d.resolver.filters.behind(a.name).entries {
			filtered, attributes = true, append(attributes, entry.Attributes...)
		}
	}
	return filtered, distinct(attributes)
}

// analyzedWrite refuses the one EXPLAIN ANALYZE that can't simply be planned instead.
func (d *decision) analyzedWrite() *denial {
	if filtered, _ := d.filtered(); !filtered || !d.analyzes() || !d.usage.ChangesRows && !d.usage.ChangesSchema {
		return nil
	}
	return &denial{rule: RuleRowFilter, reason: "EXPLAIN ANALYZE would count the rows that a row filter hides. Send the write by itself, or EXPLAIN without ANALYZE"}
}

func (d *decision) analyzes() bool { return d.usage.Type == "EXPLAIN" && !d.usage.OnlyPlans }

func (p *Policy) checkRowFilters(catalog *Catalog) (warnings []string) {
	r := p.resolverFor(catalog)
	for _, key := range r.filters.missing {
		warnings = append(warnings, fmt.Sprintf("`row_filters` names `%s`, which doesn't exist; correct or remove it", key))
	}
	for _, name := range r.filters.reached() {
		relation := catalog.relation(name)
		// A partition has the fault of its parent, and a view that of its table.
		if len(r.filters.keysOf(name)) == 0 && (len(relation.Parents) > 0 || relation.isView() || relation.isIndex()) {
			continue
		} else if shape := r.shapes.bare.shape(lineage.Name(name)); shape != nil && shape.Rows != nil {
			warnings = append(warnings, cmp.Or(string(shape.Rows.Refusal), shape.Rows.Warning))
		}
	}
	return slices.DeleteFunc(distinct(warnings), func(warning string) bool { return warning == "" })
}
