package policy

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/assign"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A Write is an INSERT, UPDATE, DELETE or MERGE that a statement runs.
type Write struct {
	Target                    Name
	Inserts, Updates, Deletes bool
	// Inserted has the columns that it gives its new rows, and Set those that it
	// assigns in rows that exist.
	Inserted, Set map[string]Variation
	// Opaque says that a value may come from chance, a view, or a function of the database's own.
	Opaque bool
	// Returns says that Verdict.Returning applies to this one.
	Returns bool
}

// Variation says whether a value can differ between two runs on the same data.
type Variation = assign.Variation

// The variations: never, perhaps, as the column's default does, and always.
const (
	Steady    = assign.Steady
	MayVary   = assign.MayVary
	ByDefault = assign.ByDefault
	Varies    = assign.Varies
)

// writes lists those of an allowed statement, and leaves in v where a RETURNING can go.
func (d *decision) writes(v *Verdict) (writes []Write) {
	if !d.usage.ChangesRows || d.usage.OnlyPlans || d.usage.ChangesSchema {
		return nil
	}
	catalog := d.resolver.catalog
	nameOf := func(target *pg.RangeVar) Name { return catalog.resolve(Name{target.Schemaname, target.Relname}) }
	assignments := assign.Of(d.statement.Tree, assign.Catalog{
		Columns: func(target *pg.RangeVar) []string {
			return cmp.Or(catalog.relation(nameOf(target)), &Relation{}).Columns
		},
		Builtin:   func(name string) bool { return d.calls.builtinFunctions[name] && d.calls.functions[name] == nil },
		ReadsView: slices.ContainsFunc(d.accesses, func(a access) bool { return a.relation != nil && a.relation.Kind == KindView }),
	})
	v.returning = d.statement.Returning(catalog.grammar())
	for _, r := range d.usage.Relations {
		if a, ok := assignments[r.Node]; ok && r.Use == usage.Write {
			writes = append(writes, Write{
				Target: nameOf(r.Node), Inserts: r.Change.Inserts, Updates: r.Change.Updates, Deletes: r.Change.Deletes,
				Inserted: a.Inserted, Set: a.Set, Opaque: a.Opaque,
				// Under row security, a write that reads no column reaches rows that RETURNING would leave out.
				Returns: r.Node == v.returning.Target && r.Node != d.usage.Unqualified,
			})
		}
	}
	return writes
}

// withTimes takes writes of which any parameter may stand for the time. It leaves them as they are.
func withTimes(writes []Write) []Write {
	unsteady := func(columns assign.Columns) assign.Columns {
		changed := assign.Columns{}
		for name, variation := range columns {
			changed[name] = max(variation, MayVary)
		}
		return changed
	}
	writes = slices.Clone(writes)
	for i, w := range writes {
		writes[i].Inserted, writes[i].Set = unsteady(w.Inserted), unsteady(w.Set)
	}
	return writes
}

// Returning is SQL with one more result column, before all others, or in the place of a check. value gets the name of the
// row that is written. It reads real values, so the column must not reach the agent. One of the
// statement's Targets must have Returns.
func (v Verdict) Returning(value func(alias string) string) string {
	target := v.returning.Target
	first := value(cmp.Or(target.GetAlias().GetAliasname(), target.Relname))
	if v.check != "" {
		first = "CASE WHEN " + v.check + " THEN " + first + " END"
	}
	return v.returning.With(v.edited, first)
}
