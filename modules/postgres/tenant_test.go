package postgres

import (
	"fmt"
	"net/http"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestTenantScope(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE jobs (id int, org text) PARTITION BY LIST (org);
		CREATE TABLE jobs_rest PARTITION OF jobs DEFAULT; INSERT INTO jobs VALUES (1, 'o''neil'), (2, 'other');
		CREATE VIEW recent AS SELECT id FROM jobs`)
	file := policyFile(t, "table_access: {default: read_write}\ntenant_scope: {mappings: {jobs: org}}")
	p := start(t, newStore(t), Config{URL: url, PolicyFile: file, Tenant: "o'neil"})
	has(t, query(t, p, writer(), "SELECT id FROM jobs_rest WHERE org = 'o''neil'").body, `"rows":[{"id":1}]`)
	has(t, query(t, p, writer(), "TABLE recent").body, "tenant_scope_missing")

	const probes = `{"probes": [{"table": "jobs", "action": "select"}, {"table": "public.jobs", "action": "insert"},
		{"table": "jobs_rest", "action": "update"}, {"table": "jobs", "action": "delete"}]}`
	lacks(t, post(t, p.DryRunHandler(), probes, http.StatusOK), `"deny"`)
	unset := start(t, newStore(t), Config{URL: url, PolicyFile: file})
	lacks(t, post(t, unset.DryRunHandler(), probes, http.StatusOK), `"allow"`)
	has(t, query(t, unset, writer(), "SELECT id FROM jobs WHERE org = ''").body, "tenant_scope_missing", "GATEHOUSE_TENANT_ID")
}

// joinedJobs draws a tree of joins, and returns it with its tables' aliases.
func joinedJobs(t *rapid.T, prefix string, depth int) (from string, aliases []string) {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 3 {
		return "jobs " + prefix, []string{prefix}
	}
	left, aliases := joinedJobs(t, prefix+"l", depth-1)
	right, more := joinedJobs(t, prefix+"r", depth-1)
	aliases = append(aliases, more...)
	kind := rapid.SampledFrom([]string{"INNER", "LEFT", "RIGHT", "FULL"}).Draw(t, "kind")
	return fmt.Sprintf("(%s %s JOIN %s ON %s.id = %s.id%s)", left, kind, right, aliases[0], more[0], tenantFilters(t, aliases)), aliases
}

func tenantFilters(t *rapid.T, aliases []string) (filters string) {
	for _, alias := range aliases {
		if !rapid.Bool().Draw(t, "omitted") {
			filters += " AND " + alias + ".org = 'acme'"
		}
	}
	return filters
}

func TestAllowedJoinsShowNoOtherTenant(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE jobs (id int, org text);
		INSERT INTO jobs VALUES (1, 'acme'), (1, 'rival'), (2, 'acme'), (3, 'rival')`)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, "tenant_scope: {column: org}"), Tenant: "acme"})
	joins := rapid.Custom(func(t *rapid.T) string {
		from, aliases := joinedJobs(t, "j", 2)
		return "SELECT * FROM " + from + " WHERE true" + tenantFilters(t, aliases)
	})
	allowed := 0
	for seed := range 300 {
		sql := joins.Example(seed)
		if answer := query(t, p, writer(), sql); answer.step.Denial == nil {
			allowed++
			has(t, answer.body, `"rows"`)
			lacks(t, sql+answer.body, "rival")
		}
	}
	if allowed < 30 || allowed > 270 {
		t.Errorf("%d of 300 were allowed, which tests too little", allowed)
	}
}
