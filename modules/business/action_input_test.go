package business_test

import (
	"strings"
	"testing"
)

const kitWithInputs = `field = [{ name = "name", class = "none", personal_data = true, lookup = true }, { name = "currency", class = "none", default = "JPY" },
		{ name = "note", class = "none" }, { name = "owner", class = "none", personal_data = true }, { name = "pin", class = "secret" },
		{ name = "iban", class = "financial", unique = true }]
	[[model.action]]
	name = "charge"
	approval = true
	input = [{ name = "amount_minor", class = "none", kind = "money", required = true }, { name = "reason", class = "none", default = "none given" },
		{ name = "who", class = "none", personal_data = true }, { name = "pin", class = "secret" }, { name = "like_id", class = "none", kind = "ref", to = "kit" },
		{ name = "review", class = "none", group = "kit.manager" }]
	assert = [{ that = "input.amount_minor > 0", message = "the amount must be above zero" }]
	set = { note = "input.reason", owner = "input.who", pin = "input.pin" }
	effect = [{ create = "fee", set = { kit_id = "self", amount_minor = "input.amount_minor" } }, { create = "trace", set = { note = "input.reason" } }]
	[[model.action]]
	name = "check"
	input = [{ name = "guess", class = "none" }, { name = "remark", class = "none" }]
	assert = [{ that = "!has(input.guess) || input.guess == iban", message = "that is not its account" }]
	set = { note = "input.remark" }
	[[model.action]]
	name = "bank"
	input = [{ name = "iban", class = "financial" }]
	set = { iban = "input.iban" }
	[[model.action]]
	name = "relay"
	input = [{ name = "text", class = "none" }]
	effect = [{ create = "kit", then = "bank", with = { iban = "input.text" } }]
	[[model]]
	name = "fee"
	read_group = "kit.user"
	write_group = "kit.user"
	field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit", required = true }, { name = "amount_minor", class = "none", kind = "money" }]
	[[model]]
	name = "trace"
	read_group = "kit.manager"
	write_group = "kit.manager"
	field = [{ name = "note", class = "none" }]
	[[group]]
	name = "kit.user"
	[[group]]
	name = "kit.manager"`

func TestTheInputsOfAnAction(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithInputs))
		a, p := r.agent("kit.user"), r.person()
		id, second := p.ok("kit__create", `{"name":"Quixote"}`).at("value.id"), p.ok("kit__create", `{"name":"Bo","currency":"KWD"}`).at("value.id")
		token := a.ok("kit__get", withID(id, "")).at("value.name")
		for rest, want := range map[string]string{
			``:                                "`amount_minor` is required",
			`,"amount_minor":0`:               "must be above zero",
			`,"amount_minor":1.5`:             "`amount_minor` must be integer",
			`,"amount_minor":1,"like_id":"x"`: "`like_id` matches no kit",
			`,"amount_minor":1,"review":"x"`:  "unknown: `review`",
			`,"amount_minor":1,"reason":"` + token + `"`: "can't hold the mask token",
		} {
			a.refusedWith("kit__charge", withID(id, rest), want)
		}

		inputs := `,"amount_minor":"1500","reason":"","who":"for ` + token + `","pin":"s3cret","like_id":"` + second + `"`
		held := a.ok("kit__charge", withID(id, inputs))
		plan := p.plan(held)
		r.want(plan, `effect.sample={"columns":["Amount (given)","Who (given)","Like (given)"],"rows":[["1,500 JPY","for Quixote","Bo"]]}`)
		r.contains(plan.at("effect.warning"), "Pin is also given")
		r.lacks(plan.text+p.get("/api/plans/"+held.at("plan_id")+"/rows").text, "s3cret")
		if other := a.ok("kit__charge", withID(id, strings.Replace(inputs, "1500", "1501", 1))); other.at("plan_id") == held.at("plan_id") {
			r.Error("another amount has the same plan")
		}
		r.want(p.approve(held), "result.value.note=none given")
		result := reply{text: a.ok("plan__get", withID(held.at("plan_id"), "")).at("value.result")}
		r.want(result, "created.0.model=fee", "created.1=(missing)")
		r.want(a.ok("fee__get", withID(result.at("created.0.id"), "")), "value.amount_minor=1500")
		r.want(p.ok("kit__get", withID(id, "")), "value.owner=for Quixote")
		r.lacks(result.text+r.auditLog(), "Quixote", "s3cret", "for "+token)

		both := withIDs([]string{id, second}, `,"amount_minor":1500`)
		r.want(p.plan(a.ok("kit__charge", both)), `effect.sample.rows.0=["Quixote","1,500 JPY","none given","for Quixote → (empty)"]`, "effect.sample.rows.1.1=1.500 KWD")
		r.want(p.ok("kit__charge", both), "created.2.model=fee", "created.3.model=trace", "value.1.id="+second)
	})
}

func TestAnInputThatWouldTestAGuessIsHeld(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithInputs))
		a, p := r.agent("kit.user"), r.person()
		p.ok("kit__create", `{"iban":"taken"}`)
		id := p.ok("kit__create", `{"iban":"own"}`).at("value.id")
		for name, input := range map[string]string{"kit__check": "guess", "kit__bank": "iban", "kit__relay": "text"} {
			for _, guess := range []string{"own", "taken", "free"} {
				r.want(a.ok(name, withID(id, `,"`+input+`":"`+guess+`"`)), "status=approval_required")
			}
		}
		r.want(a.ok("kit__check", withID(id, `,"remark":"fine"`)), "value.note=fine", "created=[]")
		p.refusedWith("kit__check", withID(id, `,"guess":"free"`), "that is not its account")
	})
}

func TestASingleRecordNeedsNoIDAndAlwaysAnApproval(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `single = true
			field = [{ name = "motto", class = "none" }]
			action = [{ name = "cheer", set = { motto = "'Hooray'" } }]`))
		a, p := r.agent("kit.user"), r.person()
		id := p.ok("kit__update", `{"motto":"One"}`).at("value.id")
		for _, args := range []string{`{"motto":"Two"}`, `{"id":"","version":null,"motto":"Three"}`, withID(id, `,"motto":"Four"`)} {
			held := a.ok("kit__update", args)
			r.want(held, "status=approval_required")
			r.want(p.approve(held), "result.value.id="+id)
		}
		r.want(a.ok("kit__cheer", `{}`), "value.motto=Hooray")
		a.refusedWith("kit__cheer", `{"version":1}`, "out of date")
		a.refusedWith("kit__cheer", `{"id":"other"}`, "matches no kit")
	})
}

func TestTheAuditLogKeepsNoInputThatAnEraseWouldReach(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "name", class = "none", personal_data = true }]
			[[model.action]]
			name = "erase"
			destructive = true
			set = { name = "null" }
			[[model.action]]
			name = "remark"
			input = [{ name = "text", class = "none" }, { name = "topic", class = "none" }]
			effect = [{ create = "memo", set = { kit_id = "self", body = "input.text", topic = "input.topic" } }]
			[[model]]
			name = "memo"
			read_group = "kit.user"
			write_group = "kit.user"
			field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit" }, { name = "body", class = "none" }, { name = "topic", class = "none" }]
			[[erasure]]
			model = "memo"
			via = "kit_id"
			set = { body = "null" }`))
		p := r.person()
		p.ok("kit__remark", withID(p.ok("kit__create", `{}`).at("value.id"), `,"text":"Quixote","topic":"Windmills"`))
		r.contains(r.auditLog(), "Windmills")
		r.lacks(r.auditLog(), "Quixote")
	})
}
