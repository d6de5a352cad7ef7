package gateway_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// offerHidden has a held write whose result hides one address, whole and in texts.
func (b *bank) offerHidden() {
	const shape = `{"whole":"?","text":"to ?, x?1 ??\n?","?":1}`
	result := tool.Result{JSON: []byte(shape), Personal: []tool.Span{{Start: 9, End: 12, Field: "email", Hidden: new("ada@example.com")}}}
	for i := 12; i < len(shape); i++ {
		if shape[i] == '?' {
			result.Personal = append(result.Personal, tool.Span{Start: i, End: i + 1, Field: "email", Hidden: new("ada@example.com"), InText: true})
		}
	}
	b.offerAlso(newTool("bank__hide", tool.Write, func(context.Context, tool.Call) (tool.Step, error) {
		return tool.Step{
			Hold: &tool.Hold{Rule: "payment", Reason: "payments need approval"}, Approvers: []string{"bank.approver"},
			Run: func(context.Context, tool.Scope) (tool.Result, error) { return result, nil },
		}, nil
	}))
}

func (b *bank) offerAlso(t *tool.Tool) {
	catalog := b.offer(func(*tool.Tool) bool { return true })
	catalog.Tools = append(catalog.Tools, t)
	b.catalog.Store(catalog)
	b.exec(`UPDATE chain SET generation = generation + 1`)
}

func TestAKeptResultGivesHiddenValuesOnlyAsTokens(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.offerHidden()
		b.person("una", "test.user", tool.UnmaskedGroup)
		_, unmasked := b.issue("una", "test.user", tool.UnmaskedGroup)
		for _, agent := range []string{b.agent, unmasked} {
			call := b.stateless(agent)
			plan := call("bank__hide", `{}`).field("plan_id")
			id := `{"id":"` + plan + `"}`
			decided := b.approve(plan)
			b.want(decided, 200, `"whole":"?"`)
			for _, a := range []answer{call("plan__get", id), call("bank__hide", `{}`), b.post(agent, "/api/plan/get", id), b.post(agent, "/api/bank/hide", `{}`)} {
				b.want(a, 200, `{"whole":"EMAIL_1","text":"to EMAIL_1, x EMAIL_1 1 EMAIL_1 EMAIL_1\nEMAIL_1","EMAIL_1":1`)
				b.lacks(a.body, "ada@")
			}
			same(b.rig, call.restore("EMAIL_1"), "ada@example.com")
			b.lacks(decided.body+b.get(b.approver, "/api/plans/"+plan).body+b.get(agent, "/api/plans/"+plan).body+b.auditLog(), "ada@")
		}
	})
}

// sendAndList sends the tokens in "text" to "to", and answers with the fields of all that went there.
func sendAndList(ctx context.Context, call tool.Call) (tool.Step, error) {
	_, tokens, err := call.Vault.Restore(ctx, call.Text("text"))
	outbox := call.Vault.(tool.Outbox)
	outbox.Sending(call.Text("to"), tokens)
	return tool.Step{Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
		sent, err := outbox.Sent(ctx, call.Text("to"))
		return tool.Result{JSON: fmt.Appendf(nil, `{"sent":%q}`, fmt.Sprint(sent))}, err
	}}, err
}

func TestAnOutboxOutlastsItsSessionForThirtyDays(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.offerAlso(newTool("bank__send", tool.Read, sendAndList))
		first, end := b.session(b.agent)
		first.mask("Ada", "Bo")
		same(b.rig, first("bank__send", `{"to":"mail","text":"Dear NAME_1"}`).field("sent"), "[{Ada name false}]")
		end()
		b.clock.Advance(29 * day)
		b.sweep()

		later := b.stateless(b.agent)
		same(b.rig, later("bank__send", `{"to":"mail"}`).field("sent"), "[{Ada name false}]")
		same(b.rig, later("bank__send", `{"to":"fax"}`).field("sent"), "[]")
		same(b.rig, later.restore("NAME_1"), "ended")
		_, other := b.issue("owner", "test.user")
		same(b.rig, b.stateless(other)("bank__send", `{"to":"mail"}`).field("sent"), "[]")

		ofPlan := vault.New(b.store).ForPlan(b.agentID, vault.Snapshot{"NAME_2": {Text: "Bo"}})
		restored, _, err := ofPlan.Restore(b.Context(), "NAME_1 NAME_2")
		b.must(err)
		sent, err := ofPlan.(tool.Outbox).Sent(b.Context(), "mail")
		b.must(err)
		same(b.rig, strings.TrimSpace(fmt.Sprintln(restored, sent)), "NAME_1 Bo [{Ada name false}]")

		b.clock.Advance(2 * day)
		b.sweep()
		same(b.rig, b.count("vault_entries"), 0)
	})
}
