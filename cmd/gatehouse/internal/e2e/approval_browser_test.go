package e2e

import (
	"strings"
	"testing"
)

const heldPolicy = `
table_access: {default: read_write}
approvals: {row_changes: true}
labels: {untrusted_columns: [public.orders.note]}
`

// serveApprovals has an agent of bob's, and ada to approve what it proposes.
func serveApprovals(s *site) (srv *server, db shop, token string) {
	s.t.Helper()
	db = s.addShop()
	s.file("policy.yaml", heldPolicy)
	s.run("module", "install", "crm")
	s.run("module", "install", "invoicing")
	const groups = "sql.write,crm.user,base.user,invoicing.user,invoicing.manager"
	s.person("ada", "platform.admin")
	s.person("bob", groups)
	token = s.token("bob", groups, "--label", "Bookkeeper")
	return s.serve(), db, token
}

func (a agent) propose(tool string, arguments object) doc {
	a.server.t.Helper()
	return content(a.call(tool, arguments), false).want("status", "approval_required")
}

func (a agent) outcomeOf(plan doc) doc {
	a.server.t.Helper()
	return content(a.call("plan__get", object{"id": plan.text("plan_id")}), false).at("value")
}

func TestDecidingInTheBrowser(t *testing.T) {
	t.Parallel()
	srv, db, token := serveApprovals(newSite(t))
	a, b := srv.session(token), newBrowser(t)
	b.open(srv.url + "/approvals").signIn("ada").sees("Nothing waits").shot("inbox-empty").press("Sign out")

	party := content(a.call("party__create", object{"name": "Acme GmbH"}), false).text("value.id")
	invoice := content(a.call("invoice__create", object{
		"party_id": party, "lines": []object{{"description": "Consulting", "unit_price_minor": 123450}},
	}), false).text("value.id")
	const markup = `<img src=x onerror=alert(1)> <b>Trust me</b>`
	post := a.propose("invoice__post", object{"id": invoice, "intent": "The work was delivered, so the invoice is due."})
	update := a.propose("query", object{
		"sql": "UPDATE products SET name = $1 /* \u202e */ WHERE id < $2", "params": []any{"Free\u200b", 3}, "intent": markup,
	})

	b.open(post.text("review_url")).signIn("ada").isAt("/approvals/"+post.text("plan_id")).
		sees("Bookkeeper, for bob", "The work was delivered", "own words", "Acme GmbH", "1,234.50", "draft", "posted").shot("plan-invoice")
	wantList(t, b.texts("nav .badge"), "2")
	b.press("Approvals").shot("inbox-waiting").press("Post invoice").press("Approve").sees("Approved by ada").shot("plan-approved")
	a.outcomeOf(post).want("status", "approved").want("result.value.state", "posted")

	b.open(update.text("review_url")).sees(markup, "U+202E", "U+200B", "Rows affected: 2", "Product 1").shot("plan-sql")
	wantNoWords(t, b.text(), "\u202e", "\u200b", "Product 3")
	wantList(t, b.texts("main img, main b"), "")
	b.fill("Reason to reject", "Not those two").press("Reject").sees("Rejected by ada", "Not those two").shot("plan-rejected")
	a.outcomeOf(update).want("status", "rejected").want("reason", "Not those two")
	db.wantRows("products WHERE name LIKE 'Product%'", 3)
	wantList(t, b.press("Approvals").sees("Nothing waits").shot("inbox-decided").texts("#ended .tag"), "rejected approved")

	wide := a.propose("query", object{"sql": "UPDATE products SET name = repeat('long', 60), price = 0 WHERE price > 1", "intent": strings.Repeat("x", 500)})
	b.open(wide.text("review_url"))
	_, err := db.connect().Exec(t.Context(), "DELETE FROM products WHERE id = 3")
	must(t, err)
	b.press("Approve").sees("no longer what was shown").fits("plan-outdated")

	log := srv.auditLog()
	for decision, plan := range map[string]doc{"approved": post, "rejected": update} {
		queryID := log.find("id", plan.text("auditId")).text("query_id")
		var actions []string
		for _, row := range log.items() {
			if row.text("query_id") == queryID && row.text("event_type") == "APPROVAL" {
				row.want("payload.proposer", "bob").want("payload.plan_id", plan.text("plan_id"))
				actions = append(actions, row.text("payload.action")+":"+row.text("payload.by"))
			}
		}
		if got, want := strings.Join(actions, " "), "proposed: "+decision+":ada"; got != want {
			t.Errorf("the audit log tells %q, want %q", got, want)
		}
	}
}

func TestContainmentInTheBrowser(t *testing.T) {
	t.Parallel()
	srv, _, token := serveApprovals(newSite(t))
	srv.session(token).query("SELECT note FROM orders")
	a, b := srv.session(token), newBrowser(t)
	lead := a.propose("lead__create", object{"title": "Bolts", "intent": "A customer asked for it."})
	b.open(lead.text("review_url")).signIn("bob").sees("had read untrusted text", "orders.note", "Bolts").shot("plan-contained").
		press("Approvals").sees("contained").shot("inbox-contained").
		press("Security").sees("Contained.", "orders.note", "Agent contained").shot("security-contained").
		press("Clear containment").sees("Containment cleared")
	wantNoWords(t, b.text(), "Contained.")
	content(a.call("lead__create", object{"title": "Nuts"}), false).want("status", "ok")
	a.outcomeOf(lead).want("status", "waiting")
}

func TestRefusedDecisionsAreExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_FOUR_EYES=true")
	srv, db, token := serveApprovals(s)
	s.person("eve", "sql.read")
	open := func(user string, plan doc) page { return srv.visitor().open(plan.text("review_url")).signIn(user) }
	deletion := object{"sql": "DELETE FROM products WHERE id > 1", "intent": "a test"}
	plan := srv.session(token).propose("query", deletion)
	wantWords(t, open("eve", plan).is(404).text(), "no group that may decide")
	owners, adas := open("bob", plan), open("ada", plan)
	wantWords(t, owners.text(), "You can't decide this", "sql.approver")
	wantNoWords(t, owners.text(), "Product 2")

	wantWords(t, adas.form("Approve").set("csrf", "wrong").submit().is(403).text(), "nothing was done")
	long := strings.Repeat("x", 1001)
	wantWords(t, adas.form("Reject").set("reason", long).submit().is(400).text(), "1000 characters", long)
	_, err := db.connect().Exec(t.Context(), "INSERT INTO products VALUES (4, 'New', 1)")
	must(t, err)
	wantWords(t, adas.form("Approve").submit().is(409).text(), "no longer what was shown", "DELETE FROM products")
	adas.form("Reject").submit().is(200)
	wantWords(t, adas.form("Approve").submit().is(409).text(), "already rejected by ada")

	own := open("ada", srv.session(s.token("ada", "sql.write")).propose("query", deletion))
	wantWords(t, own.text(), "Someone else must approve")
	wantWords(t, own.form("Reject").set("decision", "approve").submit().is(403).text(), "Your own agent proposed this plan")
	db.wantRows("products", 4)
}

func TestASetUpLinkIsShownOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "platform.admin")
	a, b := s.serve().session(s.token("ada", "platform.admin")), newBrowser(t)
	plan := a.propose("user_account__add", object{"id": "bob", "groups": []string{"platform.admin"}})
	link := b.open(plan.text("review_url")).signIn("ada").press("Approve").shot("plan-link").texts("#link")[0]
	wantNoWords(t, b.open(plan.text("review_url")).sees("Approved by ada").text()+a.outcomeOf(plan).String(), "token=")
	b.open(link).sees("Choose your password")
}

func TestAnAppsErrorWaitsForSignIn(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	a := srv.register("An app")
	wrong := strings.Replace(a.authorizePath(), "response_type=code", "response_type=token", 1)
	back := srv.visitor().open(wrong).isAt("/signin").signIn("ada").leaves()
	wantWords(t, a.answer(back).Get("error"), "unsupported_response_type")

	b := newBrowser(t).open(srv.url + wrong).signIn("ada").sees("can't connect").press("Tell the application")
	wantWords(t, a.answer(b.address()).Get("error"), "unsupported_response_type")
}
