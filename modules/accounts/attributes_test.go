package accounts_test

import (
	"testing"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestToolsShowAttributesAndSetNone(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		const kept = `"attributes":{"store":"2"}`
		f.call(f.approver, "add", addClerk).is(200)
		f.write(func(tx *store.Tx) error {
			return f.people.SetAttributes(t.Context(), tx, identity.Operator, "clerk", map[string]string{"store": "2"})
		})
		f.call(f.agent, "set_attributes", `{"id":"clerk","attributes":{"store":"1"}}`).is(404)
		f.call(f.agent, "set_groups", `{"id":"clerk","groups":[],"attributes":{"store":"1"}}`).is(400, "attributes")
		f.call(f.agent, "add", `{"id":"temp","groups":[],"attributes":{"store":"1"}}`).is(400, "attributes")
		f.approve(f.propose("set_groups", `{"id":"clerk","groups":[]}`)).is(200, kept)
		f.call(f.agent, "list", "").is(200, kept)
		f.show(f.propose("offboard", clerk)).is(200, `"name":"attributes","before":"store","after":""`)
	})
}
