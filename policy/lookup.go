package policy

import (
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// Lookup is for an allowed read of one row by its primary key, and otherwise
// returns no SQL. The text means what Verdict.SQL means, but is the same for
// every key, and so is its best plan. If key is set, it is the value of $1.
func (v Verdict) Lookup() (sql, key string) { return v.lookup.sql, v.lookup.key.In(v.LogSQL) }

type lookup struct {
	sql string
	key syntax.Key
}

// lookup keeps to plain columns and an integer key. Then no function or
// operator can be created that would give the text another meaning than that of
// a plan which Postgres has kept. A table that comes first on the path can. A function
// of row security that is wrongly declared immutable would keep one person's claims.
func (d *decision) lookup(edits []syntax.Edit) lookup {
	if len(d.accesses) != 1 || d.accesses[0].ambiguous || len(d.request.SQL) > maxCachedBytes || d.policy.rules.Claims.Passed() {
		return lookup{}
	}
	table := d.accesses[0].relation
	if table == nil || table.Kind != KindTable || len(table.PrimaryKey) != 1 || d.resolver.catalog.children[d.accesses[0].name] != nil {
		return lookup{}
	}
	i := slices.Index(table.Columns, table.PrimaryKey[0])
	if i < 0 || i >= len(table.Types) || !slices.Contains([]string{"smallint", "integer", "bigint"}, table.Types[i]) {
		return lookup{}
	}
	key, ok := d.statement.Lookup(table.Columns, table.PrimaryKey[0])
	if !ok {
		return lookup{}
	}
	return lookup{d.statement.Edit(slices.Concat(edits, key.AsParameter())).String(), key}
}
