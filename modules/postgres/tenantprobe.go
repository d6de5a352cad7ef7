package postgres

import (
	"context"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// scopeProbes makes the request of each probe keep to the tenant, as an ordinary
// use of a scoped table does.
func (db *database) scopeProbes(ctx context.Context, probes []probe, requests []policy.Request, tenant string) {
	if probes == nil || !db.policy.ScopesTenant() {
		return
	}
	var catalog *policy.Catalog
	// Without a catalog, the probes are also decided from the text alone.
	if s, err := db.consult(ctx, func(*snapshot) bool { return false }); err == nil {
		catalog = s.catalog
	}
	value := sqlquote.Literal(tenant)
	for i, p := range probes {
		name := policy.Name{Name: p.Table}
		if schema, table, qualified := strings.Cut(p.Table, "."); qualified {
			name = policy.Name{Schema: schema, Name: table}
		}
		column := db.policy.TenantColumn(catalog, name)
		if column == "" {
			continue
		}
		switch sql, quoted := &requests[i].SQL, sqlquote.Identifier(column); p.Action {
		case "select":
			*sql += " WHERE " + quoted + " = " + value
		case "insert":
			*sql = strings.TrimSuffix(*sql, "DEFAULT VALUES") + "(" + quoted + ") VALUES (" + value + ")"
		case "update":
			*sql = strings.TrimSuffix(*sql, "id = 1 WHERE id = 1") + quoted + " = " + value + " WHERE " + quoted + " = " + value
		default:
			*sql += " AND " + quoted + " = " + value
		}
	}
}
