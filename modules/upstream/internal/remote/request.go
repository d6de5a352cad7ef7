package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxPages      = 100
	cancelTimeout = time.Second
)

// An Answer is what a tool returned, with its numbers as json.Number.
type Answer struct {
	Content    []any
	Structured any
	IsError    bool
}

func (c *Session) list(ctx context.Context) (map[string]Definition, error) {
	ctx, meter := withMeter(ctx, false)
	defer meter.release()
	tools, params := map[string]Definition{}, map[string]any{}
	for range maxPages {
		result, err := c.send(ctx, mcp.MethodToolsList, params, nil)
		if err != nil {
			return nil, err
		}
		page, ok := result["tools"].([]any)
		if !ok {
			return nil, &Failure{Reason: notMCP}
		}
		for _, item := range page {
			t, _ := item.(map[string]any)
			name, _ := t["name"].(string)
			tools[name] = define(t, tools[name])
		}
		cursor, _ := result["nextCursor"].(string)
		if cursor == "" {
			return tools, nil
		}
		params["cursor"] = cursor
	}
	return nil, &Failure{Reason: fmt.Sprintf("lists its tools on more than %d pages", maxPages)}
}

// Call sends one request, once. input is the tool's schema, which may ask for
// arguments to be mirrored in headers. It may return the gateway's refusal to hold the answer.
func (c *Session) Call(ctx context.Context, name string, input json.RawMessage, args map[string]any) (Answer, error) {
	ctx, _ = withMeter(ctx, false)
	return c.call(ctx, name, input, args)
}

// Write is Call for a tool that may change something, and so is never refused for its
// answer. That waits for memory as long as ctx lasts, or else it is ErrWithheld.
func (c *Session) Write(ctx context.Context, name string, input json.RawMessage, args map[string]any) (Answer, error) {
	ctx, _ = withMeter(ctx, true)
	return c.call(ctx, name, input, args)
}

func (c *Session) call(ctx context.Context, name string, input json.RawMessage, args map[string]any) (answer Answer, err error) {
	traceparent, end := traceCall(ctx, name, c.revision)
	defer func() { end(answer, err) }()
	params := map[string]any{"name": name, "arguments": args}
	if traceparent != "" {
		params["_meta"] = map[string]any{"traceparent": traceparent}
	}
	result, err := c.send(ctx, mcp.MethodToolsCall, params, &mcp.Tool{Name: name, RawInputSchema: input})
	if err != nil && !errors.Is(err, ErrWithheld) {
		return Answer{}, err
	}
	if kind := result["resultType"]; kind != nil && kind != "complete" {
		return Answer{}, &Failure{Reason: "asked for more input, which the gateway does not relay", MayHaveActed: true}
	}
	content, _ := result["content"].([]any)
	return Answer{Content: content, Structured: result["structuredContent"], IsError: result["isError"] == true}, err
}

// send goes past the library's client, which rounds large numbers, drops parts
// of a schema, and may send a call again.
func (c *Session) send(ctx context.Context, method mcp.MCPMethod, params map[string]any, called *mcp.Tool) (map[string]any, error) {
	modern := mcp.IsModernProtocol(c.revision)
	if modern {
		meta := map[string]any{
			mcp.MetaKeyProtocolVersion: c.revision, mcp.MetaKeyClientInfo: identity(), mcp.MetaKeyClientCapabilities: struct{}{},
		}
		own, _ := params["_meta"].(map[string]any)
		maps.Copy(meta, own)
		params["_meta"] = meta
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	request := transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(c.nextID()), Method: string(method), Params: json.RawMessage(encoded), Header: http.Header{},
	}
	for name, value := range mcp.StandardHeaders(c.revision, method, encoded) {
		request.Header.Set(name, value)
	}
	if modern && called != nil {
		for name, value := range mcp.GenerateParamHeaders(called, encoded) {
			request.Header.Set(name, value)
		}
	}

	meter := meterOf(ctx)
	response, status, failure := c.link.request(ctx, request)
	if failure != nil {
		if refusal := meter.refused(); refusal != nil && !meter.writes {
			return nil, refusal
		}
		if ctx.Err() != nil && called != nil && c.link.outlivesRequest(modern) {
			c.cancel(ctx, request.ID)
		}
		return nil, failure
	}
	if e := response.Error; e != nil {
		return nil, rejection(e.Code, c.link.secrets().Redact(e.Message), status)
	}
	if response.ID.String() != request.ID.String() {
		return nil, &Failure{Reason: notMCP, MayHaveActed: true}
	}
	var withheld error
	if meter.hasDropped() || meter.reserve(ctx, decodedBytes(response.Result)) != nil {
		if !meter.writes {
			return nil, meter.whyUnread(ctx)
		}
		response.Result, withheld = verdictOf(response.Result), ErrWithheld
	}
	var result map[string]any
	decoder := json.NewDecoder(bytes.NewReader(response.Result))
	decoder.UseNumber()
	if decoder.Decode(&result) != nil || result == nil {
		return nil, &Failure{Reason: notMCP, MayHaveActed: true}
	}
	c.link.secrets().redact(result)
	return result, withheld
}

func (c *Session) cancel(ctx context.Context, id mcp.RequestId) {
	c.users.Add(1)
	go func() {
		defer c.Release()
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer stop()
		// The call has failed already, whatever becomes of this.
		_ = c.link.SendNotification(ctx, mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{
			Method: string(mcp.MethodNotificationCancelled), Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
		}})
	}()
}
