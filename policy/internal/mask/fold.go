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

// A fold sets Column.Folds, and adds to the masks that are sought.
type fold struct {
	columnUse
	folds  bool
	sought []string
}

// alignCase has the citext side keep its case. If something else needs that side
// as it is, both sides lose their case instead, and are returned as inexact.
func (r *rewriter) alignCase(comparisons []lineage.Comparison) (inexact map[columnUse]bool, err error) {
	pinned, inexact := map[columnUse]bool{}, map[columnUse]bool{}
	for _, f := range r.folds {
		if err := r.refold(f); err != nil {
			return nil, err
		}
		pinned[f.columnUse] = true
	}
	var asText [][2]columnUse
	var folds []fold
	for _, c := range comparisons {
		if !c.Equal {
			continue
		}
		folded, plain := c.Reads[0], c.Reads[len(c.Reads)-1]
		if r.column(plain).Folds {
			folded, plain = plain, folded
		}
		switch a, b := r.column(folded), r.column(plain); {
		case !a.Folds || !a.mask().keepsApart() || a.mask() != b.mask():
		case len(c.Values) > 0:
			pinned[use(folded)], folds = true, append(folds, fold{use(folded), true, r.sought(c, a.mask())})
		case !b.Folds || c.AsText:
			asText = append(asText, [2]columnUse{use(folded), use(plain)})
		default:
			pinned[use(folded)], pinned[use(plain)] = true, true
		}
	}
	for _, pair := range asText {
		ignoresCase := slices.ContainsFunc(pair[:], func(u columnUse) bool { return pinned[u] && r.shapes[u.mention].Column(u.column).Folds })
		for _, u := range pair {
			inexact[u], folds = inexact[u] || ignoresCase, append(folds, fold{columnUse: u, folds: ignoresCase})
		}
	}
	for _, f := range folds {
		if err := r.refold(f); err != nil {
			return nil, err
		}
	}
	return inexact, nil
}

// sought spells the masks among a comparison's values, as an array.
func (r *rewriter) sought(c lineage.Comparison, mask Transform) []string {
	var texts []string
	for _, value := range c.Values {
		param := value.GetParamRef() != nil
		if text := constant(value, r.parameters()); text != "" && (param || mask.givesAll(value.GetAConst().GetSval().GetSval())) {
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

// refold gives a mention a shape of its own.
func (r *rewriter) refold(f fold) error {
	s := r.shapes[f.mention]
	i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == f.column })
	if s.Columns[i].Folds == f.folds && len(f.sought) == 0 {
		return nil
	}
	next := s.clone()
	r.shapes[f.mention], next.Columns[i].Folds = next, f.folds
	next.Columns[i].sought = slices.Concat(next.Columns[i].sought, f.sought)
	if r.added += len(s.Query.SQL) + len(s.Columns) + len(next.Columns[i].sought); r.added > maxAdded {
		return errTooLarge
	}
	if source := next.Columns[i].source; source.Mention != nil {
		next.folds = append(slices.Clip(s.folds), fold{use(source), f.folds, f.sought})
		return next.Inline(s.definition, r.catalog)
	}
	return nil
}
