package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// NamesSecrets reports whether the policy has `labels.secret_tables`.
func (p *Policy) NamesSecrets() bool { return len(p.rules.SecretTables) > 0 }

func (p *Policy) checkSecrets(catalog *Catalog) (warnings []string) {
	for _, key := range p.rules.SecretTables {
		if !catalog.hasTable(key) {
			warnings = append(warnings, fmt.Sprintf("`labels.secret_tables` names `%s`, which doesn't exist; correct or remove it", key))
		}
	}
	return warnings
}

func (c *Catalog) hasTable(key string) bool { return len(c.relationsNamed(key)) > 0 }

// secretKeys has those of the policy, and what those that match no table may have meant.
func (p *Policy) secretKeys(catalog *Catalog) map[string]bool {
	keys := map[string]bool{}
	for _, key := range p.rules.SecretTables {
		if keys[key] = true; catalog == nil || catalog.hasTable(key) {
			continue
		}
		for _, name := range catalog.tablesLike(key[strings.LastIndex(key, ".")+1:]) {
			keys[name.String()] = true
		}
	}
	return keys
}

// secretIn returns a secret table whose rows a relation shows, if there is one.
func (r *resolver) secretIn(name Name) string {
	if len(r.secrets) == 0 {
		return ""
	}
	seen := map[Name]bool{}
	shown := r.catalog.appendShown(nil, name, seen)
	for _, table := range slices.Concat([]Name{name}, shown, r.catalog.relatives(shown, seen)) {
		if r.secrets[table.Name] || r.secrets[table.String()] {
			return table.String()
		}
	}
	return ""
}

// secret returns a secret table that the statement reads, if there is one.
func (d *decision) secret() string {
	for _, a := range d.accesses {
		if a.use == usage.Create || a.use == usage.CreateChild || d.onlyAdds(a) {
			continue
		}
		if table := d.resolver.secretIn(a.name); table != "" {
			return table
		}
	}
	return ""
}

// onlyAdds holds for the target of an INSERT that learns nothing of the rows that are there.
func (d *decision) onlyAdds(a access) bool {
	insert := d.statement.Tree.GetInsertStmt()
	return a.use == usage.Write && d.usage.Target != nil && insert != nil && insert.OnConflictClause == nil && len(insert.ReturningList) == 0
}
