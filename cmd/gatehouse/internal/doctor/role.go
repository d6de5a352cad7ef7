package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/policy"
)

const leastRole = "Connect as a role with only the rights that the policy needs: docs/security.md has the statements."

func (e *checker) checkRole(ctx context.Context, check string, d policy.Database, all []*policy.Policy, catalog *policy.Catalog) error {
	if role := d.Policy.Role(); role != "" {
		if ok, err := postgres.MayTakeRole(ctx, d.URL, role); err != nil {
			return err
		} else if !ok {
			e.fail(check, "the policy's role "+role+" doesn't exist or is not granted, so every statement fails", "GRANT it to the user in the URL.")
			return nil
		}
	}
	r, err := postgres.ReadRights(ctx, d.URL, d.Policy.Role())
	if err != nil {
		return err
	}
	if r.ReadOnly != "" {
		e.warn(check, "it "+r.ReadOnly+", so it is read-only and every write is refused", "If agents are to write, name a database that takes writes.")
	}
	before, role := len(e.findings), "the role "+r.Role
	if r.Superuser {
		e.warn(check, role+" is a superuser, so only the policy stands between agents and the whole server", leastRole)
		return nil
	}
	if r.LoginSuperuser {
		e.warn(check, "the user in the URL is a superuser, although statements run as "+r.Role, leastRole)
	}
	if r.BypassRLS {
		e.warn(check, role+" has BYPASSRLS, so row security doesn't bind it", "Run ALTER ROLE … NOBYPASSRLS.")
	}
	if len(r.Powers) > 0 {
		e.warn(check, role+" has "+strings.Join(r.Powers, ", "), leastRole)
	}
	// A right is needed if any policy that runs as the role uses it.
	sharing := slices.DeleteFunc(slices.Clone(all), func(p *policy.Policy) bool { return p.Role() != d.Policy.Role() })
	var own, readable, writable, lacking []string
	for _, t := range r.Tables {
		name := policy.Name{Schema: t.Schema, Name: t.Name}
		switch level := highestLevel(sharing, catalog, name); {
		case t.Schema == "gatehouse":
			if t.Read || t.Write {
				own = append(own, name.String())
			}
		case t.Write && level != policy.ReadWrite:
			writable = append(writable, name.String())
		case t.Read && level == policy.Deny:
			readable = append(readable, name.String())
		case !t.Read && firstToAllow(sharing, catalog, name) == d.Policy:
			lacking = append(lacking, name.String())
		}
	}
	report := func(tables []string, what, remedy string) {
		const shown = 5
		if len(tables) > shown {
			tables = append(tables[:shown], fmt.Sprintf("and %d more", len(tables)-shown))
		}
		if len(tables) > 0 {
			e.warn(check, role+" "+what+": "+strings.Join(tables, ", "), remedy)
		}
	}
	report(own, "can reach the gateway's own data", "Give the store a role of its own, and run REVOKE ALL ON SCHEMA gatehouse for this one.")
	report(writable, "can change what the policy lets no agent change", "REVOKE its INSERT, UPDATE, DELETE and TRUNCATE there.")
	report(readable, "can read what the policy denies", "REVOKE its SELECT there, unless a view needs it.")
	report(lacking, "can't read what the policy allows", "GRANT it USAGE on the schema and SELECT, or deny them in the policy.")
	if len(e.findings) == before && sharing[0] == d.Policy {
		e.pass(check, "%s has no more rights on tables than the policy needs", role)
	}
	return nil
}

func highestLevel(policies []*policy.Policy, catalog *policy.Catalog, table policy.Name) policy.Level {
	highest := policy.Deny
	for _, p := range policies {
		if level := p.Level(catalog, table); highest == policy.Deny || level == policy.ReadWrite {
			highest = level
		}
	}
	return highest
}

// firstToAllow is nil if all the policies deny the table.
func firstToAllow(policies []*policy.Policy, catalog *policy.Catalog, table policy.Name) *policy.Policy {
	for _, p := range policies {
		if p.Level(catalog, table) != policy.Deny {
			return p
		}
	}
	return nil
}
