package postgres

import (
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestADenialUnderAProfileSaysWhereToChangeThePolicy(t *testing.T) {
	p := startPayroll(t, "column_masks: {pay: {amount: null-out}}\nprofiles: [{name: intern, table_access: {default: read_write, tables: {notes: deny}}}]")
	for _, sql := range []string{"TABLE notes", "SELECT peek()", "DELETE FROM pay"} {
		has(t, query(t, p, holder(readGroupOf("intern"), writeGroupOf("intern")), sql).body,
			". The profile `intern` applies: make any change to the policy there, where a section replaces the base's whole.\"")
		lacks(t, query(t, p, writer(), sql).body, "profile")
	}
	for _, sql := range []string{"SELEC", "DELETE FROM pay WHERE id = 1"} {
		lacks(t, query(t, p, holder(readGroupOf("intern")), sql).body, "change to the policy")
	}
}

func TestDiagnosticsAreNamedAsTheWayOut(t *testing.T) {
	p := startPayroll(t, "profiles: [{name: dba, diagnostics: true}]")
	for _, sql := range []string{"TABLE pg_stat_activity", "TABLE pg_stat_statements", "TABLE pg_settings", "SHOW work_mem"} {
		has(t, query(t, p, writer(), sql).body, `"allowed":false`, "`diagnostics: true`")
	}
	for _, sql := range []string{"TABLE pg_authid", "TABLE pg_roles", "SHOW data_directory", "UPDATE pg_settings SET setting = '1' WHERE name = 'jit'"} {
		lacks(t, query(t, p, writer(), sql).body, `"allowed":true`, "diagnostics")
	}
	dba := holder(readGroupOf("dba"))
	has(t, query(t, p, dba, "SHOW all").body, `"allowed":false`, "Read `pg_settings`")
	has(t, call(t, p, dba, "describe_table", `{"table":"pg_stat_activity"}`).body, `"schema":"pg_catalog"`, `"name":"wait_event"`)
	has(t, call(t, p, writer(), "describe_table", `{"table":"pg_stat_activity"}`).body, `"allowed":false`)
}

func TestAnAgentIsToldOfWithheldColumns(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), toReview)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, reviewing+"unreviewed_columns: withhold")})
	for sql, columns := range map[string]string{
		"TABLE users": "`public.users.phone`", "SELECT to_json(u) FROM users u": "`public.users.phone`",
		"SELECT * FROM users WHERE id = 1": "`public.users.phone`", "SELECT * FROM users WHERE id = 2": "`public.users.phone`",
		"TABLE directory": "`public.directory.dial`", "SELECT v.*, u.id FROM visits v, users u": "`public.visits.ip`",
		"SELECT * FROM users JOIN visits ON n = id":            "`public.users.phone`, `public.visits.ip`",
		"UPDATE users SET note = 'a' WHERE id = 1 RETURNING *": "`public.users.phone`",
	} {
		has(t, sql+query(t, p, writer(), sql).body, "whatever the real value: "+columns+".")
	}
	for _, sql := range []string{"SELECT id, email FROM users", "SELECT count(*) FROM users", "EXPLAIN TABLE users", "UPDATE users SET note = 'a' WHERE id = 1"} {
		lacks(t, query(t, p, writer(), sql).body, `"allowed":false`, "Withheld")
	}
	execute(t, url, "ALTER TABLE users ADD iban text")
	has(t, call(t, p, writer(), "describe_table", `{"table":"users"}`).body, "give `public.users.iban` a mask")
}
