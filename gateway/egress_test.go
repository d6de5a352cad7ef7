package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A web is a rig with web__fetch, a read whose arguments outsiders see.
type web struct {
	*rig
	agentID, agent, approver string

	sent    atomic.Int64
	adjust  func(*tool.Step)
	running func() error // is called once the arguments are out
}

func eachWeb(t *testing.T, test func(w *web)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		w := &web{adjust: func(*tool.Step) {}, running: func() error { return nil }}
		fetch := newTool("web__fetch", tool.Read, w.fetch)
		fetch.Egress = true
		w.rig = newRig(t, cfg, &storetest.Clock{}, gateway.Config{RatePerMinute: 1e9},
			fetch, newTool("help__read", tool.Read, readTicket), newTool("help__names", tool.Read, listNames))
		w.addOwner()
		w.agentID, w.agent = w.issue("owner", "test.user")
		w.approver = w.person("ann", "test.user")
		test(w)
	})
}

func (w *web) fetch(ctx context.Context, call tool.Call) (tool.Step, error) {
	url, _, err := call.Vault.Restore(ctx, call.Text("url"))
	step := tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
		w.sent.Add(1)
		return names(url), w.running()
	}}
	w.adjust(&step)
	return step, err
}

func (w *web) contain() { w.call(w.agent, "help__read", `{}`) }

func (w *web) clear() {
	w.write(func(tx *store.Tx) error {
		return w.identity.ClearContainment(w.Context(), tx, identity.Operator, w.agentID)
	})
}

func (w *web) hold(args string) string {
	w.Helper()
	a := w.call(w.agent, "web__fetch", args)
	if a.Result.IsError || a.field("status") != "approval_required" {
		w.Fatalf("not held: %s", a.body)
	}
	return a.field("plan_id")
}

func (w *web) approve(plan string) answer { return w.post(w.approver, "/api/approve/"+plan, "") }

func (w *web) outcome(plan string) string {
	return string(w.call(w.agent, "plan__get", `{"id":"`+plan+`"}`).Result.Structured)
}

func (w *web) wantSent(want int64) {
	w.Helper()
	same(w.rig, w.sent.Load(), want)
}

func (w *web) wantNoWordOfAWrite(text string) {
	w.Helper()
	for _, words := range []string{"applied", "undone", "writes", "the write", "idempotency_key", "was changed", "outcome_unknown"} {
		w.lacks(text, words)
	}
}

func TestAnEgressReadOfAContainedAgentRunsOnceAPersonApproves(t *testing.T) {
	eachWeb(t, func(w *web) {
		const args = `{"url":"https://out.test/?q=NAME_1"}`
		w.call(w.agent, "help__names", `{"of":["Grace"]}`)
		w.contains(w.call(w.agent, "web__fetch", args).body, `"names":["NAME_2"]`)
		same(w.rig, w.count("plans"), 0)

		w.contain()
		held := w.call(w.agent, "web__fetch", args)
		plan := held.field("plan_id")
		w.contains(held.body, "untrusted text from ticket.body, so its calls that show their arguments to outsiders are held", "Nothing has been sent yet")
		same(w.rig, w.hold(args), plan)
		w.want(w.post(w.agent, "/api/web/fetch", args), 202, plan)
		w.contains(w.get(w.agent, "/api/openapi.json").body, `"202"`)
		w.want(w.get(w.approver, "/api/plans/"+plan), 200, `"egress":true`, `"only_reads":true`, "?q=Grace")
		ann := w.reader("ann")
		waiting, list := ann.text("/approvals/"+plan), ann.text("/approvals")
		w.contains(waiting, "What will be sent", "?q=Grace", "Outsiders will see these arguments", "Go by the arguments")
		w.lacks(waiting, "Why held")
		w.contains(list, "sends data out")
		w.wantSent(1)

		w.want(w.approve(plan), 200)
		w.want(w.approve(plan), 409)
		retry := w.call(w.agent, "web__fetch", args).body
		w.contains(retry, `"names":["NAME_2"]`, `"repeat_of"`)
		w.contains(w.outcome(plan), `"status":"approved"`, `"names":["NAME_2"]`)
		w.wantSent(2)
		w.contains(ann.text("/approvals/"+plan), "The arguments were sent")
		w.wantNoWordOfAWrite(held.body + waiting + list + retry + ann.text("/approvals/"+plan) + w.auditLog())
		w.lacks(w.auditLog(), "Grace")

		w.clock.Advance(10 * time.Minute)
		if w.hold(args) == plan {
			w.Error("one approval serves for ever")
		}
	})
}

func TestAnUntrustedEgressReadContainsItsOwnNextCall(t *testing.T) {
	eachWeb(t, func(w *web) {
		w.adjust = func(s *tool.Step) { s.Untrusted = "web__fetch" }
		w.call(w.agent, "web__fetch", `{"url":"first"}`)
		plan := w.hold(`{"url":"second"}`)
		w.approve(plan)
		w.clear()
		w.contains(w.outcome(plan), `"status":"approved"`)
		third := w.hold(`{"url":"third"}`)
		w.wantSent(2)

		w.clear()
		w.contains(w.call(w.agent, "web__fetch", `{"url":"third"}`).body, `"names"`)
		same(w.rig, w.hold(`{"url":"third"}`), third)
		w.wantSent(3)
	})
}

func TestAReadOnlyAgentsEgressReadIsHeldOnEveryTransport(t *testing.T) {
	eachWeb(t, func(w *web) {
		w.adjust = func(s *tool.Step) { s.Secret = "public.pay" }
		w.agent = w.compactToken(true)
		same(w.rig, w.listed(w.agent), "call_read find_tools plan__get")
		w.contains(w.instructions(w.agent), "You can only read", "Some calls wait for a person")
		w.call(w.agent, "web__fetch", `{}`)

		plan := w.hold(`{"url":"a"}`)
		w.contains(w.call(w.agent, "web__fetch", `{"url":"a"}`).body, "read the secret table public.pay")
		for _, revision := range mcpRevisions {
			c, params := w.connectHTTP(w.agent, revision), `"name":"call_read","arguments":`+wrap("web__fetch", `{"url":"a"}`)
			w.contains(c.overHTTP("1", "tools/call", "call_read", params), plan)
			w.contains(c.overStdio("1", "tools/call", "call_read", params), plan)
		}
		w.wantSent(1)
		w.want(w.approve(plan), 200)
		w.contains(w.outcome(plan), `"names"`)
		w.wantSent(2)
	})
}

func TestAnApprovedEgressReadThatFailsIsNeverInDoubt(t *testing.T) {
	eachWeb(t, func(w *web) {
		w.contain()
		for i, end := range []func() error{
			func() error { return errors.New("broken") },
			func() error { return fmt.Errorf("reading: %w", store.ErrUnavailable) },
			func() error { return &tool.Error{Class: tool.ClassUncertain, Message: "it may have been applied"} },
			func() error { return &tool.Error{Class: "not_found", Message: "there is no such page"} },
			func() error { panic("broken") },
		} {
			w.running = end
			args := fmt.Sprintf(`{"url":"%d"}`, i)
			plan := w.hold(args)
			refusal := w.approve(plan)
			w.want(refusal, 409)
			w.want(w.approve(plan), 409, "failed")
			w.wantSent(int64(i + 1))
			w.contains(w.outcome(plan), `"status":"failed"`)
			w.wantNoWordOfAWrite(refusal.body + w.outcome(plan) + w.auditLog())
			if w.hold(args) == plan {
				w.Error("a retry finds the failed plan")
			}
		}

		w.running = func() error { return &tool.Error{Class: tool.ClassUnavailable, Message: "the web is down"} }
		plan := w.hold(`{"url":"down"}`)
		w.want(w.approve(plan), 503)
		w.running = func() error {
			w.clock.Advance(15 * time.Second)
			w.contains(w.outcome(plan), `"status":"unknown"`, "may have been sent")
			w.wantNoWordOfAWrite(w.outcome(plan) + w.reader("ann").text("/approvals/"+plan))
			if w.hold(`{"url":"down"}`) == plan {
				w.Error("a retry finds the plan whose answer is lost")
			}
			return nil
		}
		w.want(w.approve(plan), 200)
	})
}

func TestAnEgressReadHasNoTrialAndAlwaysShowsItsArguments(t *testing.T) {
	eachWeb(t, func(w *web) {
		w.adjust = func(s *tool.Step) {
			s.Preview = func(context.Context) (tool.Effect, error) { return tool.Effect{Summary: "Fetch a page"}, nil }
			s.Trial = func(context.Context, tool.TrialStarter) (tool.Effect, error) {
				w.sent.Add(1)
				return tool.Effect{}, nil
			}
		}
		w.contain()
		plan := w.hold(`{"url":"somewhere"}`)
		w.want(w.get(w.approver, "/api/plans/"+plan), 200, "Fetch a page", "somewhere")
		w.want(w.post(w.approver, "/api/plans/"+plan+"/trial", ""), 409)
		w.want(w.post(w.approver, "/api/reject/"+plan, ""), 200)
		w.contains(w.reader("ann").text("/approvals/"+plan), "Nothing was sent")
		w.wantSent(0)
	})
}

func TestConsentToAnEgressReadLetsNoWriteRun(t *testing.T) {
	eachWeb(t, func(w *web) {
		w.contain()
		plan := w.hold(`{}`)
		w.adjust = func(s *tool.Step) { s.Writes = true }
		w.want(w.approve(plan), 409, "proposed as a read")
		write := w.hold(`{}`)
		w.contains(w.outcome(plan), `"status":"cancelled"`)
		w.contains(w.reader("ann").text("/approvals/"+write), "Outsiders will see these arguments", "can't be undone")
		w.wantSent(0)
	})
}

func TestAnEgressReadOverBudgetIsNotCalledAWrite(t *testing.T) {
	eachWeb(t, func(w *web) {
		w.adjust = func(s *tool.Step) { s.Budget = &tool.Budget{Name: "web", BytesPerDay: 5} }
		w.contain()
		plan := w.hold(`{"url":"` + strings.Repeat("a", 10) + `"}`)
		w.approve(plan)
		w.contains(w.outcome(plan), `"names"`)
		w.contains(w.outcome(plan), `"status":"withheld"`)
		w.wantNoWordOfAWrite(w.outcome(plan))
	})
}
