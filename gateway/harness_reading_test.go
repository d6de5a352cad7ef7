package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// readTicket gives untrusted text, in the way that "as" names.
func readTicket(_ context.Context, call tool.Call) (tool.Step, error) {
	const source = "ticket.body"
	step, result := tool.Step{}, tool.Result{JSON: []byte(`{"body":"outside words"}`)}
	var failure error
	if strings.Contains(call.Text("as"), "late") {
		result.Untrusted = source
	} else {
		step.Untrusted = source
	}
	if strings.Contains(call.Text("as"), "error") {
		failure = &tool.Error{Class: "cast", Message: "outside words are not a number"}
	}
	if strings.Contains(call.Text("as"), "early") {
		return step, failure
	}
	step.Run = func(context.Context, tool.Scope) (tool.Result, error) { return result, failure }
	return step, nil
}

// listNames answers with its arguments, as personal data.
func listNames(_ context.Context, call tool.Call) (tool.Step, error) {
	var values []string
	for _, value := range call.Args["of"].([]any) {
		values = append(values, value.(string))
	}
	return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) { return names(values...), nil }}, nil
}

// restoreText shows what a provider gets for a text, which no real tool may do.
func restoreText(ctx context.Context, call tool.Call) (tool.Step, error) {
	text, _, err := call.Vault.Restore(ctx, call.Text("text"))
	return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
		return tool.Result{JSON: []byte(marshal(map[string]string{"text": text}))}, nil
	}}, err
}

// A caller calls tools in one session, or in none.
type caller func(name, args string) answer

func (r *rig) stateless(token string) caller {
	return func(name, args string) answer { return r.call(token, name, args) }
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func callMessage(name, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, args)
}

func (r *rig) session(token string) (call caller, end func()) {
	var id string
	request := func(method, body string) *http.Request {
		req := httptest.NewRequest(method, "/mcp", strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer "+token)
		if id != "" {
			req.Header.Set("Mcp-Session-Id", id)
		}
		return req
	}
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, request(http.MethodPost, initialize))
	if id = recorder.Header().Get("Mcp-Session-Id"); id == "" {
		r.Fatalf("no session: %s", recorder.Body)
	}
	return func(name, args string) answer {
			return r.send(request(http.MethodPost, callMessage(name, args)), token)
		},
		func() { r.handler.ServeHTTP(httptest.NewRecorder(), request(http.MethodDelete, "")) }
}
