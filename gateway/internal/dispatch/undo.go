package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// UndoTool is the name under which the audit log and the metrics have an undo.
const UndoTool = "undo"

// The rules by which an undo is denied.
const (
	ruleNotApprover = "not_an_approver"
	ruleNotUndoable = "not_undoable"
)

// An UndoRequest asks to take back one write.
type UndoRequest struct {
	// Auth is not needed for the Operator, who has direct access to the store.
	Auth     access.Auth
	Operator bool

	// ID is that of a plan, or an audit id.
	ID         string
	DryRun     bool
	ClientName string
}

// An UndoAttempt is the payload of an undo's ATTEMPTED row.
type UndoAttempt struct {
	// Undoes is the audit id of the write, or the id that was asked for if it has no entry.
	Undoes string `json:"undoes"`
	PlanID string `json:"plan_id,omitempty"`
	Tool   string `json:"undone_tool,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// Undone is an undo that ran, or that was previewed.
type Undone struct {
	Write *journal.Entry

	// AuditID is the undo's own.
	AuditID string

	// Effect has only a Summary and a RowCount, unless the undo was a dry run.
	Effect tool.Effect
}

// An undo is the state of one UndoRequest on its way through.
type undo struct {
	call
	req   UndoRequest
	write *journal.Entry
}

// Undo takes a write back, at most once. An error other than ErrUndoUncertain means
// that nothing has changed: it is journal.ErrNoWrite, a *DecisionError, or one of Call's.
func (d *Dispatcher) Undo(ctx context.Context, req UndoRequest) (_ Undone, failure error) {
	ctx, span := d.Tracer.Start(ctx, tracing.Undo, req.Auth.Transport)
	var u *undo
	defer func() { u.endSpan(failure) }()
	start, queryID, steps := time.Now(), ulid.Make().String(), 0
	for range maxAttempts {
		u = &undo{req: req, call: call{Request: Request{Tool: UndoTool, ClientName: req.ClientName}, start: start, queryID: queryID, span: span}}
		undone, err := contract.Guard(func() (Undone, error) { return d.attemptUndo(ctx, u) })
		if errors.Is(err, audit.ErrStale) || errors.Is(err, journal.ErrOvertaken) && u.auditID == "" {
			continue
		}
		if steps++; err != nil && describe(err).Class == tool.ClassStale && steps < maxSteps {
			continue
		}
		if u.auditID != "" {
			d.count(&u.call, u.outcome(err))
		}
		return undone, d.undoError(ctx, u, err)
	}
	return Undone{}, fmt.Errorf("%w: rights kept changing during the undo", store.ErrUnavailable)
}

func (d *Dispatcher) attemptUndo(ctx context.Context, u *undo) (_ Undone, err error) {
	if u.principal, err = d.undoer(ctx, u.req); err != nil {
		return Undone{}, err
	}
	deciding, span := u.span.StartDecision(ctx)
	err = d.prepareUndo(deciding, u)
	u.endDecision(span, err)
	if err != nil {
		return Undone{}, err
	}
	attempted, decided := u.decisionEvents()
	if err := d.commit(u.span, u.principal.Basis(), attempted, decided); err != nil {
		return Undone{}, err
	}
	u.auditID = decided.ID
	if denial := u.step.Denial; denial != nil {
		d.Metrics.Denials.WithLabelValues(u.entry.Provider, denial.Rule).Inc()
		return Undone{}, u.refusal()
	}
	undone := Undone{Write: u.write, AuditID: u.auditID}
	undone.Effect, err = d.runUndo(ctx, u)
	return undone, err
}

// undoer returns who asks. The operator has the groups of an administrator, and no credential.
func (d *Dispatcher) undoer(ctx context.Context, req UndoRequest) (access.Principal, error) {
	if !req.Operator {
		return d.Authority.Current(ctx, req.Auth)
	}
	generation, err := d.Store.Generation(ctx)
	if err != nil {
		return access.Principal{}, err
	}
	offered, err := d.Authority.Catalog(ctx)
	if err != nil {
		return access.Principal{}, err
	}
	return access.Principal{Generation: generation, Caller: tool.Caller{User: identity.Operator, Groups: offered.PersonGroups([]string{tool.AdminGroup})}}, nil
}

// WhyForbidden is empty for a person who could have approved a write. agentOwner
// is empty for a write that a person made.
func (d *Dispatcher) WhyForbidden(person tool.Caller, approvers []string, agentOwner string) string {
	switch {
	case person.User == identity.Operator:
		return ""
	case !person.Holds(approvers...):
		return "to undo this write you need the group " + strings.Join(approvers, " or ")
	case d.FourEyes && person.User == agentOwner:
		return "your own agent made this write, and GATEHOUSE_FOUR_EYES is on: ask someone else to undo it"
	default:
		return ""
	}
}

// prepareUndo leaves a step with a Denial for each refusal that is to be audited.
func (d *Dispatcher) prepareUndo(ctx context.Context, u *undo) error {
	person := u.principal.Caller
	u.entry = &catalog.Entry{Tool: &tool.Tool{Name: UndoTool}, Provider: "none"}
	u.setAttempt(UndoAttempt{Undoes: clip(u.req.ID)})
	if person.IsAgent() {
		u.deny(ruleNotApprover, "an agent's credential can't undo a write: a person must")
		return nil
	}
	var err error
	if u.write, err = d.FindWrite(ctx, person, u.req.ID); err != nil {
		if refused, ok := errors.AsType[*DecisionError](err); ok {
			u.deny(map[Obstacle]string{Forbidden: ruleNotApprover, Outdated: ruleNotUndoable}[refused.Obstacle], refused.Reason)
			return nil
		}
		return err
	}
	u.entry.Provider = u.write.Provider
	u.setAttempt(UndoAttempt{Undoes: u.write.ID, PlanID: u.write.Plan, Tool: u.write.Tool})
	provider := d.Journal.Undoer(u.write)
	if reason := d.WhyForbidden(person, u.write.Approvers, u.write.AgentOwner()); reason != "" {
		u.deny(ruleNotApprover, reason)
	} else if reason := u.write.WhyNot(); reason != "" {
		u.deny(ruleNotUndoable, reason)
	} else if provider == nil {
		u.deny(ruleNotUndoable, "this gateway lacks the provider "+u.write.Provider+", which made the write")
	} else {
		return d.askUndoer(ctx, u, provider)
	}
	return nil
}

func (d *Dispatcher) askUndoer(ctx context.Context, u *undo, provider tool.Undoer) error {
	images, err := d.Journal.Images(ctx, u.write)
	if err != nil {
		return err
	}
	if !u.req.Operator {
		u.screen = d.Screeners.For(ctx, u.write.Provider, u.principal.Caller, tool.Screened{Images: images})
	}
	u.step, u.undecided = contract.Guard(func() (tool.Step, error) { return provider.PrepareUndo(ctx, u.principal.Caller, images) })
	if u.undecided == nil {
		u.step.Writes = true
		u.step, u.undecided = contract.Step(u.step)
	}
	if errors.Is(u.undecided, store.ErrUnavailable) {
		return u.undecided
	} else if u.undecided != nil {
		u.deny(ruleUndecided, describe(u.undecided).Message)
	}
	return nil
}

func (u *undo) setAttempt(attempt UndoAttempt) {
	attempt.DryRun = u.req.DryRun
	u.attempt, _ = json.Marshal(attempt) // it has only text
}

func (u *undo) deny(rule, reason string) { u.step.Denial = &tool.Denial{Rule: rule, Reason: reason} }

func (u *undo) refusal() error {
	switch denial := u.step.Denial; {
	case u.undecided != nil:
		return u.undecided
	case denial.Rule == ruleNotApprover:
		return &DecisionError{Obstacle: Forbidden, Reason: denial.Reason}
	case len(denial.Problems) > 0:
		return outdated("%s", tool.ForPeople(denial.Problems...))
	default:
		return outdated("%s", denial.Reason)
	}
}

func (u *undo) outcome(err error) Outcome {
	switch {
	case err == nil:
		return OK
	case u.step.Denial != nil && u.undecided == nil:
		return Denied
	case describe(err).Class == tool.ClassConflict:
		return Conflict
	case describe(err).Class == classInternal:
		return Fault
	default:
		return Failed
	}
}
