package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// rows is nil for a relation that no row filter reaches.
func (s *shaper) rows(name Name) *mask.Rows {
	switch relation := s.catalog.relation(name); {
	case !s.filters.reach(name):
		return nil
	case s.bare != nil:
		if shape := s.bare.shape(lineage.Name(name)); shape != nil {
			return shape.Rows
		}
		return nil
	case s.catalog == nil:
		// From the text alone, nothing may run.
		return &mask.Rows{Own: rowfilter.Nothing(), Written: rowfilter.Nothing(), Scannable: true}
	case relation == nil:
		return refusedRows("`%s` has a row filter, but no such table was found; list_tables shows the names", name)
	default:
		return s.bindRows(name, relation)
	}
}

func refusedRows(format string, args ...any) *mask.Rows {
	return &mask.Rows{Refusal: mask.RowsError(fmt.Sprintf(format, args...))}
}

// bindRows gives a table its own filter and those of its parents. Its children must have no others.
func (s *shaper) bindRows(name Name, relation *Relation) *mask.Rows {
	rows, family := &mask.Rows{Scannable: true}, s.family(name)
	var conditions []string
	for _, table := range family[0] {
		if key := s.filters.meant[table]; key != "" {
			return refusedRows("`%s` is withheld, as `row_filters` names `%s`, which doesn't exist, and may have meant it. To allow it, correct or remove that filter", table, key)
		}
		for _, key := range s.filters.keysOf(table) {
			condition := s.filters.conditions[key]
			filter, fragile, err := condition.Bind(lineage.Name(table), rowfilter.Catalog{Grammar: s.catalog.grammar(), Lookup: s.catalog.lookup, Nest: s.nest})
			if err != nil {
				return refusedRows("`%s` is withheld, as the row filter of `%s` can't be used: %v", name, key, err)
			} else if fragile != "" {
				rows.Warning = fmt.Sprintf("a subquery in the row filter of `%s` names `%s`, and would open other rows if its own table gained "+
					"such a column; write `%s.%[2]s`", key, fragile, table.Name)
			}
			rows.Own, conditions = rows.Own.And(filter), append(conditions, condition.Text)
		}
	}
	for _, line := range family {
		kind := s.catalog.relation(line[0]).Kind
		rows.Scannable = rows.Scannable && (kind == KindTable || kind == KindPartitionedTable)
		for _, table := range line {
			if slices.ContainsFunc(s.filters.keysOf(table), func(key string) bool { return !slices.Contains(conditions, s.filters.conditions[key].Text) }) {
				return refusedRows("`%s` has rows of `%s`, which has a row filter of its own. Read that table, or put the filter on `%[1]s` under `row_filters`", name, table)
			}
		}
	}
	if rows.Written = rows.Own; relation.Kind == KindView && slices.ContainsFunc(relation.Reads, s.filters.reach) {
		if rows.Written = s.beneathView(relation); !rows.Written.IsZero() {
			rows.Written = rows.Written.And(rows.Own)
		}
	}
	return rows
}

// nest gives the tables that a filter reads their own filters, as row security does, and no masks.
func (s *shaper) nest(statement *syntax.Statement, u *usage.Usage) ([]syntax.Edit, error) {
	for _, r := range u.Relations {
		if name := s.catalog.resolve(Name{r.Node.Schemaname, r.Node.Relname}); s.open[name] {
			return nil, errors.New("it leads back to `" + name.String() + "`, whose rows it is to decide")
		}
	}
	return mask.Nest(statement, u, s.nestedCatalog())
}

// beneathView is the filter of a view's one table, on the view's columns. It is zero for
// a view that reads other filtered rows, doesn't show those columns, or may write other rows
// than it returns.
func (s *shaper) beneathView(view *Relation) (none rowfilter.Filter) {
	definition, err := s.catalog.parse(view.Definition)
	query := definition.Tree.GetSelectStmt()
	if err != nil || view.HasRules || view.HasTriggers || len(query.FromClause) != 1 || len(query.TargetList) != len(view.Columns) {
		return none
	}
	var beneath rowfilter.Filter
	for _, r := range usage.Of(definition).Relations {
		shape := s.shapeLocked(lineage.Name(s.catalog.resolve(Name{r.Node.Schemaname, r.Node.Relname})))
		if shape == nil || shape.Rows == nil {
			continue
		} else if r.Node != query.FromClause[0].GetRangeVar() || len(r.Node.GetAlias().GetColnames()) > 0 {
			return none
		}
		beneath = shape.Rows.Written
	}
	names := map[string]string{}
	for i, item := range query.TargetList {
		if ref := item.GetResTarget().GetVal().GetColumnRef(); ref != nil {
			_, _, column := lineage.Parts(ref)
			names[column] = view.Columns[i]
		}
	}
	if slices.ContainsFunc(beneath.Columns(), func(column string) bool { return names[column] == "" }) {
		return none
	}
	return beneath.Renamed(names)
}
