package business_test

import (
	"fmt"
	"strings"
	"testing"
)

// kitWithAmounts has amounts in a record's own currency, in that of its record, and in another's.
const kitWithAmounts = `field = [{ name = "name", class = "none" }, { name = "currency", class = "none", required = true },
		{ name = "price_minor", class = "none", kind = "money" }, { name = "rate_bp", class = "none", kind = "decimal" },
		{ name = "size", class = "none", kind = "decimal" }, { name = "weight", class = "none", kind = "decimal", personal_data = true },
		{ name = "to_name", class = "none", read_only = true }, { name = "to_city", class = "none", read_only = true }, { name = "to_land", class = "none", read_only = true }]
	action = [{ name = "send", approval = true, set = { to_name = "name", to_land = "'NO'" } },
		{ name = "resize", approval = true, input = [{ name = "to", class = "none", kind = "decimal", required = true }], set = { size = "input.to" } }]
	[[model]]
	name = "part"
	field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit", parent = true }, { name = "cost_minor", class = "none", kind = "money" }]
	[[model]]
	name = "fee"
	read_group = "kit.user"
	write_group = "kit.user"
	on_create = { approval = true }
	field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit", required = true }, { name = "amount_minor", class = "none", kind = "money" }]`

func TestAPlanShowsMoneyInItsCurrency(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithAmounts))
		a, p := r.agent("kit.user"), r.person()
		ids := p.createMany("kit", 3, func(i int) string {
			return fmt.Sprintf(`{"name":"k%d","currency":%q,"price_minor":1500,"lines":[{"cost_minor":7}]}`, i, []string{"JPY", "KWD", "EUR"}[i])
		})
		send := p.plan(a.ok("kit__send", withIDs(ids, "")))
		r.want(send, `effect.sample.columns=["Kit","Price"]`, `effect.sample.rows=[["k0","1,500 JPY"],["k1","1.500 KWD"],["k2","15.00 EUR"]]`,
			`effect.sample_sums=[["Sum in EUR","15.00 EUR"],["Sum in JPY","1,500 JPY"],["Sum in KWD","1.500 KWD"]]`,
			`effect.changes.1.lines.rows=[["0.007 KWD"]]`, `effect.changes.0.fields.3={"after":"k0, NO","before":"","name":"To"}`, "effect.changes.0.fields.4=(missing)")
		r.want(p.get("/api/plans/"+send.at("id")+"/rows"), "rows.0.after.To land=NO", "rows.1.before.Price=1.500 KWD")

		change, _ := r.effectOf(r.stepOf("kit__update", withID(ids[2], `,"currency":"JPY","rate_bp":887.5,"size":1234.5`), "kit.user"))
		r.contains(r.json(change.Changes), `"before":"15.00","after":"1,500 JPY"`, `"Rate","before":"","after":"8.875%"`, `"after":"1,234.5"`, `[["7 JPY"]]`)
		r.contains(p.plan(a.ok("kit__delete", withID(ids[0], ""))).at("effect.changes.0"), `"before":"1,500 JPY"`, `[["7 JPY"]]`)

		// The amount would stay 1500, and be worth a hundred times as much.
		fee := `{"kit_id":"` + ids[0] + `","amount_minor":1500}`
		held := a.ok("fee__create", fee)
		r.contains(p.plan(held).text, "1,500 JPY")
		p.ok("kit__update", withID(ids[0], `,"currency":"KWD"`))
		r.contains(p.approve(held).text, "Amount of Fee would now be “1.500 KWD”")
		r.want(p.approve(a.ok("fee__create", fee)), "status=approved")
	})
}

func TestDecimalsStayExactOnEveryWay(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithAmounts))
		a, p := r.agent("kit.user"), r.person()
		for i, c := range [][3]string{
			{`0.1`, `0.1`, `0.1`}, {`"887.5"`, `887.5`, `887.5`}, {`1e2`, `100`, `100`}, {`-2.50`, `-2.5`, `-2.5`},
			{`1234567890123456.0000000001`, `1234567890123456.0000000001`, `1,234,567,890,123,456.0000000001`},
		} {
			sent, want, shown := c[0], c[1], c[2]
			create := fmt.Sprintf(`{"currency":"EUR","size":%s,"weight":%[1]s,"idempotency_key":"k%d"}`, sent, i)
			made := a.ok("kit__create", create)
			id := made.at("value.id")
			r.want(made, "value.size="+want)
			r.want(a.ok("kit__create", create), "value="+made.at("value"))

			other := a.ok("kit__create", `{"currency":"EUR","size":"","weight":"`+made.at("value.weight")+`"}`).at("value.id")
			r.want(p.ok("kit__get", withID(other, "")), "value.weight="+want, "value.size=null")
			held := a.ok("kit__resize", withID(other, `,"to":`+sent))
			r.want(p.plan(held), `effect.sample.rows=[["`+shown+`"]]`)
			r.want(p.approve(held), "result.value.size="+want)
			r.want(a.ok("plan__get", withID(held.at("plan_id"), "")), "value.result.value.size="+want)

			r.want(a.ok("kit__update", withID(id, `,"size":"","weight":""`)), "value.size="+want, "value.weight="+made.at("value.weight"))
			emptied := a.ok("kit__update", withID(id, `,"size":null`))
			r.want(a.history("kit", id), "history.0.changes.0.before="+want)
			p.undone(emptied)
			r.want(p.ok("kit__get", withID(id, "")), "value.size="+want)
		}
		log := strings.ReplaceAll(r.auditLog(), `\`, "")
		r.contains(log, `"size":1234567890123456.0000000001`, `"to":1234567890123456.0000000001`, `"weight":"[removed]"`)

		for sent, want := range map[string]string{
			`1e999999999`: "exponent", `"1e999999999"`: "must be", `1e999`: "too large", `1e-999`: "10 decimal places", `0.00000000001`: "10 decimal places",
			`"1,5"`: "must be", `"true"`: "must be", `"NaN"`: "must be", `9223372036854775808`: "too large",
		} {
			for _, field := range []string{"size", "weight"} {
				a.refusedWith("kit__create", `{"currency":"EUR","`+field+`":`+sent+`}`, want)
			}
		}
		a.refusedWith("kit__create", `{"size":0.00000000001}`, "`currency` is required", "10 decimal places")
	})
}
