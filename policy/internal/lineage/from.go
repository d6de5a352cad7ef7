package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// from adds the items of a FROM list to level.
func (r *resolver) from(list []*pg.Node, level *scope) {
	for _, node := range list {
		level.items = append(level.items, r.fromItem(node, level.outer, level.items)...)
	}
}

// fromItem returns what a FROM item brings into scope. The last has its columns.
// before are the items to its left, which only a lateral item sees.
func (r *resolver) fromItem(node *pg.Node, outer *scope, before []item) []item {
	switch n := node.GetNode().(type) {
	case *pg.Node_RangeVar:
		if cte, ok := outer.cte(n.RangeVar.Relname); ok && n.RangeVar.Schemaname == "" {
			if cte.early != nil {
				*cte.early = true
			}
			return []item{r.aliased(item{row: cte, name: n.RangeVar.Relname}, n.RangeVar.Alias)}
		}
		return []item{r.relation(n.RangeVar)}
	case *pg.Node_RangeTableSample:
		r.expressions(outer, n.RangeTableSample.Args...)
		r.expressions(outer, n.RangeTableSample.Repeatable)
		return r.fromItem(n.RangeTableSample.Relation, outer, before)
	case *pg.Node_RangeSubselect:
		if n.RangeSubselect.Lateral {
			outer = outer.with(before...)
		}
		result, _ := r.statement(n.RangeSubselect.Subquery, outer)
		return []item{r.aliased(item{row: result}, n.RangeSubselect.Alias)}
	case *pg.Node_JoinExpr:
		return r.join(n.JoinExpr, outer, before)
	}
	// A function, XMLTABLE or JSON_TABLE. Each is lateral without the keyword.
	start := len(r.reads)
	r.compare(outer.with(before...), node)
	function := item{row: row{open: true, behind: r.readsSince(start)}, star: functionStar(node.GetRangeFunction())}
	for _, alias := range []*pg.Alias{
		node.GetRangeFunction().GetAlias(), node.GetRangeTableFunc().GetAlias(), node.GetJsonTable().GetAlias(),
	} {
		function = r.aliased(function, alias)
	}
	return []item{function}
}

func (r *resolver) relation(mention *pg.RangeVar) item {
	name, columns := r.lookup(Name{mention.Schemaname, mention.Relname})
	source := Read{Relation: name, Mention: mention}
	r.read(source, Rows)
	it := item{schema: name.Schema, name: name.Name, row: row{open: columns == nil, relations: []Read{source}}}
	if r.spend(len(columns)) {
		it.columns = make([]column, len(columns))
		for i, c := range columns {
			source.Column = c
			it.columns[i] = column{name: c, source: source, exact: source, strand: r.start(source)}
		}
	}
	it = r.aliased(it, mention.Alias)
	it.mention = mention
	return it
}

func (r *resolver) aliased(it item, alias *pg.Alias) item {
	if alias == nil {
		return it
	}
	return item{name: alias.Aliasname, row: r.renamed(it.row, alias.Colnames)}
}

func (r *resolver) join(join *pg.JoinExpr, outer *scope, before []item) []item {
	lefts := r.fromItem(join.Larg, outer, before)
	if !r.spend(len(before) + len(lefts)) {
		return lefts
	}
	rights := r.fromItem(join.Rarg, outer, slices.Concat(before, lefts))
	left, right := lefts[len(lefts)-1].row, rights[len(rights)-1].row
	items := slices.Concat(lefts, rights)
	r.compare(outer.with(items...), join.Quals)

	shared := r.shared(join, left, right)
	// A column whose name Postgres derives may be a shared one, which moves the rest.
	unnamed := hasColumn(left.columns, "") || hasColumn(right.columns, "")
	moved := join.IsNatural && unnamed ||
		slices.ContainsFunc(shared, func(c column) bool { return !hasColumn(left.columns, c.name) || !hasColumn(right.columns, c.name) })
	both := row{open: left.open || right.open || moved, relations: slices.Concat(left.relations, right.relations)}
	both.behind = slices.Concat(left.behind, right.behind)
	for i, c := range shared {
		start := len(r.reads)
		a, b := r.joinColumn(left, c.name), r.joinColumn(right, c.name)
		r.equate(a, b)
		shared[i].strand, shared[i].doubted, shared[i].asText = joinStrands(a, b), a.doubted || b.doubted, a.asText || b.asText
		merge(shared[i])
		shared[i].behind = r.readsSince(start)
		// The merged column is that of the side whose rows are all kept.
		if join.Jointype == pg.JoinType_JOIN_RIGHT {
			shared[i].source, shared[i].exact = right.source(c.name), b.exact
		} else if join.Jointype != pg.JoinType_JOIN_FULL {
			shared[i].source, shared[i].exact = left.source(c.name), a.exact
		}
	}
	if r.spend((len(left.columns) + len(right.columns)) * (1 + len(shared))) {
		both.columns = slices.Concat(shared, slices.DeleteFunc(slices.Concat(left.columns, right.columns),
			func(c column) bool { return hasColumn(shared, c.name) }))
	}
	if join.Alias != nil {
		// The alias hides the names inside the join.
		return []item{r.aliased(item{row: both}, join.Alias)}
	}
	for i := range items {
		items[i].joined = true
	}
	if join.JoinUsingAlias != nil {
		items = append(items, item{name: join.JoinUsingAlias.Aliasname, row: row{columns: shared}, joined: true})
	}
	whole := item{row: both}
	if sides := []item{lefts[len(lefts)-1], rights[len(rights)-1]}; r.spend(len(both.columns) * (1 + len(shared))) {
		whole.listed = joinColumns(join, shared, sides[0], sides[1])
		if whole.star = whole.listed; len(shared) == 0 && !join.IsNatural {
			whole.star = starOf(sides)
		}
	}
	return append(items, whole)
}

// joinColumn reads one side of USING.
func (r *resolver) joinColumn(of row, name string) column {
	start := len(r.reads)
	r.found = r.found[:0]
	if r.readColumn(of, name); len(r.found) > 1 {
		tie(r.found...)
	}
	return r.resolved(start)
}

// shared lists the columns that USING or NATURAL compares.
func (r *resolver) shared(join *pg.JoinExpr, left, right row) (shared []column) {
	for _, name := range join.UsingClause {
		shared = append(shared, column{name: name.GetString_().GetSval()})
	}
	if !join.IsNatural || !r.spend(len(left.columns)*len(right.columns)) {
		return shared
	}
	if left.open || right.open || hasColumn(left.columns, "") || hasColumn(right.columns, "") {
		start := len(r.reads)
		r.readAll(left)
		r.readAll(right)
		r.record(Comparison{Reads: r.readsSince(start)})
	}
	for _, c := range left.columns {
		if c.name != "" && hasColumn(right.columns, c.name) {
			shared = append(shared, column{name: c.name, unsure: c.unsure})
		}
	}
	return shared
}

func hasColumn(columns []column, name string) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.name == name })
}
