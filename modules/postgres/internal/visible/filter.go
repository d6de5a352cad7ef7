package visible

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// unspokenFilter stands for a condition that would name what the caller may not read.
const unspokenFilter = "only some rows show"

// filterWording words the row filters of one database.
type filterWording struct {
	db      *Database
	policy  *policy.Policy
	catalog *policy.Catalog
	// shown says of a condition whether all that it reads is visible.
	shown map[string]bool
}

// of gives a table's own conditions. Those that reach it through a view, a parent or a
// subquery speak of other tables, so they only count as some filter.
func (w filterWording) of(t *Table) string {
	filters := w.policy.RowFilters(w.catalog, t.Name)
	if len(filters) == 0 {
		return ""
	}
	var own []string
	for _, f := range filters {
		if f.Table != t.Name.Name && f.Table != t.String() {
			continue
		} else if !w.mayShow(f.Condition) {
			return unspokenFilter
		}
		own = append(own, f.Condition)
	}
	switch len(own) {
	case 0:
		return unspokenFilter
	case 1:
		return own[0]
	}
	return "(" + strings.Join(own, ") AND (") + ")"
}

func (w filterWording) mayShow(condition string) bool {
	shown, known := w.shown[condition]
	if !known {
		// A verdict lists the tables that its statement names, also if it denies.
		v := w.policy.Decide(w.catalog, policy.Request{SQL: "SELECT WHERE (" + condition + "\n)"})
		shown = v.StatementType != "" && !slices.ContainsFunc(v.Tables, func(dotted string) bool {
			schema, name, _ := strings.Cut(dotted, ".")
			return w.db.byName[policy.Name{Schema: schema, Name: name}] == nil
		})
		w.shown[condition] = shown
	}
	return shown
}
