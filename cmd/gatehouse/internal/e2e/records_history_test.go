package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// present is the text of a record's page above its history.
func (p page) present() string {
	text, _, _ := strings.Cut(p.text(), " History ")
	return text
}

func (p page) lacksNow(words ...string) {
	p.t.Helper()
	wantNoWords(p.t, p.present(), words...)
}

func TestARecordsHistoryInABrowser(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	id, path := o.draft()
	lines := o.rest.run("invoice/get", object{"id": id})
	agent := o.srv.session(strings.TrimSpace(o.run("token", "create", "ada", "--scopes", "invoicing.user", "--label", "Clerk")))
	plan := agent.held("invoice__update", object{"id": id, "due_date": "2031-01-31", "lines": []object{
		{"description": "<b>Advice</b>", "unit_price_minor": 9000}, {"id": lines.text("lines.0.id"), "quantity": 3},
	}})
	o.rest.approve(plan.text("plan_id")).is(200)

	b := newBrowser(t).open(o.srv.url+path).fill("User name", "ada").fill("Password", password).press("Sign in").
		sees("Clerk, an agent of ada, approved by ada", "31 Jan 2031", "Changed the line “Chai”", "1 → 3", "Deleted a line", "<b>Advice</b>").shot("records-history")
	b.press("Undo…").sees("Undo: Change invoice", "Its call", "Invoice line", "Its lines after the change").shot("records-undo").press("Undo")
	b.open(o.srv.url+path).sees("Changed by an undo", "undone")
	o.rest.run("invoice/get", object{"id": id}).want("lines.1.description", "Tofu").want("due_date", nil)

	party := "/records/party/" + o.create("party", object{"name": "Quixote", "phone": "555 0101"})
	b.open(o.srv.url + party).press("Delete…").press("Delete party")
	o.ada.open(party).is(404).says("Quixote", "This party was deleted", "555 0101", "Undo…", "Erase…")
	o.ada.open(party + "/run/delete").is(404)
	o.ada.open(party+"/run/erase").says("Quixote", "can't be undone, and it erases").form("Erase party").submit().
		says("Erase: done", "The values were erased").lacks("Quixote", "555 0101", "Undo…", "Erase…")
}

func TestARecordsPageLeadsToOlderChanges(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	for i := range 20 {
		o.rest.run("product/update", object{"id": o.chai, "name": fmt.Sprint("Chai ", i)})
	}
	newest := o.ada.open("/records/product/"+o.chai).says("Chai 18 → Chai 19", "Undo…").lacks("19.00")
	o.ada.open(newest.hrefOf("Show older changes")).says("Created ada", "18.00").lacks("Chai 18", "Show older changes")

	o.person("bob", "product.user")
	o.srv.visitor().open("/records/product/" + o.chai + "?history_before=x").signIn("bob").says("Chai 18 → Chai 19").lacks("Undo…")
}

func TestAPartyOfAReleaseCanBeErased(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(r releasedSite) {
		r.loadStore()
		srv := r.serve()
		ada, id := srv.restLogin("ada"), r.facts.text("party")
		ada.run("party/update", object{"id": id, "phone": "555 0101"})
		page := srv.visitor().open("/records/party/"+id).signIn("ada").says("Müller", "Phone 555 0101")
		undo := page.hrefOf("Undo…")
		ada.run("party/erase", object{"id": id})
		page.visitor.open("/records/party/"+id).says("The values were erased").lacks("Müller", "555 0101")
		page.visitor.open(undo).says("erased").lacks("Müller", "555 0101")
	})
}
