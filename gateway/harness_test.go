package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// fixed is a provider whose tools a test chooses.
type fixed struct{ catalog *tool.Catalog }

func (fixed) Name() string                                     { return "test" }
func (f fixed) Catalog(context.Context) (*tool.Catalog, error) { return f.catalog, nil }

type prepareFunc = func(context.Context, tool.Call) (tool.Step, error)

func newTool(name string, kind tool.Kind, prepare prepareFunc) *tool.Tool {
	return &tool.Tool{
		Name: name, Title: name, Description: name, Input: json.RawMessage(`{"type":"object"}`),
		Access: tool.Access{Groups: []string{"test.user"}, Kind: kind}, Prepare: prepare,
	}
}

// echoArgs answers with the arguments that it was given.
func echoArgs(_ context.Context, call tool.Call) (tool.Step, error) {
	return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
		encoded, err := json.Marshal(call.Args)
		return tool.Result{JSON: encoded}, err
	}}, nil
}

const testKey = "5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a"

// A logBuffer can be read while the gateway's background work logs.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text.Reset()
}

// A rig is a gateway in this process, with a user "owner" in test.user.
type rig struct {
	testing.TB
	clock    *storetest.Clock
	store    *store.Store
	identity *identity.Service
	gateway  *gateway.Gateway
	handler  http.Handler
	log      *logBuffer
}

func eachRig(t *testing.T, test func(r *rig), tools ...*tool.Tool) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		r := newRig(t, cfg, &storetest.Clock{}, gateway.Config{}, tools...)
		r.addOwner()
		test(r)
	})
}

func newRig(t testing.TB, cfg store.Config, clock *storetest.Clock, settings gateway.Config, tools ...*tool.Tool) *rig {
	cfg.Now = clock.Now
	r := &rig{TB: t, clock: clock, store: storetest.Open(t, cfg), log: &logBuffer{}}
	settings.Providers = append(settings.Providers, fixed{&tool.Catalog{Tools: tools, Groups: []tool.Group{{Name: "test.user"}}}})
	r.serve(settings)
	return r
}

func (r *rig) serve(settings gateway.Config) {
	r.identity = identity.New(r.store)
	settings.Store, settings.Identity, settings.IndexerToken, settings.Version = r.store, r.identity, "indexer", "test"
	settings.Log = slog.New(slog.NewTextHandler(r.log, nil))
	g, err := gateway.New(r.Context(), settings)
	r.must(err)
	r.Cleanup(func() { r.must(g.Close()) })
	r.gateway, r.handler = g, g.Handler()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// eventually waits for background work that gives no signal.
func (r *rig) eventually(done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("it never happened")
		}
	}
}

func (r *rig) write(change func(*store.Tx) error) {
	r.Helper()
	r.must(r.store.Write(r.Context(), change))
}

func (r *rig) addOwner() {
	r.write(func(tx *store.Tx) error {
		return r.identity.AddUser(r.Context(), tx, identity.Operator, "owner", []string{"test.user"}, "")
	})
}

func (r *rig) token(readOnly bool) (id, secret string) {
	r.write(func(tx *store.Tx) error {
		c, s, err := r.identity.CreateToken(r.Context(), tx, identity.Operator,
			identity.TokenRequest{User: "owner", Scopes: []string{"test.user"}, ReadOnly: readOnly, Lifetime: 24 * time.Hour})
		id, secret = c.ID, s
		return err
	})
	return id, secret
}

type answer struct {
	status int
	header http.Header
	body   string
	Result struct {
		IsError    bool            `json:"isError"`
		Structured json.RawMessage `json:"structuredContent"`
		Tools      []struct{ Name string }
		NextCursor string
	}
	Error struct {
		Code    int
		Message string
	}
}

func (r *rig) send(req *http.Request, token string) answer {
	req.Header.Set("Authorization", "Bearer "+token)
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, req)
	a := answer{status: recorder.Code, header: recorder.Header(), body: recorder.Body.String()}
	if req.URL.Path == "/mcp" {
		r.must(json.Unmarshal(recorder.Body.Bytes(), &a))
	}
	return a
}

// rpc sends a request of 2026-07-28. params is a list of members, each with its comma.
func (r *rig) rpc(token, method, name, params string) answer {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, method, params)
	req := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
	req.Header.Set("Mcp-Protocol-Version", "2026-07-28")
	req.Header.Set("Mcp-Method", method)
	req.Header.Set("Mcp-Name", name)
	return r.send(req, token)
}

func (r *rig) call(token, name, args string) answer {
	return r.rpc(token, "tools/call", name, fmt.Sprintf(`"name":%q,"arguments":%s,`, name, args))
}

func (r *rig) auditLog() string {
	return r.send(httptest.NewRequest(http.MethodGet, "/audit/since/0?limit=1000", nil), "indexer").body
}

func (r *rig) contains(text string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			r.Errorf("missing %q in %s", want, text)
		}
	}
}

func (r *rig) lacks(text, unwanted string) {
	r.Helper()
	if strings.Contains(text, unwanted) {
		r.Errorf("found %q in %s", unwanted, text)
	}
}
