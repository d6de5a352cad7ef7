package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxPages      = 100
	cancelTimeout = time.Second
)

// A Definition is a tool as the server describes it.
type Definition struct {
	Title, Description string
	Input              map[string]any
	Destructive        bool

	// Digest stands for all that a model or a client would act on.
	Digest string
}

// An Answer is what a tool returned, with its numbers as json.Number.
type Answer struct {
	Content    []any
	Structured any
	IsError    bool
}

func (s *Server) nextID() string { return fmt.Sprint("gatehouse-", s.ids.Add(1)) }

func (c *Session) list(ctx context.Context) (map[string]Definition, error) {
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
			tools[name] = define(t, tools[name].Digest)
		}
		cursor, _ := result["nextCursor"].(string)
		if cursor == "" {
			return tools, nil
		}
		params["cursor"] = cursor
	}
	return nil, &Failure{Reason: fmt.Sprintf("lists its tools on more than %d pages", maxPages)}
}

// define folds in the digest of an earlier tool of the same name, so that a
// second definition can't hide behind the pinned one.
func define(t map[string]any, earlier string) (d Definition) {
	hints, _ := t["annotations"].(map[string]any)
	if d.Title, _ = t["title"].(string); d.Title == "" {
		d.Title, _ = hints["title"].(string)
	}
	d.Description, _ = t["description"].(string)
	d.Input, _ = t["inputSchema"].(map[string]any)
	d.Destructive = hints["destructiveHint"] != false && hints["readOnlyHint"] != true
	canonical, _ := json.Marshal([]any{earlier, d.Title, d.Description, d.Input, t["outputSchema"], hints}) // they were decoded from JSON
	d.Digest = fmt.Sprintf("%x", sha256.Sum256(canonical))
	return d
}

// Call sends one request, once. input is the tool's schema, which may ask for
// arguments to be mirrored in headers.
func (c *Session) Call(ctx context.Context, name string, input json.RawMessage, args map[string]any) (Answer, error) {
	result, err := c.send(ctx, mcp.MethodToolsCall, map[string]any{"name": name, "arguments": args}, &mcp.Tool{Name: name, RawInputSchema: input})
	if err != nil {
		return Answer{}, err
	}
	if kind := result["resultType"]; kind != nil && kind != "complete" {
		return Answer{}, &Failure{Reason: "asked for more input, which the gateway does not relay", MayHaveActed: true}
	}
	content, _ := result["content"].([]any)
	return Answer{Content: content, Structured: result["structuredContent"], IsError: result["isError"] == true}, nil
}

// send goes past the library's client, which rounds large numbers, drops parts
// of a schema, and may send a call again.
func (c *Session) send(ctx context.Context, method mcp.MCPMethod, params map[string]any, called *mcp.Tool) (map[string]any, error) {
	modern := mcp.IsModernProtocol(c.revision)
	if modern {
		params["_meta"] = map[string]any{
			mcp.MetaKeyProtocolVersion: c.revision, mcp.MetaKeyClientInfo: identity(), mcp.MetaKeyClientCapabilities: struct{}{},
		}
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	request := transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(c.server.nextID()), Method: string(method), Params: json.RawMessage(encoded), Header: http.Header{},
	}
	for name, value := range mcp.StandardHeaders(c.revision, method, encoded) {
		request.Header.Set(name, value)
	}
	if modern && called != nil {
		for name, value := range mcp.GenerateParamHeaders(called, encoded) {
			request.Header.Set(name, value)
		}
	}

	ctx, seen := watch(ctx)
	response, err := c.transport.SendRequest(ctx, request)
	status := int(seen.first.Load())
	if err != nil {
		if ctx.Err() != nil && !modern && called != nil {
			c.cancel(ctx, request.ID)
		}
		failure := explain(ctx, err, status)
		failure.MayHaveActed = seen.connected.Load() && !turnedAway(status)
		return nil, failure
	}
	if e := response.Error; e != nil {
		return nil, rejection(e.Code, c.server.redact(e.Message).(string), status)
	}
	var result map[string]any
	decoder := json.NewDecoder(bytes.NewReader(response.Result))
	decoder.UseNumber()
	if decoder.Decode(&result) != nil || result == nil || response.ID.String() != request.ID.String() {
		return nil, &Failure{Reason: notMCP, MayHaveActed: true}
	}
	c.server.redact(result)
	return result, nil
}

// cancel is needed in a session, where hanging up does not stop a call.
func (c *Session) cancel(ctx context.Context, id mcp.RequestId) {
	c.users.Add(1)
	go func() {
		defer c.Release()
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer stop()
		// The call has failed already, whatever becomes of this.
		_ = c.transport.SendNotification(ctx, mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{
			Method: string(mcp.MethodNotificationCancelled), Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
		}})
	}()
}

// redact works in place on lists and objects.
func (s *Server) redact(value any) any {
	switch v := value.(type) {
	case string:
		for _, secret := range s.secrets {
			v = strings.ReplaceAll(v, secret, "[redacted]")
		}
		return v
	case []any:
		for i := range v {
			v[i] = s.redact(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = s.redact(v[name])
		}
	}
	return value
}
