package business_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// stepOf prepares an agent's call without the gateway, which shows an Effect only on a page.
func (r *rig) stepOf(name, args string, groups ...string) tool.Step {
	r.Helper()
	catalog, err := r.provider.Catalog(r.Context())
	r.must(err)
	call := tool.Call{Caller: tool.Caller{User: "owner", Credential: "agent", Groups: groups}}
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	r.must(decoder.Decode(&call.Args))
	for _, t := range catalog.Tools {
		if t.Name == name {
			step, err := t.Tailor(call.Caller).Prepare(r.Context(), call)
			r.must(err)
			return step
		}
	}
	r.Fatal("no tool " + name)
	return tool.Step{}
}

func (r *rig) effectOf(step tool.Step) (tool.Effect, string) {
	r.Helper()
	effect, err := step.Preview(r.Context())
	r.must(err)
	text, err := json.Marshal(effect)
	r.must(err)
	return effect, string(text)
}

func (r *rig) runApproved(step tool.Step, effect tool.Effect) (result tool.Result, err error) {
	err = r.store.Write(r.Context(), func(tx *store.Tx) error {
		result, err = step.Run(r.Context(), tool.Scope{Tx: tx, Approval: &tool.Approval{Witness: effect.Witness}})
		return err
	})
	return result, err
}

func TestEffectsAndWitnesses(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		party := p.ok("party__create", `{"name":"Acme GmbH"}`).at("value.id")
		draft := func() string {
			return p.ok("invoice__create", `{"party_id":"`+party+`","lines":[{"description":"Work","unit_price_minor":123450}]}`).at("value.id")
		}
		first, second, third := draft(), draft(), draft()
		post := func(id string) tool.Step {
			return r.stepOf("invoice__post", `{"id":"`+id+`"}`, "invoicing.manager", "invoicing.user")
		}

		effect, text := r.effectOf(post(first))
		r.contains(text, `"summary":"Post invoice for Acme GmbH"`, `"after":"the next number"`, `"after":"1,234.50"`, `"after":"Acme GmbH"`)
		r.contains(strings.Join(post(first).Approvers, ","), "invoicing.manager")
		for name, args := range map[string]string{
			"invoice__update": `{"id":"` + third + `","due_date":"2027-01-01"}`,
			"party__update":   `{"id":"` + party + `","name":"Another GmbH"}`,
		} {
			stale, _ := r.effectOf(post(third))
			p.ok(name, args)
			_, err := r.runApproved(post(third), stale)
			if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != tool.ClassConflict {
				r.Errorf("posting after %s: %v", name, err)
			}
		}
		p.ok("party__update", `{"id":"`+party+`","name":"Acme GmbH"}`)

		// Neither another number nor another day voids an approval.
		p.ok("invoice__post", `{"id":"`+second+`"}`)
		r.clock.Advance(48 * time.Hour)
		posted, err := r.runApproved(post(first), effect)
		r.must(err)
		r.contains(string(posted.JSON), "-00002")

		pay := r.stepOf("payment__create", `{"invoice_id":"`+first+`","amount_minor":100}`, "invoicing.user")
		effect, _ = r.effectOf(pay)
		r.contains(effect.Summary, "Create payment", "for Acme GmbH")
		r.contains(effect.Changes[0].Record, "Payment")
		r.contains(effect.Changes[1].Record, "-00002")
		_, err = r.runApproved(pay, effect)
		r.must(err)

		_, text = r.effectOf(r.stepOf("patient__create", `{"name":"Ann","pin":"s3cret","review":"poorly"}`, "clinic.doctor", "clinic.user"))
		r.contains(text, "Create patient Ann", "Pin, Review")
		r.lacks(text, "s3cret", "poorly")
	})
}

func TestAReplayNeedsTheRightsOfTheFirstCall(t *testing.T) {
	eachRig(t, func(r *rig) {
		create := func(groups ...string) error {
			step := r.stepOf("patient__create", `{"name":"Ann","idempotency_key":"k"}`, groups...)
			return r.store.Write(r.Context(), func(tx *store.Tx) error {
				_, err := step.Run(r.Context(), tool.Scope{Tx: tx})
				return err
			})
		}
		r.must(create("clinic.doctor", "clinic.user"))
		if err := create("clinic.user"); err == nil || !strings.Contains(err.Error(), "lost rights") {
			r.Errorf("a replay with fewer groups: %v", err)
		}
	})
}
