package doctor

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

const groupsCheck = "groups"

var namedSQLGroup = regexp.MustCompile(`^sql\.(.+)\.(read|write|approver)$`)

// checkGroups finds those who don't run under the profile that they seem to have.
func (e *checker) checkGroups(ctx context.Context, st *store.Store, file *policy.File) error {
	people := identity.New(st)
	users, err := people.Users(ctx)
	if err != nil {
		return err
	}
	active := map[string]bool{}
	for _, u := range users {
		if active[u.Name] = u.State == identity.Active; active[u.Name] {
			e.checkGroupsExist(file, u.Name, u.Groups, "Correct their groups, or the name in the policy.")
			e.checkKeptToProfile(file, u)
		}
	}
	for _, kind := range []identity.Kind{identity.AgentToken, identity.OAuthGrant} {
		credentials, err := people.Credentials(ctx, kind, "")
		if err != nil {
			return err
		}
		for _, c := range credentials {
			if active[c.User] && c.RevokedAt.IsZero() && st.Now().Before(c.ExpiresAt) {
				e.checkGroupsExist(file, fmt.Sprintf("the agent %s of %s", c.ID, c.User), c.Scopes, "Revoke it and make another, or correct the name in the policy.")
			}
		}
	}
	return nil
}

func (e *checker) checkGroupsExist(file *policy.File, holder string, groups []string, remedy string) {
	for _, group := range groups {
		parts := namedSQLGroup.FindStringSubmatch(group)
		if parts != nil && !slices.ContainsFunc(file.Databases, func(d policy.Database) bool { return makesGroup(d, parts[1], parts[2]) }) {
			e.warn(groupsCheck, holder+" holds "+group+", which no database or profile makes, so it neither gives nor limits anything", remedy)
		}
	}
}

func makesGroup(d policy.Database, name, right string) bool {
	return name == d.Name && name != policy.DefaultDatabase && right != "approver" ||
		slices.ContainsFunc(d.Policy.Profiles(), func(p *policy.Policy) bool { return p.Profile() == name })
}

func (e *checker) checkKeptToProfile(file *policy.File, u identity.User) {
	held := func(groups ...string) string {
		return strings.Join(slices.DeleteFunc(groups, func(g string) bool { return !slices.Contains(u.Groups, g) }), ", ")
	}
	for _, d := range file.Databases {
		base := held(tool.AdminGroup, "sql.read", "sql.write", "sql."+d.Name+".read", "sql."+d.Name+".write")
		for _, p := range d.Policy.Profiles() {
			own := held("sql."+p.Profile()+".read", "sql."+p.Profile()+".write")
			if base != "" && own != "" && (p.FiltersRows() || p.PassesClaims() || p.Budgets() != policy.Budgets{}) {
				e.warn(groupsCheck, fmt.Sprintf("%s holds %s beside %s, so they can make an agent that runs under the base, past the row filters, claims or budget of the profile %s",
					u.Name, base, own, p.Profile()), "To keep them to the profile, take away "+base+".")
			}
		}
	}
}
