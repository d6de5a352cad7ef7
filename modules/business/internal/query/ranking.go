package query

import (
	"cmp"
	"slices"
)

// A ranking sorts groups as they arrive, and holds few more than it is to keep.
// Ties stay in the order in which they came.
type ranking struct {
	order []GroupOrder

	// keep is 0 for all.
	keep int

	groups []Group

	// cut says that the first keep of groups are sorted, and later ones were dropped.
	cut bool
}

func (r *ranking) add(g Group) {
	if r.cut && r.compare(g, r.groups[r.keep-1]) >= 0 {
		return
	}
	if r.groups = append(r.groups, g); r.keep > 0 && len(r.groups) > 2*r.keep {
		r.groups, r.cut = r.sorted()[:r.keep], true
	}
}

func (r *ranking) sorted() []Group {
	slices.SortStableFunc(r.groups, r.compare)
	return r.groups
}

func (r *ranking) compare(x, y Group) int {
	for _, o := range r.order {
		if c := o.compare(x.column(o.Column), y.column(o.Column)); c != 0 {
			return c
		}
	}
	return 0
}

func (g Group) column(i int) any {
	if i < len(g.Key) {
		return g.Key[i]
	}
	return g.Measures[i-len(g.Key)]
}

func (o GroupOrder) compare(x, y any) int {
	switch {
	case x == y:
		return 0
	case x == nil:
		return 1
	case y == nil:
		return -1
	case o.Desc:
		x, y = y, x
	}
	switch x := x.(type) {
	case bool:
		if x {
			return 1
		}
		return -1
	case string:
		return cmp.Compare(x, y.(string))
	case int64:
		if y, whole := y.(int64); whole {
			return cmp.Compare(x, y)
		}
	}
	return exact(x).Cmp(exact(y))
}
