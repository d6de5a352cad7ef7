package business_test

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"
)

func TestErasingAPersonErasesTheirHistory(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user"), r.person()
		const create = `{"name":"Quixote","tax_id":"Quixot-1","idempotency_key":"new"}`
		made, other := p.ok("party__create", create), p.ok("party__create", `{"name":"Sancho","idempotency_key":"other"}`)
		id := made.at("value.id")
		// A key from before there was a history names no write.
		_, err := r.store.Exec(r.Context(), `UPDATE business_keys SET write_id = ''`)
		r.must(err)
		rename := withID(id, `,"name":"Quixote II","idempotency_key":"rename"`)
		renamed := p.ok("party__update", rename)
		deleted := p.ok("party__delete", withID(id, ""))
		p.undone(deleted)

		erase := a.ok("party__erase", withID(id, ""))
		plan := p.plan(erase)
		r.want(plan, "effect.undoable=false", "effect.tables.0.updated=1")
		r.contains(plan.at("effect.undo_note"), "erases personal data", "undone")
		r.want(p.approve(erase), "status=approved")

		h := p.history("party", id)
		r.want(h, "history.0.command=party__erase", "history.0.erased=true", "history.4.verb=create", "history.4.user=owner", "history.4.undoable=false")
		replays := p.call("party__create", create).text + p.call("party__update", rename).text
		r.contains(replays, "has been erased since")
		if leaked(h.text + replays) {
			r.Errorf("a value is left: %s %s", h.text, replays)
		}
		for _, write := range []reply{made, renamed, erase} {
			p.wontUndo(write, "erase")
		}
		var left int
		r.must(r.store.QueryRow(r.Context(), `SELECT COUNT(images) FROM business_history WHERE record_id = $1`, id).Scan(&left))
		if left != 0 {
			r.Errorf("%d images are left", left)
		}

		r.want(p.ok("party__create", `{"name":"Sancho","idempotency_key":"other"}`), "value.name=Sancho")
		p.undone(p.ok("party__update", withID(id, `,"city":"Ulm"`)), other)
	})
}

func TestADeletedPersonCanBeErased(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user"), r.person()
		id := p.ok("party__create", `{"name":"Quixote"}`).at("value.id")
		deleted := p.ok("party__delete", withID(id, ""))
		erase := a.ok("party__erase", withID(id, ""))
		r.want(p.plan(erase), "effect.summary=Erase party Quixote", "effect.undoable=false")
		r.want(p.approve(erase), "status=approved", `result.value={"id":"`+id+`"}`)

		h := p.history("party", id)
		if r.want(h, "deleted=true", "history.0.command=party__erase"); leaked(h.text) {
			r.Errorf("a value is left: %s", h.text)
		}
		p.wontUndo(deleted, "erased")
		r.contains(p.call("party__erase", withID(id, "")).at("error"), "matches no party")
	})
}

func TestAnyModuleCanErase(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [
				{ name = "owner", class = "none", personal_data = true }, { name = "health", class = "special_category" },
				{ name = "fee", class = "financial", kind = "money" }]
			action = [
				{ name = "forget", destructive = true, set = { owner = "'gone ' + id" } },
				{ name = "shred", destructive = true, set = { health = "null" } },
				{ name = "release", set = { owner = "null" } },
				{ name = "waive", destructive = true, set = { fee = "0" } }]
			[[model]]
			name = "guest"
			field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit", parent = true }, { name = "name", class = "none", personal_data = true }]
			action = [
				{ name = "forget", destructive = true, set = { name = "null" } },
				{ name = "expel", destructive = true, effect = [{ update = "kit_id", set = { owner = "null" } }] }]`))
		p := r.person()
		for name, erases := range map[string]bool{
			"kit__forget": true, "kit__shred": true, "guest__forget": true, "guest__expel": true, "kit__release": false, "kit__waive": false,
		} {
			made := p.ok("kit__create", `{"owner":"Quixote","health":"Quixotic","fee":5,"lines":[{"name":"Quixote II"}]}`)
			id := made.at("value.id")
			if name[0] == 'g' {
				id = made.at("value.lines.0.id")
			}
			write := p.ok(name, withID(id, ""))
			if past := p.history("kit", made.at("value.id")).at("history"); leaked(past) == erases || p.undo(write).failed != erases {
				r.Errorf("%s erases: %t, and leaves %s", name, erases, past)
			}
		}
	})
}

func TestErasingAPersonErasesThePlansThatShowThem(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user", "invoicing.manager", "clinic.user"), r.person()
		a.ok("patient__get", withID(p.ok("patient__create", `{"name":"Ann","complaint":"contains the agent"}`).at("value.id"), ""))
		approved := func(held reply) reply {
			r.want(p.approve(held), "status=approved")
			return held
		}
		outcome := func(held reply) reply { return a.ok("plan__get", withID(held.at("plan_id"), "")) }

		const create = `{"name":"Quixote","idempotency_key":"k"}`
		made := approved(a.ok("party__create", create))
		r.clock.Advance(11 * time.Minute)
		replay, bulk := approved(a.ok("party__create", create)), approved(a.ok("party__bulk_create", `{"rows":[{"name":"Quixote B"}]}`))
		id, token := outcome(made).at("value.result.value.id"), outcome(made).at("value.result.value.name")
		rejected, waiting := a.ok("party__update", withID(id, `,"name":"`+token+`"`)), a.ok("party__update", withID(id, `,"name":"Quixote II"`))
		p.post("/api/reject/"+rejected.at("plan_id"), `{"reason":"No"}`)
		invoice := approved(a.ok("invoice__create", `{"party_id":"`+id+`"}`))
		other := a.ok("party__create", `{"name":"Sancho"}`)
		erase := approved(a.ok("party__erase", withID(id, "")))
		p.ok("party__erase", withID(p.ok("party__search", `{"text":"Quixote B"}`).at("value.0.id"), ""))

		for _, held := range []reply{made, replay, bulk, rejected, waiting, invoice, erase} {
			r.want(p.plan(held), "erased=true")
			if left := p.plan(held).text + p.get("/api/plans/"+held.at("plan_id")+"/rows").text + r.storedPlan(held.at("plan_id")); leaked(left) {
				r.Errorf("a value is left: %s", left)
			}
		}
		r.contains(outcome(waiting).text, `"status":"cancelled"`, "erased")
		r.want(outcome(rejected), "value.status=rejected", "value.reason=No")
		r.want(outcome(erase), "value.result.value.id="+id)
		r.contains(outcome(made).at("value.result.note"), "erased")
		r.want(a.ok("party__create", create), "repeat_of.plan_id="+replay.at("plan_id"))
		r.want(p.plan(other), "status=waiting", "summary=Create party Sancho", "erased=(missing)")
		p.undone(invoice)
	})
}

func TestAnEraseMeetsAnUndoAndAnApprovalOfItsRecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user"), r.person()
		for i := range 10 {
			id := p.ok("party__create", fmt.Sprintf(`{"name":"Quixote %d"}`, i)).at("value.id")
			renamed, held := p.ok("party__update", withID(id, `,"name":"Quixote II"`)), a.ok("party__delete", withID(id, ""))
			var erase, undo, approval reply
			var all sync.WaitGroup
			all.Go(func() { erase = p.call("party__erase", withID(id, "")) })
			all.Go(func() { undo = p.undo(renamed) })
			all.Go(func() { approval = p.approve(held) })
			all.Wait()
			r.lacks(undo.text+approval.text, "store", "internal")
			if left := p.history("party", id).text + p.plan(held).text; erase.failed || leaked(left) {
				r.Fatalf("the erase gave %s, and left %s", erase.text, left)
			}
		}
	})
}

// storedPlan has all that is sealed of a plan.
func (r *rig) storedPlan(id string) (all string) {
	for _, part := range []string{"brief", "content", "outcome"} {
		var sealed []byte
		r.must(r.store.QueryRow(r.Context(), `SELECT `+part+` FROM plans WHERE id = $1`, id).Scan(&sealed))
		plain, err := r.store.Unseal(sealed, "plans/"+id+"/"+part)
		r.must(err)
		var outcome struct{ Result []byte }
		r.must(json.Unmarshal(plain, &outcome))
		all += string(plain) + string(outcome.Result)
	}
	return all
}
