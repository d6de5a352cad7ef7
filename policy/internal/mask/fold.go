package mask

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
)

// A keyed mask of citext is made from the value in lower case, and one of text
// from the value as it is. Postgres compares citext with text as text. So where a
// statement does that, this file has both sides masked alike.

// A columnUse is a column of one mention.
type columnUse struct {
	mention *pg.RangeVar
	column  string
}

func use(read lineage.Read) columnUse { return columnUse{read.Mention, read.Column} }

// A fold sets Column.Folds.
type fold struct {
	columnUse
	folds bool
}

// alignCase has the citext side keep its case. If something else needs that side
// as it is, the text side loses its case instead, and is returned as inexact.
func (r *rewriter) alignCase(comparisons []lineage.Comparison) (inexact map[columnUse]bool, err error) {
	pinned, inexact := map[columnUse]bool{}, map[columnUse]bool{}
	for _, f := range r.folds {
		if err := r.refold(f); err != nil {
			return nil, err
		}
		pinned[f.columnUse] = true
	}
	var mixed [][2]lineage.Read
	for _, c := range comparisons {
		if !c.Equal {
			continue
		}
		folded, plain := c.Reads[0], c.Reads[len(c.Reads)-1]
		if r.column(plain).Folds {
			folded, plain = plain, folded
		}
		if a, b := r.column(folded), r.column(plain); a.Folds != b.Folds && a.mask().keepsApart() && a.mask() == b.mask() {
			mixed = append(mixed, [2]lineage.Read{folded, plain})
		} else if b.Folds {
			pinned[use(folded)], pinned[use(plain)] = true, true
		}
	}
	for _, pair := range mixed {
		f := fold{use(pair[0]), false}
		if pinned[f.columnUse] {
			f = fold{use(pair[1]), true}
			inexact[f.columnUse] = true
		}
		if err := r.refold(f); err != nil {
			return nil, err
		}
	}
	return inexact, nil
}

// refold gives a mention a shape of its own.
func (r *rewriter) refold(f fold) error {
	s := r.shapes[f.mention]
	i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == f.column })
	if s.Columns[i].Folds == f.folds {
		return nil
	}
	next := s.clone()
	r.shapes[f.mention], next.Columns[i].Folds = next, f.folds
	if source := next.Columns[i].source; source.Mention != nil {
		if r.added += len(s.Query.SQL); r.added > maxAdded {
			return errTooLarge
		}
		next.folds = append(slices.Clip(s.folds), fold{use(source), f.folds})
		return next.Inline(s.definition, r.catalog)
	}
	return nil
}
