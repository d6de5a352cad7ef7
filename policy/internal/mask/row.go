package mask

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A subquery's row has no system columns and no field names. This file makes up for both.

// systemColumns lists those that are named. They become ordinary columns of the
// subquery, so each star is spelled out without them.
func (r *rewriter) systemColumns(mention *pg.RangeVar, table string) (list string, err error) {
	shape := r.shapes[mention]
	for _, read := range r.reads[mention] {
		if lineage.IsSystemColumn(read.Column) && !shape.IsView && !strings.Contains(list, ", "+table+"."+read.Column) {
			list += ", " + table + "." + read.Column
		}
	}
	if list == "" {
		return "", nil
	}
	grouped := slices.ContainsFunc(r.trace.Groupings, func(g lineage.Grouping) bool { return g.Mention == mention })
	for _, read := range r.reads[mention] {
		if read.Column != lineage.All || r.spread[read.Ref] {
			continue
		} else if !read.Spread || read.Ref.Location < 0 || grouped {
			return "", fmt.Errorf("it reads both a system column and `*` or the whole row of `%s`, which has masks or a row filter; list the columns by name", shape)
		}
		if r.expandStar(read.Ref, references(mention, shape)); r.added > maxAdded {
			return "", errTooLarge
		}
	}
	return list, nil
}

func (r *rewriter) expandStar(star *pg.ColumnRef, columns []string) {
	r.edit(int(star.Location), r.statement.NameEnd(star.Location), " "+strings.Join(columns, ", ")+" ")
	r.spread[star] = true
}

// references spells each column as the query around a mention knows it.
func references(mention *pg.RangeVar, shape *Shape) []string {
	list, renamed := make([]string, len(shape.Columns)), mention.GetAlias().GetColnames()
	for i, c := range shape.Columns {
		if i < len(renamed) {
			c.Name = renamed[i].GetString_().GetSval()
		}
		list[i] = sqlquote.Identifier(aliasOf(mention)) + "." + sqlquote.Identifier(c.Name)
	}
	return list
}

// nameFields has the whole rows in a statement's result come as JSON, since
// Postgres sends no field names with an anonymous record.
func (r *rewriter) nameFields() {
	shown := shownNames(r.statement.Tree)
	for _, read := range r.trace.Reads {
		if read.Column == lineage.All && r.replaced[read.Mention] && shown[read.Ref] == aliasOf(read.Mention) && r.catalog.MayUseJSON() {
			// A subquery gives its column's name to the result, and needs no place for an AS.
			name := sqlquote.Identifier(shown[read.Ref])
			r.edit(int(read.Ref.Location), r.statement.NameEnd(read.Ref.Location), "(SELECT "+call("to_json", name)+" AS "+name+")")
		}
	}
}

// shownNames returns the results of a SELECT that are one word, unless they are
// compared, which json can't be.
func shownNames(tree *pg.Node) map[*pg.ColumnRef]string {
	q, shown := tree.GetSelectStmt(), map[*pg.ColumnRef]string{}
	if q == nil || q.IntoClause != nil || len(q.DistinctClause) == 1 && q.DistinctClause[0].GetNode() == nil {
		return nil
	}
	compared, positions := map[string]bool{}, map[int]bool{}
	for _, key := range slices.Concat(q.SortClause, q.GroupClause, q.DistinctClause) {
		if by := key.GetSortBy(); by != nil {
			key = by.Node
		}
		if key.GetGroupingSet() != nil || key.GetRowExpr() != nil {
			return nil
		}
		if compared[word(key)] = true; key.GetAConst() != nil {
			positions[int(key.GetAConst().GetIval().GetIval())] = true
		}
	}
	for i, node := range q.TargetList {
		target := node.GetResTarget()
		if len(positions) > 0 && lineage.IsStar(target.Val) {
			// The later results have other positions than their items.
			break
		}
		if name := word(target.Val); name != "" && !positions[i+1] && !compared[name] && (target.Name == "" || !compared[target.Name]) {
			shown[target.Val.GetColumnRef()] = name
		}
	}
	return shown
}

// word is empty unless value is a reference of one name.
func word(value *pg.Node) string {
	if fields := value.GetColumnRef().GetFields(); len(fields) == 1 {
		return fields[0].GetString_().GetSval()
	}
	return ""
}
