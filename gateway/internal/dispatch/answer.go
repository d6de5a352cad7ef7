package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const classInternal = "internal"

type errorBody struct {
	Status  string `json:"status"`
	Error   string `json:"error"`
	AuditID string `json:"auditId,omitempty"`
}

// describe returns what the caller and the audit log may know of an error.
func describe(err error) *tool.Error {
	if known, ok := errors.AsType[*tool.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, context.Canceled):
		return &tool.Error{Class: "cancelled", Message: "the call was cancelled"}
	case errors.Is(err, store.ErrUnavailable):
		return &tool.Error{Class: tool.ClassUnavailable, Message: store.ErrUnavailable.Error()}
	default:
		return &tool.Error{Class: classInternal, Message: "the call failed inside the gateway: an operator can find the cause in its log, by the audit id"}
	}
}

func (c *call) refusal(denial tool.Denial) (Response, error) {
	if c.entry.Refuse != nil {
		return respond(Denied, c.entry.Refuse(denial, c.auditID))
	}
	resp, err := respond(Denied, errorBody{Status: "error", Error: denial.Reason, AuditID: c.auditID})
	resp.Problems = denial.Problems
	return resp, err
}

func (d *Dispatcher) failure(ctx context.Context, c *call, err error) (Response, error) {
	if errors.Is(err, store.ErrUnavailable) {
		return Response{}, err
	}
	known, outcome := describe(err), Failed
	if known.Class != tool.ClassStale { // which carries none of the data
		if err := d.contain(context.WithoutCancel(ctx), nil, c, c.step.Untrusted); err != nil {
			return Response{}, err
		}
	}
	switch known.Class {
	case tool.ClassConflict:
		outcome = Conflict
	case classInternal:
		outcome = Fault
		d.Log.Error("a call failed", "tool", c.entry.Name, "audit_id", c.auditID, "error", err)
	}
	body := known.Body
	if body == nil {
		body = errorBody{Status: "error", Error: known.Message}
	}
	resp, err := respond(outcome, body)
	if err != nil {
		return Response{}, err
	}
	if resp.JSON = resp.JSON[:len(resp.JSON)-1]; len(resp.JSON) > 1 {
		resp.JSON = append(resp.JSON, ',')
	}
	resp.JSON = fmt.Appendf(resp.JSON, `"auditId":%q}`, c.auditID)
	resp.Class, resp.Problems = known.Class, known.Problems
	return resp, nil
}

func respond(outcome Outcome, body any) (Response, error) {
	encoded, err := encode(body)
	if err != nil {
		return Response{}, fmt.Errorf("encode the answer: %w", err)
	}
	return Response{Outcome: outcome, JSON: encoded}, nil
}

// encode leaves < and > as they are, for a model or a person to read.
func encode(v any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

// IsError is false for a call that ran, or waits for a person.
func (o Outcome) IsError() bool { return o != OK && o != Held }
