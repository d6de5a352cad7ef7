package gateway_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestAPlanRunsOnceApprovedAndIsAudited(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		for i, name := range []string{"bank__book", "bank__wire"} {
			const args = `{"to":"Ada Byron","intent":"the rent is due"}`
			plan := b.hold(name, args)
			b.want(b.call(b.agent, name, args), 200, "http://gatehouse.test/approvals/"+plan, "2026-01-08T00:00:00Z", "instruction", "auditId")
			b.contains(b.outcome(plan), `"status":"waiting"`)
			b.want(b.get(b.approver, "/api/plans"), 200, plan)
			b.want(b.get(b.approver, "/api/plans/"+plan), 200, `"user":"owner"`, "the rent is due", "Pay Ada Byron", "balance-4711")
			b.contains(b.get("", "/metrics").body, "gatehouse_plans_waiting 1")
			b.wantPaid(int64(i))

			b.want(b.approve(plan), 200, `"approved"`, "Ada Byron")
			b.want(b.approve(plan), 409, "already approved by ann")
			b.want(b.post(b.approver, "/api/reject/"+plan, ""), 409, "already approved")
			b.wantPaid(int64(i) + 1)
			same(b.rig, b.outcome(plan), `{"status":"ok","value":{"id":"`+plan+`","status":"approved","result":{"names":["NAME_1"]}}}`)
			b.contains(b.auditLog(), `"HOLD"`, `"EXECUTED"`, `{"action":"approved","plan_id":"`+plan+`","proposer":"owner","by":"ann"}`)
		}
		b.lacks(b.auditLog(), "Ada Byron")
		b.want(b.post(b.signIn("owner"), "/api/bank/wire", `{"to":"Bo"}`), 200, "Bo")
	})
}

func TestSixteenApprovalsOnTwoGatewaysRunAPlanOnce(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		replicas := []*rig{b.rig, b.start(b.TB, b.clock, gateway.Config{})}
		for i, name := range []string{"bank__book", "bank__wire"} {
			plans, statuses := make([]string, 16), make([]int, 16)
			together(16, func(n int) { plans[n] = replicas[n%2].call(b.agent, name, `{}`).field("plan_id") })
			together(16, func(n int) { statuses[n] = replicas[n%2].post(b.approver, "/api/approve/"+plans[n], "").status })
			counts := map[int]int{}
			for n, status := range statuses {
				counts[status]++
				same(b.rig, plans[n], plans[0])
			}
			same(b.rig, fmt.Sprint(counts), "map[200:1 409:15]")
			b.wantPaid(int64(i) + 1)
		}
	})
}

func together(n int, work func(int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { work(i) })
	}
	group.Wait()
}

func TestAPlanThatEndedNeverRuns(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		rejected, expired := b.hold("bank__wire", `{"to":"a"}`), b.hold("bank__wire", `{"to":"b"}`)
		b.want(b.post(b.approver, "/api/reject/"+rejected, `{"reason":"`+strings.Repeat("x", 1001)+`"}`), 400, "1000")
		b.want(b.post(b.approver, "/api/reject/"+rejected, `{"reason":`), 400)
		b.want(b.post(b.approver, "/api/reject/"+rejected, `{"reason":"too much"}`), 200)
		b.want(b.approve(rejected), 409, "already rejected")
		b.contains(b.outcome(rejected), `"status":"rejected","reason":"too much"`)

		b.clock.Advance(7*day - time.Millisecond)
		b.contains(b.outcome(expired), `"waiting"`)
		b.clock.Advance(time.Millisecond)
		b.contains(b.outcome(expired), `"expired"`)
		cancelled := b.hold("bank__wire", `{"to":"b"}`)
		b.write(func(tx *store.Tx) error { return b.identity.Revoke(b.Context(), tx, identity.Operator, b.agentID) })
		for range 2 {
			b.want(b.approve(expired), 409, "expired")
			b.want(b.approve(cancelled), 409, "cancelled")
			b.sweep()
		}
		same(b.rig, strings.Count(b.auditLog(), `"action":"expired"`), 1)
		b.wantPaid(0)
		b.clock.Advance(30 * day)
		b.sweep()
		same(b.rig, b.count("plans"), 0)
	})
}

func TestApprovalGoesByTodaysDataRightsAndTools(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		plan, blind := b.hold("bank__book", `{}`), b.hold("bank__blind", `{}`)
		install := func(keep func(*tool.Tool) bool) {
			b.catalog.Store(b.offer(keep))
			b.write(func(tx *store.Tx) error { tx.Invalidate(); return nil })
		}
		b.version.Store(1)
		b.want(b.approve(plan), 409, "no longer what was shown")
		b.version.Store(0)
		b.closed.Store(true)
		b.want(b.approve(plan), 409, "the bank is closed")
		b.closed.Store(false)
		b.setOwnerGroups()
		b.want(b.approve(plan), 409, "may no longer use")
		b.setOwnerGroups("test.user")
		b.write(func(tx *store.Tx) error { return b.identity.Disable(b.Context(), tx, identity.Operator, "owner") })
		b.want(b.approve(plan), 409, "disabled")
		b.write(func(tx *store.Tx) error { return b.identity.Enable(b.Context(), tx, identity.Operator, "owner") })
		install(func(*tool.Tool) bool { return false })
		b.want(b.approve(plan), 409, "may no longer use")
		install(func(t *tool.Tool) bool { t.Description = "It does something else now."; return true })
		b.want(b.approve(blind), 409, "its tool")
		b.wantPaid(0)

		b.version.Store(2)
		fresh := b.hold("bank__book", `{}`)
		b.contains(b.outcome(plan), `"cancelled"`, fresh)
		b.want(b.approve(fresh), 200)
		b.wantPaid(1)
	})
}

func TestOnlyAPersonInTheGroupDecides(t *testing.T) {
	eachBank(t, gateway.Config{FourEyes: true}, func(b *bank) {
		plan, owner, stranger := b.hold("bank__wire", `{}`), b.signIn("owner"), b.person("sam", "test.user")
		b.person("root", tool.AdminGroup)
		_, mighty := b.issue("root", tool.AdminGroup, "bank.approver", "test.user")
		for _, path := range []string{"/api/approve/" + plan, "/api/reject/" + plan} {
			b.want(b.post(b.agent, path, ""), 403, "a person must")
			b.want(b.post(mighty, path, ""), 403, "a person must")
			b.want(b.post(owner, path, ""), 403, "bank.approver")
			b.want(b.post(stranger, path, ""), 404)
			b.want(b.post("", path, ""), 401)
		}
		page := httptest.NewRequest(http.MethodGet, "/approvals/"+plan, nil)
		page.AddCookie(&http.Cookie{Name: "gatehouse_session", Value: mighty})
		b.want(b.send(page, mighty), http.StatusSeeOther)
		b.want(b.post(mighty, "/approvals/"+plan, "decision=approve"), http.StatusSeeOther)
		b.contains(b.outcome(plan), `"status":"waiting"`)
		same(b.rig, b.call(mighty, "plan__approve", `{}`).Error.Code, -32602)
		b.want(b.get(mighty, "/api/plans"), 403)
		b.want(b.get(b.agent, "/api/plans/"+plan), 403)
		b.lacks(b.get(stranger, "/api/plans").body, plan)
		shown := b.get(owner, "/api/plans/"+plan)
		b.want(shown, 200, plan)
		b.lacks(shown.body, "balance-4711")

		b.setOwnerGroups("test.user", "bank.approver")
		b.want(b.post(owner, "/api/approve/"+plan, ""), 403, "GATEHOUSE_FOUR_EYES")
		b.wantPaid(0)
		b.want(b.post(b.signIn("root"), "/api/approve/"+plan, ""), 200)
	})
}

func TestARetryDoesNotPayTwice(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		plan := b.hold("bank__wire", `{"to":"Ada","n":1,"intent":"first"}`)
		const again = `{"intent":"second","n":1,"to":"Ada"}`
		same(b.rig, b.hold("bank__wire", again), plan)
		b.want(b.approve(plan), 200)
		b.clock.Advance(10*time.Minute - time.Millisecond)
		b.contains(string(b.call(b.agent, "bank__wire", again).Result.Structured), `{"names":["NAME_1"],"repeat_of":{"plan_id":"`+plan)
		keyed := b.hold("bank__wire", `{"to":"Ada","n":1,"idempotency_key":"2"}`)
		b.clock.Advance(time.Millisecond)
		if later := b.hold("bank__wire", again); later == plan || keyed == plan || later == keyed {
			b.Errorf("got the plans %s, %s and %s", plan, keyed, later)
		}
		b.wantPaid(1)
	})
}

func TestHopelessCallsAndThe101stAreNotHeld(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.want(b.post(b.agent, "/api/bank/wire", `{"to":"nobody"}`), 400, "no such payee")
		first := b.hold("bank__wire", `{}`)
		together(8, func(n int) {
			for i := range 13 {
				b.post(b.agent, "/api/bank/wire", fmt.Sprintf(`{"n":%d}`, n*13+i))
			}
		})
		same(b.rig, b.count("plans"), 100)
		b.want(b.post(b.agent, "/api/bank/book", `{}`), 400, "100 plans")
		same(b.rig, b.hold("bank__wire", `{}`), first)
		_, other := b.issue("owner", "test.user")
		b.want(b.post(other, "/api/bank/book", `{}`), 202)
		b.want(b.approve(first), 200)
		b.hold("bank__book", `{}`)
	})
}

func TestHowARunEndsDecidesThePlansState(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		for i, c := range []struct {
			tool    string
			failure error
			status  int
			state   string
		}{
			{"bank__book", &tool.Error{Class: "funds", Message: "no funds"}, 409, "failed"},
			{"bank__book", &tool.Error{Class: tool.ClassConflict}, 409, "waiting"},
			{"bank__book", errors.New("inner cause"), 500, "waiting"},
			{"bank__wire", &tool.Error{Class: "funds", Message: "no funds"}, 409, "failed"},
			{"bank__wire", &tool.Error{Class: tool.ClassConflict}, 409, "waiting"},
			{"bank__wire", &tool.Error{Class: tool.ClassUnavailable}, 503, "waiting"},
			{"bank__wire", &tool.Error{Class: tool.ClassUncertain}, 502, "unknown"},
			{"bank__wire", errors.New("inner cause"), 502, "unknown"},
		} {
			plan := b.hold(c.tool, fmt.Sprintf(`{"n":%d}`, i))
			b.running = func() error { return c.failure }
			decided := b.approve(plan)
			b.want(decided, c.status)
			b.contains(b.outcome(plan), `"status":"`+c.state+`"`)
			b.lacks(decided.body+b.outcome(plan), "inner cause")
			b.running = func() error { return nil }
			same(b.rig, b.approve(plan).status == http.StatusOK, c.state == "waiting")
		}
		b.wantPaid(4)
	})
}

func TestALapsedLeaseIsUnknownAndNeverRunsAgain(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		other := b.start(b.TB, b.clock, gateway.Config{})
		for i, c := range []struct {
			end   error
			state string
		}{{nil, "approved"}, {&tool.Error{Class: tool.ClassUnavailable}, "failed"}} {
			args := fmt.Sprintf(`{"n":%d}`, i)
			plan := b.hold("bank__wire", args)
			b.running = func() error {
				b.running = func() error { return nil }
				b.want(other.post(b.approver, "/api/approve/"+plan, ""), 409, "is running")
				b.clock.Advance(15 * time.Second)
				for range 2 {
					b.contains(b.outcome(plan), `"status":"unknown"`)
					b.want(other.post(b.approver, "/api/approve/"+plan, ""), 409, "unknown")
					b.want(other.post(b.agent, "/api/bank/wire", args), 502, plan)
					other.sweep()
				}
				return c.end
			}
			b.approve(plan)
			b.contains(b.outcome(plan), `"status":"`+c.state+`"`)
			b.want(b.approve(plan), 409)
		}
		b.wantPaid(1)
	})
}
