package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	sessionRevision   = "2025-11-25"
	statelessRevision = "2026-07-28"

	ping        = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	listTools   = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

type object = map[string]any

func request(id any, method string, params object) string {
	return encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

func initialize(revision string) string {
	return request(1, "initialize", object{
		"protocolVersion": revision, "capabilities": object{}, "clientInfo": object{"name": "e2e", "version": "7"},
	})
}

func queryRequest(id any, sql string) string {
	return request(id, "tools/call", object{"name": "query", "arguments": object{"sql": sql, "intent": "a test"}})
}

// An agent speaks MCP over raw HTTP.
type agent struct {
	server  *server
	headers []string
}

// agent has no session yet.
func (s *server) agent(token string) agent {
	return agent{s, []string{bearer(token), "Accept: application/json, text/event-stream"}}
}

func (s *server) session(token string) agent {
	s.t.Helper()
	return s.agent(token).open(sessionRevision)
}

func (a agent) open(revision string) agent {
	a.server.t.Helper()
	id := a.post(initialize(revision)).is(200).header.Get("Mcp-Session-Id")
	a = a.with("Mcp-Session-Id: "+id, "MCP-Protocol-Version: "+revision)
	a.post(initialized).is(202)
	return a
}

func (a agent) with(headers ...string) agent {
	return agent{a.server, slices.Concat(a.headers, headers)}
}

// on is the same session, through another server.
func (a agent) on(s *server) agent { return agent{s, a.headers} }

func (a agent) post(body string) reply { return a.send("POST /mcp", body) }

func (a agent) send(route, body string) reply { return a.server.send(route, body, a.headers...) }

// start posts in the background.
func (a agent) start(ctx context.Context, body string) <-chan reply {
	done := make(chan reply, 1)
	go func() { done <- a.server.sendUntil(ctx, "POST /mcp", body, a.headers...) }()
	return done
}

// stateless posts a 2026-07-28 request. headers replace the ones that match it.
func (a agent) stateless(method string, params object, headers ...string) reply {
	a = a.with("MCP-Protocol-Version: "+statelessRevision, "Mcp-Method: "+method)
	if name, ok := params["name"]; ok {
		a = a.with(fmt.Sprint("Mcp-Name: ", name))
	}
	params["_meta"] = object{
		mcp.MetaKeyProtocolVersion:    statelessRevision,
		mcp.MetaKeyClientInfo:         object{"name": "e2e", "version": "7"},
		mcp.MetaKeyClientCapabilities: object{},
	}
	return a.with(headers...).post(request(1, method, params))
}

func (a agent) tools() []string {
	a.server.t.Helper()
	return a.post(listTools).is(200).json().has("result").at("result.tools").each("name")
}

// call returns the whole JSON-RPC answer.
func (a agent) call(tool string, arguments object) doc {
	a.server.t.Helper()
	return a.post(request(1, "tools/call", object{"name": tool, "arguments": arguments})).is(200).json()
}

// query returns the result of a statement that must run.
func (a agent) query(sql string) doc {
	a.server.t.Helper()
	return content(a.post(queryRequest(1, sql)).is(200).json(), false)
}

// denied returns the result of a statement that the rule must deny.
func (a agent) denied(rule, sql string) doc {
	a.server.t.Helper()
	return content(a.post(queryRequest(1, sql)).is(200).json(), true).
		want("allowed", false).want("policy_rule", rule).has("reason", "auditId")
}

// content checks what every tool result shares, and returns its structured part.
func content(answer doc, isError bool) doc {
	answer.t.Helper()
	if answer.text("result") == "" || (answer.text("result.isError") == "true") != isError {
		answer.t.Fatalf("want a result with isError %v, got %.1000s", isError, answer)
	}
	answer.want("result.structuredContent", parse(answer.t, answer.text("result.content.0.text")).value)
	return answer.at("result.structuredContent")
}

type bearerTransport struct {
	token string
	next  http.RoundTripper
}

func (b bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func (s *server) httpTransport(token string) mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: bearerTransport{token, s.client.Transport}},
	}
}

func (s *site) stdioTransport(token string) mcp.Transport {
	return &mcp.CommandTransport{Command: s.with("GATEHOUSE_TOKEN=" + token).command("mcp")}
}

// officialClient connects the MCP project's own Go client.
func (s *site) officialClient(transport mcp.Transport, revision string) *mcp.ClientSession {
	s.t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "7"}, nil)
	session, err := client.Connect(s.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	must(s.t, err)
	s.t.Cleanup(func() {
		if err := session.Close(); err != nil {
			s.t.Errorf("close the client: %v", err)
		}
	})
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		s.t.Fatalf("the client asked for %s, and got %s", revision, got)
	}
	return session
}
