package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// stepTool is a tool that always takes one step.
func stepTool(name string, step tool.Step) *tool.Tool {
	return newTool(name, tool.Write, func(context.Context, tool.Call) (tool.Step, error) { return step, nil })
}

func answering(text string) func(context.Context, tool.Scope) (tool.Result, error) {
	return func(context.Context, tool.Scope) (tool.Result, error) { return tool.Result{JSON: []byte(text)}, nil }
}

func needsApproval() *tool.Hold { return &tool.Hold{Rule: "test", Reason: "it needs approval"} }

func TestAStepThatIsHeldOrInTheStoreIsAWrite(t *testing.T) {
	never := func(context.Context, tool.Scope) (tool.Result, error) {
		t.Error("the step ran")
		return tool.Result{}, nil
	}
	inStore := stepTool("in_store", tool.Step{InStore: true, Run: never})
	inStore.Access.Kind = tool.Read
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		same(r, r.call(token, "held", `{}`).field("status"), "approval_required")
		r.call(token, "outside_text", `{}`)
		r.contains(r.call(token, "in_store", `{}`).body, "approval_required", "untrusted text")
		_, readOnly := r.token(true)
		r.contains(r.call(readOnly, "in_store", `{}`).body, "this credential is read-only")
	}, stepTool("held", tool.Step{Hold: needsApproval(), Run: never}), inStore, newTool("outside_text", tool.Read, readTicket))
}

func TestEveryAnswerIsValidJSONWhateverTheResult(t *testing.T) {
	const fault, applied = "failed inside the gateway", `"status":"applied"`
	cases := []struct{ json, unwritten, written string }{
		{"", `{}`, `{}`},
		{"{\r\n \"a\": 1\n}\n", `"a"`, `"a"`},
		{" { } ", `{`, `{`},
		{`{"a":`, fault, applied},
		{`[1]`, fault, applied},
		{`null`, fault, applied},
		{`{}}`, fault, applied},
	}
	var tools []*tool.Tool
	for i, c := range cases {
		book := func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			_, err := scope.Tx.Exec(ctx, `INSERT INTO ledger (payee) VALUES ('a')`)
			return tool.Result{JSON: []byte(c.json)}, err
		}
		tools = append(tools,
			stepTool(fmt.Sprint("read__", i), tool.Step{Run: answering(c.json)}),
			stepTool(fmt.Sprint("store__", i), tool.Step{InStore: true, Run: book}),
			stepTool(fmt.Sprint("outside__", i), tool.Step{Writes: true, Run: answering(c.json)}),
			stepTool(fmt.Sprint("held__", i), tool.Step{Hold: needsApproval(), Run: answering(c.json)}))
	}
	eachRig(t, func(r *rig) {
		r.exec(`CREATE TABLE ledger (payee TEXT)`)
		_, token := r.token(false)
		person := r.signIn("owner")
		check := func(a answer, want string) {
			r.Helper()
			r.contains(string(a.Result.Structured), want)
			r.lacks(strings.TrimSpace(a.body), "\n")
			same(r, a.Result.IsError, want == fault)
		}
		for i, c := range cases {
			check(r.call(token, fmt.Sprint("read__", i), `{}`), c.unwritten)
			check(r.call(token, fmt.Sprint("store__", i), `{}`), c.unwritten)
			check(r.call(token, fmt.Sprint("outside__", i), `{}`), c.written)
			same(r, json.Valid([]byte(r.post(token, fmt.Sprint("/api/read/", i), `{}`).body)), true)

			held := fmt.Sprint("held__", i)
			plan := r.call(token, held, `{}`).field("plan_id")
			r.want(r.post(person, "/api/approve/"+plan, ""), http.StatusOK, c.written)
			check(r.call(token, "plan__get", `{"id":"`+plan+`"}`), c.written)
			check(r.call(token, held, `{}`), `"repeat_of"`)
		}
		same(r, r.count("ledger"), 3)
	}, tools...)
}

type panicsWhenEncoded struct{}

func (panicsWhenEncoded) MarshalJSON() ([]byte, error) { panic("inner detail") }

func TestAProvidersMistakeFailsOneCallOnStdio(t *testing.T) {
	denied := tool.Step{Denial: &tool.Denial{Rule: "closed", Reason: "it is closed"}}
	refusing := func(name string, refuse func() any) *tool.Tool {
		t := stepTool(name, denied)
		t.Refuse = func(tool.Denial, string) any { return refuse() }
		return t
	}
	failing := func(name string, err error) *tool.Tool {
		return stepTool(name, tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) { return tool.Result{}, err }})
	}
	tailored := stepTool("tailor_panics", denied)
	tailored.Tailor = func(tool.Caller) *tool.Tool { panic("inner detail") }
	const fault = "failed inside the gateway"
	cases := map[*tool.Tool]string{
		tailored: "unknown tool",
		refusing("refuse_panics", func() any { panic("inner detail") }):                             "it is closed",
		refusing("refusal_is_no_object", func() any { return "no" }):                                "it is closed",
		refusing("refusal_panics", func() any { return panicsWhenEncoded{} }):                       "it is closed",
		failing("body_is_no_object", &tool.Error{Message: "no funds", Body: 1}):                     "no funds",
		failing("nil_error", (*tool.Error)(nil)):                                                    fault,
		stepTool("no_run", tool.Step{Writes: true}):                                                 fault,
		stepTool("bad_facts", tool.Step{Facts: tool.Facts{Attempt: func() {}}, Run: answering("")}): fault,
		stepTool("bad_rule", tool.Step{Denial: &tool.Denial{Rule: "\xff"}}):                         fault,
		stepTool("sound", tool.Step{Run: answering(`{"a":1}`)}):                                     `{"a":1}`,
	}
	tools := []*tool.Tool{nil}
	for each := range cases {
		tools = append(tools, each)
	}
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		for each, want := range cases {
			var out bytes.Buffer
			r.must(r.gateway.ServeStdio(r.Context(), token, strings.NewReader(initialize+"\n"+callMessage(each.Name, `{}`)+"\n"), &out))
			_, last, _ := strings.Cut(out.String(), "\n")
			if !json.Valid([]byte(last)) || !strings.Contains(last, want) || strings.Contains(last, "inner detail") {
				r.Errorf("%s: %s", each.Name, last)
			}
		}
		r.contains(r.log.String(), "tailor_panics", "refuse_panics", "neither Run nor a Denial")
	}, tools...)
}

func TestOnlyAStatedPurposeIsLeftOutOfACallsIdentity(t *testing.T) {
	held := tool.Step{Hold: needsApproval(), Run: answering("")}
	standard := stepTool("standard", held)
	standard.Input = json.RawMessage(`{"type":"object","properties":{"intent":` + tool.IntentSchema + `}}`)
	logging := func(name, argument string) *tool.Tool {
		return newTool(name, tool.Write, func(_ context.Context, call tool.Call) (tool.Step, error) {
			step := held
			step.Facts.Intent = strings.TrimSpace(call.Text(argument))
			return step, nil
		})
	}
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		for name, want := range map[string]bool{"standard": true, "logs_intent": true, "acts_on_it": false, "logs_why": false} {
			refund := r.call(token, name, `{"intent":"refund ","why":"asked"}`).field("plan_id")
			capture := r.call(token, name, `{"intent":"capture","why":"asked"}`).field("plan_id")
			if refund == "" || (refund == capture) != want {
				r.Errorf("%s: the plans are %q and %q", name, refund, capture)
			}
		}
	}, standard, stepTool("acts_on_it", held), logging("logs_intent", "intent"), logging("logs_why", "why"))
}

func TestAClientsOwnArgumentsAreNoPartOfACallsIdentity(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) { // whose schemas take any argument
		same(b.rig, b.hold("bank__wire", `{"to":"Ada","toolCallId":"call_1"}`), b.hold("bank__wire", `{"to":"Ada","toolCallId":"call_2"}`))
	})
}

func TestASpanThatIsNoWholeValueFailsTheCall(t *testing.T) {
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		r.want(r.post(token, "/api/names/get", `{}`), http.StatusInternalServerError)
	}, stepTool("names__get", tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
		return tool.Result{JSON: []byte(`{"n":"Ada"}`), Personal: []tool.Span{{Start: 6, End: 9, Field: "name"}}}, nil
	}}))
}

func TestThePlanTheLogAndTheProviderSeeTheRepairedArguments(t *testing.T) {
	pay := newTool("pay", tool.Write, func(ctx context.Context, call tool.Call) (tool.Step, error) {
		step, err := echoArgs(ctx, call)
		step.Hold, step.Facts.Attempt = needsApproval(), call.Args
		return step, err
	})
	pay.Input = json.RawMessage(`{"type":"object","additionalProperties":false,"properties":{
		"amount":{"type":"integer"},"to":{"type":"array"},"idempotency_key":{"type":"string","minLength":1}}}`)
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		const clean = `{"amount":5,"to":[7]}`
		plan := r.call(token, "pay", `{"amount":"5","to":"[7]","idempotency_key":"","toolCallId":"call_1"}`).field("plan_id")
		r.contains(r.auditLog(), clean)
		same(r, r.call(token, "pay", `{"amount":5,"to":[7],"idempotency_key":null,"toolCallId":"call_2"}`).field("plan_id"), plan)
		person := r.signIn("owner")
		r.want(r.get(person, "/api/plans/"+plan), http.StatusOK, marshal(clean))
		r.want(r.post(person, "/api/approve/"+plan, ""), http.StatusOK, clean)
	}, pay)
}

// A flakyProvider lists its tools unless it has a failure.
type flakyProvider struct {
	catalog *tool.Catalog
	failure atomic.Pointer[func() error]
}

func (*flakyProvider) Name() string { return "flaky" }

func (p *flakyProvider) Catalog(context.Context) (*tool.Catalog, error) {
	if fail := p.failure.Load(); fail != nil {
		return nil, (*fail)()
	}
	return p.catalog, nil
}

func TestAProviderThatCannotListItsToolsIsLeftOutUntilItCan(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		flaky := &flakyProvider{catalog: &tool.Catalog{Tools: []*tool.Tool{newTool("flaky__echo", tool.Read, echoArgs)}}}
		failures := []func() error{
			func() error { return errors.New("inner detail") },
			func() error { panic("inner detail") },
			func() error { return fmt.Errorf("its own table: %w", store.ErrUnavailable) },
			func() error { return nil },
		}
		flaky.failure.Store(&failures[0]) // from the start
		r := newRig(t, cfg, &storetest.Clock{}, gateway.Config{Providers: []tool.Provider{flaky}, RatePerMinute: 1e9}, newTool("echo", tool.Read, echoArgs))
		r.addOwner()
		_, token := r.token(false)
		person := r.signIn("owner")
		for _, failure := range failures {
			flaky.failure.Store(&failure)
			r.write(func(tx *store.Tx) error { tx.Invalidate(); return nil })
			same(r, string(r.call(token, "echo", `{"a":1}`).Result.Structured), `{"a":1}`)
			same(r, r.call(token, "flaky__echo", `{}`).Error.Code, -32602)
			r.want(r.get(person, "/api/plans"), http.StatusOK)
		}
		metrics := r.get("", "/metrics").body
		r.contains(metrics, `gatehouse_catalog_errors_total{provider="flaky"} `, `gatehouse_catalog_errors_total{provider="test"} 0`)
		r.lacks(metrics, `gatehouse_catalog_errors_total{provider="flaky"} 0`)

		flaky.failure.Store(nil) // and the generation stays
		r.eventually(func() bool { return r.call(token, "flaky__echo", `{}`).Error.Code == 0 })
		r.contains(r.log.String(), "a provider is left out", "provider=flaky", "panic: inner detail", "lists its tools again")
	})
}

func TestCallsDoNotWaitAgainForAProviderThatHangs(t *testing.T) {
	t.Parallel()
	flaky := &flakyProvider{catalog: &tool.Catalog{Tools: []*tool.Tool{newTool("flaky__echo", tool.Read, echoArgs)}}}
	slow := func() error { time.Sleep(300 * time.Millisecond); return errors.New("it timed out") }
	flaky.failure.Store(&slow)
	cfg := store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "gatehouse.db")}
	r := newRig(t, cfg, &storetest.Clock{}, gateway.Config{Providers: []tool.Provider{flaky}, RatePerMinute: 1e9}, newTool("echo", tool.Read, echoArgs))
	r.addOwner()
	_, token := r.token(false)

	asked, release := make(chan struct{}), make(chan struct{})
	hang := func() error { asked <- struct{}{}; <-release; return errors.New("it timed out") }
	r.call(token, "echo", `{}`)
	flaky.failure.Store(&hang)
	<-asked
	r.write(func(tx *store.Tx) error { tx.Invalidate(); return nil })
	same(r, string(r.call(token, "echo", `{"a":1}`).Result.Structured), `{"a":1}`)
	flaky.failure.Store(nil)
	close(release)
	r.eventually(func() bool { return r.call(token, "flaky__echo", `{}`).Error.Code == 0 })
}
