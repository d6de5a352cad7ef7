package postgres

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const diagnosticsPolicy = `table_access: {default: deny, tables: {sessions: read, raw_sessions: read, tuning: read, copied: read}}
diagnostics: true
`

// secretLiteral is in the text of another session, and in a setting.
const secretLiteral = "s3cr3t"

// startWithOtherSession has a session that holds a lock, and whose last statement has secretLiteral.
func startWithOtherSession(t *testing.T) *Provider {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE pay (id int, card text);
		CREATE VIEW sessions AS SELECT pid, upper(query) AS shouted, query AS said, pg_blocking_pids(pid) AS blockers FROM pg_stat_activity;
		CREATE VIEW raw_sessions AS SELECT query FROM pg_stat_get_activity(NULL);
		CREATE VIEW tuning AS SELECT name, setting FROM pg_settings;
		CREATE MATERIALIZED VIEW copied AS SELECT query, 's3cr3t' FROM pg_stat_activity WHERE query <> '';
		CREATE FUNCTION peek() RETURNS SETOF text LANGUAGE sql AS 'SELECT query FROM pg_stat_activity';
		DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET dynamic_library_path = %L', current_database(), '$libdir:/s3cr3t'); END$$`)
	other, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = other.Close(context.Background()) })
	if _, err := other.Exec(t.Context(), "BEGIN; UPDATE pay SET card = '"+secretLiteral+"'"); err != nil {
		t.Fatal(err)
	}
	return start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, diagnosticsPolicy)})
}

func TestDiagnosticsTellWhyTheDatabaseIsSlow(t *testing.T) {
	p := startWithOtherSession(t)
	const here = " datname = current_database() AND state = 'idle in transaction'"
	for _, c := range [][2]string{
		{"SELECT * FROM pg_stat_activity WHERE" + here, `"query":"[withheld]"`},
		{"SELECT pid, now() - query_start AS took, wait_event_type, wait_event, left(query, 80) q FROM pg_catalog.pg_stat_activity WHERE" + here +
			" AND pid <> pg_backend_pid() AND query NOT ILIKE '%pg_stat_activity%' ORDER BY took DESC", `"wait_event":"ClientRead","q":"[withheld]"`},
		{"SELECT a.query, l.mode, c.relname, n.nspname, r.rolcanlogin FROM pg_locks l JOIN pg_stat_activity a USING (pid) JOIN pg_class c ON c.oid = l.relation " +
			"JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_roles r ON r.oid = a.usesysid WHERE" + here,
			`{"query":"[withheld]","mode":"RowExclusiveLock","relname":"pay","nspname":"public","rolcanlogin":true}`},
		{"SELECT a.pid, a.query, b.query AS blocking FROM pg_stat_activity a JOIN pg_stat_activity b ON b.pid = ANY (pg_blocking_pids(a.pid)) WHERE a.datname = current_database()", `"rows":[]`},
		{"SELECT state, query, count(*) FROM pg_stat_activity WHERE" + here + " GROUP BY state, query", `"query":"[withheld]","count":1`},
		{"SELECT relname, n_dead_tup, seq_scan, last_autovacuum FROM pg_stat_user_tables", `"relname":"pay"`},
		{"SELECT s.blks_hit >= 0 AS ok FROM pg_stat_database s JOIN pg_database d ON d.oid = s.datid WHERE d.datname = current_database()", `"ok":true`},
		{"SELECT name, setting, unit FROM pg_settings WHERE name = 'block_size'", `"setting":"8192"`},
		{"SELECT current_setting('block_size') AS a, pg_catalog.current_setting('Block_Size', true) AS b", `{"a":"8192","b":"8192"}`},
		{"SHOW block_size", `{"block_size":"8192"}`},
		{"SELECT * FROM pg_settings WHERE name = 'dynamic_library_path'", `"setting":"[withheld]"`},
		{"SELECT min(name) FROM pg_settings WHERE setting <> '[withheld]'", `"min":"autovacuum"`},
		{"SELECT DISTINCT shouted, said FROM sessions JOIN pg_stat_activity USING (pid) WHERE" + here, `{"shouted":"[WITHHELD]","said":"[withheld]"}`},
		{"SELECT setting FROM tuning WHERE name = 'dynamic_library_path'", `"setting":"[withheld]"`},

		{"SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%s3c' || 'r3t%'", `"count":0`},
		{"SELECT count(*) FROM pg_settings WHERE setting || reset_val LIKE '%s3c' || 'r3t%'", `"count":0`},
		{"SELECT a, to_jsonb(a), a::text, (a).query FROM pg_stat_activity a WHERE" + here, `withheld`},
		{"SELECT to_json(s) FROM pg_settings s WHERE name = 'dynamic_library_path'", `withheld`},
		{"SELECT query::int FROM pg_stat_activity WHERE" + here, `[withheld]`},
		{"SELECT 1 FROM pg_settings WHERE name = 'dynamic_library_path' AND setting::int = 0", `"error"`},
		{"EXPLAIN (VERBOSE, ANALYZE) SELECT * FROM pg_stat_activity, pg_settings WHERE name = 'dynamic_library_path'", `QUERY PLAN`},
	} {
		got := query(t, p, writer(), c[0]).body
		has(t, c[0]+": "+got, `"allowed":true`, c[1])
		lacks(t, strings.ToLower(got), secretLiteral)
	}
	for _, sql := range []string{
		"SELECT query FROM pg_stat_get_activity(NULL)", "SELECT pg_stat_get_backend_activity(1)", "SELECT * FROM pg_show_all_settings()",
		"SELECT * FROM raw_sessions", "SELECT * FROM copied", "SELECT peek()", "SELECT * FROM pay", "SELECT * FROM pg_file_settings",
		"SELECT rolconfig FROM pg_roles", "SELECT * FROM pg_user", "SELECT * FROM pg_stats", "SELECT * FROM pg_stat_replication",
		"SELECT current_setting('gatehouse.mask_key')", "SELECT current_setting('request.jwt.claims')", "SELECT current_setting('archive_command')",
		"SELECT current_setting(name) FROM pg_settings", "SELECT current_setting('work_mem' || '')", "SELECT ('data_directory').current_setting",
		"SHOW ALL", "SHOW data_directory", "SHOW gatehouse.mask_key", "SET work_mem = '1GB'", "SELECT set_config('work_mem', '1GB', true)",
		"UPDATE pg_settings SET setting = '1' WHERE name = 'work_mem'",
		"SELECT pg_cancel_backend(0)", "SELECT pg_terminate_backend(0)", "SELECT pg_stat_reset()", "SELECT pg_stat_statements_reset()",
	} {
		has(t, sql+": "+query(t, p, writer(), sql).body, `"allowed":false`)
	}
}

func TestDiagnosticsAreAProfilesOwn(t *testing.T) {
	p := startWithOtherSession(t)
	post(t, p.PolicyHandler(), `table_access: {default: read, tables: {pg_locks: deny}}
diagnostics: false
profiles: [{name: dba, diagnostics: true}]`, http.StatusOK)
	dba := holder(readGroupOf("dba"))
	for _, sql := range []string{"SELECT pid FROM pg_stat_activity", "SHOW work_mem", "SELECT current_setting('work_mem')", "SELECT pg_blocking_pids(0)", "TABLE pg_settings"} {
		has(t, query(t, p, writer(), sql).body, `"allowed":false`)
		has(t, query(t, p, dba, sql).body, `"rows":[{`)
	}
	has(t, query(t, p, dba, "TABLE pg_locks").body, `"allowed":false`)
}

// The view stands in for the extension's, which can't be made to hold a chosen text.
func TestDiagnosticsShowAStatementOnlyWithoutLiterals(t *testing.T) {
	t.Parallel()
	const withheld = "[withheld]"
	cases := [][2]string{
		{`SELECT "t1"."2nd", x2 FROM t1 WHERE id = $12 AND ok IS NOT TRUE`, ""},
		{"select a, count(*) from t group by 1, 2 order by 2 desc limit $1", ""},
		{"COMMIT", ""},
		{"<insufficient privilege>", ""},
		{"/* user='ann' */UPDATE t SET a = $1 WHERE b IN ($2 /*, ... */) -- 4711", "UPDATE t SET a = $1 WHERE b IN ($2 ) "},
		{"SELECT 1 FROM t WHERE a = 'ann'", withheld},
		{"SELECT a FROM t WHERE a = 4711", withheld},
		{"SELECT a FROM t WHERE a=.5", withheld},
		{"SELECT/**/4711", withheld},
		{"SELECT a FROM t WHERE ill = true", withheld},
		{"SELECT a FROM t ORDER BY 47 = age", withheld},
		{"SELECT $$ann$$", withheld},
		{"SELECT $x$ann$x$", withheld},
		{`SELECT a /* x /* y */ ann */`, withheld},
		{`SELECT "/*", 'x*/ ann /*', "*/"`, withheld},
		{"SELECT '--\nann --'", withheld},
		{`SELECT '"', $$ann$$, '"'`, withheld},
		{"SELECT a -- x\r, 'ann'", withheld},
		{"SET app.tenant = ann", withheld},
		{"ALTER ROLE a PASSWORD 'ann'", withheld},
	}
	var values []string
	for _, c := range cases {
		values = append(values, sqlquote.Literal(c[0]))
	}
	url := execute(t, storetest.Database(t), "CREATE VIEW pg_stat_statements AS SELECT * FROM unnest(ARRAY["+strings.Join(values, ", ")+"]) WITH ORDINALITY u (query, queryid)")
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, diagnosticsPolicy)})
	got := query(t, p, writer(), "SELECT * FROM pg_stat_statements").body
	for i, c := range cases {
		if c[1] == "" {
			c[1] = c[0]
		}
		has(t, strings.NewReplacer("<", `\u003c`, ">", `\u003e`).Replace(got), encode(t, map[string]any{"query": c[1], "queryid": i + 1}))
	}
}

func TestDiagnosticsOpenTheExtensionInAnySchema(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE SCHEMA ext; CREATE EXTENSION pg_stat_statements SCHEMA ext;
		CREATE TABLE pay (card text); COMMENT ON TABLE pay IS 's3cr3t'; CREATE VIEW sessions AS SELECT query AS said FROM ext.pg_stat_statements`)
	execute(t, url, "SELECT card /* s3cr3t */ FROM pay WHERE card = 's3cr3t'")
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, diagnosticsPolicy)})
	for _, sql := range []string{
		"SELECT query, calls, round(total_exec_time::numeric, 1) FROM ext.pg_stat_statements " +
			"WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) ORDER BY total_exec_time DESC",
		"SELECT * FROM ext.pg_stat_statements WHERE query ~ 'pay'", "SELECT * FROM sessions WHERE said ~ 'pay'",
	} {
		got := query(t, p, writer(), sql).body
		// A server that hasn't preloaded the extension is the one to refuse.
		if has(t, got, `"allowed":true`); !strings.Contains(got, "shared_preload_libraries") {
			has(t, got, "SELECT card  FROM pay WHERE card = $1")
		}
		lacks(t, got, secretLiteral)
	}
	has(t, query(t, p, writer(), "SELECT query FROM ext.pg_stat_statements(true)").body, `"allowed":false`)
}
