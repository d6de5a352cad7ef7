package lineage

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A Strand is the columns that some relations' values reach unchanged, through
// subqueries, CTEs, stars, USING and set operations. They can all be given another
// spelling, if each of Uses turns it back.
type Strand struct {
	Sources []Read
	// Uses are the references that do more than pass a value on, or group or order by it.
	Uses []*pg.ColumnRef
	// Merges says that equal values become one, as under DISTINCT, or meet in a USING.
	Merges bool
	// Results are the statement's result columns that have its values.
	Results []Result

	// tied says that a value is used with no reference that could turn it back, as in a whole row.
	tied bool
	// joined is the strand that this one has become a part of.
	joined *Strand
}

// A Result is a result column. Position counts from 0, and may be off after a function's star.
type Result struct {
	Position int
	Name     string
}

// Strands returns those of a statement that start at wanted columns alone, reach its
// result, and are not tied. It returns none for a statement that is too large.
func Strands(tree *pg.Node, lookup Lookup, wanted func(Read) bool) (found []*Strand) {
	r := resolver{lookup: lookup, flows: true, strands: strands{follows: wanted, kept: map[*pg.ColumnRef]bool{}}}
	result, ok := r.statement(tree, nil)
	if !ok || r.steps > maxSteps {
		return nil
	}
	for i, c := range result.columns {
		if s := c.strand.whole(); s != nil && !s.tied {
			if s.Results = append(s.Results, Result{i, c.name}); len(s.Results) == 1 {
				found = append(found, s)
			}
		}
	}
	return found
}

// strands is the part of a resolver that follows them.
type strands struct {
	follows func(Read) bool
	// kept has the references that are a result or a key as they stand.
	kept map[*pg.ColumnRef]bool
}

func (s *strands) start(source Read) *Strand {
	if s.follows == nil || !s.follows(source) {
		return nil
	}
	return &Strand{Sources: []Read{source}}
}

// whole takes nil.
func (s *Strand) whole() *Strand {
	for s != nil && s.joined != nil {
		s = s.joined
	}
	return s
}

func tie(columns ...column) {
	for _, c := range columns {
		if s := c.strand.whole(); s != nil {
			s.tied = true
		}
	}
}

func merge(columns ...column) {
	for _, c := range columns {
		if s := c.strand.whole(); s != nil {
			s.Merges = true
		}
	}
}

// joinStrands returns the strand of a column that has the values of both.
func joinStrands(a, b column) *Strand {
	first, second := a.strand.whole(), b.strand.whole()
	if first == nil || second == nil {
		tie(a, b)
		return nil
	} else if first != second {
		first.Sources, first.Uses = append(first.Sources, second.Sources...), append(first.Uses, second.Uses...)
		first.Merges, first.tied, second.joined = first.Merges || second.Merges, first.tied || second.tied, first
	}
	return first
}

// keepResults marks the references among a list of results.
func (s *strands) keepResults(list []*pg.Node) {
	for _, node := range list {
		if ref := node.GetResTarget().GetVal().GetColumnRef(); ref != nil && s.follows != nil {
			s.kept[ref] = true
		}
	}
}

// keepKeys marks the references by which a query groups or orders. Postgres matches those
// with its results, so they must be spelled alike.
func (s *strands) keepKeys(keys []*pg.Node) {
	if s.follows == nil {
		return
	}
	for _, key := range keys {
		key = uncast(cmp.Or(key.GetSortBy().GetNode(), key))
		if ref := key.GetColumnRef(); ref != nil && !endsInStar(ref.Fields) {
			s.kept[ref] = true
		}
		if list := key.GetRowExpr(); list.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			s.keepKeys(list.Args)
		}
		s.keepKeys(key.GetGroupingSet().GetContent())
	}
}

// noteUse takes the reference that was looked up last.
func (r *resolver) noteUse(ref *pg.ColumnRef, s *scope) {
	if !slices.ContainsFunc(r.found, func(c column) bool { return c.strand != nil }) {
		return
	} else if len(r.found) > 1 || r.mayBeShadowed(ref, s) {
		tie(r.found...)
	} else if strand := r.found[0].strand.whole(); !r.kept[ref] {
		strand.Uses = append(strand.Uses, ref)
	}
}

// mayBeShadowed reports whether a nearer item, whose names are not all known, may answer a reference.
func (r *resolver) mayBeShadowed(ref *pg.ColumnRef, s *scope) bool {
	_, table, name := Parts(ref)
	if table != "" {
		return r.mayBeFunction(s, table)
	}
	for ; s != nil && r.spend(len(s.items)); s = s.outer {
		if slices.ContainsFunc(s.items, func(it item) bool { return !it.joined && hasColumn(it.columns, name) }) {
			return false
		} else if slices.ContainsFunc(s.items, func(it item) bool { return it.open || hasColumn(it.columns, "") }) {
			return true
		}
	}
	return false
}
