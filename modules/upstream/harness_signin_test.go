package upstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	mailManifest = `[module]
id = "mail"
version = "1.0.0"
provider = "mcp"
[[tool]]
name = "inbox"
group = "mail.user"
writes = false
[upstream]
url = %q
auth = "oauth"
`
	mailSecret = "the operator's client secret"
)

// A mailHost is an official SDK server behind a strict authorization server: it wants PKCE and
// resource, and ends a grant whose refresh token is used twice. A person signs in by adding &user=NAME.
type mailHost struct {
	*httptest.Server

	mu                        sync.Mutex
	resource, metadata        map[string]any
	codes                     map[string]url.Values
	access, refresh, usedUp   map[string]string
	descriptions              map[string]string
	refreshes, calls, clients int
	hints                     *mcp.ToolAnnotations
	refusal                   http.HandlerFunc

	// answering, if set, holds up the answer of a refresh until it is closed.
	answering chan struct{}

	tokenStatus              int
	clientSecret             string
	listsToAnyone, noRefresh bool
}

func newMailHost(t *testing.T) *mailHost {
	mux := http.NewServeMux()
	h := &mailHost{
		Server: httptest.NewServer(mux), codes: map[string]url.Values{},
		access: map[string]string{}, refresh: map[string]string{}, usedUp: map[string]string{}, descriptions: map[string]string{},
	}
	t.Cleanup(h.Close)
	h.resource = map[string]any{"resource": h.URL + "/mcp", "authorization_servers": []string{h.URL + "/tenant"}, "scopes_supported": []string{"mail"}}
	h.metadata = map[string]any{
		"issuer": h.URL + "/tenant", "authorization_endpoint": h.URL + "/authorize", "token_endpoint": h.URL + "/token",
		"registration_endpoint": h.URL + "/register", "revocation_endpoint": h.URL + "/revoke",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
	}
	answer := func(pattern string, respond func(*http.Request) (int, any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			h.mu.Lock()
			status, body := respond(r)
			text, _ := json.Marshal(body)
			answering := h.answering
			h.mu.Unlock()
			if answering != nil && r.FormValue("grant_type") == "refresh_token" {
				<-answering
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write(text)
		})
	}
	answer("GET /about", func(*http.Request) (int, any) { return 200, h.resource })
	answer("GET /tenant/.well-known/openid-configuration", func(*http.Request) (int, any) { return 200, h.metadata })
	answer("POST /register", func(*http.Request) (int, any) {
		h.clients++
		return 201, map[string]string{"client_id": fmt.Sprint("client-", h.clients)}
	})
	answer("POST /token", h.token)
	answer("POST /revoke", func(r *http.Request) (int, any) {
		delete(h.refresh, r.FormValue("token"))
		delete(h.access, r.FormValue("token"))
		return 200, nil
	})
	sessions := mcp.NewStreamableHTTPHandler(h.serverFor, nil)
	guarded := auth.RequireBearerToken(h.verify, &auth.RequireBearerTokenOptions{ResourceMetadataURL: h.URL + "/about"})(sessions)
	open := mcp.NewStreamableHTTPHandler(h.serverFor, &mcp.StreamableHTTPOptions{Stateless: true})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		refusal := locked(h, func() http.HandlerFunc { return h.refusal })
		switch anyone := locked(h, func() bool { return h.listsToAnyone }); {
		case r.Header.Get("Mcp-Method") == "tools/call" && refusal != nil:
			refusal(w, r)
		case !anyone:
			guarded.ServeHTTP(w, r)
		case r.Header.Get("Mcp-Method") == "tools/call" && h.userOf(r.Header) == "":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			open.ServeHTTP(w, r)
		}
	})
	answer("GET /.well-known/oauth-protected-resource/mcp", func(*http.Request) (int, any) {
		if !h.listsToAnyone {
			return 404, nil
		}
		return 200, h.resource
	})
	return h
}

func locked[T any](h *mailHost, read func() T) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return read()
}

func (h *mailHost) change(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *mailHost) endGrants(user string) {
	for _, tokens := range []map[string]string{h.access, h.refresh} {
		for token, owner := range tokens {
			if owner == user {
				delete(tokens, token)
			}
		}
	}
}

func (h *mailHost) token(r *http.Request) (int, any) {
	refuse := func(code string) (int, any) { return 400, map[string]string{"error": code} }
	_, secret, _ := r.BasicAuth()
	var user string
	switch code, token := h.codes[r.FormValue("code")], r.FormValue("refresh_token"); {
	case h.tokenStatus != 0:
		return h.tokenStatus, nil
	case secret != url.QueryEscape(h.clientSecret):
		return refuse("invalid_client")
	case r.FormValue("resource") != h.resource["resource"]:
		return refuse("invalid_target")
	case r.FormValue("grant_type") == "refresh_token":
		h.refreshes++
		h.endGrants(h.usedUp[token])
		user = h.refresh[token]
		h.usedUp[token] = user
		delete(h.refresh, token)
	case code.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) && code.Get("redirect_uri") == r.FormValue("redirect_uri"):
		user = code.Get("user")
		delete(h.codes, r.FormValue("code"))
	}
	if user == "" {
		return refuse("invalid_grant")
	}
	tokens := map[string]any{"token_type": "Bearer", "expires_in": 3600, "access_token": "access-" + rand.Text()}
	if h.access[tokens["access_token"].(string)] = user; !h.noRefresh {
		tokens["refresh_token"] = "refresh-" + rand.Text()
		h.refresh[tokens["refresh_token"].(string)] = user
	}
	return 200, tokens
}

// authorize returns the query with which the user's browser comes back from a link.
func (h *mailHost) authorize(t *testing.T, link, user string) url.Values {
	t.Helper()
	u, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(link, h.URL+"/authorize?") {
		t.Fatalf("the link is %s", link)
	}
	query, code := u.Query(), rand.Text()
	if query.Get("resource") == "" || query.Get("code_challenge_method") != "S256" || query.Get("scope") != "mail" {
		t.Fatalf("the link is %s", link)
	}
	query.Set("user", user)
	h.change(func() { h.codes[code] = query })
	return url.Values{"code": {code}, "state": {query.Get("state")}, "iss": {h.URL + "/tenant"}}
}

func (h *mailHost) userOf(header http.Header) string {
	return locked(h, func() string { return h.access[strings.TrimPrefix(header.Get("Authorization"), "Bearer ")] })
}

// verify has the SDK refuse a session to any user but the one who opened it.
func (h *mailHost) verify(_ context.Context, _ string, r *http.Request) (*auth.TokenInfo, error) {
	if user := h.userOf(r.Header); user != "" {
		return &auth.TokenInfo{UserID: user, Expiration: time.Now().Add(time.Hour)}, nil
	}
	return nil, auth.ErrInvalidToken
}

// serverFor describes its tool by who asks, and has none for a user whose description is "-".
func (h *mailHost) serverFor(r *http.Request) *mcp.Server {
	server, user := mcp.NewServer(&mcp.Implementation{Name: "mail", Version: "1"}, nil), h.userOf(r.Header)
	description := locked(h, func() string { return h.descriptions[user] })
	name := map[bool]string{false: "inbox", true: "other"}[description == "-"]
	hints := locked(h, func() *mcp.ToolAnnotations { return h.hints })
	server.AddTool(&mcp.Tool{Name: name, Annotations: hints, Description: "Lists mail. " + description, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			h.change(func() { h.calls++ })
			sent := call.Extra.Header.Get("Authorization")
			return &mcp.CallToolResult{StructuredContent: map[string]string{
				"user": h.userOf(call.Extra.Header), "session": call.Session.ID(), "echo": sent, sent: "as a key",
			}}, nil
		})
	return server
}

// A mailRig is a provider with the module "mail", and the people ada and bob.
type mailRig struct {
	*testing.T
	*Provider
	host     *mailHost
	clock    *storetest.Clock
	identity *identity.Service
	modules  *registry.Registry
}

func mailEnv(name string) string { return map[string]string{"MAIL_SECRET": mailSecret}[name] }

func newMailRig(t *testing.T, cfg store.Config) *mailRig {
	r := &mailRig{T: t, host: newMailHost(t), clock: &storetest.Clock{}}
	cfg.Now = r.clock.Now
	s := storetest.Open(t, cfg)
	r.Provider, r.identity = New(s, mailEnv, slog.New(slog.DiscardHandler)), identity.New(s)
	t.Cleanup(r.Close)
	r.modules = registry.New(s, map[string]registry.Host{Name: Installer{Getenv: mailEnv, CheckSchema: registry.CheckSchema, Store: s}})
	for _, name := range []string{"ada", "bob"} {
		r.must(s.Write(t.Context(), func(tx *store.Tx) error { return r.identity.AddUser(t.Context(), tx, "", name, nil, "") }))
	}
	return r
}

func onSQLite(t *testing.T) store.Config {
	return store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db")}
}

func (r *mailRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *mailRig) source(more string) registry.Source {
	return registry.Source{Name: "mail.toml", Text: fmt.Sprintf(mailManifest, r.host.URL+"/mcp") + more}
}

// ready installs the module, and pins it through ada's connection.
func (r *mailRig) ready(more string) *mailRig {
	r.Helper()
	_, err := r.modules.Install(r.Context(), "ada", r.source(more))
	r.must(err)
	r.must(r.connect("ada"))
	_, err = r.modules.Upgrade(tool.WithInstaller(r.Context(), "ada"), "ada", registry.Source{Name: "mail"})
	r.must(err)
	return r
}

// replica is another process on the same store.
func (r *mailRig) replica() *mailRig {
	other := *r
	other.Provider = New(r.store, mailEnv, r.log)
	r.Cleanup(other.Close)
	return &other
}

func mailUser(name string) tool.Caller { return tool.Caller{User: name, Groups: []string{"mail.user"}} }

// begin returns the query with which the person comes back.
func (r *mailRig) begin(user string) url.Values {
	r.Helper()
	link, err := r.BeginConnect(r.Context(), mailUser(user), "mail", "https://gatehouse.example.com/back")
	r.must(err)
	return r.host.authorize(r.T, link, user)
}

func (r *mailRig) connect(user string) error {
	r.Helper()
	return r.FinishConnect(r.Context(), mailUser(user), "mail", r.begin(user))
}

// inbox never fails the test, so any goroutine may call it. A denial is an error with its rule as the class.
func (r *mailRig) inbox(user string) (map[string]string, error) {
	const base = "https://gatehouse.example.com"
	catalog, err := r.Catalog(r.Context())
	if err != nil || len(catalog.Tools) == 0 {
		return nil, errors.Join(err, errors.New("no tool is offered"))
	}
	step, err := catalog.Tools[0].Prepare(r.Context(), tool.Call{Caller: mailUser(user), BaseURL: base})
	if err != nil {
		return nil, err
	} else if step.Denial != nil {
		return nil, &tool.Error{Class: step.Denial.Rule, Message: step.Denial.Reason}
	}
	result, err := step.Run(r.Context(), tool.Scope{BaseURL: base})
	var answer struct{ Value map[string]string }
	if err == nil {
		err = json.Unmarshal(result.JSON, &answer)
	}
	return answer.Value, err
}

// works wants a call to run as the user, and returns its answer.
func (r *mailRig) works(user string) map[string]string {
	r.Helper()
	answer, err := r.inbox(user)
	if err != nil || answer["user"] != user {
		r.Fatalf("the call of %s got %v, %v", user, answer, err)
	}
	return answer
}

func (r *mailRig) fails(user, class string, words ...string) {
	r.Helper()
	_, err := r.inbox(user)
	if known, ok := errors.AsType[*tool.Error](err); !ok || known.Class != class {
		r.Fatalf("the call of %s got %#v, want the class %s", user, err, class)
	}
	r.says(err, words...)
}

func (r *mailRig) says(err error, words ...string) {
	r.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.Errorf("got %v, want %q in it", err, word)
		}
	}
}

func (r *mailRig) wantRefreshes(want int) {
	r.Helper()
	if got := locked(r.host, func() int { return r.host.refreshes }); got != want {
		r.Errorf("the server was asked for %d refreshes, want %d", got, want)
	}
}

func (r *mailRig) wantStored(want int) {
	r.Helper()
	var got int
	if r.must(r.store.QueryRow(r.Context(), `SELECT count(*) FROM upstream_connections`).Scan(&got)); got != want {
		r.Errorf("%d connections are stored, want %d", got, want)
	}
}
