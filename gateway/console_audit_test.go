package gateway_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

func (b *bank) approveFailing(plan string, failure error) answer {
	b.running = func() error { return failure }
	defer func() { b.running = func() error { return nil } }()
	return b.approve(plan)
}

func TestAuditSaysWhatBecameOfAPlanAndOfItsRetry(t *testing.T) {
	locked := &tool.Error{Class: tool.ClassConflict, Locked: true, Message: "locked"}
	funds := &tool.Error{Class: "funds", Message: "no funds"}
	eachBank(t, gateway.Config{}, func(b *bank) {
		root := b.administrator()
		reject := func(plan string) { b.want(b.post(b.approver, "/api/reject/"+plan, `{"reason":"=not this"}`), 200) }
		for _, c := range []struct {
			name, tool string
			decide     func(plan string)

			// want is result|decided_by|plan_reason. approvals counts the lines that say "approved by".
			want      string
			approvals int
		}{
			{"waiting", "wire", func(string) {}, "held||", 0},
			{"refused", "wire", func(p string) { b.approveFailing(p, locked) }, "held||", 0},
			{"refused in the store", "book", func(p string) { b.approveFailing(p, locked) }, "held||", 0},
			{"unreached", "wire", func(p string) { b.approveFailing(p, &tool.Error{Class: tool.ClassUnavailable}) }, "held||", 0},
			{"ran", "wire", func(p string) { b.approve(p) }, "approved|ann|", 1},
			{"ran in the store", "book", func(p string) { b.approve(p) }, "approved|ann|", 1},
			{"refused, then ran", "wire", func(p string) { b.approveFailing(p, locked); b.approve(p) }, "approved|ann|", 1},
			{"failed", "wire", func(p string) { b.approveFailing(p, funds) }, "failed|ann|no funds", 2},
			{"failed in the store", "book", func(p string) { b.approveFailing(p, funds) }, "failed|ann|no funds", 1},
			{"unknown", "wire", func(p string) { b.approveFailing(p, &tool.Error{Class: tool.ClassUncertain, Message: "lost"}) }, "unknown|ann|lost", 2},
			{"rejected", "wire", reject, "rejected|ann|'=not this", 0},
			{"refused, then rejected", "wire", func(p string) { b.approveFailing(p, locked); reject(p) }, "rejected|ann|'=not this", 0},
			{"cancelled", "wire", func(string) {
				b.write(func(tx *store.Tx) error { return b.identity.Revoke(b.Context(), tx, "ann", b.agentID) })
			}, "cancelled||the credential that proposed it has ended", 0},
			{"ran after its lease", "wire", func(p string) {
				b.running = func() error {
					b.contains(root.export("agent="+b.agentID, "result"), "running\nrunning")
					b.clock.Advance(time.Minute)
					b.contains(root.export("agent="+b.agentID, "result"), "unknown\nunknown")
					return nil
				}
				b.approve(p)
			}, "approved|ann|", 2},
		} {
			b.agentID, b.agent = b.issue("owner", "test.user")
			plan, agent := b.hold("bank__"+c.tool, `{}`), "agent="+b.agentID
			same(b.rig, b.hold("bank__"+c.tool, `{}`), plan)
			b.clock.Advance(time.Minute)
			decidedAt := b.clock.Now().Format("2006-01-02T15:04:05.000Z")
			c.decide(plan)
			result, _, _ := strings.Cut(c.want, "|")
			if result == "held" {
				decidedAt = ""
			}
			line := c.want + "|" + plan + "|" + decidedAt
			if got := root.export(agent, "result", "decided_by", "plan_reason", "plan_id", "decided_at", "rule"); got != line+"|payment\n"+line+"|repeated" {
				b.Errorf("%s: got\n%s\nwant twice %s", c.name, got, line)
			}
			same(b.rig, fmt.Sprint(root.find("/audit?"+agent, `class="result"><span[^>]*>(\w+)`)), fmt.Sprint([]string{result, result}))
			for _, detail := range root.find("/audit?"+agent, `class="clipped"><a href="(/audit/rows/\w+)`) {
				same(b.rig, root.find(detail, `</h1><span[^>]*>(\w+)`)[0], result)
			}
			if got := strings.Count(root.export("show=approvals&"+agent, "what"), "approved by"); got != c.approvals {
				b.Errorf("%s: %d lines say that it was approved, want %d", c.name, got, c.approvals)
			}
		}
	})
}

func TestARetryHasItsPlansEndLongAfterwards(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		root := b.administrator()
		first := b.hold("bank__wire", `{}`)
		b.version.Add(1)
		second := b.hold("bank__wire", `{}`)
		b.want(b.approve(second), 200)
		others := make([]*store.Event, 600) // so that the retry is in another block
		for i := range others {
			others[i] = store.NewEvent(store.Security, "", struct{}{})
		}
		b.write(func(tx *store.Tx) error {
			tx.Audit(others...)
			return nil
		})
		b.contains(b.call(b.agent, "bank__wire", `{}`).body, "repeat_of")
		want := "cancelled|" + first + "|\napproved|" + second + "|0\napproved|" + second + "|"
		same(b.rig, root.export("", "result", "plan_id", "rows_affected"), want)

		b.clock.Advance(31 * day)
		b.sweep()
		same(b.rig, b.count("plans"), 0)
		same(b.rig, root.export("", "result", "plan_id", "rows_affected"), want)

		b.deleteLog(others[0].ID)
		same(b.rig, root.export("", "result", "plan_id"), "repeated|"+second)
	})
}

func TestCallsMadeAtOnceAllLeadToTheirPlan(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		together(8, func(int) { b.hold("bank__wire", `{}`) })
		plan := b.hold("bank__wire", `{}`)
		b.want(b.approve(plan), 200)
		same(b.rig, b.administrator().export("", "result", "plan_id")+"\n", strings.Repeat("approved|"+plan+"\n", 9))
	})
}

func TestAuditTellsAFailedWriteFromOneThatMayHaveHappened(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		for _, failure := range []error{nil, &tool.Error{Class: "funds"}, errors.New("a lost answer")} {
			b.running = func() error { return failure }
			b.call(b.agent, "bank__tip", `{}`)
		}
		b.call(b.agent, "bank__wire", `{"to":"nobody"}`)
		root := b.administrator()
		for _, person := range []string{"", "owner", "OWNER"} {
			same(b.rig, root.export("person="+person, "result"), "allowed\nfailed\nunknown\nfailed")
		}
	})
}

func TestARefusedApprovalGivesOnePieceOfAdvice(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		plan := b.hold("bank__wire", `{}`)
		const forAgent = "ask bank__help"
		locked := b.approveFailing(plan, &tool.Error{Class: tool.ClassConflict, Locked: true, Message: forAgent})
		b.want(locked, 409, "still waits", "Try again shortly")
		b.lacks(locked.body, "Reject")
		changed := b.approveFailing(plan, &tool.Error{Class: tool.ClassConflict, Message: forAgent})
		b.want(changed, 409, "no longer what was shown", "Reject it")
		b.lacks(locked.body+changed.body, forAgent)
	})
}

func TestAPlanExpiresForEveryoneAtOnce(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		root := b.administrator()
		plan := b.hold("bank__wire", `{"to":"Acme"}`)
		b.clock.Advance(7*day - time.Millisecond)
		b.contains(root.text("/"), "Pay Acme")
		b.contains(root.text("/approvals/"+plan), "Reason to reject", "8 Jan 2026, 00:00 UTC")
		b.contains(b.outcome(plan), `"status":"waiting"`)
		same(b.rig, root.export("tool=bank__wire", "result"), "held")

		b.clock.Advance(time.Millisecond)
		// Until Audit is opened, nothing has written the end down.
		for range 2 {
			b.contains(b.outcome(plan), `"status":"expired"`, "make the call again")
			b.contains(root.text("/approvals"), "Nothing waits for you", "Recently decided", "expired")
			shown := root.text("/approvals/" + plan)
			b.contains(shown, "Expired. Nobody decided in time")
			b.lacks(shown, "Reason to reject")
			b.lacks(shown+root.text("/audit?show=all"), "make the call again")
			same(b.rig, root.export("tool=bank__wire", "result", "decided_by", "decided_at"), "expired||2026-01-08T00:00:00.000Z")
		}
		b.lacks(root.text("/"), "Pay Acme")
		b.want(b.approve(plan), 409, "expired")
		b.wantPaid(0)
		b.hold("bank__wire", `{"to":"Acme"}`)
		same(b.rig, root.export("tool=bank__wire", "result"), "expired\nheld")
	})
}

func TestDaysEndAtMidnightInUTC(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		root := b.administrator()
		wantPeriod := func(label, want string) {
			b.Helper()
			link := root.find("/audit", `href="/audit\?([^"]*)"[^>]*>`+label+`<`)[0]
			same(b.rig, root.export(link, "what"), want)
		}
		bars := func() []string { return root.find("/", `<title>[^:<]*: (\d+ in all, \d+) denied`) }

		b.clock.Advance(day - time.Millisecond)
		b.call(b.agent, "help__echo", `{}`)
		b.call(b.agent, "help__none", `{}`)
		wantPeriod("Today", "help__echo\nhelp__none")
		wantPeriod("Yesterday", "")
		same(b.rig, strings.Join(bars()[12:], "; "), "0 in all, 0; 2 in all, 1")

		b.clock.Advance(time.Millisecond)
		wantPeriod("Today", "")
		b.call(b.agent, "bank__tip", `{}`)
		wantPeriod("Today", "bank__tip")
		wantPeriod("Yesterday", "help__echo\nhelp__none")
		same(b.rig, strings.Join(bars()[12:], "; "), "2 in all, 1; 1 in all, 0")

		b.clock.Advance(6 * day)
		wantPeriod("7 days", "bank__tip")
		b.clock.Advance(7 * day)
		same(b.rig, strings.Join(bars()[:2], "; "), "1 in all, 0; 0 in all, 0")
		b.clock.Advance(day)
		b.contains(root.text("/"), "no calls from the last two weeks")
	})
}
