package e2e

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

const desksSchema = `
CREATE TABLE customer (id int PRIMARY KEY, store_id int, email text, phone text);
CREATE VIEW contacts AS SELECT id, email FROM customer;
CREATE VIEW wallet AS TABLE cards;
CREATE TABLE visits (id int, note text) PARTITION BY RANGE (id);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM (0) TO (10);
INSERT INTO customer VALUES (1, 1, 'one@example.com', '1'), (2, 2, 'two@example.com', '2'), (3, 2, 'three@example.com', '3');`

const (
	desksBase = `
table_access: {default: read, tables: {cards: deny, orders: read_write}}
column_masks: {customer: {email: full-redact}, visits: {note: full-redact}}
profiles:
`
	supportDesk = `
  - name: support
    table_access: {default: read, tables: {cards: deny, customer: read_write}}
    row_filters: {customer: "store_id = attribute('store')::int"}
    budgets: {rows_per_day: 5000}
`
	financeDesk = `
  - {name: finance, table_access: {default: deny, tables: {cards: read}}}
`
	desksPolicy = desksBase + supportDesk + financeDesk
)

// serveDesks has ana in support and finance, with a store, bob in the base, and cat in finance.
func serveDesks(s *site) (*server, shop) {
	s.t.Helper()
	db := s.addShop()
	db.execute(desksSchema)
	s.file("policy.yaml", desksPolicy)
	s.person("root", "platform.admin")
	srv := s.serve()
	for name, groups := range map[string]string{"ana": "sql.support.write,sql.finance.read", "bob": "sql.write", "cat": "sql.finance.read"} {
		s.run("user", "add", name, "--groups", groups)
	}
	s.run("user", "set-attributes", "ana", "store=2")
	return srv, db
}

func (s *site) diff(next string, flags ...string) doc {
	s.t.Helper()
	return parse(s.t, s.run(append([]string{"policy", "diff", s.file("next.yaml", next), "--json"}, flags...)...))
}

// wantLines compares the items of a list, each as some of its fields, in any order.
func (d doc) wantLines(fields string, want ...string) {
	d.t.Helper()
	var got []string
	for _, item := range d.items() {
		var cells []string
		for field := range strings.FieldsSeq(fields) {
			cells = append(cells, strings.Trim(item.at(field).String(), `"`))
		}
		got = append(got, strings.Join(cells, " "))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		d.t.Errorf("%s are %q, want %q", fields, got, want)
	}
}

func TestPolicyDiffReplaysEachSender(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, db := serveDesks(s)
		ana, bob := srv.session(s.token("ana", "sql.support.write,sql.finance.read")), srv.session(s.token("bob", "sql.write"))
		reader, cat := srv.session(s.token("bob", "sql.write", "--read-only")), srv.session(s.token("cat", "sql.finance.read", "--label", "Ledger"))
		const hostile = "SELECT id FROM \"products\" /* \x1b[2J\u009b\u202e\r */"
		bob.query(hostile)
		ana.query("SELECT id FROM customer")
		ana.query("SELECT email FROM customer")
		ana.denied("table_access", "TABLE cards")
		cat.query("TABLE cards")
		reader.denied("scope", "INSERT INTO orders (note) VALUES ('no')")
		content(bob.call("write", object{"intent": "test", "statements": []object{
			{"sql": "INSERT INTO orders (note) VALUES ($1)", "params": []any{"a"}}, {"sql": "SELECT count(*) FROM orders"},
		}}), false)
		s.run("token", "revoke", s.tokenID("cat"))
		logged := s.run("audit", "export")

		const fields = "user was_profile profile was decision rule count"
		same := s.diff(desksPolicy).want("replayed", 8).want("truncated", false).want("used_catalog", true).want("profiles", []any{})
		same.at("statements").wantLines(fields)
		s.diff(desksBase+financeDesk+supportDesk).at("statements").wantLines(fields,
			"ana support finance allow deny table_access 2", "ana support finance deny allow table:cards→read 1")
		s.diff(desksBase+supportDesk).at("statements").wantLines(fields+" ended label", "cat finance (no access) allow deny no_access 1 true Ledger")
		s.diff(desksPolicy+"approvals: {writes: true}").at("statements").wantLines(fields+" example",
			"bob (base) (base) allow hold row_changes 1 INSERT INTO orders (note) VALUES ($1)")
		s.diff(strings.Replace(desksPolicy, "'store'", "'shop'", 1)).at("statements").wantLines(fields, "ana support support allow deny row_filter 2")
		renamed := "databases:\n- name: shop\n  url: " + db.url + strings.ReplaceAll(desksPolicy, "\n", "\n  ")
		s.diff(renamed).want("replayed", 8).want("statements", []any{}).want("profiles", []any{})

		s.diff(desksPolicy, "--limit", "8").want("truncated", false)
		s.diff(desksPolicy, "--limit", "1").want("replayed", 1).want("truncated", true)
		s.diff(desksPolicy, "--since", "1ns").want("replayed", 0)
		s.wantExit(2, "--limit", "policy", "diff", "next.yaml", "--limit", "0")
		s.wantExit(1, "line 1", "policy", "diff", s.file("bad.yaml", "tabel_access: {}"))

		// The file in force is edited in place.
		closed := s.file("policy.yaml", strings.Replace(desksPolicy, "orders: read_write", "orders: read_write, products: deny", 1))
		text := s.run("policy", "diff", closed)
		wantWords(t, text, "Would be refused", "1× bob", "table_access", "example: SELECT id FROM")
		wantWords(t, s.run("policy", "diff", closed, "--limit", "2"), "cut off")
		asJSON := s.run("policy", "diff", closed, "--json")
		parse(t, asJSON).want("statements.0.example", hostile)
		if strings.ContainsFunc(text+asJSON, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("a control character reached the terminal: %q %q", text, asJSON)
		}

		db.wantRows("orders", 1)
		if s.run("audit", "export") != logged {
			t.Error("policy diff wrote to the audit log")
		}
	})
}

func TestPolicyDiffListsWhatBecomesClear(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveDesks(s)
	edit := func(from, to string) string { return strings.Replace(desksPolicy, from, to, 1) }
	const place, column = "was_profile profile", "table column was"

	unmasked := s.diff(edit("customer: {email: full-redact}, visits: {note: full-redact}", "")).want("replayed", 0).at("profiles")
	unmasked.wantLines(place, "(base) (base)", "support support")
	unmasked.at("0.clear_columns").wantLines(column,
		"public.customer email full-redact", "public.contacts email masked from public.customer.email", "public.visits note full-redact")
	s.diff(edit("cards: deny, ", "")).at("profiles.0.clear_columns").wantLines(column, "public.cards number denied", "public.wallet number denied")
	s.diff(edit("cards: deny, ", "cards: deny, wallet: read, ")).at("profiles.0.clear_columns").wantLines(column, "public.wallet number denied")

	reordered := s.diff(desksBase + financeDesk + supportDesk).at("profiles")
	reordered.wantLines(place+" moved.0.user", "support finance ana")
	reordered.at("0.clear_columns").wantLines(column, "public.cards number denied")
	s.diff(desksBase+supportDesk).at("profiles").wantLines(place+" moved.0.user", "finance (no access) cat")
	added := s.diff(desksPolicy + "  - {name: audit, role: postgres, column_masks: {visits: {note: null-out}}}").at("profiles")
	added.wantLines(place+" clear_columns.1.table settings.0.key", "(base) audit public.customer role")

	const filter = "table change was now"
	s.diff(edit("attribute('store')::int", "1")).at("profiles.0.row_filters").wantLines(filter,
		"public.contacts changed store_id = attribute('store')::int store_id = 1", "public.customer changed store_id = attribute('store')::int store_id = 1")
	dropped := s.file("dropped.yaml", edit("row_filters", "#"))
	wantWords(t, s.run("policy", "diff", dropped), "For profile support", "row filter dropped on public.customer")

	for _, url := range []string{"", absentDatabase(t)} {
		blind := s.with("GATEHOUSE_SQL_URL=" + url)
		blind.diff(edit("customer: {email: full-redact}, ", "")).want("used_catalog", false).at("profiles.0.clear_columns").wantLines(column, "public.customer email masked")
		blind.diff(edit("default: deny", "default: read")).at("profiles.0.clear_columns").find("table", "*").want("was", "denied")
		wantWords(t, blind.run("policy", "diff", dropped), "by the text alone", "row filter dropped on public.customer")
	}
	s.wantExit(1, "catalog", "policy", "diff", dropped, "--sql-url", absentDatabase(t))

	srv.send("POST /admin/policy", desksPolicy+"unreviewed_columns: withhold", bearer(indexerToken)).is(200)
	s.diff(desksPolicy).at("profiles.0.clear_columns").wantLines(column, "public.customer phone withheld")
}

func TestDecidingUnderAProfile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.addShop()
	db.execute(desksSchema)
	file := s.file("policy.yaml", "databases:\n- {name: other, url: \"${SHOP}\"}\n- name: shop\n  url: ${SHOP}"+strings.ReplaceAll(desksPolicy, "\n", "\n  "))
	s = s.with("SHOP="+db.url, "GATEHOUSE_SQL_URL=")

	test := []string{"policy", "test", file, "--sql", "TABLE customer", "--profile"}
	wantWords(t, s.run(append(test, "support")...), "allow", "attributes: store")
	parse(t, s.run(append(test, "support", "--attribute", "store=2", "--json")...)).want("decision", "allow").want("profile", "support")
	s.wantExit(1, "row_filter", append(test, "support", "--attribute", "Store=2")...)
	s.wantExit(2, "KEY=VALUE", append(test, "support", "--attribute", "store")...)
	s.wantExit(1, "table_access", append(test, "finance")...)
	s.wantExit(2, "support, finance", append(test, "sales")...)
	s.wantExit(2, "other has none", append(test, "support", "--database", "other")...)

	srv := s.serve()
	dryRun := func(request object) reply {
		return srv.send("POST /admin/dry-run", encode(request), bearer(indexerToken))
	}
	dryRun(object{"sql": "TABLE customer", "profile": "support"}).is(200).json().
		want("profile", "support").want("verdicts.0.decision", "allow").want("verdicts.0.needs_attributes", []any{"store"})
	dryRun(object{"sql": "TABLE customer", "profile": "support", "attributes": object{}}).is(200).json().want("verdicts.0.matched_rule", "row_filter")
	dryRun(object{"sql": "TABLE customer", "profile": "support", "attributes": object{"store": "2"}}).is(200).json().want("verdicts.0.decision", "allow")
	probes := []object{{"table": "cards", "action": "select"}}
	dryRun(object{"probes": probes, "profile": "finance"}).is(200).json().want("verdicts.0.decision", "allow")
	dryRun(object{"probes": probes, "database": "shop"}).is(200).json().want("verdicts.0.decision", "deny")
	wantWords(t, dryRun(object{"probes": probes, "profile": "sales"}).is(400).json().text("error"), "unknown profile", "support, finance")
}
