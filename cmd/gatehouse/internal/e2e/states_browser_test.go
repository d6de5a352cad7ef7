package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// fits fails if the page scrolls sideways on a phone, or shows a raw backtick.
func (b *browser) fits(shot string) *browser {
	b.t.Helper()
	act(b, "resize", chromedp.EmulateViewport(390, 800))
	if width := script[int](b, `() => document.documentElement.scrollWidth`); width > 390 {
		b.t.Errorf("%s: on a phone the page is %d pixels wide", shot, width)
	}
	wantNoWords(b.t, b.text(), "`")
	return b.shot(shot)
}

func TestPlansThatEndBadlyInTheBrowser(t *testing.T) {
	t.Parallel()
	s := keyedSite(t)
	srv, _, token := serveApprovals(s)
	a, b := srv.session(token), newBrowser(t)
	b.open(srv.url + "/approvals").signIn("ada")
	for i, end := range [][2]string{{"failed", "it failed"}, {"unknown", "outcome is unknown"}, {"expired", "Expired."}, {"cancelled", "Cancelled."}} {
		plan := a.propose("query", object{"sql": fmt.Sprintf("UPDATE products SET price = %d WHERE id = 1", i), "intent": "Fix a price"})
		s.tamper(`UPDATE plans SET state = $1, ended_at = created_at, decided_by = $2 WHERE id = $3`, end[0], []string{"ada", ""}[i/2], plan.text("plan_id"))
		wantList(t, b.open(plan.text("review_url")).sees(end[1]).fits("plan-"+end[0]).texts("main button"), "")
	}

	lead := content(a.call("lead__create", object{"title": "Bolts"}), false).text("value.id")
	a.query("SELECT note FROM orders")
	b.open(a.propose("lead__delete", object{"id": lead}).text("review_url")).sees("delete", "Bolts").fits("plan-delete")
	b.press("Approvals").sees("failed", "unknown", "expired", "cancelled").fits("inbox-ended")

	app := srv.register("A desktop assistant")
	app.exchange(app.consent("bob").form("Allow").submit().leaves())
	b.open(srv.url+"/manage/agents").sees("Connected app of bob", "Contained.").fits("manage-agents-contained")
	b.open(srv.url + "/audit?show=all").fits("audit-plans")
}

func TestAPickerInTheBrowser(t *testing.T) {
	t.Parallel()
	s := keyedSite(t)
	s.person("root", "platform.admin,"+clerkGroups)
	srv, b := s.serve(), newBrowser(t)
	s.run("import", "party", s.file("parties.csv", "name,city\nTwin,Kiel\nTwin,Jena\n"+strings.Repeat("Firm,\n", 100)))
	b.open(srv.url + "/manage/policy").signIn("root").sees("No SQL database").fits("manage-policy-none")
	b.open(srv.url+"/records/lead/new").fill("Title", "Bolts").fill("Party", "Twin").press("Save").sees("Kiel", "Jena").fits("records-picker")
}
