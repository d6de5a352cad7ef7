package e2e

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

// export has the lines of Audit's CSV, newest first, each with its cells by column.
func (v *visitor) export() doc {
	v.t.Helper()
	records, err := csv.NewReader(strings.NewReader(v.open("/audit/export").is(200).body)).ReadAll()
	must(v.t, err)
	var lines []object
	for _, record := range records[1:] {
		cells := object{}
		for i, name := range records[0] {
			cells[name] = record[i]
		}
		lines = append(lines, cells)
	}
	return parse(v.t, encode(lines))
}

func (v *visitor) newestLine() doc { return v.export().at("0") }

// wantPlansInAudit follows a retry of the waiting plan, and its approval.
func (r releasedSite) wantPlansInAudit(srv *server) {
	lines := srv.visitor().open("/audit").signIn("ada").visitor.export()
	lines.find("rule", "repeated").want("plan_id", r.facts.text("waiting_plan")).want("result", "approved")
	lines.find("result", "rejected").want("plan_id", r.facts.text("rejected_plan")).want("plan_reason", "Nobody knows her").want("record_ids", "eve")
}

// serveNamedShop has a database with a name, which holds a write of two rows and gives up on a lock at once.
func serveNamedShop(s *site) (srv *server, db shop, a agent) {
	db = s.addShop()
	s.file("policy.yaml", `
databases:
  - name: shop
    url: "${SHOP_URL}"
    table_access: {default: read_write, tables: {cards: deny}}
    labels: {untrusted_columns: [public.orders.note]}
    limits: {lock_timeout_ms: 20, max_affected_rows: 1}
`)
	s.person("root", "platform.admin")
	token := s.token("root", "sql.write,base.user", "--label", "Bookkeeper")
	srv = s.with("SHOP_URL="+s.setting("GATEHOUSE_SQL_URL"), "GATEHOUSE_SQL_URL=").serve()
	return srv, db, srv.session(token)
}

func TestAuditHasWhatACallWasAbout(t *testing.T) {
	t.Parallel()
	srv, db, a := serveNamedShop(newSite(t))
	v := srv.manage("/audit").visitor

	party := content(a.call("party__create", object{"name": "Acme GmbH"}), false).text("value.id")
	v.newestLine().want("record_ids", party)
	a.call("party__get", object{"id": party})
	v.newestLine().want("record_ids", party)
	wantWords(t, v.open("/audit").lines()[0], party)
	ids := content(a.call("party__bulk_create", object{"rows": []object{{"name": "A"}, {"name": "B"}}}), false).at("value.ids").items()
	v.newestLine().want("record_ids", ids[0].value.(string)+" "+ids[1].value.(string))

	update := object{"sql": "UPDATE products SET name = $1 WHERE id < $2", "params": []any{"<A & B>", 3}, "intent": "Rename"}
	plan := a.propose("query", update)
	holder := db.connect()
	_, err := holder.Exec(t.Context(), "BEGIN; SELECT FROM products FOR UPDATE")
	must(t, err)
	refusal := v.open(plan.text("review_url")).form("Approve").submit().is(409).says("Another transaction holds the rows", "Try again shortly").text()
	wantNoWords(t, refusal, "Reject it", "no longer what was shown")
	v.newestLine().want("result", "held").want("decided_by", "").want("decided_at", "").want("rows_affected", "0").
		want("params", `["<A & B>",3]`).want("plan_id", plan.text("plan_id")).want("database", "shop")
	wantWords(t, v.open("/audit?person=ROOT").lines()[0], "on shop", "held still waits")
	wantNoWords(t, v.open("/audit?show=all").text(), "approved")

	_, err = holder.Exec(t.Context(), "COMMIT")
	must(t, err)
	v.open(plan.text("review_url")).form("Approve").submit().says("Approved by root")
	v.newestLine().want("result", "approved").want("rows_affected", "2").want("error", "")
	content(a.call("query", update), false).has("repeat_of")
	v.newestLine().want("result", "approved").want("rule", "repeated").want("rows_affected", "").want("plan_id", plan.text("plan_id"))

	header, _, _ := strings.Cut(v.open("/audit/export").body, "\n")
	wantList(t, slices.Collect(strings.SplitSeq(header, ",")), "time id event_type person agent credential_id what detail database tenant tables intent "+
		"decision rule reason result decided_by rows_returned rows_affected error params record_ids plan_id decided_at plan_reason profile")
}

func TestTryingAStatementTellsTheTruth(t *testing.T) {
	t.Parallel()
	srv, db, a := serveNamedShop(newSite(t))
	blank := srv.manage("/manage/policy")
	try := func(sql string) page { return blank.form("Try it").set("statement", sql).submit().is(200) }

	try("SELECT * FROM products").says("It would run")
	try("SELECT note FROM orders").says("It would run", "public.orders.note", "contained")
	for sql, words := range map[string][]string{
		"select * from nosuch":                         {"It would fail", "does not exist"},
		"UPDATE products SET price = 0 WHERE id > 1":   {"Held.", "Rule max_affected_rows", "Update 2 rows"},
		"UPDATE products SET name = NULL WHERE id = 1": {"It would fail", "not-null"},
		"INSERT INTO orders (note) VALUES ('a')":       {"Only a real call", "containment", "No agent is contained"},
		"SELECT * FROM cards":                          {"Denied.", "Rule " + a.denied("table_access", "SELECT * FROM cards").text("policy_rule")},
	} {
		wantNoWords(t, try(sql).says(words...).text(), "It would run")
	}
	db.wantRows("products WHERE price > 0", 3)
	a.query("SELECT note FROM orders")
	try("DELETE FROM products WHERE id = 1").says("1 agent is contained now")

	try("ALTER ROLE x PASSWORD 'hunter2'")
	log := srv.auditLog().String()
	wantWords(t, log, "statement_tried", "select * from nosuch", "ALTER ROLE x")
	wantNoWords(t, log, "hunter2")
}

func TestAuditAndTryInTheBrowser(t *testing.T) {
	t.Parallel()
	srv, db, a := serveNamedShop(newSite(t))
	b := newBrowser(t).open(srv.url + "/manage/policy").signIn("root")
	b.fill("Statement", "UPDATE products SET price = 0 WHERE id > 1").press("Try it").sees("Held.").fits("try-held")
	b.fill("Statement", "select * from nosuch").press("Try it").sees("It would fail").fits("try-fails")

	a.call("party__create", object{"name": "Acme GmbH"})
	update := object{"sql": "UPDATE products SET price = $1 WHERE id > 0", "params": []any{5}, "intent": "One price for all"}
	plan := a.propose("query", update)
	a.propose("query", update)
	_, err := db.connect().Exec(t.Context(), "BEGIN; SELECT FROM products FOR UPDATE")
	must(t, err)
	b.open(plan.text("review_url")).press("Approve").sees("Try again shortly").fits("plan-locked")
	b.press("Home").fits("home-done").press("Audit").sees("a retry", "still waits").fits("audit-retry")
	b.press("query").press("The call that made the plan").sees("did not go through", "still waits", "Parameters: [5]").fits("audit-refused")
}
