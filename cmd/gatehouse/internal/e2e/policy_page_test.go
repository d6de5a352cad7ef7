package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const policyTables = "/manage/policy/tables"

func TestPolicyPageShowsEachProfile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, db := serveDesks(s)
	s.token("ana", "sql.support.read")
	s.person("eve", "sql.read")
	srv.visitor().open(policyTables).signIn("eve").is(404)
	srv.visitor().open("/manage/policy/history").signIn("eve").is(404)

	v := srv.manage(policyTables).visitor
	base := v.open(policyTables).says("public.cards deny number denied", "public.orders read_write", "email full-redact", "email from public.customer.email")
	wantNoWords(t, base.says("to review", "public.customer.phone").text(), "store_id =", "pg_class", "customer_pkey")
	v.open(policyTables+"?profile=support").says("sql.support.read ana and 1 agent", "sql.support.approver nobody", "budgets.rows_per_day 5000", "table_access.default read",
		"public.customer read_write Rows of customer where store_id = attribute('store')::int")
	v.open(policyTables + "?profile=sales").is(404).says("no such database or profile")
	v.open(policyTables + "?show=other").is(400)

	db.execute(`ALTER TABLE orders ADD "<b>email" text; DO $$ BEGIN FOR i IN 100..159 LOOP EXECUTE format('CREATE TABLE t%s (id int)', i); END LOOP; END $$`)
	wantNoWords(t, v.open(policyTables+"?show=unreviewed").says("<b>email clear · to review", "phone clear · to review").text(), "public.cards")
	wantNoWords(t, v.open(policyTables+"?q=PUBLIC.T1&page=2").says("26 to 50 of 60", "t125", "t149", "Previous", "Next").text(), "t124", "t150")
	wantNoWords(t, v.open(policyTables+"?q=t1&page=9").says("51 to 60 of 60").text(), "Next")
	v.open(policyTables+"?q=price").says("public.products", "1 to 1 of 1")
	v.open(policyTables + "?q=nothing").says("Nothing matches")

	down := s.with("GATEHOUSE_SQL_URL=" + absentDatabase(t)).serve()
	down.manage(policyTables+"?profile=support").is(503).says("could not be read", "budgets.rows_per_day 5000")
}

func TestPolicyPageShowsWhatElseLimitsAProfile(t *testing.T) {
	t.Parallel()
	srv, _ := serveDesks(newSite(t))
	srv.send("POST /admin/policy", `table_access: {default: read}
claims: {store_id: store}
approvals: {row_changes: true}
labels: {secret_tables: [cards], untrusted_columns: [orders.note]}
unreviewed_columns: withhold`, bearer(indexerToken)).is(200)
	shown := srv.manage(policyTables).says("claims {store_id: store}", "approvals.row_changes true", "labels.secret_tables cards",
		"labels.untrusted_columns orders.note", "phone withheld · to review")
	wantNoWords(t, shown.text(), "nobody has reviewed")
	newBrowser(t).open(srv.url + policyTables).signIn("root").sees("labels.secret_tables").fits("policy-limits")
}

func TestPolicyPageHasTheHistory(t *testing.T) {
	t.Parallel()
	srv, _ := serveDesks(newSite(t))
	post := func(text string) { srv.send("POST /admin/policy", text, bearer(indexerToken)).is(200) }
	post(strings.Replace(desksBase+financeDesk+supportDesk, "5000", "70", 1))
	history := srv.manage("/manage/policy/history").says("From the policy file", "all of it", "+ column_masks.customer.email: full-redact", "From POST /admin/policy",
		`− profiles: ["support","finance"] + profiles: ["finance","support"] − profiles.support.budgets.rows_per_day: 5000 + profiles.support.budgets.rows_per_day: 70`)
	wantNoWords(t, history.text(), "− profiles.finance", "Older")

	for rows := range 10 {
		post(fmt.Sprintf("table_access: {default: read}\nlimits: {max_rows: %d}", rows+1))
	}
	newest := history.visitor.open("/manage/policy/history").says("− limits.max_rows: 9 + limits.max_rows: 10", "− table_access.tables.cards: deny", "Older")
	wantNoWords(t, newest.text(), "all of it", "rows_per_day")
}

func TestTryingAStatementAsAPerson(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, db := serveDesks(s)
	s.run("user", "add", "dan", "--groups", "sql.support.read")
	s.run("user", "add", "eve", "--groups", "crm.user")
	blank := srv.manage("/manage/policy")
	try := func(sender, sql string) page {
		return blank.form("Try it").set("sender", sender).set("statement", sql).submit()
	}
	const update = "UPDATE customer SET phone = 'x' WHERE id > 0"

	try("person:ana", update).says("It would run", "Update 2 rows", "Profile support", "profiles support, finance. The first", "store is 2", "row filter")
	wantNoWords(t, try("person:ana", "TABLE customer").says("It would run").text(), "example.com")
	db.execute("INSERT INTO orders (note) VALUES ('a private note')")
	wantNoWords(t, try("person:bob", "UPDATE orders SET id = note::int WHERE id = 1").says("It would fail", "22P02").text(), "private")
	try("person:dan", "TABLE customer").says("Denied.", "row_filter", "store is missing", "holds the group sql.support.read")
	s.run("user", "add", "sam", "--groups", "sql.support.write")
	try("person:sam", "SELECT 1").says("holds the group sql.support.write", "Budget Not checked here")
	try("person:dan", update).says("Denied.", "Rule scope", "sql.support.write")
	try("person:cat", "TABLE cards").says("It would run", "Profile finance")
	try("person:root", "TABLE cards").says("Denied.", "the base applies")
	wantNoWords(t, try("person:eve", "ALTER ROLE x PASSWORD 'hunter2'").says("Denied.", "no group that opens this database").text(), "It would run")
	wantNoWords(t, try("profile:finance", "TABLE cards").says("It would run").text(), "Not checked here")
	try("profile:support", update).says("Allowed.", "Attributes store", "Try it as a person")
	try("profile:sales", "TABLE cards").is(400).says("support, finance")
	s.run("user", "disable", "cat")
	try("person:cat", "TABLE cards").is(400).says("not active", "TABLE cards")

	db.wantRows("customer WHERE phone = 'x'", 0)
	log := srv.auditLog().String()
	wantWords(t, log, `"action":"statement_tried","as":"ana","profile":"support"`, `"as":"eve"`)
	wantNoWords(t, log, "hunter2")
}

func TestPolicyPageInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveDesks(s)
	srv.session(s.token("ana", "sql.support.read")).query("SELECT id FROM customer")
	srv.send("POST /admin/policy", strings.Replace(desksPolicy, "attribute('store')::int", "attribute('store')::int AND id > 0", 1), bearer(indexerToken)).is(200)

	b := newBrowser(t).open(srv.url + "/manage").signIn("root")
	b.press("Policy").sees("Base", "public.cards").fits("policy-base").press("support").fits("policy-profile").
		fill("Table or column", "email").press("Filter").sees("Profile support", "1 to 2 of 2").
		press("Try it here").fill("Statement", "TABLE customer").press("Try it").sees("Profile", "support", "store").fits("policy-try").
		press("Policy").press("History of changes").sees("AND id > 0").fits("policy-history").
		press("Audit").sees("as support").fits("policy-audit").press("query").sees("Profile", "support")
	srv.manage("/audit").visitor.export().find("what", "query").want("profile", "support")
}
