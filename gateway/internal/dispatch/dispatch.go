// Package dispatch is the one path of every tool call, from any transport to
// any provider:
//
//	unwrap → find the tool → validate → prepare, restoring mask tokens → record the decision
//	  → deny | hold as a plan | run → count against the budget → record the outcome → contain → mask
//
// It knows no provider, and runs nothing whose decision is not on disk.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/budget"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/screen"
	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// The gateway's own rules for a denial.
const (
	ruleUnknownTool = "unknown_tool"
	ruleUndecided   = "undecided"
	ruleNotARead    = "not_a_read"
)

// maxAttempts bounds how often a call is authorized again because the store's
// generation moved under it.
const maxAttempts = 100

// maxSteps bounds how often a call is prepared because its step was stale.
const maxSteps = 4

// A Dispatcher is safe for concurrent use.
type Dispatcher struct {
	Store     *store.Store
	Identity  *identity.Service
	Authority *access.Authority
	Audit     *audit.Writer
	Vaults    *vault.Service
	Plans     *approval.PlanStore
	Journal   *journal.Journal
	Screeners screen.Screeners
	Budgets   *budget.Ledger
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	// Tracer is nil while tracing is off.
	Tracer *tracing.Tracer

	// FourEyes bars people from approving the plans of their own agents.
	FourEyes bool
}

// A Request is a call as a transport received it.
type Request struct {
	Auth access.Auth
	Tool string

	// Args is JSON, or empty for no arguments.
	Args []byte

	// The client's own account of itself.
	ClientName, ClientVersion string

	// OnlyDocument makes any tool unknown that is not a Document, so that a GET
	// never runs an action of the same name.
	OnlyDocument bool
}

// Outcome is how a call ended. It labels the call's metric.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Held        Outcome = "held"
	Denied      Outcome = "denied"
	Conflict    Outcome = "conflict"     // the data is no longer as the caller saw it
	Failed      Outcome = "error"        // for a reason that the caller was told
	Fault       Outcome = "fault"        // for a reason that only the log has
	UnknownTool Outcome = "unknown_tool" // or a hidden one; there is JSON only if a wrapper named it
	unrecorded  Outcome = "unavailable"
)

// A Response is the answer to a call whose decision is on record.
type Response struct {
	Outcome Outcome
	JSON    json.RawMessage

	// Blocks is the JSON Pointer of the content blocks in JSON, if it may have any.
	Blocks string

	// Class is that of the tool.Error, if the call failed.
	Class string

	// Problems are the reasons for a refusal, if the tool tells them apart.
	Problems []tool.Problem

	// WhyMissing is to be appended to the transport's message for an UnknownTool.
	WhyMissing string

	// Link is a secret address, for a person only.
	Link string
}

// Fault is for a caller within the gateway, which has its own way to show one. It
// is store.ErrUncertain for a write that may have been applied, and nil if the
// call did not fail, or says why it did.
func (r Response) Fault() error {
	switch {
	case r.Class == tool.ClassUncertain:
		return fmt.Errorf("%w: %s", store.ErrUncertain, r.JSON)
	case r.Outcome == Fault:
		return fmt.Errorf("a call failed: %s", r.JSON)
	default:
		return nil
	}
}

// A call is the state of one request on its way through.
type call struct {
	// screen is that of the person who approves the call, or undoes a write.
	screen screen.Screen

	Request
	start   time.Time
	queryID string
	span    tracing.Call

	// reserved outlasts a stale step.
	reserved reserved

	// wrapper is call_read or call_write, if that is Tool, and wrapped the name that it
	// was given. All else here is then about that tool.
	wrapper *catalog.Entry
	wrapped string

	principal access.Principal
	entry     *catalog.Entry // nil for an unknown tool
	args      map[string]any
	vault     *vault.Vault // nil for a person
	step      tool.Step

	// These are set for an agent's call that may be held. earlier is the plan that it repeats.
	key     approval.CallKey
	hold    *tool.Hold
	earlier *approval.Plan

	// spent is set if the budget denies the call.
	spent *tool.Denial

	// attempt is the encoded Facts.Attempt, if the step has one.
	attempt json.RawMessage

	// undecided is why the provider could not decide.
	undecided error
	auditID   string

	// planID is set while the call runs as an approved plan.
	planID string

	// erases says that its write has queued plans for finishErasure.
	erases bool

	// wrote says that data was changed, or may have been. From then on the call
	// ends in a Response that says so, as a client repeats a call after an error.
	wrote bool
}

// Call returns an error if the call could not be authorized or recorded, if the
// store failed under it, if its credential ended, or if there was no memory for its
// arguments. It has then changed nothing. The answer stays counted in the claim of ctx.
func (d *Dispatcher) Call(ctx context.Context, req Request) (resp Response, err error) {
	ctx, span := d.Tracer.Start(ctx, tracing.ToolCall, req.Auth.Transport)
	p, err := d.Authority.Provisional(ctx, req.Auth)
	c := &call{Request: req, start: time.Now(), queryID: ulid.Make().String(), span: span}
	claim := memory.Of(ctx)
	before := claim.Held()
	defer func() {
		claim.Settle(before + req.answerBytes(resp.JSON))
		c.endSpan(resp, err)
	}()
	if err == nil {
		ctx, stop := d.Authority.Watch(ctx, p)
		defer stop()
		resp, err = d.attempt(ctx, c)
		for tries := 1; err == nil && resp.Class == tool.ClassStale && tries < maxSteps; tries++ {
			// The log keeps the failed step, and the new decision under the same query id.
			c = &call{Request: req, start: c.start, queryID: c.queryID, span: span, reserved: c.reserved}
			resp, err = d.attempt(ctx, c)
		}
		if access.Ended(ctx) && !c.wrote {
			d.count(c, Failed)
			return Response{}, identity.ErrUnauthenticated
		}
	}
	switch {
	case err == nil:
		d.count(c, resp.Outcome)
	case errors.Is(err, store.ErrUnavailable):
		d.count(c, unrecorded)
		if errors.Is(err, store.ErrBusy) {
			d.Metrics.StoreRefusals.Inc()
		}
	}
	return resp, nothingRan(err)
}

// attempt has a guard of its own, as no transport has one: what a provider hands
// over can cause a panic later, as a metric's label that is not UTF-8 does.
func (d *Dispatcher) attempt(ctx context.Context, c *call) (Response, error) {
	return contract.Guard(func() (Response, error) {
		if err := d.decide(ctx, c); err != nil {
			return Response{}, err
		}
		resp, err := d.carryOut(ctx, c)
		return c.withSchema(resp), err
	})
}

func (d *Dispatcher) decide(ctx context.Context, c *call) error {
	for range maxAttempts {
		deciding, span := c.span.StartDecision(ctx)
		err := d.authorize(deciding, c)
		c.endDecision(span, err)
		if err != nil {
			return err
		}

		attempted, decided := c.decisionEvents()
		err = d.commit(c.span, c.principal.Basis(), attempted, decided)
		if err == nil {
			c.auditID = decided.ID
			return d.confirmBudget(c)
		}
		if !errors.Is(err, audit.ErrStale) {
			return err
		}
	}
	return fmt.Errorf("%w: rights kept changing during the call", store.ErrUnavailable)
}

// authorize decides under the rights of the moment, and records nothing.
func (d *Dispatcher) authorize(ctx context.Context, c *call) error {
	p, err := d.Authority.Provisional(ctx, c.Auth)
	if err != nil {
		return err
	}
	// With the same view, neither the caller's groups nor any tool changed.
	// Keeping the step lets a slow one through while others log in and out.
	changed := p.View != c.principal.View || !maps.Equal(p.Caller.Attributes, c.principal.Caller.Attributes)
	c.principal = p
	if changed {
		if err := c.reserveArguments(ctx); err != nil {
			return err
		}
		if err := d.prepareWithVault(ctx, c); err != nil {
			return err
		}
		c.settleArguments(ctx)
	}
	if err := d.decideHold(ctx, c); err != nil {
		return err
	}
	d.decideBudget(c)
	return nil
}

func (d *Dispatcher) carryOut(ctx context.Context, c *call) (Response, error) {
	if denial := c.denial(); denial != nil {
		provider, _ := c.labels()
		d.Metrics.Denials.WithLabelValues(provider, denial.Rule).Inc()
		switch {
		case c.entry == nil:
			return c.unknownTool(), nil
		case c.undecided != nil:
			return d.failure(ctx, c, c.undecided)
		default:
			return d.refusal(c, *denial), nil
		}
	}
	if c.hold != nil {
		return d.propose(ctx, c)
	}
	return d.run(ctx, c)
}

// labels never takes the name from the request, which is the caller's text.
func (c *call) labels() (provider, name string) {
	if c.entry == nil {
		return "none", "unknown"
	}
	return c.entry.Provider, c.entry.Name
}

func (d *Dispatcher) count(c *call, outcome Outcome) {
	provider, name := c.labels()
	d.Metrics.Calls.WithLabelValues(provider, name, string(outcome)).Inc()
	d.Metrics.CallSeconds.WithLabelValues(provider, name).Observe(time.Since(c.start).Seconds())
}
