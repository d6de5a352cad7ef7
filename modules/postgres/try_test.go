package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func try(t *testing.T, p *Provider, sql string) tool.Verdict {
	t.Helper()
	v, err := p.Try(t.Context(), "", sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return v
}

func TestTrySaysWhatACallWouldMeet(t *testing.T) {
	p, url := startStock(t, "limits: {max_affected_rows: 2}\nlabels: {untrusted_columns: [public.notes.text]}")
	const state = "SELECT (SELECT last_value FROM items_id_seq), (SELECT is_called FROM tally), sum(price), count(*) FROM items"
	before := query(t, p, writer(), state).body
	for sql, want := range map[string][]string{
		"SELECT * FROM items":                            {`"Decision":"allow"`, `"Failure":""`, `"Doubt":""`},
		"select * from nosuch":                           {`relation \"nosuch\" does not exist (SQLSTATE 42P01)`},
		"SELECT 1 / (id - 2) FROM items":                 {`"Failure":""`},
		"EXPLAIN ANALYZE SELECT 1 / (id - 2) FROM items": {`"Failure":""`, "without running it"},
		"EXPLAIN TABLE nosuch":                           {"42P01"},
		"SELECT * FROM items WHERE id = $1":              {`"Failure":""`, "its parameters"},
		"SELECT text FROM notes":                         {`"Untrusted":"public.notes.text"`},
		"SELECT 1; SELECT 2":                             {`"Decision":"deny","Rule":"multi_statement"`},
		"SELECT tick()":                                  {`"Failure":""`},
		"UPDATE items SET nosuch = 1 WHERE id = 1":       {"42703"},
		"UPDATE items SET price = 9 WHERE id < 3":        {`"Decision":"allow"`, "Update 2 rows", `"Writes":true`},
		"UPDATE items SET price = 9 WHERE id > 0":        {`"Decision":"hold","Rule":"max_affected_rows"`, "more than 2 rows", "Update 3 rows"},
		"INSERT INTO items (name) VALUES ('new')":        {`"Decision":"allow"`, "a sequence", "if it changes more than 2, it is held"},
		"INSERT INTO items (id) VALUES (9)":              {"Insert 1 row"},
		"INSERT INTO items (id) VALUES (1)":              {"23505"},
		"UPDATE items SET price = tick() WHERE id = 1":   {"a function", "could still refuse it"},
		"DROP TABLE parts":                               {`"Failure":""`, "could still refuse it"},
		"WITH d AS (DELETE FROM items WHERE id > 0 RETURNING id) SELECT count(*) FROM d": {`"Decision":"hold"`, "Delete 3 rows", "public.notes"},
	} {
		has(t, encode(t, try(t, p, sql)), want...)
	}
	has(t, before, `"rowCount":1`)
	has(t, query(t, p, writer(), state).body, before)

	const many = "UPDATE items SET price = 9 WHERE id > 0"
	_, held := prepareStep(t, p, many).Run(t.Context(), tool.Scope{})
	v := try(t, p, many)
	has(t, encode(t, held), encode(t, tool.Hold{Rule: v.Rule, Reason: v.Reason}))

	execute(t, url, "ALTER TABLE feed RENAME TO old_feed; CREATE VIEW feed AS SELECT text FROM notes")
	has(t, encode(t, try(t, p, "TABLE feed")), `"Untrusted":"public.notes.text"`, `"Failure":""`)
}

func TestTryWhilePostgresIsDown(t *testing.T) {
	p, url := startStock(t, "")
	has(t, encode(t, try(t, p, "TABLE items")), `"Failure":""`)
	config, err := pgx.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	other := storetest.Database(t)
	execute(t, other, "ALTER DATABASE "+config.Database+" ALLOW_CONNECTIONS false")
	execute(t, other, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '"+config.Database+"'")

	// The first two have the catalog from before.
	for _, sql := range []string{"TABLE items", "DELETE FROM items WHERE id = 1", "TABLE unheard_of"} {
		has(t, try(t, p, sql).Failure, "unavailable")
	}
	has(t, encode(t, try(t, p, "TABLE unheard_of")), `"TextOnly":true`)
}

func TestAnApprovedWriteAndItsPreviewTellALockFromAChange(t *testing.T) {
	p, url := startStock(t, "limits: {lock_timeout_ms: 20}")
	step := prepareStep(t, p, "UPDATE items SET price = 9 WHERE id = 1")
	effect := preview(t, step)
	other, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close(t.Context()) }()
	lock := func(sql string) {
		if _, err := other.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	lock("BEGIN; SELECT FROM items FOR UPDATE")
	_, err = approve(t, step, effect)
	has(t, encode(t, err), `"Class":"conflict"`, `"Locked":true`)
	lock("LOCK TABLE items")
	_, err = step.Preview(t.Context())
	has(t, encode(t, err), `"Locked":true`)
	lock("UPDATE items SET name = 'x' WHERE id = 1; COMMIT")
	_, err = approve(t, step, effect)
	has(t, encode(t, err), `"Class":"conflict"`, `"Locked":false`)
}
