package dispatch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// ruleContainment holds each write of a contained credential, and each call that outsiders would see.
const ruleContainment = "containment"

// decideHold decides whether an agent's write waits for a person. Every such write
// is looked up among the plans, or a retry could run beside its own plan once
// the reason for the hold is gone. A read that outsiders see is looked up only while
// its credential is contained: at any other time, it may run as often as it likes.
func (d *Dispatcher) decideHold(ctx context.Context, c *call) (err error) {
	c.hold, c.earlier, c.key = nil, nil, nil
	if c.step.Denial != nil || !c.principal.Caller.IsAgent() {
		return nil
	}
	credential := c.principal.Credential
	if !c.step.Writes && (!c.entry.Egress || credential.ContainedBy == "") {
		return nil
	}
	if c.key, err = d.Plans.KeyOf(c.principal.Caller.Credential, c.entry.Name, c.request(), c.vault.Restored()); err != nil {
		return err
	}
	if c.earlier, err = d.Plans.Earlier(ctx, d.Store, c.key); err != nil {
		return err
	}
	switch {
	case c.earlier != nil:
		c.hold = repetition(c.earlier)
	case credential.ContainedBy != "":
		c.hold = containment(credential.ContainedBy, credential.SecretTable, c.isEgressRead())
	default:
		c.hold = c.step.Hold
	}
	return nil
}

// request returns the arguments that say what the call asks for, so that a retry
// in other words finds its plan. An "intent" is left out only where it is the
// agent's account of why it calls: an upstream tool's may be what it acts on.
func (c *call) request() map[string]any {
	args := c.entry.Schema.WithoutClientExtras(c.args)
	intent, _ := args["intent"].(string)
	if logged := strings.TrimSpace(c.step.Facts.Intent); c.entry.Schema.HasIntent || logged != "" && logged == strings.TrimSpace(intent) {
		delete(args, "intent")
	}
	return args
}

// containment takes a credential's ContainedBy and SecretTable.
func containment(source, secretTable string, egressRead bool) *tool.Hold {
	var causes []string
	if source != secretTable {
		causes = append(causes, "received untrusted text from "+source)
	}
	if secretTable != "" {
		causes = append(causes, "read the secret table "+secretTable)
	}
	held := "its writes are held"
	if egressRead {
		held = "its calls that show their arguments to outsiders are held"
	}
	return &tool.Hold{Rule: ruleContainment, Reason: fmt.Sprintf(
		"this credential has %s, so %s until a person clears the containment", strings.Join(causes, " and "), held)}
}

// WhyContained is the sentence with which the reason for a contained agent's plan starts.
func WhyContained(b approval.Brief) string {
	return prose.Sentence(containment(b.ContainedBy, b.SecretTable, b.IsEgressRead()).Reason)
}

func repetition(p *approval.Plan) *tool.Hold {
	return &tool.Hold{Rule: approval.RuleRepeated, Reason: approval.RepeatsPlan + p.ID}
}

// holdAfterAll holds a write that was rolled back.
func (d *Dispatcher) holdAfterAll(ctx context.Context, c *call, hold *tool.Hold) (Response, error) {
	c.step.Hold = hold
	if err := d.recordHold(c, hold); err != nil {
		return Response{}, err
	}
	return d.propose(ctx, c)
}

func (d *Dispatcher) recordHold(c *call, hold *tool.Hold) error {
	c.hold = hold
	return d.recordDecision(c)
}

// propose answers a held call with its plan.
func (d *Dispatcher) propose(ctx context.Context, c *call) (Response, error) {
	if c.earlier != nil && c.earlier.State != approval.Waiting {
		return d.answerWith(ctx, c, c.earlier)
	}
	started := time.Now()
	effect, err := c.preview(ctx, c.vault.Restored())
	var plan *approval.Plan
	if err == nil {
		plan, err = d.Plans.Propose(ctx, c.key, c.plan(effect))
	} else if ran, _ := d.Plans.Earlier(ctx, d.Store, c.key); ran != nil && (ran.State != approval.Waiting || describe(err).Locked) {
		// The preview met what this very plan did a moment ago, or the locks of another of its trials.
		plan, err = ran, nil
	}
	if err != nil {
		return d.recordFailure(ctx, c, started, err)
	}
	// The same call may have made its plan since this one was decided.
	if repeats := repetition(plan); plan.QueryID != c.queryID && *c.hold != *repeats {
		if err := d.recordHold(c, repeats); err != nil {
			return Response{}, err
		}
	}
	return d.answerWith(ctx, c, plan)
}

func (c *call) preview(ctx context.Context, tokens vault.Snapshot) (tool.Effect, error) {
	effect, err := c.effect(ctx, tokens)
	if err != nil || !c.entry.Egress {
		return effect, err
	}
	return c.withArguments(effect, tokens)
}

// effect shows the arguments of a tool that can't say what it would do. The
// consent is then to the tool as it is defined now.
func (c *call) effect(ctx context.Context, tokens vault.Snapshot) (tool.Effect, error) {
	if c.step.Trial != nil {
		starter := tool.ByAgent
		if c.principal.Credential.ContainedBy != "" {
			starter = tool.ByContainedAgent
		}
		return contract.Guard(func() (tool.Effect, error) { return c.step.Trial(ctx, starter) })
	}
	if c.step.Preview != nil {
		return contract.Guard(func() (tool.Effect, error) { return c.step.Preview(ctx) })
	}
	args, err := contract.Object(tokens.Within(c.args))
	var input bytes.Buffer
	_ = json.Compact(&input, c.entry.Input) // it has compiled
	definition := sha256.Sum256(fmt.Appendf(nil, "%q %d %s", c.entry.Description, c.entry.Access.Kind, input.Bytes()))
	effect := tool.Effect{Summary: c.entry.Title, Statement: string(args), Witness: string(definition[:])}
	if !c.isEgressRead() {
		effect.Warning = "This tool has no preview. These are its arguments."
	}
	return effect, err
}

func (c *call) approvers() []string {
	if len(c.step.Approvers) > 0 {
		return c.step.Approvers
	}
	return c.entry.Access.Groups
}

// whyHeld gives each reason as a sentence, however its provider wrote it.
func (c *call) whyHeld() string {
	var holds []*tool.Hold
	if credential := c.principal.Credential; credential.ContainedBy != "" {
		holds = append(holds, containment(credential.ContainedBy, credential.SecretTable, c.isEgressRead()))
	}
	if c.step.Hold != nil {
		holds = append(holds, c.step.Hold)
	}
	if len(holds) == 0 {
		return c.earlier.Held
	}
	sentences := make([]string, len(holds))
	for i, hold := range holds {
		sentences[i] = prose.Sentence(hold.Reason)
	}
	return strings.Join(sentences, " ")
}

func (c *call) plan(effect tool.Effect) *approval.Plan {
	facts, credential := c.step.Facts, c.principal.Credential
	brief := approval.Brief{
		Title: c.entry.Title, Intent: facts.Intent, Held: c.whyHeld(), ContainedBy: credential.ContainedBy, SecretTable: credential.SecretTable,
		ClientName: clip(c.ClientName), ClientVersion: clip(c.ClientVersion), Tenant: facts.Tenant, Database: facts.Database, Profile: facts.Profile,
		Caveats: approval.Caveats{Egress: c.entry.Egress},
	}
	args, _ := contract.Object(c.args) // they were decoded from JSON
	plan := &approval.Plan{
		Tool: c.entry.Name, User: c.principal.Caller.User, Credential: c.principal.Caller.Credential, QueryID: c.queryID,
		Approvers: c.approvers(), Brief: brief,
		Call: approval.Call{Args: args, Tokens: c.vault.Restored(), AuditID: c.auditID, Provider: c.entry.Provider, Attributes: c.step.Attributes},
	}
	plan.SetEffect(effect)
	return plan
}

type heldBody struct {
	Status      string    `json:"status"`
	Required    bool      `json:"approval_required"`
	Allowed     bool      `json:"allowed"`
	PlanID      string    `json:"plan_id"`
	ReviewURL   string    `json:"review_url"`
	ExpiresAt   time.Time `json:"expires_at"`
	Reason      string    `json:"reason"`
	Instruction string    `json:"instruction"`
	AuditID     string    `json:"auditId"`
}

func (d *Dispatcher) answerWith(ctx context.Context, c *call, p *approval.Plan) (Response, error) {
	c.span.SetPlan(p.ID)
	again, pending := "to do it once more, add a new idempotency_key", "Nothing has changed yet."
	if c.isEgressRead() {
		again, pending = "ten minutes after it ran, the same call asks for a new approval", "Nothing has been sent yet."
	}
	switch p.State {
	case approval.Approved:
		c.wrote = c.step.Writes
		outcome, err := d.Recall(ctx, p)
		if err != nil && c.wrote {
			return d.applied(c, err), nil
		} else if err != nil {
			return d.failure(ctx, c, err)
		}
		outcome.Result = openObject(outcome.Result)
		undone, note := "", "this is the outcome of the same call, which ran a moment ago; "
		if outcome.Undone {
			undone, note = `"undone":true,`, "the same call ran a moment ago, but "+approval.WasUndone+"; "
		}
		repeat := fmt.Appendf(nil, `"repeat_of":{"plan_id":%q,%s"note":%q}}`, p.ID, undone, note+again)
		return d.deliverOutside(ctx, c, outcome.Nest(nil, "", repeat))
	case approval.Unknown:
		return d.failure(ctx, c, &tool.Error{Class: tool.ClassUncertain, Message: fmt.Sprintf(
			"the same call ran a moment ago as the plan %s, and whether it was applied is unknown: check the data; %s", p.ID, again)})
	default:
		body, err := contract.Object(heldBody{
			Status: "approval_required", Required: true, PlanID: p.ID, ReviewURL: d.Plans.ReviewURL(p), ExpiresAt: p.ExpiresAt,
			Reason: p.Held, AuditID: c.auditID,
			Instruction: pending + " Ask a person to open review_url and decide, then call plan__get for the outcome, with `id` set to this plan_id.",
		})
		return Response{Outcome: Held, JSON: body}, err
	}
}
