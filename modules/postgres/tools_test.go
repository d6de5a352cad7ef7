package postgres

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const shop = `CREATE TYPE state AS ENUM ('open', 'paid');
	CREATE TABLE users (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email varchar(80) NOT NULL UNIQUE);
	INSERT INTO users (email) VALUES ('first@example.com'), ('second@example.com'), ('third@example.com');
	CREATE TABLE "Order Lines" (id int PRIMARY KEY, buyer int REFERENCES users, state state DEFAULT 'open');
	COMMENT ON TABLE "Order Lines" IS 'What was bought'; COMMENT ON COLUMN "Order Lines".buyer IS 'Who pays';
	CREATE TABLE cards (pan text); CREATE VIEW card_view AS TABLE cards;
	CREATE VIEW emails AS SELECT email FROM users; CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n;
	CREATE TABLE events (at date) PARTITION BY RANGE (at); CREATE TABLE events_rest PARTITION OF events DEFAULT;
	CREATE SCHEMA sales; CREATE TABLE sales.leads (); ALTER TABLE sales.leads ADD n int;
	CREATE SCHEMA vault; CREATE TABLE vault.cards (pan text)`

const shopPolicy = `table_access:
  default: read
  tables: {Order Lines: read_write, notes: read_write, cards: deny}
guardrails: {block_ddl: false}
limits: {max_rows: 2}
`

func startShop(t *testing.T) (p *Provider, url string) {
	url = execute(t, storetest.Database(t), shop)
	return start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, shopPolicy), Tenant: "acme"}), url
}

func TestQuery(t *testing.T) {
	p, url := startShop(t)
	t.Run("read", func(t *testing.T) {
		got := call(t, p, writer(), "query", `{"sql":"SELECT * FROM users WHERE id = ANY($1)","params":[[1]],"intent":" find\none\u0007 "}`)
		has(t, got.body, `{"allowed":true,"columns":[{"name":"id","type":"integer"},{"name":"email","type":"character varying"}],`+
			`"rows":[{"id":1,"email":"first@example.com"}],"rowCount":1,"truncated":false,"auditId":"ID"}`)
		has(t, encode(t, got.step.Facts), `"sql_raw":"SELECT * FROM users WHERE id = ANY($1)","sql_fingerprint":"`, `"params":[[1]]`,
			`"Intent":"find one","Tenant":"acme","Database":"__default__","StatementType":"SELECT","Tables":["public.users"]`)
		has(t, query(t, p, writer(), `TABLE users`).body, `"rowCount":2,"truncated":true,"note":"Only the first 2 rows`)
	})
	t.Run("write", func(t *testing.T) {
		got := query(t, p, writer(), `INSERT INTO "Order Lines" (id) SELECT generate_series(1, 5) RETURNING id`)
		has(t, got.body, `"rows":[{"id":1},{"id":2}],"rowCount":5,"truncated":true`)
		has(t, fmt.Sprint(got.step.Writes), "true")
		has(t, query(t, p, writer(), `DELETE FROM "Order Lines" WHERE id > 1`).body, `"columns":[],"rows":[],"rowCount":4,`)
	})
	t.Run("denied", func(t *testing.T) {
		has(t, query(t, p, writer(), `DELETE FROM users WHERE id = 1`).body, `{"allowed":false,"policy_rule":"table_access","reason":"`, `"auditId":"ID"`)
		has(t, query(t, p, writer(), `SELECT 1; SELECT 2`).body, `"multi_statement"`)
		has(t, query(t, p, writer(), `TABLE card_view`).body, `"table_access"`)
		has(t, call(t, p, writer(), "query", `{"sql":"SELECT 1","intent":" \u0001"}`).body, `"invalid_arguments"`, `"error":"intent is blank`)
		readOnly := writer()
		readOnly.ReadOnly = true
		for _, c := range []tool.Caller{readOnly, holder(groupRead)} {
			has(t, query(t, p, c, `DELETE FROM "Order Lines" WHERE id = 1`).body, `"scope"`)
			if find(t, p, c, "query").Access.Kind != tool.Read || find(t, p, writer(), "query").Access.Kind != tool.Destructive {
				t.Errorf("%+v: wrong kind", c)
			}
		}
	})
	t.Run("error", func(t *testing.T) {
		got := query(t, p, writer(), `SELECT id,  emial FROM users`)
		has(t, got.body, `{"allowed":true,"error":{"sqlstate":"42703","message":"column \"emial\" does not exist","hint":"Perhaps`, `"position":13}}`)
		has(t, got.logged, "emial")
		has(t, query(t, p, writer(), `SELECT id,  emial FROM users LIMIT 1 + 1`).body, `"position":13}`)
		for _, sql := range []string{`SELECT email::int FROM users`, `SELECT email::regclass FROM users`} {
			got = query(t, p, writer(), sql)
			has(t, got.body, "first@example")
			lacks(t, got.logged, "example")
		}
		got = query(t, p, writer(), `INSERT INTO "Order Lines" (id, buyer) VALUES (9, 4000 + 242)`)
		has(t, got.body, `"23503"`)
		lacks(t, got.body+got.logged, "4242")
	})
	t.Run("catalog follows the database", func(t *testing.T) {
		execute(t, url, `CREATE VIEW late AS TABLE cards`)
		has(t, query(t, p, writer(), `TABLE late`).body, `"table_access"`)
		has(t, query(t, p, writer(), `TABLE absent`).body, `"42P01"`)
		has(t, query(t, p, writer(), `CREATE TABLE notes (n int)`).body, `"rowCount":0`)
		if p.current.Load().databases[0].catalog.Cached() != nil {
			t.Error("the catalog outlived a schema change")
		}
		has(t, query(t, p, writer(), `TABLE notes`).body, `"rows":[]`)
	})
}

func TestListAndDescribe(t *testing.T) {
	p, url := startShop(t)
	got := call(t, p, writer(), "list_tables", `{}`).body
	has(t, got, `{"allowed":true,"tables":[{"schema":"public","name":"Order Lines","kind":"table","access":"read_write","comment":"What was bought"}`,
		`"emails","kind":"view","access":"read"`, `"totals","kind":"materialized_view"`, `"events","kind":"partitioned_table"`, `"other_schemas":["sales"]`)
	lacks(t, got, "card", "events_rest", "leads")
	lacks(t, call(t, p, holder(groupRead), "list_tables", `{"intent":"look"}`).body, "read_write")
	has(t, call(t, p, writer(), "list_tables", `{"schema":"Sales"}`).body, `"name":"leads"`, `"other_schemas":["public"]`)
	has(t, call(t, p, writer(), "list_tables", `{"schema":"x' OR '1'='1"}`).body, `"tables":[]`)

	has(t, call(t, p, writer(), "describe_table", `{"table":"Order Lines"}`).body,
		`"comment":"What was bought","columns":[{"name":"id","type":"integer","nullable":false,"default":null}`,
		`"comment":"Who pays"`, `"default":"'open'::state","enum_values":["open","paid"]`, `"primary_key":["id"]`,
		`"columns":["buyer"],"references":{"schema":"public","table":"users","columns":["id"]}`, `"unique":true,"definition":"CREATE UNIQUE INDEX`)
	execute(t, url, `ALTER TABLE users ADD twice int GENERATED ALWAYS AS (id * 2) STORED; CREATE VIEW late AS TABLE cards`)
	lacks(t, call(t, p, writer(), "list_tables", `{}`).body, "late")
	for args, want := range map[string]string{
		`{"table":"USERS"}`:       `"unique_keys":[["email"]]`,
		`{"table":"users"}`:       `"default":null,"generated":"(id * 2)"`,
		`{"table":"sales.leads"}`: `"schema":"sales","name":"leads"`,
		`{"table":"absent"}`:      `"sqlstate":"42P01"`,
		`{"table":"Cards"}`:       `"policy_rule":"table_access"`,
		`{"table":"card_view"}`:   `"policy_rule":"table_access"`,
		`{"table":"a\u0000"}`:     `"invalid_arguments"`,
	} {
		has(t, call(t, p, writer(), "describe_table", args).body, want)
	}
	if find(t, p, writer(), "list_databases") != nil {
		t.Error("list_databases is offered with one database")
	}
}

func TestDescribeLeavesOutKeysToDeniedTables(t *testing.T) {
	url := execute(t, storetest.Database(t), `CREATE TABLE shops (id int PRIMARY KEY);
		CREATE TABLE cards (id int PRIMARY KEY) PARTITION BY HASH (id);
		CREATE TABLE vaulted PARTITION OF cards FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE sales (shop int REFERENCES shops, paid_by int REFERENCES cards, refunded_to int REFERENCES vaulted)`)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, "table_access: {tables: {cards: deny}}")})
	got := call(t, p, writer(), "describe_table", `{"table":"sales"}`).body
	has(t, got, `"name":"paid_by"`, `"references":{"schema":"public","table":"shops"`)
	lacks(t, got, "cards", "vaulted")
}

func TestSeveralDatabases(t *testing.T) {
	env := map[string]string{"APP": execute(t, storetest.Database(t), `CREATE TABLE t (n int)`)}
	p := start(t, newStore(t), Config{Getenv: func(name string) string { return env[name] }, PolicyFile: policyFile(t, `databases:
  - {name: app, url: "${APP}", table_access: {default: read_write}}
  - {name: archive, url: "postgres://u:hunter2@/db?host=`+t.TempDir()+`"}
`)})
	got := call(t, p, writer(), "list_tables", `{}`).body
	has(t, got, `"app":{"allowed":true,"tables":[{"schema":"public","name":"t"`, `"archive":{"allowed":false,"error":"The database archive is unavailable`)
	lacks(t, got, "hunter2")
	has(t, call(t, p, writer(), "list_databases", `{}`).body,
		`{"name":"app","table_access_default":"read_write","guardrails_block_unqualified_dml":true,"guardrails_block_ddl":true`, `"archive"`)
	has(t, query(t, p, writer(), `SELECT 1`).body, `"invalid_arguments"`)

	appOnly := holder("sql.app.read")
	lacks(t, call(t, p, appOnly, "list_databases", `{}`).body+call(t, p, appOnly, "list_tables", `{}`).body+string(find(t, p, appOnly, "query").Input), "archive")
	step, _ := find(t, p, writer(), "query").Prepare(t.Context(), tool.Call{Caller: appOnly, Args: map[string]any{"database": "archive"}})
	if step.Denial == nil || find(t, p, holder("crm.user"), "query") != nil {
		t.Error("a database is open to a caller without its group")
	}
	const insert = `{"database":"app","sql":"INSERT INTO t VALUES (1)","intent":"test"}`
	has(t, call(t, p, holder("sql.app.read", "sql.archive.read", "sql.archive.write"), "query", insert).body, `"scope"`)
	has(t, call(t, p, holder("sql.app.read", "sql.app.write"), "query", insert).body, `"rowCount":1`)
	has(t, fmt.Sprint(p.current.Load().catalog.Groups[1].Includes), "[sql.read sql.app.read sql.app.write sql.archive.read sql.archive.write]")

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(p.Collector())
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	has(t, fmt.Sprint(families), "gatehouse_sql_pool_connections", `"app"`, `"archive"`)
}

func TestPostgresRestart(t *testing.T) {
	cluster := storetest.NewCluster(t)
	execute(t, cluster.URL, `CREATE TABLE t (n int)`)
	cfg := Config{URL: cluster.URL, PolicyFile: policyFile(t, `table_access: {default: read_write}`)}
	first, second, third := start(t, newStore(t), cfg), start(t, newStore(t), cfg), start(t, newStore(t), cfg)
	for _, p := range []*Provider{first, second, third} {
		has(t, query(t, p, writer(), `TABLE t`).body, `"rowCount":0`)
	}

	cluster.Stop()
	has(t, query(t, third, writer(), `TABLE t`).body, `"sqlstate":"08006"`, "unavailable")
	late := start(t, newStore(t), cfg)
	got := query(t, late, writer(), `TABLE t`)
	if has(t, got.body, "catalog could not be read"); got.step.Run != nil {
		t.Error("a statement was allowed without a catalog")
	}
	has(t, post(t, late.DryRunHandler(), `{"sql":"TABLE t"}`, 200), `"decision":"allow"`, `"used_catalog":false`)

	cluster.Start()
	has(t, query(t, first, writer(), `INSERT INTO t VALUES (1)`).body, `"rowCount":1`)
	for _, p := range []*Provider{second, third, late} {
		has(t, query(t, p, writer(), `TABLE t`).body, `"rows":[{"n":1}]`)
	}
}

func TestAViewOverASecretCatalogIsDenied(t *testing.T) {
	p, url := startShop(t)
	execute(t, url, `CREATE VIEW logins AS SELECT rolname, rolpassword FROM pg_authid`)
	has(t, query(t, p, writer(), `TABLE logins`).body, `"allowed":false`, "pg_authid")
}
