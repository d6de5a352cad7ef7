package mask

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/spelling"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// guard refuses a rewritten statement in which anything may still reach a real
// value of a write's target. It goes by spelling, so an error in lineage can
// refuse a statement but not let one through.
func (r *rewriter) guard(u *usage.Usage, mentions []usage.Relation) error {
	targets := slices.DeleteFunc(mentions, func(m usage.Relation) bool { return m.Use != usage.Write })
	if len(targets) == 0 {
		return nil
	}
	for _, m := range targets {
		if !r.replaced[m.Node] {
			return fmt.Errorf("this kind of write can't be masked on `%s`; use a plain INSERT, UPDATE, DELETE or MERGE", r.shapes[m.Node])
		}
	}
	reads, ok := spelling.Reads(r.statement.Tree, u.Relations, r.catalog.Lookup)
	if !ok {
		return errTooLarge
	}
	written := map[*pg.RangeVar]bool{}
	for _, m := range targets {
		written[m.Node] = true
	}
	for _, read := range reads {
		column := r.hidden(read.Read)
		switch {
		case column == "" || !written[read.Mention], r.isMatched(read.Read) && r.column(read.Read).isToken():
		case read.Partial:
			return fmt.Errorf("it sets a part of the masked column `%s`, which reads the rest; set the whole value", column)
		case read.Returned && (len(read.Ref.GetFields()) < 3 || r.spread[read.Ref] || r.unqualified[read.Ref]):
			// RETURNING has a masked row in the target's name, which only a schema gets past.
		default:
			return fmt.Errorf("a name in it could mean the masked column `%s` of the table that it writes to, or that table's whole row. "+
				"Give each table its own alias, and qualify the name with it, as in other.column", column)
		}
	}
	return nil
}
