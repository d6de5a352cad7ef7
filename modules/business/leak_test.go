package business_test

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The agent never sends these, so it can only have them from the gateway.
const hiddenPatient = `{"name":"Quixote","alias":"Quixote II","phone":"Quixote 555","notes":"Quixote's notes","born":"1911-11-19",
	"weight":98765432123,"diagnosis":"Quixotic","insurance":"Quixot-77","pin":"Quixot-pin","review":"Quixotry","ward":"East"}`

func leaked(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "quixot") || strings.Contains(text, "1911-11-19") || strings.Contains(text, "98765432123")
}

func TestNoCallLeaksAHiddenValue(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		source := p.ok("patient__create", hiddenPatient).at("value.id")
		seen := a.ok("patient__get", `{"id":"`+source+`"}`)
		values := []any{"East", "2020-01-01", 7, true, nil}
		for _, name := range []string{"name", "alias", "phone", "notes", "born", "weight"} {
			token := seen.at("value." + name)
			values = append(values, token, "see "+token+".", []any{token})
		}
		calls := anyCall(source, a.ok("patient__create", `{"name":"Other"}`).at("value.id"), values)

		outcomes := map[string]int{}
		rapid.Check(r.T, func(t *rapid.T) {
			for _, c := range rapid.SliceOfN(calls, 3, 3).Draw(t, "calls") {
				answer := a.call(c[0], c[1])
				outcomes[answer.at("status")]++
				if plan := answer.at("plan_id"); plan != "(missing)" {
					if c[0] == "patient__delete" {
						p.post("/api/reject/"+plan, `{"reason":"no"}`)
					} else {
						p.post("/api/approve/"+plan, `{}`)
					}
					answer.text += a.call("plan__get", `{"id":"`+plan+`"}`).text
				}
				if leaked(answer.text) {
					t.Fatalf("%s %s gave %s", c[0], c[1], answer.text)
				}
			}
		})
		if outcomes["ok"] == 0 || outcomes["error"] == 0 || outcomes["approval_required"] == 0 {
			r.Errorf("the calls did not meet every outcome: %v", outcomes)
		}
		if leaked(a.ok("patient__list", `{"limit":1000}`).text) {
			r.Error("a hidden value was copied into a clear field")
		}
		if log := r.auditLog(); leaked(log) || !strings.Contains(log, "[removed]") {
			r.Errorf("the audit log holds a hidden value, or no call: %s", log)
		}
	})
}

// anyCall draws a tool's name and arguments.
func anyCall(source, other string, values []any) *rapid.Generator[[2]string] {
	type object = map[string]any
	field := rapid.SampledFrom(strings.Fields("name alias phone notes born weight ward seen fee_minor diagnosis insurance pin review"))
	value := rapid.SampledFrom(values)
	return rapid.Custom(func(t *rapid.T) [2]string {
		f, v := field.Draw(t, "field"), value.Draw(t, "value")
		pick := func(words string) string { return rapid.SampledFrom(strings.Fields(words)).Draw(t, "word") }
		c := rapid.SampledFrom([]struct {
			command string
			args    object
		}{
			{"update", object{"id": other, f: v}},
			{"create", object{"name": "New", f: v, "idempotency_key": pick("a b c d e f")}},
			{"bulk_create", object{"rows": []object{{"name": "Row", f: v}}, "mode": "partial"}},
			{"list", object{"filter": []object{{"field": f, "op": pick("eq ne in contains gt is_null"), "value": v}}}},
			{"list", object{"order": []object{{"field": f}}}},
			{"search", object{"text": v}},
			{"search", object{"aggregate": object{"group_by": []string{f}}}},
			{"search", object{"aggregate": object{"measures": []object{{"op": pick("min max sum avg count"), "field": f}}}}},
			{"get", object{"id": v}},
			{pick("get delete"), object{"id": source}},
		}).Draw(t, "call")
		args, err := json.Marshal(c.args)
		if err != nil {
			t.Fatal(err)
		}
		return [2]string{"patient__" + c.command, string(args)}
	})
}
