package postgres

import (
	"fmt"
	"testing"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// "AND true" makes the same read one that Postgres plans anew.
func TestAKeptPlanAnswersAsANewOneDoes(t *testing.T) {
	t.Parallel()
	const masked = "column_masks: {people: {email: full-redact}}"
	for _, c := range []struct{ route, policy string }{{"direct", "table_access: {default: read}"}, {"direct", masked}, {"pooled", masked}} {
		t.Run(c.route, func(t *testing.T) {
			t.Parallel()
			direct := execute(t, storetest.Database(t), `CREATE TABLE people (id bigint PRIMARY KEY, email text, note text);
			INSERT INTO people SELECT n, 'mail ' || n, 'note ' || n FROM generate_series(1, 8) n`)
			url := direct
			if c.route == "pooled" {
				url = bouncertest.Start(t, direct, 1)
			}
			p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, c.policy)})
			has(t, query(t, p, writer(), "SELECT note FROM people WHERE id = 3").body, `"rows":[{"note":"note 3"}]`)
			for _, change := range []string{
				"SELECT",
				"ALTER TABLE people ADD age int DEFAULT 30",
				"ALTER TABLE people ALTER age TYPE text",
				"ALTER TABLE people RENAME note TO remark",
				"ALTER TABLE people RENAME TO former; CREATE TABLE people (id int PRIMARY KEY, email text); INSERT INTO people VALUES (2, 'new')",
				"DROP TABLE people",
			} {
				execute(t, direct, change)
				for key := range 10 { // Postgres settles on one plan after five runs
					for _, args := range []string{
						`{"intent":"test","sql":"SELECT * FROM people WHERE id = %d%s"}`,
						`{"intent":"test","sql":"SELECT email, note FROM people WHERE id = %d%s"}`,
						`{"intent":"test","params":[%d],"sql":"SELECT * FROM people WHERE id = $1%s"}`,
					} {
						got := call(t, p, writer(), "query", fmt.Sprintf(args, key, "")).body
						if want := call(t, p, writer(), "query", fmt.Sprintf(args, key, " AND true")).body; got != want {
							t.Fatalf("%v, after %s: %s\n got %s\nwant %s", c, change, args, got, want)
						}
					}
				}
			}
		})
	}
}

func TestAKeptLookupSeesAChangeThatPutsItUnderAFilter(t *testing.T) {
	t.Parallel()
	for _, change := range []string{
		"ALTER TABLE notes INHERIT stored",
		"ALTER TABLE notes RENAME TO former; CREATE VIEW notes AS SELECT * FROM stored",
		"ALTER TABLE parent RENAME TO other; ALTER TABLE stored RENAME TO former; ALTER TABLE other RENAME TO stored",
	} {
		url := execute(t, storetest.Database(t), `CREATE TABLE stored (id int, note text); INSERT INTO stored VALUES (1, 'ours');
			CREATE TABLE parent (id int, note text); CREATE TABLE notes (PRIMARY KEY (id)) INHERITS (parent); INSERT INTO notes VALUES (1, 'ours')`)
		p := start(t, newStore(t), Config{URL: withQuery(url, "pool_max_conns=1"), PolicyFile: policyFile(t, "row_filters: {stored: id > 1}")})
		for _, harmless := range []string{"SELECT", "SELECT", "ANALYZE notes", "SELECT"} {
			execute(t, url, harmless)
			got := callOnce(t, p, writer(), "query", `{"intent":"test","sql":"SELECT note FROM notes WHERE id = 1"}`)
			has(t, got.body, `"rowCount":1`)
		}
		execute(t, url, change)
		has(t, query(t, p, writer(), "SELECT note FROM notes WHERE id = 1").body, `"rowCount":0`)
	}
}
