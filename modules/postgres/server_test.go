package postgres

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func withQuery(url, query string) string {
	if strings.Contains(url, "?") {
		return url + "&" + query
	}
	return url + "?" + query
}

func TestWhereTheSearchPathComesFrom(t *testing.T) {
	t.Parallel()
	url := storetest.Database(t)
	role, database := newRole(t, url), databaseName(url)
	execute(t, url, fmt.Sprintf(`CREATE SCHEMA a; CREATE SCHEMA "B b"; CREATE SCHEMA closed; CREATE SCHEMA gatehouse; CREATE SCHEMA %[1]q;
		GRANT USAGE ON SCHEMA a, "B b", gatehouse, %[1]q TO %[1]q; CREATE TABLE a.t (n int); GRANT SELECT ON a.t TO %[1]q;
		ALTER DATABASE %[2]s SET search_path = a, public;
		ALTER ROLE %[1]q IN DATABASE %[2]s SET search_path = closed, "B b", "$user", pg_catalog, pg_temp`, role, database))
	for _, c := range []struct{ url, policy, want string }{
		{url, "", `"public","a"`},
		{bouncertest.Start(t, url, 1), "", `"public","a"`},
		{url, "role: " + role, `"public","B b","` + role + `"`},
		{url, "search_path: [B b, gatehouse, a]", `"B b","a"`},
		{url, `search_path: '"$user", A, closed'` + "\nrole: " + role, `"` + role + `","a"`},
		{withQuery(url, "search_path=gatehouse,a"), "", `"a"`},
		{withQuery(url, "options=-c%20search_path%3Da"), "", `"a"`},
		{withQuery(url, "search_path=a"), "search_path: [public]", `"public"`},
		{withQuery(url, "schema=public&pgbouncer=true&connection_limit=1"), "", `"public","a"`},
		{withQuery(url, "schema=B%20b"), "", `"B b","a","public"`},
	} {
		p := start(t, newStore(t), Config{URL: c.url, PolicyFile: policyFile(t, c.policy)})
		has(t, query(t, p, writer(), "SELECT current_schemas(false)").body, `"current_schemas":[`+c.want+`]`)
	}

	p := start(t, newStore(t), Config{URL: url})
	has(t, call(t, p, writer(), "describe_table", `{"table":"t"}`).body, `"schema":"a","name":"t"`)
	has(t, call(t, p, writer(), "list_tables", `{}`).body, `"tables":[],"other_schemas":["a"]`)
	post(t, p.PolicyHandler(), "table_access: {default: read}\nsearch_path: [a]", http.StatusOK)
	has(t, call(t, p, writer(), "list_tables", `{}`).body, `"schema":"a","name":"t"`)
}

// Postgres passes over a schema that the role may not use.
func TestARevokedSchemaBindsTheNextCall(t *testing.T) {
	t.Parallel()
	url := storetest.Database(t)
	role := newRole(t, url)
	execute(t, url, fmt.Sprintf(`CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t AS SELECT 'open' AS v; CREATE TABLE b.t AS SELECT 'hidden' AS v;
		GRANT USAGE ON SCHEMA a, b TO %[1]q; GRANT SELECT ON a.t, b.t TO %[1]q`, role))
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, "table_access: {tables: {b.t: deny}}\nsearch_path: [a, b]\nrole: "+role)})
	has(t, query(t, p, writer(), "TABLE t").body, "open")
	execute(t, url, fmt.Sprintf("REVOKE USAGE ON SCHEMA a FROM %q", role))
	has(t, query(t, p, writer(), "TABLE t").body, `"table_access"`, "b.t")
}

func TestAHotStandbyRefusesWritesAtOnce(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t)
	execute(t, cluster.URL, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	cfg := Config{URL: cluster.URL, PolicyFile: policyFile(t, "table_access: {default: read_write, tables: {cards: deny}}\napprovals: {writes: true}")}
	p := start(t, newStore(t), cfg)
	const write = "DELETE FROM t WHERE id = 1"
	step := prepareStep(t, p, write)

	execute(t, cluster.URL, "COPY (SELECT WHERE false) TO PROGRAM 'touch standby.signal'")
	cluster.Stop()
	cluster.Start()
	if _, err := step.Preview(t.Context()); classOf(err) != tool.ClassStale {
		t.Errorf("a write that was checked before the change was previewed: %v", err)
	}
	for _, sql := range []string{write, "SELECT FROM t FOR UPDATE"} {
		has(t, query(t, p, writer(), sql).body, `"policy_rule":"read_only_database"`, "hot standby")
	}
	has(t, query(t, p, writer(), "TABLE t").body, `"rowCount":1`)
	has(t, query(t, p, writer(), "EXPLAIN "+write).body, "Delete on t")
	has(t, call(t, p, writer(), "list_tables", `{}`).body, `"access":"read"`, `"note":"The database is a hot standby`)
	rights, err := ReadRights(t.Context(), cluster.URL, "")
	has(t, fmt.Sprint(rights.ReadOnly, err), "is a hot standby")

	execute(t, cluster.URL, "SELECT pg_promote()")
	has(t, call(t, p, writer(), "list_tables", `{}`).body, `"access":"read_write"`)
	has(t, preview(t, prepareStep(t, p, write)).Summary, "Delete 1 row")

	execute(t, cluster.URL, "ALTER ROLE postgres SET default_transaction_read_only = on")
	has(t, query(t, start(t, newStore(t), cfg), writer(), write).body, `"read_only_database"`, "default_transaction_read_only")
}

func TestATransactionTimeoutIsATimeout(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), "CREATE TABLE t (id int)")
	if versionOf(t, url) < 17 {
		t.Skip("transaction_timeout came with Postgres 17")
	}
	p := start(t, newStore(t), Config{URL: withQuery(url, "transaction_timeout=1500"), PolicyFile: policyFile(t, "table_access: {default: read_write}")})
	for _, sql := range []string{"SELECT pg_sleep(20)", "INSERT INTO t SELECT 1 FROM pg_sleep(20)"} {
		got := query(t, p, writer(), sql)
		has(t, got.body+got.logged, `"sqlstate":"25P04"`, "transaction timeout", "timed out")
		lacks(t, got.body, "unavailable")
	}
	has(t, query(t, p, writer(), "TABLE t").body, `"rowCount":0`)
}

// Naming a type takes USAGE on its schema, and reading a column of it doesn't.
func TestAMaskOnCitextNeedsNoRightToItsSchema(t *testing.T) {
	t.Parallel()
	url := storetest.Database(t)
	role := newRole(t, url)
	execute(t, url, fmt.Sprintf(`CREATE SCHEMA extensions; CREATE EXTENSION citext SCHEMA extensions;
		CREATE TABLE guests AS SELECT 'a'::extensions.citext AS email; GRANT SELECT ON guests TO %q`, role))
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, "column_masks: {guests: {email: full-redact}}\nrole: "+role)})
	has(t, query(t, p, writer(), "TABLE guests").body, `"type":"text"`, `"email":"***"`)
}
