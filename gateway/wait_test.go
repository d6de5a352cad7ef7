package gateway_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// park starts n calls that wait for a plan, and returns once all are on record.
func (b *bank) park(plan string, n int) (answers func() []answer) {
	const decisions = `audit WHERE tool = 'plan__get' AND event_type = 'DECIDED'`
	got, before := make([]answer, n), b.count(decisions)
	var group sync.WaitGroup
	ended := make(chan answer, n)
	for i := range n {
		group.Go(func() {
			got[i] = b.call(b.agent, "plan__get", `{"id":"`+plan+`","wait_seconds":50}`)
			ended <- got[i]
		})
	}
	b.eventually(func() bool {
		if len(ended) > 0 {
			b.Fatal("a call did not wait: ", (<-ended).body)
		}
		return b.count(decisions) == before+int64(n)
	})
	return func() []answer { group.Wait(); return got }
}

func TestAThousandWaitersHoldNoConnection(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		plan := b.hold("bank__book", `{}`)
		answers := b.park(plan, 1000)
		for b.store.Stats().InUse > 0 {
			runtime.Gosched()
		}
		b.want(b.post(b.agent, "/api/help/echo", `{}`), 200)
		b.want(b.start(b.TB, b.clock, gateway.Config{}).post(b.approver, "/api/reject/"+plan, ""), 200)
		for _, a := range answers() {
			if !strings.Contains(a.body, `"status":"rejected"`) {
				b.Fatal(a.body)
			}
		}
	})
}

func TestAWaitEndsWithTheDecisionOrAShutdown(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		plan := b.hold("bank__wire", `{}`)
		answers := b.park(plan, 1)
		b.want(b.approve(plan), 200)
		b.want(answers()[0], 200, `"status":"approved"`)
		answers = b.park(b.hold("bank__book", `{}`), 1)
		b.gateway.Drain()
		b.want(answers()[0], 200, `"status":"waiting"`)
	})
}

func TestAnAgentGetsItsOwnPlansMaskedAsOfTheFetch(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		other := b.agent
		b.setOwnerGroups("test.user", tool.UnmaskedGroup)
		_, b.agent = b.issue("owner", "test.user", tool.UnmaskedGroup)
		plan := b.hold("bank__book", `{"to":"Ada"}`)
		b.want(b.approve(plan), 200)
		b.contains(b.outcome(plan), `["Ada"]`)
		b.setOwnerGroups("test.user")
		b.contains(b.outcome(plan), `["NAME_1"]`)
		for _, id := range []string{plan, strings.Repeat("0", 26), `a\u0000`} {
			b.want(b.post(other, "/api/plan/get", `{"id":"`+id+`"}`), 400, "no plan with this id")
		}
		b.want(b.post(b.agent, "/api/plan/get", `{"id":"`+plan+`","wait_seconds":51}`), 400, "wait_seconds")
	})
}

func BenchmarkCallBesideWaiters(b *testing.B) {
	for _, waiters := range []int{0, 1000} {
		b.Run(fmt.Sprint(waiters), func(b *testing.B) {
			bank := newBank(b, store.Config{URL: "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db")}, gateway.Config{})
			answers := bank.park(bank.hold("bank__wire", `{}`), waiters)
			for b.Loop() {
				bank.want(bank.call(bank.agent, "help__echo", `{}`), 200)
			}
			bank.gateway.Drain()
			answers()
		})
	}
}
