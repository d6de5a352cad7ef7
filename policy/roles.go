package policy

import (
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// roleListing gives pg_roles and pg_user their ordinary level in a statement
// that can't reach their one secret column. psql and ORMs join them for names.
func (d *decision) roleListing(a access) grant {
	secret := builtin.SecretColumn(a.name.Schema, a.name.Name)
	u := d.usage
	if secret == "" || a.use != usage.Read || u.Writes() || u.AnyColumn || u.MakesRows ||
		slices.ContainsFunc(u.Mentions, func(m usage.Mention) bool { return m.Column == "" || m.Column == secret }) ||
		slices.ContainsFunc(u.Fields, d.resolver.catalog.mayCall) {
		return a.grant
	}
	return d.policy.entry(a.name)
}

func (c *Catalog) mayCall(field usage.Field) bool { return !c.isColumn(field) }

func (c *Catalog) isColumn(field usage.Field) bool {
	if field.Table == nil {
		return false
	}
	relation := c.relation(c.resolve(Name{field.Table.Schemaname, field.Table.Relname}))
	return relation != nil && slices.Contains(relation.Columns, field.Name)
}
