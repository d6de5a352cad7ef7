package doctor

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

func (e *checker) checkSQL(ctx context.Context, st *store.Store) {
	if e.SQLURL == "" && e.PolicyFile == "" {
		e.pass("sql", "no database is set, so there are no SQL tools")
		return
	}
	file, err := e.policyAtStart(ctx, st)
	if err != nil {
		e.fail("policy", err.Error(), "Correct GATEHOUSE_POLICY_FILE or the file, and try it with `gatehouse policy validate`.")
		return
	}
	e.pass("policy", "the one that a start would enforce has the hash %s", file.Hash)
	for _, d := range file.Databases {
		d.URL = cmp.Or(d.URL, e.SQLURL)
		e.checkDatabase(ctx, d)
	}
	if st == nil {
		return
	}
	if err := e.checkGroups(ctx, st, file); err != nil {
		e.fail(groupsCheck, err.Error(), "If the store is damaged, use `gatehouse restore`.")
	}
}

func (e *checker) policyAtStart(ctx context.Context, st *store.Store) (file *policy.File, err error) {
	if e.PolicyFile != "" {
		text, err := os.ReadFile(e.PolicyFile)
		if err != nil {
			return nil, err
		}
		if file, err = policy.Parse(text, e.Getenv); err != nil {
			return nil, err
		}
	}
	if st != nil {
		file, err = postgres.PolicyAtStart(ctx, st, file, e.Getenv)
	}
	return cmp.Or(file, policy.Default()), err
}

func (e *checker) checkDatabase(ctx context.Context, d policy.Database) {
	check := "database"
	if d.Name != policy.DefaultDatabase {
		check += " " + d.Name
	}
	if d.URL == "" {
		e.fail(check, "the policy names no database", "Set GATEHOUSE_SQL_URL, or list `databases:` in the policy.")
		return
	}
	catalog, err := postgres.ReadCatalogFor(d.URL, d.Policy)
	if err != nil {
		e.fail(check, err.Error(), "Check its URL, in GATEHOUSE_SQL_URL or the policy, and that Postgres admits this host.")
		return
	}
	e.pass(check, "it answers, and its catalog can be read")
	policies, start := append([]*policy.Policy{d.Policy}, d.Policy.Profiles()...), len(e.findings)
	e.checkPolicy(ctx, check, d, policies, catalog)
	base := slices.Clone(e.findings[start:])
	for _, d.Policy = range policies[1:] {
		for _, f := range e.profileFindings(ctx, check, d, policies) {
			if !slices.Contains(base, f) {
				f.Message = "profile " + d.Policy.Profile() + ": " + f.Message
				e.findings = append(e.findings, f)
			}
		}
	}
	e.checkUnreviewed(check, policies, catalog)
}

// profileFindings reads the catalog again, as the profile's role and search path may be its own.
func (e *checker) profileFindings(ctx context.Context, check string, d policy.Database, all []*policy.Policy) []Finding {
	own := &checker{Installation: e.Installation}
	if catalog, err := postgres.ReadCatalogFor(d.URL, d.Policy); err != nil {
		own.fail(check, err.Error(), "Check the profile's `role` and `search_path`.")
	} else {
		own.checkPolicy(ctx, check, d, all, catalog)
	}
	return own.findings
}

// checkPolicy checks d.Policy, which is one of all that its database has.
func (e *checker) checkPolicy(ctx context.Context, check string, d policy.Database, all []*policy.Policy, catalog *policy.Catalog) {
	if d.Policy.ScopesTenant() && e.Tenant == "" {
		e.fail(check, "`tenant_scope` is on with no tenant, so every scoped table is denied", "Set GATEHOUSE_TENANT_ID.")
	}
	for _, warning := range slices.Concat(d.Policy.Risks(catalog), d.Policy.Check(catalog), postgres.CheckRowRules(ctx, d.URL, d.Policy)) {
		e.warn(check, warning, "Change the policy, unless you mean it.")
	}
	if err := e.checkRole(ctx, check, d, all, catalog); err != nil {
		e.fail(check, "its role's privileges can't be read: "+err.Error(), "Let the role read pg_catalog.")
	}
}
