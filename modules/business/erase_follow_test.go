package business_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/store"
)

// putModule installs or upgrades a module, or with no text uninstalls it.
func (r *rig) putModule(id, version, text string) {
	r.Helper()
	r.must(r.store.Write(r.Context(), func(tx *store.Tx) error {
		all, err := store.Modules(r.Context(), tx)
		r.must(err)
		var was store.InstalledModule
		if i := slices.IndexFunc(all, func(m store.InstalledModule) bool { return m.ID == id }); i >= 0 {
			was = all[i]
		}
		next := store.InstalledModule{ID: id, Provider: "business", Version: version, Active: text != "", Manifest: text}
		if tx.Invalidate(); !next.Active {
			next.Manifest = was.Manifest
		} else if _, err := (business.Installer{}).Apply(r.Context(), tx, id+".toml", was, next, slices.DeleteFunc(all, func(m store.InstalledModule) bool {
			return m.ID == id || !m.Active
		})); err != nil {
			return err
		}
		return tx.PutModule(r.Context(), next)
	}))
}

func (r *rig) installBundled(ids ...string) {
	for _, id := range ids {
		r.putModule(id, "1.1.0", business.Installer{}.Bundled()[id])
	}
}

// made creates a record, and gives its id.
func (c client) made(model, format string, args ...any) string {
	c.Helper()
	return c.ok(model+"__create", fmt.Sprintf(format, args...)).at("value.id")
}

func (c client) read(model, id string) reply { return c.ok(model+"__get", withID(id, "")) }

func (c client) erasure(id string) reply {
	c.Helper()
	return c.ok("party__get", withID(id, `,"erasure":"erase"`))
}

func TestNothingInTheStoreHoldsAnErasedPerson(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installBundled("helpdesk", "projects")
		a, writer, p := r.agent("base.user"), r.agent("crm.user", "helpdesk.agent"), r.person()
		id := p.made("party", `{"name":"Quixote","email":"old@quixote.example","tax_id":"Quixot-1","idempotency_key":"p"}`)
		p.ok("party__update", withID(id, `,"email":"o'strasse&co@quixote.example"`))
		p.ok("party__update", withID(id, `,"email":"don@quixote.example"`))
		acme := p.made("party", `{"name":"Acme"}`)

		const lead = `{"title":"Mill for Quixote","contact_name":"Quixote","party_id":%q,"idempotency_key":%q}`
		own, moved, deleted := p.made("lead", lead, id, "own"), p.made("lead", lead, id, "moved"), p.made("lead", lead, id, "deleted")
		p.ok("lead__update", withID(moved, `,"party_id":"`+acme+`","title":"Mill for Acme","contact_name":"Sancho"`))
		deletion := p.ok("lead__delete", withID(deleted, ""))
		contact := p.made("lead", `{"title":"Bolts","party_id":%q,"contact_name":"D. Quixote","contact_email":"DON@Quixote.example"}`, acme)
		p.made("lead", `{"title":"Quixote's lance","contact_email":"old@quixote.example"}`)
		replaced := p.made("lead", `{"title":"Oil","contact_name":"Quixote","contact_email":"O'Straße&Co@Quixote.example"}`)
		p.ok("lead__update", withID(replaced, `,"contact_name":"Sancho","contact_email":null`))
		other := p.ok("lead__create", `{"title":"Nuts","contact_email":"sancho@example.com"}`)

		const ticket = `{"subject":"Quixote here","body":"Yours, Quixote","party_id":%q}`
		open, detached := p.made("helpdesk_ticket", ticket, id), p.made("helpdesk_ticket", ticket, id)
		p.ok("helpdesk_ticket__update", withID(detached, `,"party_id":null`))
		handedOn := p.made("helpdesk_ticket", ticket, id)
		for _, change := range []string{`,"party_id":null`, `,"party_id":"` + acme + `"`, `,"subject":"Acme here","body":null`, `,"party_id":null`} {
			p.ok("helpdesk_ticket__update", withID(handedOn, change))
		}
		writer.read("helpdesk_ticket", open) // which contains the agent, so that its writes make plans
		r.want(p.approve(writer.ok("helpdesk_ticket__update", withID(open, `,"resolution":"Rang Quixote","idempotency_key":"r"`))), "status=approved")
		waiting := writer.ok("lead__update", withID(contact, `,"title":"Bolts, says Quixote"`))

		project := p.made("project", `{"name":"Quixote's mill","party_id":%q}`, id)
		entry := p.made("project_time", `{"task_id":%q,"minutes":30,"note":"Met Quixote"}`, p.made("project_task", `{"project_id":%q,"title":"Ask Quixote"}`, project))
		p.ok("project__close", withID(project, ""))

		before := r.tablesThatLeak()
		for _, table := range strings.Fields("m_lead m_helpdesk_ticket m_project_time business_history business_keys plans plan_parts") {
			if before[table] == 0 {
				r.Errorf("the scan finds nothing in %s, but in %v", table, before)
			}
		}

		held := a.ok("party__erase", withID(id, ""))
		plan := p.plan(held)
		r.want(plan, "effect.row_count=13", "effect.changes.1=(missing)", "effect.warning="+strings.Join([]string{
			"Erases 1 party: name, email, tax id and history.",
			"Erases 1 helpdesk ticket linked to the party: subject, body, resolution and history.",
			"Erases 1 lead linked to the party: title, contact name, contact email and history.",
			"Erases 1 lead with the party's email: contact name, contact email and history.",
			"Erases 1 lead with the party's email: title, contact name, contact email and history.",
			"Erases 1 project linked to the party: name and history.",
			"Erases 1 project task linked to the project: title, details and history.",
			"Erases 1 project time linked to the project task: note and history.",
			"Erases 1 helpdesk ticket last linked to the party: subject, body, resolution and history.",
			"Erases 1 helpdesk ticket formerly linked to the party: history.",
			"Erases 1 lead formerly linked to the party: history.",
			"Erases 1 lead formerly with the party's email: history.",
			"Erases 1 lead linked to the party, since deleted: history.",
		}, "\n"))
		r.lacks(plan.text+p.get("/api/plans/"+held.at("plan_id")+"/rows").text, "Mill", "mill", "Bolts", "Yours", "lance")
		r.want(p.approve(held), "status=approved")
		r.lacks(held.text+a.ok("plan__get", withID(held.at("plan_id"), "")).text, `lead:`, `lead linked`, `"lead"`, "ticket ", "row_count", own)

		if left := r.tablesThatLeak(); len(left) > 0 {
			r.Errorf("the person is still in %v", left)
		}
		r.want(p.read("lead", own), "value.title=(erased)", "value.party_id="+id)
		r.want(p.read("lead", contact), "value.title=Bolts", "value.contact_email=null")
		r.want(p.read("lead", moved), "value.title=Mill for Acme", "value.contact_name=Sancho")
		r.want(p.read("helpdesk_ticket", handedOn), "value.subject=Acme here")
		r.want(p.read("project_time", entry), "value.minutes=30", "value.note=null")
		r.want(p.history("lead", deleted), "history.0.command=party__erase", "history.1.erased=true")
		r.want(p.plan(waiting), "status=cancelled")
		p.wontUndo(deletion, "erased")
		p.undone(other)
		r.want(p.erasure(id), `value.erased=["1 party: history."]`)
	})
}

// These records have no personal field: only a rule says that their actions erase.
func TestTheEraseOfOneTicketOrProjectLeavesNothing(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installBundled("helpdesk", "projects")
		p := r.person()
		ticket := p.made("helpdesk_ticket", `{"subject":"Quixote here","body":"Yours, Quixote","idempotency_key":"t"}`)
		project := p.made("project", `{"name":"Quixote's mill"}`)
		task := p.made("project_task", `{"project_id":%q,"title":"Ask Quixote"}`, project)
		p.made("project_time", `{"task_id":%q,"minutes":30,"note":"Met Quixote"}`, task)
		if r.tablesThatLeak()["business_history"] == 0 {
			r.Error("the scan finds nothing in the history")
		}

		a := r.agent("helpdesk.agent", "projects.user")
		r.want(p.approve(a.ok("helpdesk_ticket__erase", withID(ticket, ""))), "status=approved")
		r.want(p.approve(a.ok("project__erase", withID(project, ""))), "status=approved")
		if left := r.tablesThatLeak(); len(left) > 0 {
			r.Errorf("the person is still in %v", left)
		}
	})
}

func TestAnEraseLeavesTheBooks(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		id := p.made("party", `{"name":"Quixote","address":"Quixote Lane 1"}`)
		const document = `{"party_id":%q,"customer_note":"Dear Quixote","lines":[{"description":"Lance","unit_price_minor":100}]}`
		posted, draft, quote := p.made("invoice", document, id), p.made("invoice", document, id), p.made("sale_order", document, id)
		p.ok("invoice__post", withID(posted, ""))
		p.made("payment", `{"invoice_id":%q,"amount_minor":40}`, posted)
		before := p.history("invoice", posted)

		shown := p.erasure(id)
		r.want(shown, "value.untouched=[]", "value.kept.2=(missing)")
		r.contains(shown.at("value.kept"), "1 invoice linked to the party: The books must keep", "1 payment linked to the invoice: ")
		p.ok("party__erase", withID(id, ""))
		if after := p.history("invoice", posted); after.at("value") != before.at("value") || after.at("history") != before.at("history") || after.at("value.addressee_name") != "Quixote" {
			r.Errorf("the posted invoice went from %s to %s", before.text, after.text)
		}
		if left := p.history("invoice", draft).text + p.history("sale_order", quote).text; leaked(left) {
			r.Errorf("a value is left: %s", left)
		}
	})
}

func TestAnEraseSparesOtherPeople(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		id := p.made("party", `{"name":"Pat Example","email":"sam@example.com"}`)
		p.ok("party__update", withID(id, `,"email":null`))
		p.made("party", `{"name":"Sam","email":"Sam@example.com"}`)
		namesake := p.made("lead", `{"title":"Roof","contact_name":"pat example"}`)
		sams := p.made("lead", `{"title":"Gate","contact_email":"sam@example.com"}`)
		p.made("lead", `{"title":"Door","contact_name":"Pat Example","party_id":%q}`, id)

		shown := p.erasure(id)
		r.want(shown, "value.erased.2=(missing)", "value.kept.1=(missing)", "value.untouched=[]")
		r.contains(shown.at("value.kept.0"), "1 lead with the party's name: ", "namesake")
		r.want(p.read("party", id), "value.name=Pat Example", "value.version=2")
		p.ok("party__erase", withID(id, ""))
		r.want(p.read("lead", namesake), "value.version=1")
		r.want(p.read("lead", sams), "value.version=1")

		// What an erase leaves in a field is no copy.
		p.made("lead", `{"title":"Wall","contact_name":"(erased)"}`)
		r.want(p.erasure(id), "value.kept=[]")
		r.want(p.ok("lead__erase", withID(namesake, "")), "value.contact_name=null")
	})
}

func TestTheEraseOfADeletedPersonGoesOn(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installBundled("projects")
		p := r.person()
		id := p.made("party", `{"name":"Quixote","email":"don@quixote.example"}`)
		p.made("lead", `{"title":"Mill","contact_email":"don@quixote.example"}`)
		project := p.made("project", `{"name":"Quixote's mill","party_id":%q}`, id)
		p.ok("project_task__delete", withID(p.made("project_task", `{"project_id":%q,"title":"Ask Quixote"}`, project), ""))
		p.ok("project__delete", withID(project, ""))
		p.ok("party__delete", withID(id, ""))

		r.contains(p.erasure(id).text, "1 project task linked to the project, since deleted: history.")
		p.ok("party__erase", withID(id, ""))
		if left := r.tablesThatLeak(); len(left) > 0 {
			r.Errorf("the person is still in %v", left)
		}
	})
}

func TestAnEraseRunsOnlyOnTheRecordsThatWereShown(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user"), r.person()
		id, second := p.made("party", `{"name":"Quixote"}`), p.made("party", `{"name":"Sancho"}`)
		p.made("lead", `{"title":"Ass","party_id":%q}`, second)
		asShown := func(shown reply) string {
			return withID(id, `,"idempotency_key":"k","erasure__shown":"`+shown.at("value.shown")+`"`)
		}
		for range 2 { // first with no other record, and then with one
			held, shown := a.ok("party__erase", withID(id, "")), p.erasure(id)
			lead := p.made("lead", `{"title":"Mill","party_id":%q}`, id)
			r.contains(p.approve(held).text, "the records that the erase reaches have changed")
			r.contains(p.call("party__erase", asShown(shown)).text, "the records that the erase reaches have changed")
			r.want(p.read("lead", lead), "value.title=Mill")
		}
		both := p.ok("party__get", withID(id, `,"erasure":"erase","erasure_ids":["`+id+`","`+second+`"]`))
		r.contains(both.text, "2 parties: name", "3 leads linked")
		if answer := a.call("party__get", withID(id, `,"erasure":"erase"`)); !answer.failed {
			r.Errorf("an agent got %s", answer.text)
		}

		erase := asShown(p.erasure(id))
		if first, again := p.ok("party__erase", erase), p.ok("party__erase", erase); first.text != again.text {
			r.Errorf("the retry gave %s, and not %s", again.text, first.text)
		}
		r.want(p.ok("lead__search", `{"text":"Mill"}`), "total=0")
	})
}

const clubManifest = `module = { id = "club", version = %q, dependencies = { base = "^1" } }
[[extend]]
model = "party"
field = [{ name = "nick", class = "none", personal_data = true }]

[[model]]
name = "member"
read_group = "club.user"
write_group = "club.user"
frozen = "sealed"
assert = [{ that = "has(mail)", message = "needs a mail" }]
field = [
	{ name = "party_id", class = "none", kind = "ref", to = "party" },
	{ name = "twin_id", class = "none", kind = "ref", to = "member" },
	{ name = "sealed", class = "none", kind = "bool", default = false },
	{ name = "card", class = "none", unique = true, required = true },
	{ name = "mail", class = "none", personal_data = true },
	{ name = "label", class = "none", personal_data = true, computed = "'To ' + mail" }]
action = [{ name = "leave", destructive = true, effect = [{ update = "party_id", set = { name = "'(erased)'" } }] }]

[[model]]
name = "member_note"
field = [{ name = "member_id", class = "none", kind = "ref", to = "member", parent = true }, { name = "words", class = "none" }]

[[model]]
name = "due"
read_group = "club.user"
write_group = "club.user"
field = [
	{ name = "party_id", class = "none", kind = "ref", to = "party" },
	{ name = "due_id", class = "none", kind = "ref", to = "due" },
	{ name = "booked", class = "none", kind = "bool", default = true },
	{ name = "payer", class = "none", personal_data = true }]
`

const clubErasures = `
[[erasure]]
model = "party"
via = "id"
set = { nick = "null" }

[[erasure]]
model = "member"
via = "party_id"
set = { card = "'gone ' + id", mail = "null" }

[[erasure]]
model = "member"
via = "twin_id"
set = { card = "'gone ' + id", mail = "null" }

[[erasure]]
model = "member_note"
via = "member_id"
set = { words = "null" }

[[erasure]]
model = "due"
via = "party_id"
when = "booked"
keep = "The law wants it."

[[erasure]]
model = "due"
via = "due_id"
keep = "It goes with the other."

[[erasure]]
model = "due"
via = "party_id"
when = "!booked"
set = { payer = "null" }
`

func TestAModuleSaysWhatIsErasedAndKept(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.putModule("club", "1.0.0", fmt.Sprintf(clubManifest, "1.0.0")+clubErasures)
		p := r.person()
		id := p.made("party", `{"name":"Quixote","nick":"Quixie Quixote"}`)
		first := p.made("member", `{"party_id":%q,"card":"Quixot-1","mail":"a@quixote.example","lines":[{"words":"Quixotic"},{"words":"Quixotry"}]}`, id)
		twin := p.made("member", `{"twin_id":%q,"card":"Quixot-2","mail":"b@quixote.example","sealed":true}`, first)
		p.ok("member__update", withID(first, `,"twin_id":"`+twin+`","sealed":true`))
		booked := p.made("due", `{"party_id":%q,"payer":"Quixote"}`, id)
		p.made("due", `{"due_id":%q}`, booked)
		p.made("due", `{"party_id":%q,"payer":"Quixote","booked":false}`, id)
		p.ok("due__update", withID(p.made("due", `{"party_id":%q,"payer":"Quixote","booked":false}`, id), `,"payer":null`))
		clean := p.ok("due__create", `{"party_id":"`+id+`","booked":false}`)

		r.want(p.erasure(id), "value.untouched=[]", "value.erased.0=1 party: name, nick and history.",
			`value.kept=["1 due linked to the party: The law wants it.","1 due linked to the due: It goes with the other."]`)

		// The erase comes back to the record that the call names.
		left := p.ok("member__leave", withID(first, `,"idempotency_key":"k"`))
		r.want(left, "value.card=gone "+first, "value.label=To ", "value.lines.1.words=null")
		r.want(p.read("member", twin), "value.card=gone "+twin, "frozen=true")
		if got, want := r.tablesThatLeak(), (map[string]int{"m_due": 1, "business_history": 1}); !maps.Equal(got, want) {
			r.Errorf("the person is in %v, want only the booked due in %v", got, want)
		}
		p.undone(clean)
	})
}

func TestThePreviewNamesWhatNoRuleCovers(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.putModule("club", "1.0.0", fmt.Sprintf(clubManifest, "1.0.0"))
		p := r.person()
		id := p.made("party", `{"name":"Quixote","nick":"Quixie"}`)
		member := p.made("member", `{"party_id":%q,"card":"1","mail":"a@quixote.example"}`, id)
		p.ok("due__delete", withID(p.made("due", `{"party_id":%q,"booked":false}`, id), ""))
		r.want(p.erasure(id), "value.untouched.0=1 party: nothing erases nick.", "value.untouched.3=(missing)",
			"value.untouched.1=1 member linked to the party: no module says what to erase there.",
			"value.untouched.2=1 due linked to the party, since deleted: no module says what to erase there.")

		r.putModule("club", "1.0.0", "")
		r.want(p.erasure(id), "value.untouched.0=1 party: nothing erases nick.",
			"value.untouched.1=1 member linked to the party: the module club is not installed. Install it, and erase again.")
		p.ok("party__erase", withID(id, ""))

		r.putModule("club", "1.1.0", fmt.Sprintf(clubManifest, "1.1.0")+clubErasures)
		r.want(p.read("member", member), "value.mail=a@quixote.example", "value.version=1")
		r.want(p.ok("party__erase", withID(id, "")), "value.nick=null")
		r.want(p.read("member", member), "value.mail=null")
	})
}

func TestAnEraseMeetsWritesOfTheRecordsThatItReaches(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		for range 5 {
			id := p.made("party", `{"name":"Quixote","email":"don@quixote.example"}`)
			lead := p.made("lead", `{"title":"Mill","contact_email":"don@quixote.example"}`)
			var all sync.WaitGroup
			for _, call := range [][2]string{{"party__erase", id}, {"lead__qualify", lead}, {"lead__erase", lead}} {
				all.Go(func() { r.want(p.call(call[0], withID(call[1], "")), "status=ok") })
			}
			all.Wait()
			if h := p.history("lead", lead); leaked(h.text) || h.at("value.stage") != "qualified" {
				r.Fatalf("the lead is left as %s", h.text)
			}
		}
	})
}

func TestAnEraseHasALimit(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		id := p.made("party", `{"name":"Quixote"}`)
		_, err := r.store.Exec(r.Context(), `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5001)
			INSERT INTO m_lead (id, created_at, updated_at, version, title, stage, party_id)
			SELECT 'lead' || n, created_at, updated_at, 1, 'Mill', 'new', id FROM numbers, m_party WHERE id = $1`, id)
		r.must(err)
		r.contains(p.call("party__erase", withID(id, "")).text, "more than 5,000 other records")
		r.want(p.read("party", id), "value.name=Quixote")
	})
}
