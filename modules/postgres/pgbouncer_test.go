package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// newRole makes a role that is dropped, with its grants in url, when the test ends.
func newRole(t *testing.T, url string) string {
	role := "Agent " + rand.Text()
	admin := connectPlainly(t, url)
	if _, err := admin.Exec(t.Context(), fmt.Sprintf("CREATE ROLE %q", role)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := admin.Exec(context.Background(), fmt.Sprintf("DROP OWNED BY %[1]q; DROP ROLE %[1]q", role)); err != nil {
			t.Error(err)
		}
	})
	return role
}

func connectPlainly(t testing.TB, url string) *pgx.Conn {
	c, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

func TestToolsThroughPgBouncer(t *testing.T) {
	t.Parallel()
	direct := storetest.Database(t)
	role := newRole(t, direct)
	execute(t, direct, fmt.Sprintf(`CREATE TABLE people (id int PRIMARY KEY, email text, note text);
		INSERT INTO people VALUES (1, 'hidden@example.com', 'a'), (2, 'hidden2@example.com', 'b');
		CREATE TABLE cards (number text); INSERT INTO cards VALUES ('hidden card');
		CREATE TABLE ungranted (n int); CREATE VIEW motto AS SELECT 'hello' AS words;
		CREATE TABLE staff AS TABLE people; CREATE VIEW directory AS TABLE staff;
		GRANT ALL ON people, motto, directory TO %q`, role))
	// With one backend, a call that needed a second would stall.
	pooled := bouncertest.Start(t, direct, 1)
	st, file := newStore(t), policyFile(t, `table_access: {tables: {people: read_write, cards: deny}}
approvals: {writes: true}
column_masks: {public.people: {email: consistent-hash}, staff: {email: full-redact}}
undo: {keep_days: 1}
role: `+role)
	p := start(t, st, Config{URL: pooled, PolicyFile: file})

	neighbour := connectPlainly(t, pooled+"&application_name=a")
	session := func() (state string) {
		t.Helper()
		if err := neighbour.QueryRow(t.Context(), `SELECT concat_ws(' ', pg_backend_pid(), current_user, nullif(current_setting($1, true), ''),
			(SELECT count(*) FROM pg_prepared_statements), (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings))`,
			pgx.QueryExecModeExec, policy.MaskKeySetting).Scan(&state); err != nil {
			t.Fatal(err)
		}
		return state
	}
	untouched := session()
	check := func(answer string, parts ...string) {
		t.Helper()
		has(t, answer, parts...)
		lacks(t, answer, "hidden")
		if state := session(); state != untouched {
			t.Fatalf("after %s the next client finds\n%s\nand not\n%s", answer, state, untouched)
		}
	}
	ask := func(sql string) string { return query(t, p, writer(), sql).body }

	check(call(t, p, writer(), "list_tables", `{}`).body, "people")
	check(call(t, p, writer(), "describe_table", `{"table": "people"}`).body, "email")
	check(ask("SELECT current_user"), role)
	check(ask("TABLE ungranted"), "42501")
	check(ask("SELECT note FROM directory"), `"rowCount":2`)
	check(ask("SELECT email FROM directory"), "42501", "tables beneath a view")
	// A hash that starts with ten digits is out of range, and any other is no number.
	check(ask("SELECT email::int FROM people"), `"sqlstate":"22`)

	const emails = "SELECT email FROM people ORDER BY id"
	check(ask(emails), query(t, start(t, st, Config{URL: direct, PolicyFile: file}), writer(), emails).body, `"rowCount":2`)
	if otherKey := start(t, newStore(t), Config{URL: pooled, PolicyFile: file}); query(t, otherKey, writer(), emails).body == ask(emails) {
		t.Error("two instances hash alike")
	}

	check(ask("TABLE motto"), "hello")
	execute(t, direct, "CREATE OR REPLACE VIEW motto AS SELECT number AS words FROM cards")
	check(ask("TABLE motto"))
	check(ask("TABLE motto"), "table_access")

	step := prepareStep(t, p, "DELETE FROM people WHERE note = $1 RETURNING email, current_user", "a")
	effect := preview(t, step)
	check(effect.Summary+encode(t, effect.Sample), "Delete 1 row")
	execute(t, direct, "UPDATE people SET note = 'a'")
	_, err := approve(t, step, effect)
	check(classOf(err), tool.ClassConflict)
	check(ask(emails), `"rowCount":2`)
	result, err := approve(t, step, preview(t, step))
	if err != nil {
		t.Fatal(err)
	}
	check(string(result.JSON), `"rowCount":2`, role)
	check(ask(emails), `"rowCount":0`)

	kept := runUnheld(t, prepareStep(t, p, "INSERT INTO people VALUES (3, 'hidden3@example.com', 'c')"))
	check(ask(emails), `"rowCount":1`)
	check(classOf(takeBack(t, p, kept)), "<nil>")
	check(ask(emails), `"rowCount":0`)
}
