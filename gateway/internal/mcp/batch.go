package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func isBatch(raw []byte) bool { return jsontext.Value(raw).Kind() == '[' }

func splitBatch(raw []byte, protocol string) ([]jsontext.Value, *rpcError) {
	items, err := firstItems(raw, maxBatch+1)
	switch {
	case err != nil:
		return nil, &rpcError{Code: mcp.PARSE_ERROR, Message: notJSON(err)}
	case protocol != batchVersion:
		return nil, &rpcError{Code: mcp.INVALID_REQUEST, Message: "only a session on " + batchVersion + " takes batches: send one message at a time"}
	case len(items) == 0 || len(items) > maxBatch:
		return nil, &rpcError{Code: mcp.INVALID_REQUEST, Message: fmt.Sprintf("a batch has 1 to %d messages", maxBatch)}
	}
	return items, nil
}

// firstItems checks a whole list, and keeps only its start, as it may have half a million items.
func firstItems(list []byte, n int) (items []jsontext.Value, err error) {
	err = json.Unmarshal(list, new(jsontext.Value))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(list))
	if err == nil {
		_, err = decoder.ReadToken()
	}
	for err == nil && len(items) < n && decoder.PeekKind() != ']' {
		var item jsontext.Value
		item, err = decoder.ReadValue()
		items = append(items, item.Clone())
	}
	return items, err
}

// handleBatch runs the messages in order. Once one has been answered, a later
// failure is reported for its message alone, so that no result is lost.
func (s *Server) handleBatch(ctx context.Context, from sender, items []jsontext.Value) (reply, error) {
	var answers []part
	var failure error
	claim := memory.Of(ctx)
	kept := claim.Held()
	for _, item := range items {
		var r reply
		m, e := parse(item)
		switch {
		case e != nil:
			r = errorReply(0, e)
		case m.Method == mcp.MethodInitialize || m.Params.Meta.Version == statelessVersion:
			r = errorReply(0, &rpcError{id: m.ID, Code: mcp.INVALID_REQUEST, Message: "this request can't be part of a batch"})
		default:
			if failure == nil {
				r, failure = s.handleCancellable(ctx, from, m)
			}
			if failure != nil && len(answers) == 0 {
				return reply{}, failure
			}
			if failure != nil && m.isRequest() {
				r = errorReply(0, asRPCError(m.ID, failure))
			}
		}
		if r.body != nil {
			answers = append(append(append(answers, part{data: r.body}), r.rest...), part{data: []byte(",")})
			kept += r.held()
		}
		claim.Settle(kept)
	}
	if len(answers) == 0 {
		return reply{}, nil
	}
	answers[len(answers)-1].data = []byte("]")
	return reply{status: http.StatusOK, body: []byte("["), rest: answers}, nil
}

// asRPCError words an error of handle where no HTTP status can carry it.
func asRPCError(id jsontext.Value, err error) *rpcError {
	const serverError = -32000
	if refusal, ok := errors.AsType[*memory.Refusal](err); ok {
		return &rpcError{id: id, Code: serverError, Message: refusal.Error()}
	}
	for _, known := range []error{identity.ErrUnauthenticated, session.ErrUnknown, store.ErrBusy, store.ErrUnavailable, context.Canceled} {
		if errors.Is(err, known) {
			return &rpcError{id: id, Code: serverError, Message: known.Error()}
		}
	}
	return &rpcError{id: id, Code: mcp.INTERNAL_ERROR, Message: "the request failed inside the gateway"}
}
