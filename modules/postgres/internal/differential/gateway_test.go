package differential

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const indexerToken = "indexer"

// A server is a gateway in this process, with one agent and its owner.
type server struct {
	t       *testing.T
	handler http.Handler
	store   *store.Store
	people  *identity.Service
	tester  tool.PolicyInspector

	agent                  identity.Credential
	agentToken, ownerToken string
}

func newServer(t *testing.T, url, policy string) *server {
	ctx, dir, quiet := t.Context(), t.TempDir(), slog.New(slog.DiscardHandler)
	file := filepath.Join(dir, "policy.yaml")
	must(t, os.WriteFile(file, []byte(policy), 0o600))

	s := &server{t: t, store: storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(dir, "gatehouse.db")})}
	s.people = identity.New(s.store)
	provider, err := postgres.New(ctx, s.store, postgres.Config{URL: url, PolicyFile: file, ApplyFile: true, Log: quiet})
	must(t, err)
	t.Cleanup(provider.Close)
	s.tester = provider
	g, err := gateway.New(ctx, gateway.Config{
		Store: s.store, Identity: s.people, Providers: []tool.Provider{provider},
		IndexerToken: indexerToken, RatePerMinute: 1 << 30, Log: quiet,
	})
	must(t, err)
	t.Cleanup(func() { must(t, g.Close()) })
	s.handler = g.Handler()
	s.signUp()
	return s
}

func (s *server) signUp() {
	const password = "a long enough passphrase"
	ctx := s.t.Context()
	hash, err := s.people.HashPassword(ctx, password)
	must(s.t, err)
	must(s.t, s.store.Write(ctx, func(tx *store.Tx) error {
		return s.people.AddUser(ctx, tx, identity.Operator, "owner", []string{"sql.write", "sql.approver"}, hash)
	}))
	must(s.t, s.store.Write(ctx, func(tx *store.Tx) error {
		return s.people.SetAttributes(ctx, tx, identity.Operator, "owner", attributes())
	}))
	must(s.t, s.store.Write(ctx, func(tx *store.Tx) (err error) {
		request := identity.TokenRequest{User: "owner", Scopes: []string{"sql.write"}, Lifetime: 24 * time.Hour}
		s.agent, s.agentToken, err = s.people.CreateToken(ctx, tx, identity.Operator, request)
		return err
	}))
	_, s.ownerToken, err = s.people.Login(ctx, identity.Attempt{Name: "owner", Password: password})
	must(s.t, err)
}

func (s *server) send(request *http.Request, token string) *httptest.ResponseRecorder {
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	s.handler.ServeHTTP(response, request)
	return response
}

// callTool decodes the result into result, and returns all that the agent got.
func (s *server) callTool(name string, arguments map[string]any, result any) string {
	const revision = "2026-07-28"
	message := map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{
		"name": name, "arguments": arguments,
		"_meta": map[string]any{
			"io.modelcontextprotocol/protocolVersion":    revision,
			"io.modelcontextprotocol/clientCapabilities": struct{}{},
		},
	}}
	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(toJSON(message)))
	request.Header.Set("Mcp-Protocol-Version", revision)
	request.Header.Set("Mcp-Method", "tools/call")
	request.Header.Set("Mcp-Name", name)
	body := s.send(request, s.agentToken).Body

	var reply struct {
		Result struct{ StructuredContent json.RawMessage }
	}
	// A reply of another shape leaves result empty, which no oracle accepts.
	if json.Unmarshal(body.Bytes(), &reply) == nil {
		_ = json.Unmarshal(reply.Result.StructuredContent, result)
	}
	return body.String()
}

// An answer is that of the tool query.
type answer struct {
	Allowed   *bool
	Rule      string `json:"policy_rule"`
	Reason    string
	PlanID    string `json:"plan_id"`
	Error     *failure
	Columns   []struct{ Name, Type string }
	Rows      []map[string]json.RawMessage
	RowCount  int
	Truncated bool
	Note      string

	body string
}

type failure struct{ SQLState, Message string }

// query uses the intent as the idempotency key, so that no call is a retry.
func (s *server) query(q query, intent string) answer {
	arguments := map[string]any{"sql": q.sql, "intent": intent, "idempotency_key": intent}
	if len(q.params) > 0 {
		arguments["params"] = q.params
	}
	var a answer
	a.body = s.callTool("query", arguments, &a)
	return a
}

func (s *server) asOwner(method, path string) *httptest.ResponseRecorder {
	return s.send(httptest.NewRequest(method, path, nil), s.ownerToken)
}

func (s *server) contained() bool {
	bearer, err := s.people.Lookup(s.t.Context(), s.agent.ID)
	must(s.t, err)
	return bearer.Credential.ContainedBy != ""
}

func (s *server) setContained(contained bool) {
	if s.contained() == contained {
		return
	}
	must(s.t, s.store.Write(s.t.Context(), func(tx *store.Tx) error {
		if contained {
			return s.people.Contain(s.t.Context(), tx, &s.agent, "an earlier answer")
		}
		return s.people.ClearContainment(s.t.Context(), tx, identity.Operator, s.agent.ID)
	}))
}
