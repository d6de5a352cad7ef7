package business_test

import "testing"

func TestAFinalRecordThatAnActionMadeIsReversedByItsOwnAction(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		id := p.made("invoice", `{"party_id":%q,"lines":[{"description":"Bolts","unit_price_minor":100}]}`, p.made("party", `{"name":"Acme"}`))
		p.ok("invoice__post", withID(id, ""))
		p.wontUndo(p.ok("invoice__record_payment", withID(id, `,"amount_minor":40`)), "payment__reverse")
	})
}
