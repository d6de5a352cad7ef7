package gateway_test

import (
	"errors"
	"net/url"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
)

func TestSeveralPlansAreDecidedEachByItself(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		ann := m.reader("ann")
		later := func(name, args string) string { m.clock.Advance(time.Second); return m.hold(name, args) }
		outdated := later("mill__grind", `{"rows":1}`)
		m.version.Add(1)
		linked, faulty := later("mill__grind", `{"rows":2,"link":"/setup?token=once"}`), later("bank__book", `{"to":"Ada"}`)
		m.contain()
		untried, unticked := later("mill__grind", `{"rows":3}`), later("bank__wire", `{}`)
		m.contains(ann.text("/approvals"), "It reaches a trigger. containedawaits a trialuncheckedcan't be undone")
		same(m.rig, len(ann.find("/approvals?tick=all", `value="(\w+)"[^>]* checked`)), 5)

		runs := 0
		m.running = func() error {
			if runs++; runs == 3 {
				return errors.New("inner cause")
			}
			return nil
		}
		m.contains(ann.press("/approvals", url.Values{"decision": {"approve"}}), "Tick at least one plan.")
		m.contains(ann.press("/approvals", url.Values{"plan": {linked}}), "Press Approve or Reject.")
		results := ann.press("/approvals", url.Values{"decision": {"approve"}, "plan": {untried, "<none>", faulty, linked, linked, outdated}})
		m.contains(results, "2 of 5 plans approved", "sack 7 now holds spelt Reject it, or have the agent make the call again. not done Grind 2 sacks",
			"http://gatehouse.test/setup?token=once approved Pay Ada Something failed inside the gateway", "not done Grind approved <none> There is no such plan")
		m.lacks(results, "inner cause")
		m.wantPaid(2)

		rejection := url.Values{"decision": {"reject"}, "plan": {outdated, faulty, linked}, "reason": {"Not today"}}
		m.contains(m.reader("owner").press("/approvals", rejection), "0 of 3 plans rejected", "bank.approver")
		m.contains(ann.press("/approvals", rejection), "2 of 3 plans rejected", "already approved by ann")
		m.contains(m.outcome(faulty), "Not today")
		m.contains(m.outcome(unticked), `"waiting"`)
	})
}
