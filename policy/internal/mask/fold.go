package mask

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
)

// A keyed mask of citext is made from the value in lower case, and one of text
// from the value as it is. Postgres compares citext with text as text. So where a
// statement does that, this file has both sides masked alike. An agent may then
// hold either mask of a citext value, and each finds its row.

// A columnUse is a column of one mention.
type columnUse struct {
	mention *pg.RangeVar
	column  string
}

func use(read lineage.Read) columnUse { return columnUse{read.Mention, read.Column} }

// A fold sets Column.Folds, and the masks that are searched.
type fold struct {
	columnUse
	folds    bool
	searched []string
}

// A caseGroup is the columns under one keyed mask that a statement compares with each
// other. They must all fold, or all not.
type caseGroup struct {
	members []columnUse
	// ignores and keeps say what its comparisons do with case.
	ignores, keeps bool
}

func (c *caseGroup) want(folds bool) { c.ignores, c.keeps = c.ignores || folds, c.keeps || !folds }

type caseGroups map[columnUse]*caseGroup

func (all caseGroups) of(u columnUse) *caseGroup {
	if all[u] == nil {
		all[u] = &caseGroup{members: []columnUse{u}}
	}
	return all[u]
}

func (all caseGroups) join(a, b columnUse) *caseGroup {
	large, small := all.of(a), all.of(b)
	if large == small {
		return large
	} else if len(large.members) < len(small.members) {
		large, small = small, large
	}
	for _, u := range small.members {
		all[u] = large
	}
	*large = caseGroup{append(large.members, small.members...), large.ignores || small.ignores, large.keeps || small.keeps}
	return large
}

// alignCase masks each caseGroup as its comparisons need. If they disagree it folds,
// which may match too many rows, and its columns are returned as inexact.
func (r *rewriter) alignCase(comparisons []lineage.Comparison) (inexact map[columnUse]bool, err error) {
	all, searched := caseGroups{}, map[columnUse][]string{}
	var order []columnUse
	for _, f := range r.asked.folds {
		all.of(f.columnUse).want(f.folds)
		order, searched[f.columnUse] = append(order, f.columnUse), f.searched
	}
	for _, c := range comparisons {
		first, last := c.Reads[0], c.Reads[len(c.Reads)-1]
		a, b := r.column(first), r.column(last)
		if !c.Equal || !a.mask().keepsDistinct() || a.mask() != b.mask() {
			continue
		}
		if len(c.Values) == 0 {
			all.join(use(first), use(last)).want(IsCitext(a.Type) && IsCitext(b.Type) && !c.AsText)
		} else if IsCitext(a.Type) || a.Folds {
			all.of(use(first)).want(true)
			searched[use(first)] = slices.Concat(searched[use(first)], r.searched(c, a.mask()))
		}
		order = append(order, use(first))
	}
	inexact, done := map[columnUse]bool{}, map[*caseGroup]bool{}
	for _, u := range order {
		c := all[u]
		if c == nil || done[c] {
			continue
		}
		done[c] = true
		folds, err := r.align(c, searched)
		if err != nil {
			return nil, err
		}
		for _, member := range c.members {
			inexact[member] = folds && c.keeps
		}
	}
	return inexact, nil
}

// align has a caseGroup keep its case if it can, and otherwise fold.
func (r *rewriter) align(c *caseGroup, searched map[columnUse][]string) (folds bool, err error) {
	refold := func(folds bool) error {
		for _, member := range c.members {
			if err := r.refold(fold{member, folds, searched[member]}); err != nil {
				return err
			}
		}
		return nil
	}
	if !c.ignores {
		if err := refold(false); err != nil {
			return false, err
		}
		// A view's own joins may need a member to fold all the same.
		if !slices.ContainsFunc(c.members, func(m columnUse) bool { return r.shapes[m.mention].Column(m.column).Folds }) {
			return false, nil
		}
	}
	return true, refold(true)
}

// searched spells the masks among a comparison's values, as an array.
func (r *rewriter) searched(c lineage.Comparison, mask Transform) []string {
	var texts []string
	for _, value := range c.Values {
		param := value.GetParamRef() != nil
		if text := constant(value, r.parameters()); text != "" && (param || mask.isOutputArray(value.GetAConst().GetSval().GetSval())) {
			texts = append(texts, cast(text, "text"))
		}
	}
	switch {
	case len(texts) == 0:
		return nil
	case c.Array:
		return []string{texts[0] + "[]"}
	}
	return []string{"ARRAY[" + strings.Join(texts, ", ") + "]"}
}

func (r *rewriter) refold(f fold) error {
	if r.shapes[f.mention].Column(f.column).Folds == f.folds && len(f.searched) == 0 {
		return nil
	}
	r.added += len(f.searched)
	next, i, err := r.reshape(f.columnUse)
	if err != nil {
		return err
	}
	next.Columns[i].Folds, next.Columns[i].searched = f.folds, f.searched
	if source := next.Columns[i].source; source.Mention != nil {
		next.asked.folds = slices.DeleteFunc(slices.Clone(next.asked.folds), func(earlier fold) bool { return earlier.columnUse == use(source) })
		next.asked.folds = append(next.asked.folds, fold{use(source), f.folds, f.searched})
		return next.Inline(next.definition, r.catalog)
	}
	return nil
}
