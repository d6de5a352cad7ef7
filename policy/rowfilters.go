package policy

import (
	"cmp"
	"slices"
)

// A RowFilter is an entry of `row_filters`.
type RowFilter struct {
	// Table is the entry's key, and Condition its text.
	Table, Condition string
	// Attributes are those that the condition reads, sorted.
	Attributes []string
}

// RowFilters has the entries that decide which rows of a relation show: its own, those
// of its parents and children, and for a view those of what it reads.
func (p *Policy) RowFilters(catalog *Catalog, name Name) (filters []RowFilter) {
	seen := map[Name]bool{}
	shown := catalog.appendShown([]Name{name}, name, seen)
	for _, table := range append(shown, catalog.relatives(shown[1:], seen)...) {
		for _, key := range []string{table.String(), table.Name} {
			if c, ok := p.rules.RowFilters[key]; ok {
				filters = append(filters, RowFilter{key, c.Text, c.Attributes})
				break
			}
		}
	}
	slices.SortFunc(filters, func(a, b RowFilter) int { return cmp.Compare(a.Table, b.Table) })
	return slices.CompactFunc(filters, func(a, b RowFilter) bool { return a.Table == b.Table })
}
