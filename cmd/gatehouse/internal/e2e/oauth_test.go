package e2e

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const insertOrder = "INSERT INTO orders (note) VALUES ('from an app')"

// serveApps starts a server with SQL tools, and a person called ada.
func serveApps(s *site, groups string) (*server, shop) {
	s.t.Helper()
	db := s.addShop()
	s.person("ada", groups)
	return s.serve(), db
}

// authorizeAlone connects the official client, which knows only the MCP address.
func authorizeAlone(srv *server, base string, transport http.RoundTripper, revision string) {
	t := srv.t
	client, asked := &http.Client{Transport: transport}, 0
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		Client: client, RequestRefreshToken: true,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "The official client", RedirectURIs: []string{newCallback(t)}, GrantTypes: []string{"authorization_code", "refresh_token"},
		}},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			asked++
			back := newVisitor(t, base, transport).open(args.URL).signIn("ada").form("Allow").submit().leaves().Query()
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
		},
	})
	must(t, err)
	session := srv.officialClient(&mcp.StreamableClientTransport{Endpoint: base + "/mcp", HTTPClient: client, OAuthHandler: handler}, revision)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "query", Arguments: object{"sql": "SELECT name FROM products WHERE id = 2", "intent": "a test"},
	})
	must(t, err)
	wantWords(t, encode(result.StructuredContent), "Product 2")
	if asked != 1 {
		t.Errorf("the person was asked %d times", asked)
	}
}

func TestOfficialClientAuthorizesItself(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		srv, _ := serveApps(s, "sql.read")
		for _, revision := range []string{sessionRevision, statelessRevision} {
			authorizeAlone(srv, srv.url, srv.client.Transport, revision)
		}
	})
}

func TestOfficialClientAuthorizesBehindAProxy(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t, "GATEHOUSE_PUBLIC_URL="+publicURL), "sql.read")
	authorizeAlone(srv, publicURL, srv.behindProxy(), sessionRevision)

	for _, host := range []string{"Host: gatehouse.example.com", "Host:"} {
		metadata := srv.send("GET /.well-known/oauth-authorization-server", "", host).is(200).json().want("issuer", publicURL)
		for field, path := range map[string]string{"authorization": "authorize", "token": "token", "registration": "register", "revocation": "revoke"} {
			metadata.want(field+"_endpoint", publicURL+"/oauth/"+path)
		}
		srv.send("GET /.well-known/oauth-protected-resource/mcp", "", host).is(200).json().
			want("resource", publicURL+"/mcp").want("authorization_servers", []string{publicURL})
		wantWords(t, srv.send("POST /mcp", ping, host).is(401).header.Get("WWW-Authenticate"), publicURL+"/.well-known/oauth-protected-resource/mcp")
	}
}

func TestAnAppsTokensWorkOnlyWhereTheyBelong(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	a := srv.register("An app")
	back := a.consent("ada").form("Allow").submit().leaves()
	srv.agent(back.Query().Get("code")).post(initialize(sessionRevision)).is(401)
	tokens := a.exchange(back)
	access, refresh := tokens.text("access_token"), tokens.text("refresh_token")

	srv.session(access).query("SELECT 1")
	srv.send("GET /audit/since/0", "", bearer(access)).is(401)
	srv.agent(refresh).post(initialize(sessionRevision)).is(401)
	srv.visitor().send(http.MethodGet, srv.url+"/security", nil, http.Header{"Authorization": {"Bearer " + access}}).isAt("/signin")
	for _, token := range []string{access, refresh} {
		for _, route := range []string{"GET /api/meta", "GET /api/openapi.json", "GET /api/plans", "POST /api/lead/list", "POST /api/approve/1"} {
			srv.send(route, "", bearer(token)).is(401)
		}
		if o := srv.with("GATEHOUSE_TOKEN="+token).try(lines(initialize(sessionRevision)), "mcp"); o.code == 0 || o.stdout != "" {
			t.Errorf("an app's token opened the stdio server: %+v", o)
		}
	}
	wantNoWords(t, srv.log()+srv.auditLog().String(), access, refresh, back.Query().Get("code"), password)
}

func TestAGrantOnlyNarrows(t *testing.T) {
	t.Parallel()
	srv, db := serveApps(newSite(t), "platform.admin,sql.read,sql.write")
	srv.person("bob", "sql.read")
	srv.person("root", "platform.admin")
	a := srv.register("An app")
	connect := func(f form) agent { return srv.session(a.exchange(f.submit().leaves()).text("access_token")) }
	wantNoWrite := func(agent agent) {
		t.Helper()
		agent.query("SELECT 1")
		content(agent.post(queryRequest(1, insertOrder)).is(200).json(), true)
		db.wantRows("orders", 0)
	}

	consent := a.consent("ada")
	again := func() form { return consent.visitor.open(a.authorizePath()).form("Allow") }
	wantList(t, consent.offers("days"), "1 30 7 90")
	if ticked := again().values; !slices.Equal(ticked["groups"], []string{"sql.read"}) || !ticked.Has("read_only") {
		t.Errorf("the page starts with %v", ticked)
	}
	wantNoWrite(connect(again().set("groups", "sql.write")))
	wantNoWrite(connect(again().set("read_only").set("groups", "sql.read")))

	bobs := a.consent("bob")
	wantList(t, bobs.offers("groups"), "sql.read")
	for name, f := range map[string]form{
		"no group":        again().set("groups"),
		"too long":        again().set("days", "365"),
		"another's group": bobs.form("Allow").set("read_only").set("groups", "sql.write"),
	} {
		if p := f.submit(); p.status/100 != 4 {
			t.Errorf("%s: got %d, to %s", name, p.status, p.header.Get("Location"))
		}
	}

	writer := connect(again().set("read_only").set("groups", "sql.write"))
	writer.query(insertOrder)
	db.wantRows("orders", 1)
	srv.run("user", "disable", "ada")
	writer.post(ping).is(401)
}

func TestDenyAndUnverifiedAddresses(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	a := srv.register("An app")
	consent := a.consent("ada")
	if answer := a.answer(consent.form("Deny").submit().leaves()); answer.Get("error") != "access_denied" || answer.Has("code") {
		t.Errorf("Deny answers %v", answer)
	}
	for _, wrong := range []app{srv.app(a.id, a.redirect+"/elsewhere"), srv.app("unknown", a.redirect)} {
		for _, v := range []*visitor{consent.visitor, srv.visitor()} {
			if p := v.open(wrong.authorizePath()).isAt("/oauth/authorize"); p.status/100 != 4 || !strings.HasPrefix(p.header.Get("Content-Type"), "text/html") {
				t.Errorf("got %d: %.300s", p.status, p.body)
			}
		}
	}
}

func TestClaudeAIsOwnRequests(t *testing.T) {
	t.Parallel()
	const redirect = "https://claude.ai/api/mcp/auth_callback"
	srv, _ := serveApps(newSite(t), "sql.read")
	asked := registration("claudeai", redirect)
	asked["token_endpoint_auth_method"], asked["scope"] = "client_secret_post", "claudeai"
	a := srv.app(srv.send("POST /oauth/register", encode(asked)).is(201).json().want("token_endpoint_auth_method", "none").text("client_id"), redirect)

	// The visitor reads the redirect, and does not follow it.
	consent := srv.visitor().open(a.authorizePath() + "&scope=claudeai&resource=" + url.QueryEscape(srv.url+"/mcp/")).signIn("ada")
	wantWords(t, consent.text(), "claude.ai")
	wantNoWords(t, consent.header.Get("Content-Security-Policy"), "form-action")
	tokens := a.exchange(consent.form("Allow").submit().leaves()).want("scope", "sql.read")
	srv.session(a.refresh(tokens).is(200).json().text("access_token")).query("SELECT 1")
}

func TestConsentNeedsARecentSignIn(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		s.person("ada", "crm.user")
		a := s.serve().register("App")
		consent := a.consent("ada")
		s.tamper(`UPDATE credentials SET created_at = created_at - 16 * 60 * 1000`)
		s.emptyCaches()

		again := consent.form("Allow").submit().isAt("/signin")
		a.exchange(again.signIn("ada").isAt("/oauth/authorize").form("Allow").submit().leaves())
	})
}
