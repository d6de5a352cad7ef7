package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// GetTool names the tool that tells an agent the outcome of a plan.
const GetTool = catalog.PlanTool

// WasUndone tells an agent of an Outcome that is Undone.
const WasUndone = "a person has undone it since, so its result no longer stands: ask them before you do it again"

const getSchema = `{"type":"object","required":["id"],"additionalProperties":false,"properties":{
	"id":{"type":"string","maxLength":100,"description":"The plan_id of an approval_required answer."},
	"wait_seconds":{"type":"integer","minimum":0,"maximum":50,"description":"How long to wait for a decision. The default is 0."},
	"intent":` + tool.IntentSchema + `}}`

type provider struct{ catalog *tool.Catalog }

func (provider) Name() string                                     { return "approval" }
func (p provider) Catalog(context.Context) (*tool.Catalog, error) { return p.catalog, nil }

// Provider offers plan__get to every agent. The catalog has its instructions, and takes it from
// a read-only agent whose calls are never held, as both depend on the other providers' tools.
func (s *PlanStore) Provider() tool.Provider {
	return provider{&tool.Catalog{
		Tools: []*tool.Tool{{Name: GetTool, Tailor: func(c tool.Caller) *tool.Tool {
			if !c.IsAgent() {
				return nil
			}
			return &tool.Tool{
				Name: GetTool, Title: "Get the outcome of a plan", Input: json.RawMessage(getSchema),
				Description: "Learn what became of a call that answered approval_required. The status is waiting, approved (it ran, and " +
					"result is its answer), rejected, failed, expired, cancelled, or unknown (it may have run: check before trying again).",
				Access: tool.Access{Groups: c.Groups, Kind: tool.Read}, Core: true, Prepare: s.prepareGet,
			}
		}}},
	}}
}

func (s *PlanStore) prepareGet(_ context.Context, call tool.Call) (tool.Step, error) {
	id := call.Text("id")
	number, _ := call.Args["wait_seconds"].(json.Number)
	seconds, _ := number.Float64() // absent is 0
	facts := tool.Facts{Intent: call.Text("intent")}
	if idForm.MatchString(id) {
		facts.Attempt = map[string]string{"id": id}
	}
	return tool.Step{Facts: facts, Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
		p, err := s.await(ctx, call.Caller.Credential, id, time.Duration(seconds)*time.Second)
		if errors.Is(err, ErrNoPlan) {
			return tool.Result{}, &tool.Error{Class: "not_found", Message: "this credential has no plan with this id: set `id` to the plan_id of an approval_required answer"}
		}
		if err != nil {
			return tool.Result{}, err
		}
		if p.State == Approved {
			if p.Outcome, err = s.Recall(ctx, p); err != nil {
				return tool.Result{}, err
			}
		}
		return s.report(p)
	}}, nil
}

func (s *PlanStore) report(p *Plan) (tool.Result, error) {
	value := struct {
		ID        string    `json:"id"`
		Status    State     `json:"status"`
		Undone    bool      `json:"undone,omitempty"`
		Reason    string    `json:"reason,omitempty"`
		ReviewURL string    `json:"review_url,omitempty"`
		ExpiresAt time.Time `json:"expires_at,omitzero"`
	}{ID: p.ID, Status: p.State, Reason: p.Reason}
	switch {
	case p.State.Open():
		// To an agent, a plan that is running is one more to wait for.
		value.Status, value.ReviewURL, value.ExpiresAt = Waiting, s.ReviewURL(p), p.ExpiresAt
	case p.State == Rejected:
		value.Reason = cmp.Or(p.Reason, "a person rejected it, and gave no reason")
	case p.Outcome.Undone:
		value.Undone, value.Reason = true, "it ran, but "+WasUndone
	}
	members, err := json.Marshal(value)
	if err != nil {
		return tool.Result{}, err
	}
	before := append([]byte(`{"status":"ok","value":`), members[:len(members)-1]...)
	if len(p.Outcome.Result) > 0 {
		before = append(before, `,"result":`...)
	}
	return p.Outcome.Nest(before, "/value/result", []byte("}}")), nil
}
