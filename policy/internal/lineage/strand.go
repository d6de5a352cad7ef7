package lineage

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A Strand is the columns that some relations' values reach unchanged, through
// subqueries, CTEs, stars, USING and set operations. Unless it is Tied, they can all be
// given another spelling, if each of Uses turns it back.
type Strand struct {
	Sources []Read
	// Uses are the references that do more than pass a value on, or group or order by it.
	Uses []*pg.ColumnRef
	// Merges says that equal values become one, as under DISTINCT, or meet in a USING.
	Merges bool
	// Mixed says that a UNION ALL adds constants, which no use may turn back.
	Mixed bool
	// Tied says that a value is used with no reference that could turn it back, as in a whole row.
	Tied bool
	// Results are the statement's result columns that have its values.
	Results []Result

	// joined is the strand that this one has become a part of.
	joined *Strand
}

// A Result is a result column. Position counts from 0, and may be off after a function's star.
type Result struct {
	Position int
	Name     string
}

// Strands returns those of a statement that start at columns which it follows, and reach its
// result. It returns none for a statement that is too large.
func Strands(tree *pg.Node, lookup Lookup, follows func(Read) bool) (found []*Strand) {
	r := resolver{lookup: lookup, flows: true, strands: newStrands(follows)}
	for _, node := range tree.GetSelectStmt().GetTargetList() {
		// Nothing goes by the names of these.
		r.keptLinks[node.GetResTarget().GetVal().GetSubLink()] = true
	}
	result, ok := r.statement(tree, nil)
	if !ok || r.steps > maxSteps {
		return nil
	}
	for i, c := range result.columns {
		if s := c.strand.whole(); s != nil {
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
	// kept has the references that are a result or a key as they stand, and keptLinks
	// such subqueries. fixed has the references that must stay as they are, and be no such.
	kept, fixed map[*pg.ColumnRef]bool
	keptLinks   map[*pg.SubLink]bool
	// used says that an expression uses the results of the query at hand, so that none passes on.
	used bool
}

func newStrands(follows func(Read) bool) strands {
	if follows == nil {
		return strands{}
	}
	return strands{follows: follows, kept: map[*pg.ColumnRef]bool{}, fixed: map[*pg.ColumnRef]bool{}, keptLinks: map[*pg.SubLink]bool{}}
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

// sourcesOf is nil unless a column has only values that are followed.
func (s *strands) sourcesOf(c column) []Read {
	switch strand := c.strand.whole(); {
	case s.follows == nil, c.doubted:
	case c.exact.Mention != nil && s.follows(c.exact):
		return []Read{c.exact}
	case strand != nil && !strand.Mixed && len(strand.Sources) > 1:
		return slices.Clone(strand.Sources)
	}
	return nil
}

func tie(columns ...column) {
	for _, c := range columns {
		if s := c.strand.whole(); s != nil {
			s.Tied = true
		}
	}
}

func merge(columns ...column) {
	for _, c := range columns {
		if s := c.strand.whole(); s != nil {
			s.Merges, s.Tied = true, s.Tied || s.Mixed
		}
	}
}

// joinStrands returns the strand of a column that has the values of both.
func joinStrands(a, b column) *Strand {
	first, second := a.strand.whole(), b.strand.whole()
	switch {
	case first == second:
	case first == nil, second == nil:
		first = cmp.Or(first, second)
		// Another type may be too short for a spelling.
		first.Mixed, first.Tied = true, first.Tied || !a.constant && !b.constant
	default:
		first.Sources, first.Uses, second.joined = append(first.Sources, second.Sources...), append(first.Uses, second.Uses...), first
		first.Merges, first.Mixed, first.Tied = first.Merges || second.Merges, first.Mixed || second.Mixed, first.Tied || second.Tied
	}
	return first
}

// usedQuery resolves a query inside an expression.
func (r *resolver) usedQuery(q *pg.SelectStmt, s *scope) row {
	used := r.used
	r.used = true
	defer func() { r.used = used }()
	return r.query(q, s, nil)
}

// keepResults marks the references and the subqueries among a list of results.
func (s *strands) keepResults(list []*pg.Node) {
	if s.follows == nil || s.used {
		return
	}
	for _, node := range list {
		// Postgres derives a name for a subquery, by which a use would go unseen.
		if target := node.GetResTarget(); target.GetVal().GetSubLink() != nil && target.Name != "" {
			s.keptLinks[target.Val.GetSubLink()] = true
		} else if ref := target.GetVal().GetColumnRef(); ref != nil {
			s.kept[ref] = true
		}
	}
}

// keepKeys marks the references by which a query groups or orders. Postgres matches those
// with its results, so they must be spelled alike.
func (s *strands) keepKeys(keys []*pg.Node) {
	if s.follows == nil || s.used {
		return
	}
	for _, key := range keys {
		key = cmp.Or(key.GetSortBy().GetNode(), key)
		if ref := key.GetColumnRef(); ref != nil && !endsInStar(ref.Fields) {
			s.kept[ref] = true
		} else if uncast(key) != key {
			// It matches the bare column if that is of the same type, and otherwise only itself.
			s.fix(uncast(key))
		}
		if list := key.GetRowExpr(); list.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			s.keepKeys(list.Args)
		}
		s.keepKeys(key.GetGroupingSet().GetContent())
	}
}

func (s *strands) fix(node *pg.Node) {
	if s.follows != nil {
		s.fixed[node.GetColumnRef()] = true
	}
}

// noteUse takes the reference that was looked up last.
func (r *resolver) noteUse(ref *pg.ColumnRef, s *scope) {
	if !slices.ContainsFunc(r.found, func(c column) bool { return c.strand != nil }) {
		return
	} else if len(r.found) > 1 || r.fixed[ref] || r.mayBeShadowed(ref, s) {
		tie(r.found...)
	} else if strand := r.found[0].strand.whole(); !r.kept[ref] {
		strand.Uses, strand.Tied = append(strand.Uses, ref), strand.Tied || strand.Mixed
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
