package business_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func (c client) get(path string) reply { return c.send(httptest.NewRequest(http.MethodGet, path, nil)) }

func (c client) plan(held reply) reply { return c.get("/api/plans/" + held.at("plan_id")) }

func TestAPlanShowsLinesAndEveryRecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager", "clinic.user"), r.person()
		party := p.ok("party__create", `{"name":"Acme"}`).at("value.id")
		id := p.ok("invoice__create", `{"party_id":"`+party+`","issue_date":"2026-01-05","lines":[{"description":"Tea","quantity":2,"unit_price_minor":150}]}`).at("value.id")
		post := p.plan(a.ok("invoice__post", withID(id, "")))
		r.contains(post.at("effect.changes.0.lines.rows.0"), `"Tea","2","1.50"`, `"0%"`, `"3.00"`)
		r.want(post, "effect.changes.0.link=/records/invoice/"+id, "effect.changes.0.lines.rows.1=(missing)", "effect.changes.0.lines.columns.1=Description",
			"effect.tables.0.table=invoice", "effect.tables.0.updated=1", `effect.tables.0.not_compared=["Number"]`, "effect.tables.1=(missing)")
		r.want(p.plan(a.ok("invoice__delete", withID(id, ""))), "effect.undoable=true", "effect.changes.0.lines.rows.0.1=Tea", "effect.tables.1.deleted=1")

		row := `{"name":"Ann","pin":"Quixot-pin","lines":[{"room":"7"}]},`
		bulk := a.ok("patient__bulk_create", `{"rows":[`+strings.Repeat(row, 299)+`{"name":"Zoe","insurance":"Z1","lines":[{"room":"9"}]}]}`)
		plan := p.plan(bulk)
		r.want(plan, "effect.undoable=true", "effect.tables.0.inserted=300", "effect.tables.1.inserted=300")
		rows := p.get("/api/plans/"+bulk.at("plan_id")+"/rows?limit=2&offset=299").text + p.get("/api/plans/"+bulk.at("plan_id")+"/rows?offset=599").text
		r.contains(rows, "Zoe", "Z1", "new patient 300", "new visit 300")
		r.lacks(rows+plan.at("effect.tables"), "Pin", "Quixot", "Review")
	})
}

// kitWithDates has a held action whose dates come from the clock and from another record.
const kitWithDates = `field = [
		{ name = "terms", class = "none", kind = "number" }, { name = "start", class = "none", kind = "date" }, { name = "pin", class = "secret" }]
	[[model]]
	name = "job"
	read_group = "kit.user"
	write_group = "kit.user"
	field = [
		{ name = "kit_id", class = "none", kind = "ref", to = "kit" }, { name = "start", class = "none", kind = "date" },
		{ name = "due", class = "none", kind = "date" }, { name = "at", class = "none", kind = "datetime" },
		{ name = "noon", class = "none", kind = "datetime" }, { name = "pin", class = "secret" },
		{ name = "remind", class = "none", kind = "date", computed = "add_days(due, 1)" }]
	[[model.action]]
	name = "book"
	approval = true
	set = { start = "has(kit_id.start) ? kit_id.start : today()", due = "add_days(today(), kit_id.terms)", at = "now()", noon = "today() + 'T12:00:00Z'", pin = "kit_id.pin" }`

func TestAnApprovalCoversDates(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithDates))
		a := r.agent("kit.user")
		for _, c := range []struct{ change, differs string }{
			{``, ""},
			{`,"terms":31`, "Due of Job would now be"},
			{`,"start":"2030-01-02"`, "Start of Job would now be “2 Jan 2030”"},
			{`,"pin":"Quixot"`, "Pin of Job would now be another value"},
		} {
			p := r.person()
			kit := p.ok("kit__create", `{"terms":30,"start":"2030-01-01","pin":"1"}`).at("value.id")
			job := withID(p.ok("job__create", `{"kit_id":"`+kit+`"}`).at("value.id"), "")
			book := a.ok("job__book", job)
			r.want(p.plan(book), `effect.tables.0.not_compared=["Due","At","Noon","Remind"]`)
			p.ok("kit__update", withID(kit, c.change))
			r.clock.Advance(49 * time.Hour)

			p = r.person()
			if c.differs == "" {
				r.want(a.ok("job__book", job), "plan_id="+book.at("plan_id"))
				r.want(p.approve(book), "status=approved", "result.value.due="+r.store.Now().UTC().AddDate(0, 0, 30).Format(time.DateOnly))
				continue
			}
			refused := p.approve(book)
			r.contains(refused.text, c.differs)
			r.lacks(refused.text, "Quixot")
			r.want(p.plan(book), "status=waiting")
			r.want(p.ok("job__get", job), "value.version=1")
			// A new plan for a changed secret would let an agent test a guess at it.
			if again := a.ok("job__book", job); strings.Contains(c.change, "pin") {
				r.want(again, "plan_id="+book.at("plan_id"))
			} else {
				r.want(p.approve(again), "status=approved")
			}
		}
	})
}

func TestAPlanThatWouldNowBeRefusedKeepsWaiting(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager"), r.person()
		party := p.ok("party__create", `{"name":"Acme"}`).at("value.id")
		invoice := withID(p.ok("invoice__create", `{"party_id":"`+party+`","lines":[{"description":"Tea","unit_price_minor":150}]}`).at("value.id"), "")
		post := a.ok("invoice__post", invoice)
		for _, c := range [][3]string{
			{"party__update", withID(party, `,"name":"Apex"`), "would now be “Apex”"},
			{"invoice__update", strings.Replace(invoice, "}", `,"due_date":"2031-01-01"}`, 1), "Due date of Invoice would now be “1 Jan 2031”"},
			{"invoice__cancel", invoice, "must be draft"},
		} {
			p.ok(c[0], c[1])
			r.contains(p.approve(post).text, c[2])
			r.want(p.plan(post), "status=waiting")
		}
	})
}

func TestAnEffectShowsOnlyWhatItChangesOfAnotherGroupsRecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "safe_id", class = "none", kind = "ref", to = "safe" }]
			action = [{ name = "fetch", approval = true, effect = [{ update = "safe_id", set = { visits = "71" } }] }]
			[[model]]
			name = "safe"
			read_group = "kit.manager"
			write_group = "kit.manager"
			field = [{ name = "name", class = "none" }, { name = "note", class = "none" }, { name = "visits", class = "none", kind = "number", default = 70 }]
			[[model]]
			name = "jewel"
			field = [{ name = "safe_id", class = "none", kind = "ref", to = "safe", parent = true }, { name = "note", class = "none" }]
			[[group]]
			name = "kit.user"
			[[group]]
			name = "kit.manager"`))
		a, p := r.agent("kit.user"), r.person()
		safe := p.ok("safe__create", `{"name":"Vault","note":"Quixote","lines":[{"note":"Quixote"}]}`).at("value.id")
		fetch := withID(p.ok("kit__create", `{"safe_id":"`+safe+`"}`).at("value.id"), "")
		held := a.ok("kit__fetch", fetch)
		plan, rows := p.plan(held), p.get("/api/plans/"+held.at("plan_id")+"/rows")
		r.want(rows, "rows.0.table=safe", "rows.0.after.Visits=71")
		p.ok("safe__update", withID(safe, `,"note":"Quixote II"`))
		conflict := p.approve(held)
		r.contains(conflict.text, "was changed since")
		undo := p.post("/api/undo/"+p.ok("kit__fetch", fetch).at("auditId"), `{"dry_run":true}`)
		r.want(undo, "rows.0.after.Visits=70")
		for _, shown := range []reply{plan, rows, conflict, undo} {
			if leaked(shown.text) {
				r.Errorf("it shows more than the change: %s", shown.text)
			}
		}
	})
}
