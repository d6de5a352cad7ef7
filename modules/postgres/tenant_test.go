package postgres

import (
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestTenantScope(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE jobs (id int, org text) PARTITION BY LIST (org);
		CREATE TABLE jobs_rest PARTITION OF jobs DEFAULT; INSERT INTO jobs VALUES (1, 'o''neil'), (2, 'other');
		CREATE VIEW recent AS SELECT 0 AS id`)
	file := policyFile(t, "table_access: {default: read_write}\ntenant_scope: {mappings: {jobs: org}}")
	p := start(t, newStore(t), Config{URL: url, PolicyFile: file, Tenant: "o'neil"})
	has(t, query(t, p, writer(), "SELECT id FROM jobs_rest WHERE org = 'o''neil'").body, `"rows":[{"id":1}]`)

	has(t, query(t, p, writer(), "TABLE recent").body, `"rows":[{"id":0}]`)
	execute(t, url, "CREATE OR REPLACE VIEW recent AS SELECT id FROM jobs")
	lacks(t, query(t, p, writer(), "TABLE recent").body, `"rows"`)

	const probes = `{"probes": [{"table": "jobs", "action": "select"}, {"table": "public.jobs", "action": "insert"},
		{"table": "jobs_rest", "action": "update"}, {"table": "jobs", "action": "delete"}]}`
	lacks(t, post(t, p.DryRunHandler(), probes, http.StatusOK), `"deny"`)
	unset := start(t, newStore(t), Config{URL: url, PolicyFile: file})
	lacks(t, post(t, unset.DryRunHandler(), probes, http.StatusOK), `"allow"`)
	has(t, query(t, unset, writer(), "SELECT id FROM jobs WHERE org = ''").body, "tenant_scope_missing", "GATEHOUSE_TENANT_ID")
}
