package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestDecidingSeveralPlansInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, db, token := serveApprovals(s)
	a, b := srv.session(token), newBrowser(t)
	outdated := a.propose("query", object{"sql": "DELETE FROM products WHERE id = 3", "intent": "It is sold out."})
	price := a.propose("query", object{"sql": "UPDATE products SET price = 9 WHERE id = 1", "intent": "A new price."})
	user := srv.session(s.token("ada", "platform.admin")).propose("user_account__add", object{"id": "eve", "groups": []string{"crm.user"}})
	unticked := a.propose("query", object{"sql": "UPDATE products SET price = 9 WHERE id = 2", "intent": "A new price."})
	_, err := db.connect().Exec(t.Context(), "UPDATE products SET price = 77 WHERE id = 3")
	must(t, err)

	b.open(srv.url + "/approvals").signIn("ada").sees("can't be undone")
	for _, plan := range []doc{outdated, price, user} {
		// A real click, as the link of a row must not cover its box.
		act(b, "tick", chromedp.Click(`[value="`+plan.text("plan_id")+`"]`))
	}
	script[chromedp.Void](b, `() => document.querySelector("[name=plan]").focus()`)
	b.load("press Enter", chromedp.KeyEvent(kb.Enter)).sees("Press Approve or Reject.")
	b.fits("inbox-ticked").press("Approve ticked").sees("2 of 3 plans approved", "no longer what was shown", "/setup?token=").fits("inbox-results")
	wantList(t, b.texts("#results .tag"), "not done approved approved")
	db.wantRows("products WHERE price = 9", 1)

	b.press("Back to Approvals").press("Tick all").fill("Reason to reject", "Not now").press("Reject ticked").sees("2 of 2 plans rejected")
	a.outcomeOf(unticked).want("reason", "Not now")
}
