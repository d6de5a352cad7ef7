package mask

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// regroup keeps GROUP BY a primary key working. Postgres lets such a query show
// the table's other columns, but knows no key of a subquery. So they are added
// to the GROUP BY, where they split no group.
func (r *rewriter) regroup() {
	for _, g := range r.trace.Groupings {
		shape := r.shapes[g.Mention]
		if !r.replaced[g.Mention] || shape.IsView || len(shape.Key) == 0 ||
			slices.ContainsFunc(shape.Key, func(name string) bool { return g.Keys[name] == nil || merges(shape.Column(name)) }) {
			continue
		}
		key := g.Keys[shape.Key[len(shape.Key)-1]]
		end := r.statement.NameEnd(max(key.GetColumnRef().GetLocation(), key.GetAConst().GetLocation()))
		r.insert(end, r.dependents(g, shape)+" ")
	}
}

// merges reports whether a mask can give two values the same one.
func merges(c Column) bool {
	return c.Hidden() && !c.Transform.keepsDistinct()
}

// dependents returns the items to add. A column whose type has no equality is
// grouped by its text, and is read back from that.
func (r *rewriter) dependents(g lineage.Grouping, shape *Shape) string {
	alias, columns := sqlquote.Identifier(aliasOf(g.Mention)), references(g.Mention, shape)
	groupable := !slices.ContainsFunc(shape.Columns, lacksEquality)
	used, done := map[string]bool{}, map[*pg.ColumnRef]bool{}
	var items strings.Builder
	for _, use := range g.Uses {
		if use.Ref == nil || done[use.Ref] {
			continue
		}
		done[use.Ref] = true
		start, end := int(use.Ref.Location), r.statement.NameEnd(use.Ref.Location)
		switch c := shape.Column(use.Column); {
		case use.Spread && !groupable:
			list := slices.Clone(columns)
			for i, c := range shape.Columns {
				if lacksEquality(c) {
					list[i] += throughText(c)
				}
			}
			r.expandStar(use.Ref, list)
		case use.Column == lineage.All && groupable && !use.Spread && !used[lineage.All]:
			items.WriteString(", " + alias + ".*")
		case lineage.IsSystemColumn(use.Column) && !used[use.Column]:
			items.WriteString(", " + alias + "." + use.Column)
		case lacksEquality(c):
			r.insert(start, "(")
			r.insert(end, throughText(c)+")")
		}
		used[use.Column] = true
	}
	for i, c := range shape.Columns {
		switch {
		case g.Keys[c.Name] != nil, !used[c.Name] && !used[lineage.All]:
		case lacksEquality(c):
			items.WriteString(", " + cast(columns[i], "text"))
		default:
			items.WriteString(", " + columns[i])
		}
	}
	return items.String()
}

func lacksEquality(c Column) bool {
	return c.Ungroupable && (c.Transform.Kind == "" || c.Transform.Kind == NullOut)
}

func throughText(c Column) string { return cast("", "text") + "::" + c.Type }
