package policy

import (
	"maps"
	"slices"
)

// movesOut finds a write that can move a row from a partition with a marked column
// to one without. It returns the partitioned table and that column.
func (d *decision) movesOut(marks func(Name) origins) (table Name, column string) {
	for _, a := range d.accesses {
		if len(a.change.Sets) > 0 {
			if table, column = d.resolver.catalog.movesOut(a.name, a.change.Sets, marks, map[Name]bool{}); column != "" {
				return table, column
			}
		}
	}
	return Name{}, ""
}

// movesOut takes nil sets for columns that are not known.
func (c *Catalog) movesOut(name Name, sets []string, marks func(Name) origins, seen map[Name]bool) (table Name, column string) {
	relation := c.relation(name)
	if relation == nil || seen[name] || relation.Kind != KindView && relation.Kind != KindPartitionedTable {
		return Name{}, ""
	}
	seen[name] = true
	below := c.children[name]
	if relation.Kind == KindView {
		below, sets = c.written(relation, sets)
	} else if sets == nil || relation.PartitionKey == nil ||
		slices.ContainsFunc(sets, func(set string) bool { return slices.Contains(relation.PartitionKey, set) }) {
		return name, c.unevenMark(name, marks)
	}
	for _, next := range below {
		if table, column = c.movesOut(next, sets, marks, seen); column != "" {
			break
		}
	}
	return table, column
}

// written follows the columns that are set through a view.
func (c *Catalog) written(view *Relation, sets []string) (tables []Name, columns []string) {
	definition, _ := c.parse(view.Definition) // without one, no column has a source
	sources := c.sources(view, definition)
	for _, set := range sets {
		source, ok := sources[set]
		if !ok {
			return view.Reads, nil
		}
		columns = append(columns, source.Column)
	}
	return view.Reads, columns
}

// unevenMark returns a marked column that some of a table's partitions lack.
func (c *Catalog) unevenMark(table Name, marks func(Name) origins) string {
	all := marks(table).columns
	for queue := slices.Clone(c.children[table]); len(all) > 0 && len(queue) > 0; queue = queue[1:] {
		own := marks(queue[0]).columns
		for _, column := range slices.Sorted(maps.Keys(all)) {
			if own[column] == "" {
				return all[column]
			}
		}
		queue = append(queue, c.children[queue[0]]...)
	}
	return ""
}
