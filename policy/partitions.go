package policy

import "slices"

// A marker says how each column of a table is protected, if it is.
type marker func(Name) map[string]string

// movesBetweenPartitions finds a write that can move a row between partitions that protect a
// column differently. It returns the partitioned table, and that column in one
// that protects it.
func (d *decision) movesBetweenPartitions(marks marker) (table Name, column string) {
	for _, a := range d.targets() {
		if len(a.change.Sets) > 0 {
			if table, column = d.resolver.movesBetweenPartitions(a.name, a.change.Sets, marks, map[Name]bool{}); column != "" {
				return table, column
			}
		}
	}
	return Name{}, ""
}

// movesBetweenPartitions takes nil sets for columns that are not known.
func (r *resolver) movesBetweenPartitions(name Name, sets []string, marks marker, seen map[Name]bool) (table Name, column string) {
	c := r.catalog
	relation := c.relation(name)
	if relation == nil || seen[name] || relation.Kind != KindView && relation.Kind != KindPartitionedTable {
		return Name{}, ""
	}
	seen[name] = true
	below := c.children[name]
	if relation.Kind == KindView {
		below, sets = relation.Reads, r.view(name).written(sets)
	} else if sets == nil || relation.PartitionKey == nil ||
		slices.ContainsFunc(sets, func(set string) bool { return slices.Contains(relation.PartitionKey, set) }) {
		return name, c.unevenlyProtected(name, marks)
	}
	for _, next := range below {
		if table, column = r.movesBetweenPartitions(next, sets, marks, seen); column != "" {
			break
		}
	}
	return table, column
}

// written follows the columns that are set through a view. It is nil if one has no source.
func (t viewTraits) written(sets []string) (columns []string) {
	for _, set := range sets {
		source, ok := t.shows[set]
		if !ok {
			return nil
		}
		columns = append(columns, source)
	}
	return columns
}

// unevenlyProtected returns a column that the partitions of a table don't all protect alike.
func (c *Catalog) unevenlyProtected(table Name, marks marker) string {
	var first Name
	var want map[string]string
	for queue := slices.Clone(c.children[table]); len(queue) > 0; queue = queue[1:] {
		leaf := queue[0]
		if c.relation(leaf).Kind == KindPartitionedTable {
			queue = append(queue, c.children[leaf]...)
			continue
		}
		got := marks(leaf)
		if want == nil {
			first, want = leaf, got
		}
		for _, column := range c.relation(table).Columns {
			if got[column] != want[column] && want[column] != "" {
				return first.String() + "." + column
			} else if got[column] != want[column] {
				return leaf.String() + "." + column
			}
		}
	}
	return ""
}
