package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// compareRecursive resolves the CTEs of WITH RECURSIVE into s. What is compared
// where a CTE's values are not yet known can't be seen, so those values count as
// compared.
func (r *resolver) compareRecursive(with *pg.WithClause, s *scope) {
	for _, node := range with.Ctes {
		s.ctes[node.GetCommonTableExpr().Ctename] = row{open: true, early: new(bool)}
	}
	for _, node := range with.Ctes {
		cte := node.GetCommonTableExpr()
		early := s.ctes[cte.Ctename].early
		var seed *row
		if q := cte.Ctequery.GetSelectStmt(); q.GetLarg() != nil {
			r.seeds[q] = func(first row) {
				first.columns = slices.Clone(first.columns)
				for i := range first.columns {
					first.columns[i].exact = Read{}
				}
				seed, s.ctes[cte.Ctename] = &first, r.renamed(first, cte.Aliascolnames)
			}
		}
		result, _ := r.statement(cte.Ctequery, s)
		var unseen []Read
		if *early || seed != nil && (result.open || len(seed.columns) != len(result.columns)) {
			unseen = result.reads()
		} else if seed != nil {
			unseen = r.laterReads(*seed, result)
		}
		r.record(Comparison{Reads: unseen})
		result.behind = slices.Concat(result.behind, unseen)
		if cte.SearchClause != nil || cte.CycleClause != nil {
			r.compareRow(result)
			result.open = true
		}
		s.ctes[cte.Ctename] = r.renamed(result, cte.Aliascolnames)
	}
}

// laterReads returns the reads that later rounds add to a column. They can move on to any other.
func (r *resolver) laterReads(seed, result row) (added []Read) {
	for i, c := range result.columns {
		first := seed.columns[i].reads()
		for _, read := range c.reads() {
			if r.spend(len(first)) && !slices.ContainsFunc(first, func(f Read) bool { return f.Relation == read.Relation && f.Column == read.Column }) {
				added = append(added, read)
			}
		}
	}
	return added
}
