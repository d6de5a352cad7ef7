package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const storesManifest = `[module]
id = "stores"
version = "1.0.0"
provider = "mcp"
name = "Stores"

[upstream]
url = %q
auth = "oauth"

[upstream.oauth]
scopes = ["sql.support.read"]

[[tool]]
name = "query"
group = "stores.user"
writes = false

[[tool]]
name = "describe_table"
group = "stores.user"
approval = true
`

// The server is a second Gatehouse, whose row filter keeps each person to their store.
func TestEachPersonSignsInToAnUpstreamServer(t *testing.T) {
	eachStore(t, func(t *testing.T, s *site) {
		far := newSite(t)
		far.addTeams()
		for store, name := range []string{"ann", "ben"} {
			far.person("far-"+name, "sql.support.read")
			far.run("user", "set-attributes", "far-"+name, fmt.Sprint("store=", store+1))
		}
		upstream := far.serve()
		wantWords(t, s.run("module", "install", s.file("stores.toml", fmt.Sprintf(storesManifest, upstream.url+"/mcp"))),
			"as each person who has connected", "Don't offer stores__query")
		s.person("ann", "platform.admin")
		s.person("ben", "stores.user")
		srv := s.serve()
		ann, ben := srv.session(s.token("ann", "stores.user")), srv.session(s.token("ben", "stores.user"))
		wantWords(t, s.run("doctor"), "nobody has reviewed stores__query")

		// The two gateways differ in their host's name, as cookies don't go by port.
		b := newBrowser(t)
		b.open(srv.byName()+"/security").fill("User name", "ann").fill("Password", password).press("Sign in").shot("security-not-connected").
			press("Connect").fill("User name", "far-ann").fill("Password", password).press("Sign in").press("Allow").
			isAt("/manage/modules").sees("You are connected to Stores", "degraded").shot("modules-await-review").
			press("Refresh").sees("Add stores__query").press("Apply").sees("healthy", "1 person is connected").shot("modules-health")
		b.open(srv.byName() + "/security").sees("Connected to a server").shot("security-connected")

		customers := object{"sql": "SELECT email FROM customer", "intent": "to test"}
		link := srv.url + "/security/servers"
		wantWords(t, content(ben.call("stores__query", customers), true).text("error"), "ben", link)
		content(ben.call("stores__describe_table", object{"table": "customer"}), true)
		bens := srv.visitor()
		connectBen := func() {
			t.Helper()
			away := bens.open(link).isAt("/security").form("Connect").submit().leaves()
			back := upstream.visitor().open(away.String()).signIn("far-ben").form("Allow").submit().leaves()
			wantWords(t, srv.visitor().open(back.String()).signIn("ann").text(), "not begun here by you")
			wantWords(t, bens.open(back.String()).text(), "Your agents now call it as you")
		}
		bens.open(link).signIn("ben")
		connectBen()

		seesOnly := func(token, own, other string) {
			t.Helper()
			answer, err := s.officialClient(srv.httpTransport(token), statelessRevision).CallTool(t.Context(), &mcp.CallToolParams{Name: "stores__query", Arguments: customers})
			must(t, err)
			wantWords(t, encode(answer), own)
			wantNoWords(t, encode(answer), other)
		}
		seesOnly(s.token("ann", "stores.user"), "one@example.com", "two@example.com")
		seesOnly(s.token("ben", "stores.user"), "two@example.com", "one@example.com")

		// Ann approves. The call runs as Ben, and its answer is not hers to see.
		plan := ben.held("stores__describe_table", object{"table": "customer"}).text("plan_id")
		approver := srv.restLogin("ann")
		wantWords(t, approver.plan(plan).String(), "on Stores, as ben")
		wantNoWords(t, approver.approve(plan).is(200).body+approver.plan(plan).String(), "store_id")
		wantWords(t, content(ben.call("plan__get", object{"id": plan}), false).String(), "store_id")
		parseLines(t, far.run("audit", "export")).find("tool", "describe_table").want("user", "far-ben")

		// A plan waits for its person to connect again.
		plan = ben.held("stores__describe_table", object{"table": "customer", "idempotency_key": "2"}).text("plan_id")
		wantNoWords(t, bens.open("/security").form("Disconnect").submit().text(), "did not confirm")
		wantWords(t, far.run("audit", "export"), "grant_revoked")
		wantWords(t, content(ben.call("stores__query", customers), true).text("error"), link)
		wantWords(t, approver.approve(plan).is(409).body, "has not connected")
		connectBen()
		approver.approve(plan).is(200)

		// A process that starts under a new key still opens the tokens.
		const newKey = "1111111111111111111111111111111111111111111111111111111111111111"
		s.feed(newKey, "key", "rotate", "--key-stdin")
		if s.setting("GATEHOUSE_SECRET_KEY") != "" {
			s = s.with("GATEHOUSE_SECRET_KEY=" + newKey)
		}
		srv = s.serve()
		seesOnly(s.token("ben", "stores.user"), "two@example.com", "one@example.com")

		s.run("user", "offboard", "ben")
		s.run("user", "enable", "ben")
		s.run("user", "set-groups", "ben", "stores.user")
		wantWords(t, content(srv.session(s.token("ben", "stores.user")).call("stores__query", customers), true).text("error"), "has not connected")
		content(ann.call("stores__query", customers), false)
		wantWords(t, s.run("doctor"), "1 person is connected")
	})
}

// Hydra checks the client's secret, PKCE, refresh and revocation as a server that is not ours.
func TestUpstreamSignInWithHydra(t *testing.T) {
	t.Parallel()
	h, mux := startHydra(t), http.NewServeMux()
	notes := httptest.NewServer(mux)
	t.Cleanup(notes.Close)
	isActive := func(token string) bool {
		return strings.Contains(h.admin.send("POST /admin/oauth2/introspect", "token="+token, "Content-Type: application/x-www-form-urlencoded").body, `"active":true`)
	}
	var last, refused atomic.Value
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, object, error) {
		return nil, object{"notes": 3}, nil
	})
	mux.Handle("/.well-known/oauth-protected-resource", auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: notes.URL, AuthorizationServers: []string{h.url}, ScopesSupported: []string{"notes"},
	}))
	mux.Handle("/mcp", auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if token == refused.Load() || !isActive(token) {
			return nil, auth.ErrInvalidToken
		}
		last.Store(token)
		return &auth.TokenInfo{Expiration: time.Now().Add(time.Hour)}, nil
	}, nil)(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)))

	s := newSite(t, "NOTES_SECRET=a secret+with/signs")
	srv := s.serve()
	h.admin.send("POST /admin/clients", encode(object{
		"client_id": "gatehouse", "client_secret": s.setting("NOTES_SECRET"), "scope": "notes offline_access",
		"grant_types": []string{"authorization_code", "refresh_token"}, "redirect_uris": []string{srv.byName() + "/security/servers/notes/callback"},
	})).is(201)
	manifest := fmt.Sprintf(`[module]
id = "notes"
version = "1.0.0"
provider = "mcp"
[[tool]]
name = "list"
group = "notes.user"
[upstream]
url = %q
auth = "oauth"
[upstream.oauth]
client_id = "gatehouse"
`, notes.URL+"/mcp")
	s.wantExit(1, "add \""+strings.TrimPrefix(h.url, "http://")+"\" to `hosts`", "module", "install", s.file("notes.toml", manifest))
	s.run("module", "install", s.file("notes.toml", manifest+fmt.Sprintf("client_secret = \"${NOTES_SECRET}\"\nissuer = %q\n", h.url)))
	s.person("ann", "platform.admin")
	b := newBrowser(t).open(srv.byName()+"/security").fill("User name", "ann").fill("Password", password).press("Sign in").
		press("Connect").press("That is me").isAt("/manage/modules").press("Refresh").press("Apply")

	a := srv.session(s.token("ann", "notes.user"))
	for range 3 {
		content(a.call("notes__list", object{}), false).want("value.notes", 3)
		refused.Store(last.Load())
	}
	token := last.Load().(string)
	if !isActive(token) {
		t.Fatal("Hydra has ended the grant")
	}
	if b.open(srv.byName() + "/security").press("Disconnect").sees("You are disconnected"); isActive(token) {
		t.Error("the token outlives the disconnect")
	}
	wantNoWords(t, srv.log()+s.run("audit", "export"), token, s.setting("NOTES_SECRET"))
}
