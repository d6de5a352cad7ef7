package postgres

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const helpdesk = `CREATE TABLE tickets (id int, gone int, body text, size int GENERATED ALWAYS AS (length(body)) STORED);
	ALTER TABLE tickets DROP gone;
	CREATE TABLE old_tickets () INHERITS (tickets); CREATE TABLE drafts (body text, id int); CREATE TABLE users (id int, name text);
	CREATE VIEW inbox AS SELECT id, upper(body) AS loud FROM tickets; CREATE MATERIALIZED VIEW kept AS TABLE inbox`

const helpdeskPolicy = "table_access: {default: read}\nlabels: {untrusted_columns: [public.tickets.body]}"

func startHelpdesk(t *testing.T) (*Provider, *pgx.Conn) {
	t.Parallel()
	url := execute(t, storetest.Database(t), helpdesk)
	c, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close(context.Background()) })
	return start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, helpdeskPolicy)}), c
}

func TestLabels(t *testing.T) {
	p, c := startHelpdesk(t)
	for sql, want := range map[string]string{
		"SELECT size FROM old_tickets": "public.tickets.body", "SELECT loud FROM kept": "public.tickets.body",
		"SELECT id FROM kept": "", "SELECT count(*) FROM tickets": "",
	} {
		if got := query(t, p, writer(), sql).step.Untrusted; got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
	has(t, post(t, p.PolicyHandler(), "table_access: {default: read}\nlabels: {untrusted_columns: [tickets.body, tickets.bdy]}", http.StatusOK),
		"`tickets.bdy`, which doesn't exist")
	lacks(t, post(t, p.PolicyHandler(), helpdeskPolicy, http.StatusOK), "warnings")

	// A locked table hides the definitions, and stops no other work.
	if _, err := c.Exec(t.Context(), "BEGIN; LOCK tickets"); err != nil {
		t.Fatal(err)
	}
	p.current.Load().databases[0].catalog.Invalidate()
	has(t, query(t, p, writer(), "SELECT id FROM kept").step.Untrusted, "public.tickets.body")
}

// Postgres records the columns that a view uses, and so checks our name resolution.
func TestLabelsAgreeWithPostgres(t *testing.T) {
	seedRapid(t)
	p, c := startHelpdesk(t)
	db := p.current.Load().databases[0]
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(rt, "") }
		var selection func(depth int) string
		item := func(alias string, depth int) string {
			if depth > 0 && pick("table", "table", "query") == "query" {
				return pick("", "LATERAL ") + "(" + selection(depth-1) + ") " + alias
			}
			return pick("tickets", "drafts", "users") + " " + alias + pick("", "", " (body, other)")
		}
		selection = func(depth int) string {
			value := pick("1", "id", "body", "other", "body", "(1)")
			if depth > 0 && pick("name", "query") == "query" {
				value = "(" + selection(depth-1) + ")"
			}
			from := item("a", depth)
			if join := pick("", "", ", ", " CROSS JOIN ", " NATURAL JOIN "); join != "" {
				from += join + item("b", depth)
			}
			return fmt.Sprintf("SELECT %s AS %s FROM %s%s", value, pick("x", "body"), from, pick("", "", " ORDER BY body"))
		}
		sql := selection(2)
		if _, err := c.Exec(t.Context(), "DROP VIEW IF EXISTS probe; CREATE VIEW probe AS "+sql); err != nil {
			rt.Skip("not a valid query")
		}
		var want bool
		err := c.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_depend d JOIN pg_rewrite w ON w.oid = d.objid
			WHERE w.ev_class = 'probe'::regclass AND refobjid = 'tickets'::regclass AND refobjsubid IN (3, 4))`).Scan(&want)
		verdicts, decideErr := db.decide(t.Context(), false, policy.Request{SQL: sql})
		// In doubt we mark: NATURAL, and a subquery in FROM that isn't lateral.
		doubt := !want && regexp.MustCompile(`NATURAL|(,|JOIN) \(SELECT`).MatchString(sql)
		if err != nil || decideErr != nil || !doubt && want != (verdicts[0].Untrusted != "") {
			rt.Fatalf("%s: Postgres says %t, and we %+v (%v, %v)", sql, want, verdicts[0], err, decideErr)
		}
	})
}
