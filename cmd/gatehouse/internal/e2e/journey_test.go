package e2e

import "testing"

func TestFromFirstStartToACallInAudit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	s.file("policy.yaml", "table_access: {default: read_write, tables: {cards: deny}}\napprovals: {row_changes: true}\n")
	srv, b := s.serve(), newBrowser(t)
	wantTicked := func(want int) {
		t.Helper()
		if got := len(b.open(srv.url).texts("#steps [aria-label=Done]")); got != want {
			t.Errorf("%d steps are ticked, want %d", got, want)
		}
	}
	b.open(setUpLink(t, srv.log())).fill("User name", "admin").choosePassword(password).press("Create account").isAt("/").sees("Welcome")
	wantTicked(0)
	b.click("Cursor").sees(".cursor/mcp.json", `"url": "`+srv.url+`/mcp"`).shot("home-new")

	b.press("Admin").press("Modules").press("Install").sees("Install helpdesk").press("Apply").sees("Done")
	b.press("Records").press("Helpdesk ticket").press("New helpdesk ticket").fill("Subject", "The printer is jammed").press("Save").sees("The printer is jammed")

	b.press("Home").press("New token").fill("Label", "Shop assistant").click("Read-only").click("All but sensitive").press("Create token")
	token := b.texts("#token")[0]
	wantTicked(1)
	a := srv.session(token)
	wantTicked(2)
	a.send("DELETE /mcp", "")
	wantTicked(2)
	a = srv.session(token)
	a.query("SELECT name, price FROM products ORDER BY price DESC LIMIT 5")
	a.denied("table_access", "SELECT * FROM cards")
	plan := a.propose("query", object{"sql": "UPDATE products SET price = 12 WHERE id = 1", "intent": "Match the new price list"})
	content(a.call("helpdesk_ticket__list", object{"intent": "Find the open tickets"}), false).want("value.0.subject", "The printer is jammed")
	a.denied("dangerous_statement", "DROP TABLE orders")
	b.open(plan.text("review_url")).press("Approve")
	wantNoWords(t, b.press("Home").sees("Shop assistant has read untrusted text", "denied").text(), "Welcome")
	wantTicked(3)

	b.press("Audit").press("Shop assistant").press("Verify now").sees("The chain verifies").shot("journey")
	wantList(t, b.texts("#lines .result .tag"), "denied allowed approved denied allowed")
	b.press("helpdesk_ticket__list").sees("Shop assistant, for admin", "Find the open tickets", "1 row returned")
}
