package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const classInternal = "internal"

var (
	errCredentialEnded = &tool.Error{Class: tool.ClassCancelled, Message: "the call was cancelled, as its credential has ended"}

	errRolledBack = &tool.Error{Class: classInternal, Message: "the call failed inside the gateway, and nothing was changed: " +
		"an operator can find the cause in its log, by the audit id"}

	errUncertain = &tool.Error{Class: tool.ClassUncertain, Message: "the write may have been applied: check the data before you repeat it. " +
		"An operator can find the cause in the gateway's log, by the audit id"}
)

// uncertain keeps only the words of the cause, for the log. As an error, it could
// pass for an outage after which the caller should try again.
func uncertain(cause error) error { return fmt.Errorf("%w: %s", errUncertain, cause.Error()) }

// nothingRan takes the doubt out of a lost commit that came before the write, such
// as that of a plan. It is safe to try again.
func nothingRan(err error) error {
	if errors.Is(err, store.ErrUncertain) {
		return fmt.Errorf("%w: %s", store.ErrUnavailable, err.Error())
	}
	return err
}

// describe returns what the caller and the audit log may know of an error.
func describe(err error) *tool.Error {
	if known, ok := errors.AsType[*tool.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, context.Canceled):
		return &tool.Error{Class: tool.ClassCancelled, Message: "the call was cancelled"}
	case errors.Is(err, store.ErrBusy):
		return &tool.Error{Class: tool.ClassUnavailable, Message: store.ErrBusy.Error()}
	case errors.Is(err, store.ErrUnavailable):
		return &tool.Error{Class: tool.ClassUnavailable, Message: store.ErrUnavailable.Error()}
	default:
		return &tool.Error{Class: classInternal, Message: "the call failed inside the gateway: an operator can find the cause in its log, by the audit id"}
	}
}

// A plainBody is an answer in the gateway's own shape.
type plainBody struct {
	Status  string `json:"status"`
	Error   string `json:"error,omitempty"`
	Hint    string `json:"hint,omitempty"`
	Note    string `json:"note,omitempty"`
	AuditID string `json:"auditId,omitempty"`
}

func (b plainBody) encode() json.RawMessage {
	encoded, _ := contract.Object(b) // it has only text
	return encoded
}

func (d *Dispatcher) logFault(c *call, message string, err error) {
	d.Log.Error(message, "tool", c.entry.Name, "audit_id", c.auditID, "error", err)
}

// refusal stands even if the tool fails to word it.
func (d *Dispatcher) refusal(c *call, denial tool.Denial) Response {
	if c.entry.Refuse != nil {
		body, err := contract.Guard(func() (json.RawMessage, error) { return contract.Object(c.entry.Refuse(denial, c.auditID)) })
		if err == nil {
			return Response{Outcome: Denied, JSON: body}
		}
		d.logFault(c, "a tool could not word its refusal", err)
	}
	body := plainBody{Status: "error", Error: denial.Reason, Hint: denial.Hint, AuditID: c.auditID}
	return Response{Outcome: Denied, JSON: body.encode(), Problems: denial.Problems}
}

// applied answers a write that has happened, and whose result can't leave. It is
// no error, or the caller would repeat the write.
func (d *Dispatcher) applied(c *call, cause error) Response {
	d.logFault(c, "a write was applied, and its result is withheld", cause)
	return Response{Outcome: OK, JSON: plainBody{
		Status: "applied", AuditID: c.auditID,
		Note: "The write was applied, so do not repeat it. Its result could not be given: an operator can find the cause in the gateway's log, by the audit id.",
	}.encode()}
}

// failure answers an error of the provider, or of the store beneath it.
func (d *Dispatcher) failure(ctx context.Context, c *call, err error) (Response, error) {
	known := describe(err)
	if c.wrote = known.Class == tool.ClassUncertain; !c.wrote && errors.Is(err, store.ErrUnavailable) {
		return Response{}, err
	}
	// Neither a stale step nor the gateway's own words carry any of the data.
	if known.Class != tool.ClassStale && known != errUncertain && known != errCredentialEnded {
		if cause := d.contain(context.WithoutCancel(ctx), nil, c, c.step.Untrusted, c.step.Secret); cause != nil && c.wrote {
			return d.failure(ctx, c, uncertain(errors.Join(err, cause)))
		} else if cause != nil {
			return Response{}, cause
		}
	}
	resp := Response{Outcome: Failed, Class: known.Class, Problems: known.Problems}
	if known.Class == tool.ClassConflict {
		resp.Outcome = Conflict
	} else if known.Class == classInternal || known == errUncertain {
		resp.Outcome = Fault
		d.logFault(c, "a call failed", err)
	}
	body := plainBody{Status: "error", Error: known.Message}.encode()
	if known.Body != nil {
		if own, err := contract.Object(known.Body); err == nil {
			body, resp.Blocks = d.spendError(c, known, own), known.Blocks
		} else {
			d.logFault(c, "a tool could not word its error", err)
		}
	}
	resp.JSON = fmt.Appendf(openObject(body), `"auditId":%q}`, c.auditID)
	return resp, nil
}

// openObject returns a copy of a JSON object that is ready for one more member.
func openObject(object []byte) []byte {
	open := slices.Clone(object[:len(object)-1])
	if strings.TrimSpace(string(open)) == "{" {
		return open
	}
	return append(open, ',')
}

// IsError is false for a call that ran, or waits for a person.
func (o Outcome) IsError() bool { return o != OK && o != Held }
