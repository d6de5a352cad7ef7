package dryrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A Probe stands for an ordinary use of a table, given as name or schema.name.
type Probe struct {
	Table  string `json:"table"`
	Action string `json:"action"`
}

// probeSQL has the statement of each action, in which a change picks its rows.
// The arguments are the table, and for a scoped one its tenant column and the tenant.
var probeSQL = map[string]struct{ plain, scoped string }{
	"select": {"SELECT * FROM %s", "SELECT * FROM %s WHERE %s = %s"},
	"insert": {"INSERT INTO %s DEFAULT VALUES", "INSERT INTO %s (%s) VALUES (%s)"},
	"update": {"UPDATE %s SET id = 1 WHERE id = 1", "UPDATE %s SET %s = %s WHERE %[2]s = %[3]s"},
	"delete": {"DELETE FROM %s WHERE id = 1", "DELETE FROM %s WHERE id = 1 AND %s = %s"},
}

func (p Probe) nameParts() []string { return strings.SplitN(p.Table, ".", 2) }

func (p Probe) name() policy.Name {
	if schema, table, qualified := strings.Cut(p.Table, "."); qualified {
		return policy.Name{Schema: schema, Name: table}
	}
	return policy.Name{Name: p.Table}
}

func (p Probe) valid() bool {
	_, known := probeSQL[p.Action]
	return known && !slices.Contains(p.nameParts(), "") && !strings.ContainsRune(p.Table, 0)
}

// statements writes each probe as SQL, which keeps to the tenant if its table is scoped.
func (db Database) statements(ctx context.Context, probes []Probe) []string {
	var current *policy.Catalog
	if db.Policy.ScopesTenant() {
		// Without a catalog, the probes are also decided from the text alone.
		if s, err := db.Catalog.Reload(ctx); err == nil {
			current = s.Catalog
		}
	}
	statements := make([]string, len(probes))
	for i, p := range probes {
		sql, table := probeSQL[p.Action], sqlquote.Identifier(p.nameParts()...)
		if column := db.Policy.TenantColumn(current, p.name()); column != "" {
			statements[i] = fmt.Sprintf(sql.scoped, table, sqlquote.Identifier(column), sqlquote.Literal(db.Tenant))
		} else {
			statements[i] = fmt.Sprintf(sql.plain, table)
		}
	}
	return statements
}
