package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// A twin is one of two databases that differ only in values with equal masks.
// It has one person, since the order of more would depend on where they are stored.
type twin struct {
	provider *Provider
	conn     *pgx.Conn
}

func startTwin(t *testing.T, secret string) twin {
	url := execute(t, storetest.Database(t), fmt.Sprintf(`
		CREATE TYPE place AS (email text, zip int);
		CREATE TABLE people (id int PRIMARY KEY, email text, home place, note text);
		CREATE TABLE original AS SELECT id, %[1]s AS email, (%[1]s, id)::place AS home, '' AS note FROM (VALUES (1)) v (id);
		CREATE TABLE leads AS SELECT 1 AS id, 'm' AS email, ('m', 1)::place AS home;
		CREATE TABLE plain AS SELECT 1 AS id, 'm' AS label`, secret))
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return twin{conn: conn, provider: start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, `
table_access: {default: read_write}
guardrails: {block_unqualified_dml: false}
column_masks: {people: {email: full-redact, home: null-out}}`)})}
}

// observe returns a write's answer and what it stored, which is empty if it was denied.
func (w twin) observe(t *testing.T, sql string) (answer, stored string) {
	if _, err := w.conn.Exec(t.Context(), "SET synchronous_commit = off; DELETE FROM people; INSERT INTO people TABLE original"); err != nil {
		t.Fatal(err)
	}
	got := query(t, w.provider, writer(), sql)
	if answer = regexp.MustCompile(`"auditId":"\w*"`).ReplaceAllString(got.body, ""); got.step.Denial != nil {
		return answer, ""
	}
	if err := w.conn.QueryRow(t.Context(), `
		SELECT ARRAY(SELECT (id, p.note, nullif(p.email, o.email), nullif(p.home::text, o.home::text))
		FROM people p LEFT JOIN original o USING (id) ORDER BY id)::text`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	return answer, stored
}

// write expands the marks in a form. Its items reuse the names of the target and
// its columns, and only some of them have those columns.
func (s statements) write(depth int, form string) string {
	return regexp.MustCompile(`<[a-z]+>`).ReplaceAllStringFunc(form, func(mark string) string {
		forms := map[string][2][]string{
			"<name>": {{"x", "x", "y", "t"}},
			"<list>": {{"", "", "(a)", "(a, b)", "(email)", "(a, email)"}},
			"<ref>":  {{"email", "email", "email", "t.email", "t::text", "(t).email", "t.to_json::text", "(home).email", "(t.*)::text", "'k'"}},
			"<value>": {{"(SELECT max(<ref>::text) FROM <item>)", "(SELECT max(x::text) FROM <item>, concat(<ref>) x)", "(SELECT <ref>::text FROM <item> LIMIT 1)", "<ref>", "'k'"}, {
				"(SELECT <value> FROM <item> LIMIT 1)", "(SELECT 'k' FROM <item> WHERE <value> > 'n' LIMIT 1)",
				"(WITH leads<list> AS (<query>) SELECT <value> FROM leads LIMIT 1)", "(SELECT <value> UNION SELECT <value> ORDER BY 1 LIMIT 1)",
				"(SELECT <ref>::text AS email FROM <item> ORDER BY email LIMIT 1)", "(SELECT <ref>::int::text FROM <item> LIMIT 1)",
			}},
			"<query>": {{
				"SELECT id, email FROM leads", "TABLE plain", "TABLE people", "SELECT (home).*, id FROM leads", "SELECT (l).*, 1 AS n FROM leads l",
				"SELECT 1 AS id, <ref> AS b", "VALUES (1, 'm')", "SELECT v.*, 'm' AS email FROM leads l, LATERAL (VALUES ((a.home).*)) v",
			}, {"SELECT * FROM <item>", "SELECT id, label FROM plain UNION SELECT 2, <value>", "SELECT 1 AS id, <value> AS email"}},
			"<item>": {{
				"leads <name><list>", "plain <name><list>", "people <name><list>", "(<query>) <name><list>", "(<query>) <name><list>",
				"unnest(ARRAY[('m', 1)::place]) <name><list>", "unnest(ARRAY['m']) WITH ORDINALITY <name><list>",
			}, {
				"(leads JOIN plain USING (id)) <name><list>", "(plain p NATURAL JOIN <item>) j<list>", "(<item> CROSS JOIN plain p) j<list>",
				"leads l JOIN <item> ON <value> > 'n'", "leads l CROSS JOIN LATERAL (<query>) <name><list>", "leads l CROSS JOIN (<query>) <name><list>",
			}},
		}[mark]
		if depth > 0 && forms[1] != nil && rapid.Bool().Draw(s.T, "deeper") {
			return s.write(depth-1, s.pick(forms[1]...))
		}
		return s.write(0, s.pick(forms[0]...))
	})
}

func TestWritesDontDependOnMaskedValues(t *testing.T) {
	seedRapid(t)
	t.Parallel()
	a, b := startTwin(t, "'a' || id"), startTwin(t, "'zz' || -id")
	drawn, ran := 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		for range 4 {
			s := statements{rt}
			sql := s.write(2, s.pick(
				"UPDATE people t SET note = <value>",
				"UPDATE people t SET note = <value> FROM plain f WHERE f.id = t.id RETURNING (t).*",
				"UPDATE people t SET note = 'k' FROM <item> WHERE <value> > 'n'",
				"UPDATE people SET note = 'k' RETURNING public.people.email, (SELECT public.people.email FROM <item> LIMIT 1)",
				"DELETE FROM people t WHERE <value> > 'n' RETURNING id",
				"DELETE FROM people t USING <item> WHERE t.id = 1 RETURNING <value>",
				"MERGE INTO people t USING plain s ON s.id = t.id WHEN MATCHED THEN UPDATE SET note = <value>",
				"MERGE INTO people t USING leads s ON <value> > 'n' WHEN NOT MATCHED THEN INSERT (id, note) VALUES (3, <value>)",
				"INSERT INTO people AS t (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET note = <value> RETURNING *",
				"WITH leads<list> AS (<query>), w AS (UPDATE people t SET note = <value> RETURNING *) TABLE w"))
			answerA, storedA := a.observe(t, sql)
			answerB, storedB := b.observe(t, sql)
			if answerA != answerB || storedA != storedB {
				rt.Fatalf("%s\ngives %s and stores %s\n   or %s and stores %s", sql, answerA, storedA, answerB, storedB)
			}
			if drawn++; strings.Contains(answerA, `"rowCount"`) {
				ran++
			}
		}
	})
	if t.Logf("%d writes of %d ran", ran, drawn); ran < drawn/10 {
		t.Error("too few writes ran")
	}
}
