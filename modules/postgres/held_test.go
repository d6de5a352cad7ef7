package postgres

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const stock = `CREATE TABLE items (id serial PRIMARY KEY, name varchar(9) UNIQUE, price numeric(6,2) DEFAULT 1, tags text[]);
	INSERT INTO items (name, price) VALUES ('a', 1), ('b', 2), ('c', 3);
	CREATE TABLE feed (name text, price int); INSERT INTO feed VALUES ('a', 10), ('z', 20);
	CREATE VIEW cheap AS SELECT id, price FROM items WHERE price < 3;
	CREATE TABLE parts (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
	CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1); CREATE TABLE parts_rest PARTITION OF parts DEFAULT;
	INSERT INTO parts VALUES (1, 0), (2, 0);
	CREATE TABLE notes (item int REFERENCES items ON DELETE CASCADE, text text);
	CREATE UNIQUE INDEX ON notes (lower(text)) WHERE item > 0; INSERT INTO notes VALUES (1, 'Hi');
	CREATE SEQUENCE tally; CREATE FUNCTION tick() RETURNS int8 LANGUAGE sql AS $$SELECT nextval('tally')$$`

const stockPolicy = `table_access: {default: read_write}
guardrails: {block_ddl: false}
functions: {allow: [tick]}
`

func startStock(t *testing.T, more string) (p *Provider, url string) {
	t.Parallel()
	url = execute(t, storetest.Database(t), stock)
	return start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, stockPolicy+more)}), url
}

func prepareStep(t testing.TB, p *Provider, sql string, params ...any) tool.Step {
	t.Helper()
	args := encode(t, map[string]any{"sql": sql, "params": append([]any{}, params...), "intent": "test", "idempotency_key": "k"})
	step, err := prepare(t, find(t, p, writer(), "query"), writer(), args)
	if err != nil || step.Denial != nil {
		t.Fatalf("%s: %v %v", sql, err, step.Denial)
	}
	return step
}

func preview(t *testing.T, step tool.Step) tool.Effect {
	t.Helper()
	effect, err := step.Preview(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return effect
}

func approve(t *testing.T, step tool.Step, effect tool.Effect) (tool.Result, error) {
	return step.Run(t.Context(), tool.Scope{AuditID: "ID", Approval: &tool.Approval{Approver: "boss", Witness: effect.Witness, Effect: &effect}})
}

func classOf(err error) string {
	if e, ok := errors.AsType[*tool.Error](err); ok {
		return e.Class
	}
	return fmt.Sprint(err)
}

func TestPreviewThenApprove(t *testing.T) {
	p, url := startStock(t, "")
	for _, c := range []struct {
		sql, want string
		params    []any
	}{
		{"UPDATE items SET price = price * 1.111 WHERE id < 3; -- why",
			"Update 2 rows in public.items [id price (before) price (after)] [[1 1.00 1.11] [2 2.00 2.22]]", nil},
		{"UPDATE items SET tags = $1, name = $2 WHERE id = ANY($3) RETURNING $4::int", "[[1 a NULL NULL {x}]]", []any{[]any{"x"}, nil, []any{1}, 4}},
		{"UPDATE items SET (name, price) = ('q', DEFAULT), tags[1] = now() WHERE id = 2", `[[2 b q 2.00 1.00 NULL {"2`, nil},
		{"UPDATE items SET (name, price) = (SELECT name, price FROM feed WHERE price = 20) WHERE id = 2", "[[2 b z 2.00 20.00]]", nil},
		{"UPDATE items i SET price = f.price FROM feed f, generate_series(1, 3) WHERE f.name = i.name", "Update 1 row in public.items [id price (before) price (after)] [[1 1.00 10.00]]", nil},
		{"UPDATE items SET price = random(), name = now()::date::text::char(4) WHERE public.items.id = 1", "Update 1 row", nil},
		{"WITH items AS (SELECT 3 AS n) UPDATE items i SET price = n FROM items WHERE id = n", "[[3 3.00 3.00]]", nil},
		{"UPDATE items SET price = 0 WHERE id IN (SELECT id FROM items ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)", "[[1 1.00 0.00]]", nil},
		{`UPDATE items SET name = CASE WHEN name ILIKE 'A%' THEN trim(both 'x' from substring(name from 1 for 2)) || '\''' ELSE coalesce(name, '') END,
			price = -(price - 3) * CAST('2' AS int) + extract(day FROM date '2026-01-02' + interval '1 day')
			WHERE NOT (id BETWEEN 2 AND 3 OR tags IS NOT NULL) AND name IS DISTINCT FROM 'q' AND '{"a":1}'::jsonb ->> 'a' IN ('1', '2')
			AND current_timestamp AT TIME ZONE 'UTC' > '2000-01-01'::timestamp AND id != ALL (ARRAY[-5, 6]) AND (id, 1) = (1, 1)
			AND EXISTS (SELECT count(*) FILTER (WHERE true), rank() OVER (ORDER BY f.name DESC) FROM feed f LEFT JOIN notes n ON n.text = f.name GROUP BY f.name)`,
			`[[1 a a\' 1.00 7.00]]`, nil},
		{"WITH d AS (DELETE FROM feed WHERE price = 10 RETURNING *) INSERT INTO feed TABLE d", "Delete 1 row and insert 1 row in public.feed", nil},
		{"EXPLAIN ANALYZE DELETE FROM feed WHERE price = 20", "Delete 1 row in public.feed [name price] [[z 20]]", nil},
		{"SELECT id FROM items FOR UPDATE", "Change no rows in public.items", nil},
		{"UPDATE items SET price = tick() WHERE id = 2", "Update 1 row", nil},
		{"UPDATE items SET price = 0 WHERE id = 99", "Change no rows in public.items", nil},
		{"UPDATE cheap SET price = 0 FROM feed WHERE id = 2", "Update 1 row in public.cheap [id price (before) price (after)] [[2 2.00 0.00]]", nil},
		{"UPDATE parts SET id = id + 2 WHERE n = 0", "[id (before) id (after)] [[1 3] [2 4]]", nil},
		{"UPDATE feed SET price = 0 WHERE name = 'z'", "[name price (before) price (after)] [[z 20 0]]", nil},
		{"DELETE FROM ONLY items USING feed WHERE feed.name = items.name", "[id name price tags] [[1 a 1.00 NULL]] Foreign keys also delete or change rows of public.notes", nil},
		{"INSERT INTO items (name, price) VALUES ('x', '5'), ($1, DEFAULT)", "[name price] [[x 5.00] [y 1.00]]", []any{"y"}},
		{"INSERT INTO items VALUES (9, 'x')", "Insert 1 row in public.items [id name] [[9 x]]", nil},
		{"INSERT INTO items DEFAULT VALUES", "[id name price tags] [[4 NULL 1.00 NULL]]", nil},
		{"INSERT INTO feed SELECT * FROM feed ORDER BY 1 LIMIT 1", "[name price] [[a 10]]", nil},
		{"INSERT INTO feed SELECT gen_random_uuid(), n FROM generate_series(1, 50) n", "Insert 50 rows", nil},
		{"INSERT INTO items (name, price) TABLE feed ON CONFLICT (name) DO UPDATE SET price = items.price + excluded.price",
			"Update 1 row and insert 1 row in public.items [action id name price (before) price (after)]", nil},
		{"INSERT INTO items AS i (name) VALUES ('b') ON CONFLICT ON CONSTRAINT items_name_key DO UPDATE SET price = excluded.price WHERE i.id = 2", " 2.00 1.00]]", nil},
		{"INSERT INTO notes VALUES (1, 'HI'), (1, 'new') ON CONFLICT DO NOTHING", "[[1 new]]", nil},
		{"INSERT INTO notes VALUES (2, 'HI') ON CONFLICT (lower(text)) WHERE item > 0 DO UPDATE SET item = excluded.item", "Update 1 row in", nil},
		{"MERGE INTO feed USING generate_series(1, 10) n ON price = n WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES ('n', n)",
			"Delete 1 row and insert 9 rows in public.feed [action name price] [[delete a 10] [insert n 1]", nil},
		{"MERGE INTO items i USING feed f ON f.name = i.name WHEN MATCHED AND f.price > 99 THEN DELETE WHEN MATCHED THEN UPDATE SET price = f.price " +
			"WHEN NOT MATCHED THEN INSERT (name, price) VALUES (name, price)", "[update 1 a NULL 1.00 10.00]", nil},
	} {
		if strings.HasPrefix(c.sql, "MERGE") && versionOf(t, url) < 15 {
			continue
		}
		t.Run(c.sql, func(t *testing.T) {
			execute(t, url, `TRUNCATE items, feed, parts, notes RESTART IDENTITY; INSERT INTO items (name, price) VALUES ('a', 1), ('b', 2), ('c', 3);
				INSERT INTO feed VALUES ('a', 10), ('z', 20); INSERT INTO parts VALUES (1, 0), (2, 0); INSERT INTO notes VALUES (1, 'Hi')`)
			step := prepareStep(t, p, c.sql, c.params...)
			e := preview(t, step)
			got := e.Summary
			if e.Sample != nil {
				got += fmt.Sprint(" ", e.Sample.Columns, e.Sample.Rows)
			}
			has(t, got+" "+e.Warning, c.want)
			result, err := approve(t, step, e)
			if err != nil || e.RowCount == nil || result.RowsAffected != *e.RowCount || e.Statement != c.sql || len(e.Params) != len(c.params) {
				t.Errorf("%s changed %d rows: %v", encode(t, e), result.RowsAffected, err)
			}
		})
	}
}

func TestPreviewRefusesWhatCannotSucceed(t *testing.T) {
	p, _ := startStock(t, "")
	for sql, class := range map[string]string{
		"UPDATE items SET nope = 1 WHERE id = 1":                 "42703",
		"UPDATE items SET price = 'x' WHERE id = 1":              "22P02",
		"UPDATE items SET price = true WHERE id = 1":             "42804",
		"UPDATE items SET price = 1 / (id - 1) WHERE id = 1":     "22012",
		"INSERT INTO items (name) VALUES ('far too long')":       "22001",
		"DELETE FROM missing WHERE id = 1":                       "42P01",
		"DELETE FROM items WHERE id = $1":                        "08P01",
		"WITH d AS (DELETE FROM items WHERE nope = 1) SELECT 1 ": "42703",
	} {
		if _, err := prepareStep(t, p, sql).Preview(t.Context()); classOf(err) != class {
			t.Errorf("%s: got %v, want %s", sql, err, class)
		}
	}
}

func TestApprovalChecksTheRows(t *testing.T) {
	p, url := startStock(t, "")
	for _, c := range []struct{ sql, meanwhile, want string }{
		{"UPDATE items SET tags = '{x}' WHERE price = 1", "UPDATE items SET price = 3 - price WHERE id < 3", tool.ClassConflict},
		{"UPDATE items SET tags = '{x}' WHERE id = 1", "UPDATE items SET name = 'new' WHERE id = 1", tool.ClassConflict},
		{"UPDATE items SET tags = '{x}' WHERE id > 2", "INSERT INTO items DEFAULT VALUES", tool.ClassConflict},
		{"UPDATE items SET tags = ARRAY[f.name] FROM feed f WHERE id = 1 AND f.price = 20", "UPDATE feed SET name = 'x'", tool.ClassConflict},
		{"INSERT INTO notes (text) SELECT name FROM feed", "UPDATE feed SET name = 'y'", tool.ClassConflict},
		{"DELETE FROM feed WHERE price > 0", "INSERT INTO feed VALUES ('n', 1)", tool.ClassConflict},
		// The write picks another row than its trial did, on the same data.
		{"UPDATE items SET tags = '{x}' WHERE id = (SELECT tick())", "SELECT", tool.ClassConflict},
		{"UPDATE items SET price = 7 WHERE id = 1", "UPDATE items SET price = 8 WHERE id = 2", "<nil>"},
	} {
		step := prepareStep(t, p, c.sql)
		e := preview(t, step)
		execute(t, url, c.meanwhile)
		if _, err := approve(t, step, e); classOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", c.sql, err, c.want)
		}
	}
	has(t, query(t, p, writer(), "SELECT count(tags) AS tagged, (SELECT count(*) FROM feed) AS fed FROM items").body, `{"tagged":0,"fed":3}`)
}

func TestMaxAffectedRows(t *testing.T) {
	p, _ := startStock(t, "limits: {max_affected_rows: 2}")
	for sql, held := range map[string]bool{
		"UPDATE items SET price = 9 WHERE id > 0":                                                   true,
		"WITH u AS (UPDATE items SET price = 9 WHERE id > 0) SELECT 1":                              true,
		"WITH u AS (UPDATE items SET price = 9 WHERE id > 1) UPDATE parts SET n = 1 WHERE id = 1":   true,
		"EXPLAIN ANALYZE UPDATE items SET price = 9 WHERE id > 0":                                   true,
		"UPDATE items SET price = 5 WHERE id > 1":                                                   false,
		"WITH u AS (UPDATE items SET price = 5 WHERE id > 1) SELECT * FROM generate_series(1, 9) n": false,
		"SELECT * FROM items FOR UPDATE":                                                            false,
	} {
		_, err := prepareStep(t, p, sql).Run(t.Context(), tool.Scope{})
		if hold, _ := errors.AsType[*tool.Hold](err); held && (hold == nil || hold.Rule != "max_affected_rows") || !held && err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
	has(t, query(t, p, writer(), "SELECT max(price) FROM items").body, `"5.00"`)
	step := prepareStep(t, p, "DELETE FROM items WHERE id > 0")
	if result, err := approve(t, step, preview(t, step)); err != nil || result.RowsAffected != 3 {
		t.Errorf("the approved write changed %d rows: %v", result.RowsAffected, err)
	}
}

func TestPolicyHolds(t *testing.T) {
	p, _ := startStock(t, "approvals: {row_changes: true}")
	// A section that is left out keeps its value.
	post(t, p.PolicyHandler(), stockPolicy, http.StatusOK)
	step := prepareStep(t, p, "DELETE FROM items WHERE id = 1")
	has(t, encode(t, step.Hold)+encode(t, step.Approvers), `"Rule":"row_changes"`, "public.items", `["sql.approver"]`)
	has(t, post(t, p.DryRunHandler(), `{"sql":"DELETE FROM items WHERE id = 1"}`, http.StatusOK), `"decision":"hold"`, `"matched_rule":"row_changes"`)
}

func TestLostConnections(t *testing.T) {
	p, url := startStock(t, "")
	execute(t, url, `CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';
		CREATE TRIGGER early AFTER DELETE ON feed EXECUTE FUNCTION die();
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON feed INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()`)
	for sql, class := range map[string]string{
		"DELETE FROM feed WHERE price = 10": tool.ClassUnavailable,
		"INSERT INTO feed VALUES ('n', 1)":  tool.ClassUncertain,
	} {
		step := prepareStep(t, p, sql)
		if _, err := step.Preview(t.Context()); classOf(err) != tool.ClassUnavailable {
			t.Errorf("the trial of %s: %v", sql, err)
		}
		if _, err := step.Run(t.Context(), tool.Scope{}); classOf(err) != class {
			t.Errorf("%s: got %v, want %s", sql, err, class)
		}
	}
}
