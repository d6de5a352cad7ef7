package records

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/documents"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// HasDocument reports whether the model's records can be had as PDF.
func (m *Model) HasDocument() bool {
	return m.Can(recordapi.DocumentCommand) && !slices.ContainsFunc(m.Actions, func(a Action) bool { return a.Name == recordapi.DocumentCommand })
}

// Document gets the file ID.pdf of a model.
func (cl *Client) Document(ctx context.Context, m *Model, file string) (d recordapi.Document, err error) {
	resp, err := cl.dispatcher.Call(ctx, documents.Request(cl.auth, "console", m.Name, file))
	switch {
	case err != nil:
		return d, err
	case documents.NotFound(resp):
		return d, ErrNotFound
	case resp.Outcome == dispatch.OK:
		return documents.Read(resp)
	case resp.Fault() != nil:
		return d, resp.Fault()
	}
	var body struct{ Error string }
	if err := json.Unmarshal(resp.JSON, &body); err != nil {
		return d, err
	}
	return d, &Refusal{Outcome: resp.Outcome, Message: body.Error}
}
