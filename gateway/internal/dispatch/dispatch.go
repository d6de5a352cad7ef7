// Package dispatch is the one path of every tool call, from any transport to
// any provider:
//
//	find the tool → validate → prepare → record the decision → run → record the outcome
//
// It knows no provider, and runs nothing whose decision is not on disk.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// The gateway's own rules for a denial.
const (
	ruleUnknownTool = "unknown_tool"
	ruleUndecided   = "undecided"
)

// maxAttempts bounds how often a call is authorized again because the store's
// generation moved under it.
const maxAttempts = 100

// A Dispatcher is safe for concurrent use.
type Dispatcher struct {
	Authority *access.Authority
	Audit     *audit.Writer
	Metrics   *metrics.Metrics
	Log       *slog.Logger
}

// A Request is a call as a transport received it.
type Request struct {
	Ticket access.Ticket
	Tool   string

	// Args is JSON, or empty for no arguments.
	Args []byte

	// The client's own account of itself.
	ClientName, ClientVersion string
}

// Outcome is how a call ended. It labels the call's metric.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Denied      Outcome = "denied"
	Failed      Outcome = "error"        // for a reason that the caller was told
	Fault       Outcome = "fault"        // for a reason that only the log has
	UnknownTool Outcome = "unknown_tool" // or a hidden one; there is no JSON
	unrecorded  Outcome = "unavailable"
)

// A Response is the answer to a call whose decision is on record.
type Response struct {
	Outcome Outcome
	JSON    json.RawMessage
}

// A call is the state of one request on its way through.
type call struct {
	Request
	start   time.Time
	queryID string

	principal access.Principal
	entry     *catalog.Entry // nil for an unknown tool
	args      map[string]any
	step      tool.Step

	// undecided is why the provider could not decide.
	undecided error
	auditID   string
}

// Call returns an error if the call could not be authorized or recorded, or if
// the store failed under it.
func (d *Dispatcher) Call(ctx context.Context, req Request) (Response, error) {
	c := &call{Request: req, start: time.Now(), queryID: ulid.Make().String()}
	var resp Response
	err := d.decide(ctx, c)
	if err == nil {
		resp, err = d.carryOut(ctx, c)
	}
	switch {
	case err == nil:
		d.count(c, resp.Outcome)
	case errors.Is(err, store.ErrUnavailable):
		d.count(c, unrecorded)
	}
	return resp, err
}

func (d *Dispatcher) decide(ctx context.Context, c *call) error {
	for range maxAttempts {
		p, err := d.Authority.Provisional(ctx, c.Ticket)
		if err != nil {
			return err
		}
		// With the same view, neither the caller's rights nor any tool changed.
		// Keeping the step lets a slow one through while others log in and out.
		changed := p.View != c.principal.View
		c.principal = p
		if changed {
			c.prepare(ctx)
		}
		if errors.Is(c.undecided, store.ErrUnavailable) {
			return c.undecided
		}

		attempted, decided := c.decisionEvents()
		err = d.Audit.Decide(p.Generation, attempted, decided)
		stale, again := errors.AsType[*audit.StaleError](err)
		if !again {
			c.auditID = decided.ID
			return err
		}
		d.Authority.Observe(stale.Generation)
	}
	return fmt.Errorf("%w: rights kept changing during the call", store.ErrUnavailable)
}

func (c *call) prepare(ctx context.Context) {
	deny := func(rule, reason string) { c.step = tool.Step{Denial: &tool.Denial{Rule: rule, Reason: reason}} }
	c.undecided = nil
	var err error
	c.args, err = decodeArgs(c.Args)
	if c.entry = c.principal.View.Find(c.Tool); c.entry == nil {
		deny(ruleUnknownTool, "the tool does not exist, or the caller may not use it")
		return
	}
	if err == nil {
		err = c.entry.Schema.Validate(c.args)
	}
	if err != nil {
		deny(tool.RuleInvalidArguments, err.Error())
		return
	}

	c.step, c.undecided = guard(func() (tool.Step, error) {
		return c.entry.Prepare(ctx, tool.Call{Caller: c.principal.Caller, Args: c.args})
	})
	switch {
	case c.undecided != nil:
		c.step.Denial = &tool.Denial{Rule: ruleUndecided, Reason: describe(c.undecided).Message}
	case c.step.Denial == nil && c.step.Writes && c.principal.Caller.ReadOnly:
		c.step.Denial = &tool.Denial{Rule: "scope", Reason: "this credential is read-only"}
	}
}

func (d *Dispatcher) carryOut(ctx context.Context, c *call) (Response, error) {
	if denial := c.step.Denial; denial != nil {
		provider, _ := c.labels()
		d.Metrics.Denials.WithLabelValues(provider, denial.Rule).Inc()
		switch {
		case c.entry == nil:
			return Response{Outcome: UnknownTool}, nil
		case c.undecided != nil:
			return d.failure(c, c.undecided)
		default:
			return c.refusal(*denial)
		}
	}

	started := time.Now()
	result, err := guard(func() (tool.Result, error) {
		if err := ctx.Err(); err != nil {
			return tool.Result{}, err
		}
		return c.step.Run(ctx, tool.Scope{AuditID: c.auditID})
	})
	d.Audit.Record(c.outcomeEvent(started, result, err))
	if c.step.Writes {
		// The write has happened even if this fails. An error would invite the
		// caller to repeat it, so the writer is left to try again.
		_ = d.Audit.Flush()
	}
	if err != nil {
		return d.failure(c, err)
	}
	return Response{Outcome: OK, JSON: result.JSON}, nil
}

// guard turns a provider's panic into the failure of one call.
func guard[T any](f func() (T, error)) (result T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return f()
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
