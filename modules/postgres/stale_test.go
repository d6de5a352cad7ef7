package postgres

import (
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const shifting = `DROP SCHEMA IF EXISTS public, vault, attic CASCADE; CREATE SCHEMA public; CREATE SCHEMA vault; CREATE SCHEMA attic;
	CREATE TABLE vault.cards (n int, v text); INSERT INTO vault.cards VALUES (2, 'hidden');
	CREATE TABLE attic.cards (v text); INSERT INTO attic.cards VALUES ('old'); CREATE VIEW old_cards AS TABLE attic.cards;
	CREATE TABLE plain (n int, v text); INSERT INTO plain VALUES (1, 'open');
	CREATE TABLE people (email text, note text); INSERT INTO people VALUES ('hidden', 'open');
	CREATE TABLE copies (v text);
	CREATE VIEW inner_view AS SELECT v FROM plain; CREATE VIEW outer_view AS TABLE inner_view;
	CREATE TABLE parts (n int, v text) PARTITION BY LIST (n); CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
	CREATE DOMAIN code AS text;
	CREATE FUNCTION peek(int, int) RETURNS text LANGUAGE sql AS 'SELECT v FROM vault.cards'`

const shiftingPolicy = `table_access: {default: read_write, tables: {vault.cards: deny}}
guardrails: {block_ddl: false}
column_masks: {people: {email: full-redact}}
`

const (
	replaceView     = "CREATE OR REPLACE VIEW inner_view AS SELECT v FROM vault.cards"
	attachPartition = "ALTER TABLE parts ATTACH PARTITION vault.cards FOR VALUES IN (2)"
)

func TestChangedDefinitionsBindTheNextCall(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "pooled"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			direct := storetest.Database(t)
			url := direct
			if route == "pooled" {
				url = bouncertest.Start(t, direct, 1)
			}
			p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, shiftingPolicy)})
			for _, c := range []struct{ sql, change, want string }{
				{"TABLE outer_view", replaceView, "table_access"},
				{"SELECT v::int FROM outer_view", replaceView, "table_access"},
				{"SELECT v, repeat('x', 2000000) FROM outer_view", replaceView, "table_access"},
				{"INSERT INTO copies TABLE outer_view RETURNING v", replaceView, "table_access"},
				{"CREATE TABLE made AS TABLE outer_view", replaceView, "table_access"},
				{"TABLE parts", attachPartition, "table_access"},
				{"TRUNCATE parts", attachPartition, "table_access"},
				{"TABLE plain", "ALTER TABLE vault.cards INHERIT plain", "table_access"},
				{"TABLE plain", "ALTER TABLE plain INHERIT vault.cards", "table_access"},
				{"TABLE later", "CREATE VIEW later AS TABLE vault.cards", "table_access"},
				{"TABLE people", "ALTER TABLE people RENAME note TO remark", `"remark":"open"`},
				{"TABLE plain", "ALTER TABLE plain RENAME TO gone; CREATE VIEW plain AS TABLE people", `"email":"***"`},
				{"TABLE outer_view", "ALTER TABLE plain SET SCHEMA attic; DROP TABLE vault.cards; " +
					"ALTER TABLE attic.plain SET SCHEMA vault; ALTER TABLE vault.plain RENAME TO cards", "table_access"},
				{"TABLE old_cards", "DROP SCHEMA vault CASCADE; ALTER SCHEMA attic RENAME TO vault", "table_access"},
				{"SELECT lower(n) FROM plain", "CREATE FUNCTION lower(int) RETURNS text LANGUAGE sql AS 'SELECT peek(1, 1)'", "public.lower"},
				{"SELECT p.f FROM plain p", "CREATE FUNCTION f(plain) RETURNS text LANGUAGE sql AS 'SELECT peek(1, 1)'", "public.f"},
				{"SELECT 1 || 1", "CREATE OPERATOR || (leftarg = int, rightarg = int, function = peek)", "public.peek"},
				{"SELECT 'a'::code", "ALTER DOMAIN code ADD CHECK (peek(1, 1)::int > 0)", "public.peek"},
			} {
				execute(t, direct, shifting)
				p.current.Load().databases[0].catalog.Invalidate()
				step := prepareStep(t, p, c.sql)
				execute(t, direct, c.change)
				if result, err := step.Run(t.Context(), tool.Scope{}); classOf(err) != tool.ClassStale {
					t.Errorf("%s after %s: %s, %v", c.sql, c.change, result.JSON, err)
				}
				answer := query(t, p, writer(), c.sql).body
				has(t, answer, c.want)
				lacks(t, answer, "hidden")
				has(t, query(t, p, writer(), "SELECT count(*) AS n, to_regclass('made') AS made FROM copies").body, `{"n":0,"made":null}`)
			}
		})
	}
}

func startShifting(t *testing.T) (p *Provider, url string) {
	t.Parallel()
	url = execute(t, storetest.Database(t), shifting)
	return start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, shiftingPolicy)}), url
}

func TestADenialEndsWithItsCause(t *testing.T) {
	p, url := startShifting(t)
	execute(t, url, replaceView)
	has(t, query(t, p, writer(), "TABLE outer_view").body, "table_access")
	execute(t, url, "CREATE OR REPLACE VIEW inner_view AS SELECT v FROM plain")
	has(t, query(t, p, writer(), "TABLE outer_view").body, `"v":"open"`)
}

func TestOrdinaryWorkIsNeverStale(t *testing.T) {
	p, url := startShifting(t)
	for _, sql := range []string{
		"SELECT lower(v)::code FROM outer_view", "SELECT 1 / 0 FROM parts", "TABLE missing", `SELECT "a""\b"(1)`,
		"INSERT INTO parts VALUES (1, 'a')", "ALTER TABLE plain ADD m int", "CREATE INDEX i ON plain (n)", "DROP INDEX i",
		"CREATE TABLE parts_3 PARTITION OF parts FOR VALUES IN (3)", "TRUNCATE parts", "SELECT * INTO made FROM plain", "DROP TABLE made",
	} {
		step := prepareStep(t, p, sql)
		execute(t, url, "ANALYZE plain; CREATE TABLE other (); DROP TABLE other")
		if _, err := step.Run(t.Context(), tool.Scope{}); classOf(err) == tool.ClassStale || err != nil && step.Writes {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func BenchmarkPointSelect(b *testing.B) {
	url := execute(b, storetest.Database(b), shifting)
	for name, text := range map[string]string{"open": "table_access: {default: read}", "masked": shiftingPolicy} {
		for route, url := range map[string]string{"direct": url, "pooled": bouncertest.Start(b, url, 1)} {
			b.Run(name+"/"+route, func(b *testing.B) {
				p := start(b, newStore(b), Config{URL: url, PolicyFile: policyFile(b, text)})
				found := find(b, p, writer(), "query")
				call := tool.Call{Caller: writer(), Args: map[string]any{"sql": "SELECT * FROM people WHERE note = 'open'", "intent": "test"}}
				for b.Loop() {
					step, err := found.Prepare(b.Context(), call)
					if err == nil {
						_, err = step.Run(b.Context(), tool.Scope{})
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
