package gateway_test

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (b *bank) clear() {
	b.write(func(tx *store.Tx) error {
		return b.identity.ClearContainment(b.Context(), tx, identity.Operator, b.agentID)
	})
}

func TestUntrustedTextHoldsWritesEverywhereUntilCleared(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		replica := b.start(b.TB, b.clock, gateway.Config{})
		_, sibling := b.issue("owner", "test.user")
		ways := []string{"result", "late result", "error", "late error", "early error"}
		for _, way := range ways {
			args := `{"as":"` + way + `"}`
			b.want(replica.post(b.agent, "/api/bank/tip", args), 200)
			first, end := b.session(b.agent)
			b.want(first("help__read", args), 200, "outside words")
			end()

			second, _ := replica.session(b.agent)
			plan := second("bank__tip", args).field("plan_id")
			b.want(b.get(b.approver, "/api/plans/"+plan), 200, "untrusted text from ticket.body")
			b.want(b.post(b.agent, "/api/help/echo", `{}`), 200)
			b.want(b.post(sibling, "/api/bank/tip", args), 200)
			b.clear()
			same(b.rig, b.hold("bank__tip", args), plan)
		}
		b.wantPaid(int64(2 * len(ways)))
		same(b.rig, strings.Count(b.auditLog(), `"containment_cleared"`), len(ways))
	})
}

func TestAPlansOutcomeContainsWhenItIsFetched(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		for _, failure := range []error{nil, &tool.Error{Class: "cast", Message: "outside words"}} {
			b.running = func() error { return failure }
			plan := b.hold("bank__reply", `{"idempotency_key":"`+marshal(failure == nil)+`"}`)
			b.approve(plan)
			same(b.rig, b.count(`credentials WHERE contained_by <> ''`), 0)
			b.outcome(plan)
			same(b.rig, b.count(`credentials WHERE contained_by = 'ticket.body'`), 1)
			b.clear()
		}
	})
}

func TestApprovingDoesNotClearAndPeopleAreNotContained(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		owner := b.signIn("owner")
		b.want(b.post(owner, "/api/help/read", `{}`), 200)
		b.want(b.post(owner, "/api/bank/tip", `{}`), 200)
		b.want(b.post(b.agent, "/api/help/read", `{}`), 200)
		b.want(b.approve(b.hold("bank__tip", `{"n":1}`)), 200)
		b.hold("bank__tip", `{"n":2}`)
		b.wantPaid(2)
	})
}

func TestEachReasonForAHoldIsASentence(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		why := func(name string) string {
			return b.get(b.approver, "/api/plans/"+b.hold(name, `{}`)).field("held_because")
		}
		same(b.rig, why("bank__book"), "Payments need approval.")
		b.want(b.post(b.agent, "/api/help/read", `{}`), 200)
		const contained = "This credential has received untrusted text from ticket.body, so its writes are held until a person clears the containment."
		same(b.rig, why("bank__tip"), contained)
		same(b.rig, why("bank__wire"), contained+" Payments need approval.")
	})
}
