package mask

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A Parameter is compared with a masked column.
type Parameter struct {
	// Number counts from 1.
	Number int
	Column string
	mask   Transform
}

// Fits reports whether a JSON value is the mask's own output, or a list of such.
func (p Parameter) Fits(value any) bool {
	if list, ok := value.([]any); ok {
		return !slices.ContainsFunc(list, func(item any) bool { return !p.Fits(item) })
	}
	text, _ := value.(string)
	return p.mask.isOutputArray(text)
}

// compare finds where the statement compares masked values. Any of them in
// a view's query, which is not the agent's own, may decide about a write.
func (r *rewriter) compare(mentions []usage.Relation, writes, own bool) error {
	var follows func(lineage.Read) bool
	if own && slices.ContainsFunc(r.relations, func(m usage.Relation) bool { return r.shapes[m.Node].hasTokens() }) {
		follows = func(read lineage.Read) bool { return r.column(read).isToken() }
	}
	comparisons, ok := lineage.Comparisons(r.statement.Tree, r.catalog.Lookup, writes, follows)
	if !ok {
		return errTooLarge
	}
	inexact, err := r.alignCase(comparisons)
	if err != nil {
		return err
	}
	for _, c := range comparisons {
		column := r.firstHidden(c.Reads)
		if column == "" {
			continue
		} else if c.Test != nil {
			exact, rest, err := r.match(c.Test)
			switch {
			case err != nil:
				return err
			case exact && rest == nil:
				continue
			case exact:
				// Those that are left were sent as hashes.
				c.Values = slices.DeleteFunc(c.Values, func(value *pg.Node) bool { return r.Operands.taken[placeOf(value)] })
			}
		}
		r.Compares = cmp.Or(r.Compares, column)
		if (c.Chooses || !own) && (!r.keepsMeaning(c, column) || slices.ContainsFunc(c.Reads, func(read lineage.Read) bool { return inexact[use(read)] })) {
			r.Misleads = cmp.Or(r.Misleads, column)
		}
	}
	for _, m := range mentions {
		if query := r.shapes[m.Node].Query; m.Use != usage.Write && r.touches(m.Node) {
			if r.Compares = cmp.Or(r.Compares, query.Compares); writes || !own {
				r.Misleads = cmp.Or(r.Misleads, query.Misleads)
			}
		}
	}
	return nil
}

func (r *rewriter) firstHidden(reads []lineage.Read) string {
	for _, read := range reads {
		if column := r.hidden(read); column != "" {
			return column
		}
	}
	return ""
}

func (r *rewriter) column(read lineage.Read) Column {
	if shape := r.shapes[read.Mention]; shape != nil {
		return shape.Column(read.Column)
	}
	return Column{}
}

// keepsMeaning reports whether a comparison holds for the same rows as it would
// on real values: it is with the mask's own output, or with a column of that mask.
func (r *rewriter) keepsMeaning(c lineage.Comparison, column string) bool {
	first := r.column(c.Reads[0])
	mask := first.mask()
	switch {
	case !c.Equal || !mask.keepsDistinct():
		return false
	case len(c.Reads) == 2:
		second := r.column(c.Reads[1])
		return second.mask() == mask && spelledAlike(first, second)
	}
	return !slices.ContainsFunc(c.Values, func(value *pg.Node) bool {
		if param := value.GetParamRef(); param != nil {
			r.Parameters = append(r.Parameters, Parameter{int(param.Number), column, mask})
			return false
		}
		return !mask.isOutputArray(value.GetAConst().GetSval().GetSval())
	})
}

// spelledAlike reports whether equal values of two columns have the same text,
// which is what a mask is made from. 1.0 and 1.00 don't.
func spelledAlike(a, b Column) bool {
	x, y := typeName(a.Type), typeName(b.Type)
	return isText(x) && isText(y) || isInteger(x) && isInteger(y) || x == y && (x == "uuid" || x == "date")
}
