package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A StarItem is a part of what `*` stands for.
type StarItem struct {
	// Items names an item in FROM. A column that a FULL JOIN merges has several,
	// and the value of the first that is not null.
	Items []string
	// Column is empty for all of the item's columns.
	Column string
}

// starOf is nil if one of the items can't be named.
func starOf(items []item) (star []StarItem) {
	for _, it := range items {
		switch {
		case it.joined:
		case it.name != "":
			star = append(star, StarItem{Items: []string{it.name}})
		case it.star == nil:
			return nil
		default:
			star = append(star, it.star...)
		}
	}
	return star
}

// functionStar names a function without an alias as Postgres does.
func functionStar(function *pg.RangeFunction) []StarItem {
	if len(function.GetFunctions()) == 0 {
		return nil
	}
	call := function.Functions[0].GetList().GetItems()[0]
	if call.GetFuncCall() == nil {
		return nil
	}
	return []StarItem{{Items: []string{impliedName(call)}}}
}

// joinColumns names each column of a join, or is nil if that can't be done.
func joinColumns(join *pg.JoinExpr, shared []column, left, right item) (star []StarItem) {
	lefts, rights := left.starColumns(), right.starColumns()
	if lefts == nil || rights == nil {
		return nil
	}
	for _, c := range shared {
		named := func(s StarItem) bool { return s.Column == c.name }
		i, j := slices.IndexFunc(lefts, named), slices.IndexFunc(rights, named)
		switch {
		case i < 0 || j < 0:
			return nil
		case join.Jointype == pg.JoinType_JOIN_FULL:
			star = append(star, StarItem{slices.Concat(lefts[i].Items, rights[j].Items), c.name})
		case join.Jointype == pg.JoinType_JOIN_RIGHT:
			star = append(star, rights[j])
		default:
			star = append(star, lefts[i])
		}
	}
	return append(star, slices.DeleteFunc(slices.Concat(lefts, rights), func(s StarItem) bool { return hasColumn(shared, s.Column) })...)
}

func (it item) starColumns() (star []StarItem) {
	if it.name == "" {
		return it.listed
	} else if it.open || hasColumn(it.columns, "") {
		return nil
	}
	for _, c := range it.columns {
		star = append(star, StarItem{[]string{it.name}, c.name})
	}
	return star
}
