package policy

import (
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Shown gives a person's view of the rows that a write to target changes in a table:
// for each column that may be shown, SQL that reads it from alias, with its mask.
// Of a denied table, those are the columns that target, a view, shows unchanged.
// In a row that a filter hides, each is NULL. The SQL may read MaskKeySetting and Settings.
func (p *Policy) Shown(catalog *Catalog, target, table Name, columns []string, alias string) map[string]string {
	r := p.resolverFor(catalog)
	shape := r.shape(table)
	if r.strict && catalog.relation(table) == nil || shape != nil && shape.Refusal != "" {
		return nil
	}
	visible := func(value string) string { return value }
	if bare := r.shapes.bare.shape(lineage.Name(table)); bare != nil && (bare.Rows == nil || bare.Rows.Own.IsZero()) {
		return nil
	} else if bare != nil {
		visible = func(value string) string { return "CASE WHEN " + bare.Rows.Own.On(alias) + " THEN " + value + " END" }
	}
	readable := r.effective(table).level != Deny
	inView, maskedInView := map[string]bool{}, map[string]bool{}
	if r.strict {
		family := append(catalog.relatives([]Name{table}, map[Name]bool{}), table)
		for _, c := range r.tableColumns(target, map[Name]bool{}) {
			if slices.Contains(family, c.table) {
				inView[c.column], maskedInView[c.column] = true, maskedInView[c.column] || c.masked
			}
		}
	}
	shown := map[string]string{}
	for _, column := range columns {
		switch {
		case maskedInView[column], !readable && !inView[column]:
		case shape != nil:
			shown[column] = visible(shape.Stored(sqlquote.Identifier(alias), column))
		default:
			shown[column] = visible(sqlquote.Identifier(alias, column))
		}
	}
	return shown
}

// A tableColumn is what a view's column shows unchanged.
type tableColumn struct {
	table  Name
	column string
	// masked says that a view on the way has a mask of its own on it.
	masked bool
}

// tableColumns goes by the names of the view's columns. around has the views that read it.
func (r *resolver) tableColumns(view Name, around map[Name]bool) map[string]tableColumn {
	relation := r.catalog.relation(view)
	if relation == nil || relation.Kind != KindView || around[view] {
		return nil
	}
	around[view] = true
	defer delete(around, view)
	beneath := map[Name]map[string]tableColumn{}
	for _, read := range relation.Reads {
		beneath[read] = r.tableColumns(read, around)
	}
	definition, _ := r.catalog.parse(relation.Definition) // without one, it has no sources
	columns, shape := map[string]tableColumn{}, r.shape(view)
	for name, source := range r.catalog.sources(relation, definition) {
		c, inView := beneath[Name(source.Relation)][source.Column]
		if !inView {
			c = tableColumn{table: Name(source.Relation), column: source.Column}
		}
		c.masked = c.masked || shape != nil && shape.Column(name).Transform.Kind != "" ||
			slices.ContainsFunc(r.withheld(view), func(u UnreviewedColumn) bool { return u.Column == name })
		columns[name] = c
	}
	return columns
}
