package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// MaxReason bounds the characters of the reason for a rejection.
const MaxReason = 1000

// Obstacle is the kind of a DecisionError.
type Obstacle int

// The obstacles.
const (
	Forbidden Obstacle = iota + 1 // this caller may not decide
	Invalid                       // the request is malformed
	Outdated                      // the plan is decided, or is no longer what was shown
	Unreached                     // the system that it writes to is down
)

// A DecisionError is a decision that was refused. The plan is as it was.
type DecisionError struct {
	Obstacle Obstacle
	Reason   string
}

func (e *DecisionError) Error() string { return e.Reason }

func outdated(format string, args ...any) error {
	return &DecisionError{Outdated, fmt.Sprintf(format, args...)}
}

// A Decision is how a plan ended. Only State says whether it ran.
type Decision struct {
	PlanID string          `json:"plan_id"`
	State  approval.State  `json:"status"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`

	// Link is a secret for the approver, and is kept nowhere.
	Link string `json:"link,omitempty"`
}

// A review is one person's attempt to decide about one plan.
type review struct {
	person access.Principal
	plan   *approval.Plan
	span   tracing.Call
}

// confirm fails the transaction if the tools, or the rights of the person or the agent, have changed since the review began.
func (r review) confirm(ctx context.Context, tx *store.Tx) error {
	agent := store.Basis{Generation: r.person.Generation, Subjects: [3]string{r.plan.User, r.plan.Credential}}
	changed, err := tx.Changed(ctx, r.person.Basis(), agent)
	if err == nil && changed {
		return audit.ErrStale
	}
	return err
}

// Approve runs a plan, at most once. An error means that it did not run: it is
// approval.ErrNoPlan, a *DecisionError, or one of Call's.
func (d *Dispatcher) Approve(ctx context.Context, auth access.Auth, id string) (Decision, error) {
	return d.review(ctx, tracing.Approve, auth, id, func(ctx context.Context, r review) (Decision, error) {
		if err := d.checkFourEyes(r); err != nil {
			return Decision{}, err
		}
		decision, err := repeatIfStale(func() (Decision, error) { return d.approve(ctx, r) })
		if _, conflict := errors.AsType[conflictError](err); conflict {
			if err := d.Plans.NoteConflict(context.WithoutCancel(ctx), r.plan); err != nil {
				d.Log.Warn("a plan's conflict was not stored, so a retry may find the plan again", "plan_id", id, "error", err)
			}
		}
		return decision, err
	})
}

func (d *Dispatcher) checkFourEyes(r review) error {
	if d.FourEyes && r.person.Caller.User == r.plan.User {
		return &DecisionError{Forbidden, "your own agent proposed this plan, and GATEHOUSE_FOUR_EYES is on: ask someone else to approve it"}
	}
	return nil
}

func (d *Dispatcher) approve(ctx context.Context, r review) (Decision, error) {
	c, err := d.prepareAgain(ctx, r)
	if err != nil {
		return Decision{}, err
	}
	// A trial may leave traces, so it is not repeated. Run checks the effect.
	if c.step.Trial == nil {
		if err := d.previewAgain(ctx, r.plan, c); err != nil {
			return Decision{}, err
		}
	}
	scope := tool.Scope{AuditID: r.plan.Call.AuditID}
	if scope.Approval, err = d.Plans.Consent(ctx, r.plan, r.person.Caller.User); err != nil {
		return Decision{}, err
	}
	if c.step.InStore {
		return d.approveInStore(ctx, r, c, scope)
	}
	return d.approveOutside(ctx, r, c, scope)
}

// Reject ends a plan without running it. Its errors are those of Approve. Four
// eyes don't apply: the owner of an agent may always stop it, if they may decide.
func (d *Dispatcher) Reject(ctx context.Context, auth access.Auth, id, reason string) (Decision, error) {
	return d.review(ctx, tracing.Reject, auth, id, func(ctx context.Context, r review) (Decision, error) {
		if utf8.RuneCountInString(reason) > MaxReason {
			return Decision{}, &DecisionError{Invalid, fmt.Sprintf("the reason is longer than %d characters", MaxReason)}
		}
		return Decision{PlanID: id, State: approval.Rejected}, d.Store.Write(ctx, func(tx *store.Tx) error {
			if err := d.Plans.End(ctx, tx, r.plan, approval.Rejected, r.person.Caller.User, approval.Outcome{Reason: strings.TrimSpace(reason)}); err != nil {
				return err
			}
			return r.confirm(ctx, tx)
		})
	})
}

// review checks who decides, and starts over while the ground moves.
func (d *Dispatcher) review(
	ctx context.Context, op tracing.Operation, auth access.Auth, id string, decide func(context.Context, review) (Decision, error),
) (last Decision, failure error) {
	ctx, span := d.Tracer.Start(ctx, op, auth.Transport)
	var plan *approval.Plan
	defer func() { endReview(span, plan, last, failure) }()
	for range maxAttempts {
		person, err := d.Authority.Current(ctx, auth)
		if err != nil {
			return Decision{}, err
		}
		if person.Caller.IsAgent() {
			event := store.NewEvent(store.Approval, person.Caller.User, approval.Note{Action: approval.ActionRefused, PlanID: clip(id), Reason: errAgent.Reason})
			event.Credential, event.TraceID = person.Caller.Credential, span.TraceID()
			return Decision{}, cmp.Or(d.commit(span, store.Basis{}, event), error(errAgent))
		}
		if plan, err = d.Plans.GetFor(ctx, person.Caller, id); err != nil {
			return Decision{}, err
		}

		var decision Decision
		switch {
		case !plan.DecidableBy(person.Caller):
			err = errNotDecider(plan)
		case plan.State != approval.Waiting:
			err = outdated("%s", ended(plan))
		default:
			decision, err = decide(ctx, review{person, plan, span})
		}
		if errors.Is(err, audit.ErrStale) || errors.Is(err, approval.ErrMoved) {
			continue
		}
		// The error's own text has no row data, as its Reason may.
		if _, refused := errors.AsType[*DecisionError](err); refused {
			event := plan.Event(approval.Note{Action: approval.ActionRefused, By: person.Caller.User, Reason: err.Error()})
			event.TraceID = span.TraceID()
			d.Audit.Record(event)
			d.flush(span) // or it could follow the row of a later decision
		} else if err == nil && !decision.State.Open() {
			d.Plans.Wake(id)
		}
		return decision, err
	}
	return Decision{}, fmt.Errorf("%w: rights kept changing during the decision", store.ErrUnavailable)
}

var errAgent = &DecisionError{Forbidden, "an agent's credential can't decide about a plan: a person must"}

func errNotDecider(p *approval.Plan) error {
	return &DecisionError{Forbidden, "to decide about this plan, or to see its rows, you need the group " + strings.Join(p.Approvers, " or ")}
}

// PlanWithRows is Plans.Show for a person who asks for a plan's rows, and so must be one who may decide.
func (d *Dispatcher) PlanWithRows(ctx context.Context, person tool.Caller, id string) (*approval.Plan, error) {
	plan, err := d.Plans.Show(ctx, person, id)
	if err == nil && !plan.DecidableBy(person) {
		return nil, errNotDecider(plan)
	}
	return plan, err
}

func ended(p *approval.Plan) string {
	switch p.State {
	case approval.Running:
		return "the plan was already approved by " + p.DecidedBy + ", and is running"
	case approval.Approved, approval.Rejected:
		return fmt.Sprintf("the plan was already %s by %s", p.State, p.DecidedBy)
	default:
		return fmt.Sprintf("the plan has ended as %s: %s", p.State, p.Reason)
	}
}

// prepareAgain takes the plan through today's rights and policy.
func (d *Dispatcher) prepareAgain(ctx context.Context, r review) (*call, error) {
	p := r.plan
	agent, err := d.Authority.Agent(ctx, p.Credential)
	if errors.Is(err, identity.ErrUnauthenticated) {
		return nil, outdated("the agent's credential has ended, or its owner %s is disabled, so nothing was run", p.User)
	}
	if err != nil {
		return nil, err
	}
	c := &call{
		Request: Request{Tool: p.Tool, Args: p.Call.Args, ClientName: p.ClientName, ClientVersion: p.ClientVersion},
		start:   time.Now(), queryID: p.QueryID, auditID: p.Call.AuditID, principal: agent, screen: d.Screen(ctx, r.person.Caller, p),
		span: r.span,
	}
	deciding, span := c.span.StartDecision(ctx)
	d.prepare(deciding, c, d.Vaults.ForPlan(p.Credential, p.Call.Tokens))
	c.endDecision(span, nil)
	var under string
	if p.Profile != "" {
		under = " under " + profileName(p.Profile)
	}
	switch {
	case c.entry == nil:
		return nil, outdated("the agent may no longer use %s: its owner's groups, the policy or the modules have changed, so nothing was run", p.Tool+under)
	case c.undecided != nil:
		return nil, d.obstacle(c, c.undecided)
	case c.step.Facts.Profile != p.Profile && (c.step.Denial == nil || c.step.Facts.Database != ""):
		return nil, outdated("the plan was proposed under %s, and the agent would now run under %s, so nothing was run. %s",
			profileName(p.Profile), profileName(c.step.Facts.Profile), callAgain)
	case c.step.Denial != nil:
		return nil, outdated("the call%s would be refused today, so nothing was run. Reject it. %s", under, forApprover(c.step.Denial.Reason, c.step.Denial.Problems))
	case p.IsEgressRead() && c.step.Writes:
		return nil, outdated("the call was proposed as a read, and can now change data, so nothing was run. %s", callAgain)
	case !maps.Equal(c.step.Attributes, p.Call.Attributes):
		return nil, outdated("the attributes of %s that the call uses have changed since it was proposed, so nothing was run. %s", p.User, callAgain)
	case !r.person.Caller.Holds(c.approvers()...):
		return nil, outdated("the call now needs an approver in %s, so nothing was run", strings.Join(c.approvers(), " or "))
	}
	return c, nil
}

func profileName(profile string) string {
	if profile == "" {
		return "the base policy"
	}
	return "the profile " + profile
}

// previewAgain fails unless today's data gives the effect that was shown.
func (d *Dispatcher) previewAgain(ctx context.Context, p *approval.Plan, c *call) error {
	effect, err := c.preview(ctx, p.Call.Tokens)
	if err == nil {
		if effect.Witness == string(p.Call.Witness) && (p.Effect.Target == "" || effect.Target == p.Effect.Target) {
			return nil
		}
		err = &tool.Error{Class: tool.ClassConflict, Problems: differences(p.Effect, &effect)}
	}
	// What changed the data may be this plan, approved by someone else.
	if now, _ := d.Plans.Get(ctx, p.ID); now != nil && now.State != approval.Waiting {
		return approval.ErrMoved
	}
	return d.obstacle(c, err)
}
