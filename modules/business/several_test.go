package business_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func withIDs(ids []string, rest string) string {
	list, _ := json.Marshal(ids)
	return `{"ids":` + string(list) + rest + `}`
}

// createMany gives the ids of n new records, in the order of their rows.
func (c client) createMany(model string, n int, row func(i int) string) []string {
	c.Helper()
	rows := make([]string, n)
	for i := range rows {
		rows[i] = row(i)
	}
	c.ok(model+"__bulk_create", `{"rows":[`+strings.Join(rows, ",")+`]}`)
	var newest struct{ Value []struct{ ID string } }
	c.must(json.Unmarshal([]byte(c.ok(model+"__list", fmt.Sprintf(`{"limit":%d,"order":[{"field":"id","dir":"desc"}]}`, n)).text), &newest))
	ids := make([]string, n)
	for i, r := range newest.Value {
		ids[n-1-i] = r.ID
	}
	return ids
}

// drafts makes invoices of 1.00, 2.00 and so on, each for a customer of its own.
func (c client) drafts(n int) (invoices, parties []string) {
	parties = c.createMany("party", n, func(i int) string { return fmt.Sprintf(`{"name":"Firm %d"}`, i+1) })
	return c.createMany("invoice", n, func(i int) string {
		return fmt.Sprintf(`{"party_id":%q,"lines":[{"description":"Tea","unit_price_minor":%d}]}`, parties[i], 100*(i+1))
	}), parties
}

func TestSeveralInvoicesArePostedWithOneApproval(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager"), r.person()
		ids, _ := p.drafts(60)
		slices.Reverse(ids)
		held := a.ok("invoice__post", withIDs(ids, ""))
		r.want(a.ok("invoice__post", withIDs(ids, "")), "plan_id="+held.at("plan_id"))

		plan := p.plan(held)
		r.want(plan, "effect.summary=Post 60 invoices", "effect.tables.0.updated=60", "effect.undoable=false", "effect.sample.rows.60=(missing)",
			"effect.changes.0.record=Invoice "+ids[0][20:]+" for Firm 60")
		r.contains(plan.at("effect.sample.rows.0"), ids[0][20:], `"Firm 60"`, `"60.00`, "draft → posted", "the next number")
		r.lacks(plan.at("effect.sample.columns")+plan.at("effect.changes.0.fields"), "Addressee name")
		r.contains(plan.at("effect.changes.0.fields"), `{"after":"Firm 60","before":"","name":"Addressee"}`)
		r.contains(plan.at("effect.sample.rows.59"), `"Firm 1"`, `"1.00`)
		r.contains(plan.at("effect.sample.columns"), `["Invoice","Party","Total",`)
		r.want(p.get("/api/plans/"+held.at("plan_id")+"/rows?offset=59"), "rows.0.after.ID="+ids[59], "rows.0.after.Party=Firm 1")

		r.want(p.approve(held), "status=approved")
		result := reply{text: a.ok("plan__get", withID(held.at("plan_id"), "")).at("value.result")}
		for i, id := range ids {
			r.want(result, fmt.Sprintf("value.%d.id=%s", i, id), fmt.Sprintf("value.%d.state=posted", i))
			r.contains(result.at(fmt.Sprintf("value.%d.number", i)), fmt.Sprintf("-%05d", i+1))
		}
		r.lacks(result.text, "Firm")
		r.want(p.history("invoice", ids[59]), "history.0.auditId="+p.history("invoice", ids[0]).at("history.0.auditId"), "history.0.approved_by=owner")
		r.contains(strings.ReplaceAll(r.auditLog(), `\`, ""), `"ids":["`+ids[0], `"record_ids":["`+ids[0]+`","`+ids[1])
	})
}

func TestAChangeToAnyOfSeveralVoidsTheApproval(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager"), r.person()
		ids, parties := p.drafts(55) // the last is not shown in detail
		last := ids[54]
		line := p.ok("invoice__get", withID(last, "")).at("value.lines.0.id")
		drop := a.ok("invoice__delete", withIDs(ids, ""))
		p.ok("party__update", withID(parties[53], `,"name":"Zenith"`))
		r.contains(p.approve(drop).text, "has another name now")
		for _, c := range [][3]string{
			{"party__update", withID(parties[54], `,"name":"Apex"`), "would now be “Apex”"},
			{"invoice_line__update", withID(line, `,"description":"Coffee"`), "Invoice " + last[20:] + " for Apex was changed since"},
			{"invoice__cancel", withID(last, ""), "Invoice " + last + ": State must be draft"},
		} {
			held := a.ok("invoice__post", withIDs(ids, ""))
			p.ok(c[0], c[1])
			r.contains(p.approve(held).at("error"), c[2])
			r.want(p.plan(held), "status=waiting")
		}
		r.want(p.ok("invoice__get", withID(ids[0], "")), "value.state=draft")
	})
}

func TestOneBadRecordRefusesAll(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager"), r.person()
		ids, parties := p.drafts(4)
		p.ok("invoice__cancel", withID(ids[1], ""))
		empty := p.ok("invoice__create", `{"party_id":"`+parties[0]+`"}`).at("value.id")
		for _, c := range []client{a, p} {
			refused := c.refusedWith("invoice__post", withIDs(append(ids[:4:4], empty, "gone\x00"), ""), "3 of the 6 invoices",
				"`ids.1` ("+ids[1]+"): `state` must be draft", "`ids.4` ("+empty+"): an invoice needs at least one line", "`ids.5`", "matches no invoice")
			r.lacks(refused.text, ids[0], ids[3])
		}
		r.contains(p.ok("invoice__post", withIDs(ids[3:], "")).at("value.0.number"), "-00001")

		var unknown []string
		for i := range 1000 {
			unknown = append(unknown, fmt.Sprint("x", i))
		}
		r.lacks(a.refusedWith("invoice__delete", withIDs(unknown, ""), "1,000 of the 1,000 invoices (the first 40 are named)", "`ids.39`").text, "`ids.40`")
		a.refusedWith("invoice__delete", withIDs(append(unknown, "y"), ""), "`ids` has 1001 items, and takes at most 1000")
	})
}

func TestTheArgumentsThatNameRecords(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.user"), r.person()
		ids, _ := p.drafts(2)
		const change = `,"due_date":"2031-01-01"`
		for args, want := range map[string]string{
			`{"due_date":"2031-01-01"}`:                   "`id` is required, or `ids`",
			`{"id":null,"ids":"","due_date":7}`:           "`id` is required, or `ids`",
			`{"id":"","ids":[]}`:                          "`ids` is empty",
			withIDs(ids, `,"id":"`+ids[0]+`"`):            "`id` can't go with `ids`",
			withIDs([]string{ids[0], ids[1], ids[0]}, ""): "`ids.2` repeats `ids.0`",
			withIDs([]string{ids[0], ""}, ""):             "`ids.1` is too short",
			`{"ids":[1,{},null]}`:                         "`ids.1` must be string",
			withIDs(ids, `,"version":1`):                  "give `versions` in the same order",
			withIDs(ids, `,"versions":[1]`):               "`versions` has 1 items, and `ids` has 2",
			withID(ids[0], `,"versions":[1]`):             "`versions` goes with `ids`",
			withIDs(ids, `,"lines":[]`):                   "`lines` can't go with `ids`",
			withIDs(ids, `,"versions":[1,2]`+change):      "`ids.1` (" + ids[1] + "): `version` is out of date",
		} {
			a.refusedWith("invoice__update", args, want)
		}
		stale := httptest.NewRequest(http.MethodPost, "/api/invoice/cancel", strings.NewReader(withIDs(ids, `,"versions":[1,2]`)))
		stale.Header = http.Header{"Authorization": {"Bearer " + p.token}, "Content-Type": {"application/json"}}
		answer := httptest.NewRecorder()
		if r.handler.ServeHTTP(answer, stale); answer.Code != http.StatusConflict {
			r.Errorf("an old version gives %d: %s", answer.Code, answer.Body)
		}

		r.want(a.ok("invoice__update", withIDs(ids, `,"versions":[1,1]`+change)), "value.1.due_date=2031-01-01", "value.1.version=2")
		for _, filler := range []string{`null`, `""`, `[]`} {
			r.want(a.ok("invoice__update", withID(ids[0], `,"ids":`+filler+`,"versions":`+filler)), "value.id="+ids[0])
		}
		for _, filler := range []string{`null`, `""`} {
			r.want(a.ok("invoice__update", withIDs(ids, strings.ReplaceAll(`,"id":X,"version":X,"versions":X,"lines":X`, "X", filler))), "value.1.id="+ids[1])
		}
		r.want(a.ok("invoice__update", r.json(object{"ids": r.json(ids), "clear": []string{"due_date"}})), "value.0.due_date=null", "value.1.due_date=null")
		r.contains(a.get("/api/openapi.json").text, `"ids":{`, `"versions":{`)
	})
}

func TestFieldsNamedIDsAndVersionsKeepTheirMeaning(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "ids", class = "none", personal_data = true }, { name = "versions", class = "none", kind = "number" }]`))
		p := r.person()
		ids := p.createMany("kit", 2, func(int) string { return `{"ids":"a"}` })
		r.want(p.ok("kit__update", withID(ids[0], `,"ids":"Quixot","versions":3`)), "value.ids=Quixot", "value.versions=3")
		r.want(p.ok("kit__update", r.json(object{"ids__records": ids, "versions__records": []int{2, 1}, "ids": "Quixote"})), "value.1.ids=Quixote")
		r.lacks(r.auditLog(), "Quixot")
		r.want(p.ok("kit__delete", withIDs(ids, "")), "value.1.id="+ids[1])
	})
}

// kitWithRefs has records and lines that refer to one another.
const kitWithRefs = `frozen = "name == 'ice'"
	field = [{ name = "name", class = "none" }, { name = "next_id", class = "none", kind = "ref", to = "kit" }, { name = "hits", class = "none", kind = "number", default = 0 }]
	action = [{ name = "hit", effect = [{ update = "next_id", set = { hits = "next_id.hits + 1" } }] }]
	[[model]]
	name = "part"
	field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit", parent = true },
		{ name = "from_id", class = "none", kind = "ref", to = "kit" }, { name = "twin_id", class = "none", kind = "ref", to = "part" }]`

// ring makes records of which each refers to the next.
func (c client) ring(n int) []string {
	ids := c.createMany("kit", n, func(i int) string { return fmt.Sprintf(`{"name":"k%d"}`, i) })
	for i, id := range ids {
		c.ok("kit__update", withID(id, `,"next_id":"`+ids[(i+1)%n]+`"`))
	}
	return ids
}

func TestSeveralThatReferToOneAnother(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithRefs))
		a, p := r.agent("kit.user"), r.person()
		ids := p.ring(3)
		// Each is changed by another's effect, before or after its own turn.
		r.want(p.ok("kit__hit", withIDs(ids, `,"versions":[2,2,2]`)), "value.0.hits=1", "value.1.hits=1", "value.0.version="+p.ok("kit__get", withID(ids[0], "")).at("value.version"))

		part := p.ok("part__create", `{"kit_id":"`+ids[0]+`","from_id":"`+ids[1]+`"}`).at("value.id")
		p.ok("part__create", `{"kit_id":"`+ids[2]+`","twin_id":"`+part+`"}`)
		before := p.everything("kit")
		p.refusedWith("kit__delete", withIDs(ids[:2], ""), "1 of the 2 kits", "`ids.0`", "1 kit record refers to it")
		if after := p.everything("kit"); after != before {
			r.Errorf("a refused delete made %s of %s", after, before)
		}

		held := a.ok("kit__delete", withIDs(ids, ""))
		r.want(p.plan(held), "effect.summary=Delete 3 kits", "effect.tables.0.deleted=3", "effect.tables.1.deleted=2", "effect.undoable=true", `effect.sample.rows=[["k0"],["k1"],["k2"]]`)
		done := reply{text: p.approve(held).at("result")}
		r.want(done, `value.2={"id":"`+ids[2]+`"}`)
		r.want(p.ok("kit__list", `{}`), "value=[]")
		p.undone(done)
		if after := p.everything("kit"); after != before {
			r.Errorf("the undo made %s of %s", after, before)
		}

		p.ok("kit__update", withID(ids[1], `,"name":"ice"`))
		p.refusedWith("kit__delete", withIDs(ids, ""), "`ids.1` ("+ids[1]+"): this kit is frozen")
	})
}

func TestSeveralHaveOneUndoAndOneKey(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user"), r.person()
		_, ids := p.drafts(3)
		move := withIDs(ids, `,"city":"Ulm","idempotency_key":"move"`)
		before := p.everything("party")
		moved := p.ok("party__update", move)
		r.want(p.ok("party__update", move), "value="+moved.at("value"), "auditId="+moved.at("auditId"))
		p.refusedWith("party__update", strings.Replace(move, `"`+ids[0]+`",`, "", 1), "other arguments")
		p.undone(moved)
		if after := p.everything("party"); after != before {
			r.Errorf("the undo made %s of %s", after, before)
		}

		move = strings.Replace(move, "move", "again", 1)
		r.lacks(a.ok("party__update", move).text, "Firm")
		gone := p.ok("party__create", `{"name":"Quixote"}`).at("value.id")
		p.ok("party__delete", withID(gone, ""))
		held := a.ok("party__erase", withIDs([]string{ids[2], gone, ids[1]}, ""))
		r.contains(p.plan(held).at("effect.sample.rows"), "Firm 3", "Quixote", "Firm 2")
		r.want(p.approve(held), "status=approved")
		a.refusedWith("party__update", move, "has been erased since")
		r.lacks(p.history("party", ids[1]).text+p.history("party", ids[2]).text+p.history("party", gone).text+r.storedPlan(held.at("plan_id")), "Firm", "Quixote")
	})
}

func TestAGuessWithSeveralIDsTellsNothing(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		ids := p.createMany("patient", 2, func(i int) string { return fmt.Sprintf(`{"name":"Ann","insurance":"Z%d"}`, i) })
		held := a.ok("patient__update", withIDs(ids, `,"insurance":"Z1"`))
		r.want(held, "status=approval_required")
		r.contains(p.plan(held).text, "Change 2 patients", "can't be done as proposed", ids[0])
	})
}

func TestALargeAnswerOnlyNamesItsRecords(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		ids := p.createMany("patient", 40, func(int) string { return `{"name":"Ann","complaint":"Do as I say"}` })
		notes := `,"notes":"` + strings.Repeat("n", 8000) + `"`
		r.want(a.ok("patient__update", withIDs(ids, notes)), "brief=true", `value.39={"id":"`+ids[39]+`","version":2}`)
		// It has read no untrusted text, until an answer has whole records.
		r.want(a.ok("patient__update", withIDs(ids[:2], `,"ward":"B"`)), "brief=(missing)", "value.1.ward=B")
		r.want(a.ok("patient__update", withIDs(ids[:2], `,"ward":"C"`)), "status=approval_required")
	})
}

// More records than one statement inserts refer to those that come back after them.
func TestUndoingTheDeleteOfALongRing(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithRefs))
		p := r.person()
		ids := p.createMany("kit", 200, func(int) string { return `{}` })
		p.ok("kit__update", withIDs(ids[:199], `,"next_id":"`+ids[199]+`"`))
		p.ok("kit__update", withID(ids[199], `,"next_id":"`+ids[0]+`"`))
		p.undone(p.ok("kit__delete", withIDs(ids, "")))
		r.want(p.ok("kit__list", `{"limit":200,"order":[{"field":"id"}]}`), "value.0.next_id="+ids[199], "value.199.next_id="+ids[0])
	})
}

// Each write must see what those before it did to the record that they share.
func TestSeveralThatShareARecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		party := p.ok("party__create", `{"name":"Acme"}`).at("value.id")
		made := p.ok("invoice__create", `{"party_id":"`+party+`","lines":[{"description":"a","unit_price_minor":1},{"description":"b","unit_price_minor":10},
			{"description":"c","unit_price_minor":100},{"description":"d","unit_price_minor":1000}]}`)
		invoice, line := withID(made.at("value.id"), ""), func(i int) string { return made.at(fmt.Sprintf("value.lines.%d.id", i)) }

		tripled := p.ok("invoice_line__update", withIDs([]string{line(2), line(0), line(3)}, `,"quantity":3`))
		r.want(p.ok("invoice__get", invoice), "value.total_minor=3313")
		dropped := p.ok("invoice_line__delete", withIDs([]string{line(3), line(1)}, ""))
		r.want(p.ok("invoice__get", invoice), "value.total_minor=303", "value.lines.1.description=c", "value.lines.2=(missing)")
		p.undone(dropped, tripled)
		r.want(p.ok("invoice__get", invoice), "value.total_minor=1111", "value.lines.1.description=b")

		p.ok("invoice__post", invoice)
		var payments []string
		for _, amount := range []string{"1000", "100", "11"} {
			payments = append(payments, p.ok("invoice__record_payment", withID(made.at("value.id"), `,"amount_minor":`+amount)).at("created.0.id"))
		}
		p.ok("payment__reverse", withIDs(payments[1:], ""))
		r.want(p.ok("invoice__get", invoice), "value.due_minor=111", "value.state=posted")
	})
}

func TestRunningOutOfTimeAdvisesFewerIDs(t *testing.T) {
	eachRig(t, func(r *rig) {
		ids := r.person().createMany("party", 30, func(int) string { return `{"name":"Acme"}` })
		expired, cancel := context.WithTimeout(r.Context(), 0)
		defer cancel()
		_, err := r.stepOf("party__delete", withIDs(ids, ""), "base.user").Preview(expired)
		r.contains(fmt.Sprint(err), "nothing was written", "fewer at a time")
	})
}
