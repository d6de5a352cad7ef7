package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// consoleRoutes leaves out only what is no page, or is for everyone.
func consoleRoutes(t *testing.T) []*echo.Route {
	t.Helper()
	return routesBut(t, regexp.MustCompile(`^/(mcp|api|oauth|\.well-known|health|ready|metrics|static|setup|signin|signout|security)(/|$)`))
}

// routesBut asks the router, so that a page added later is tested too.
func routesBut(t *testing.T, others *regexp.Regexp) (routes []*echo.Route) {
	t.Helper()
	s := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "routes.db"), SecretKey: strings.Repeat("5a", 32)})
	g, err := gateway.New(t.Context(), gateway.Config{Store: s, Identity: identity.New(s)})
	must(t, err)
	defer func() { must(t, g.Close()) }()
	for _, r := range g.Handler().(*echo.Echo).Routes() {
		if !others.MatchString(r.Path) {
			routes = append(routes, r)
		}
	}
	return routes
}

// post is a form to any path, with the page's valid CSRF token.
func (p page) post(path string) form {
	p.t.Helper()
	f := p.form("Sign out")
	f.action = p.visitor.base + path
	return f
}

func TestAPersonWithoutAGroupReachesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	s.person("root", "platform.admin")
	s.person("nobody", "")
	s.run("user", "add", "hidden-user", "--groups", "crm.user,sql.write")
	token := s.token("hidden-user", "crm.user,sql.write", "--label", "hidden-label")
	srv, tokenID := s.serve(), s.tokenID("hidden-user")
	agent := srv.session(token)
	lead := content(agent.call("lead__create", object{"title": "hidden-title"}), false).text("value.id")
	call := agent.query("SELECT 'hidden-statement'").text("auditId")
	write := agent.query("INSERT INTO orders (note) VALUES ('hidden-note')").text("auditId")
	plan := srv.session(s.token("root", "platform.admin")).held("user_account__disable", object{"id": "hidden-user"}).text("plan_id")
	admin := srv.manage("/records/lead/import")
	leftOut := admin.upload("Title,Expected close\nhidden-good,\nhidden-bad,x\n").form("Import").set("header").set("partial", "on").submit().address.Query().Get("left_out")
	fill := strings.NewReplacer("/import/:id", "/import/"+leftOut, "/approvals/:id", "/approvals/"+plan, "/audit/rows/:id", "/audit/rows/"+call,
		"/undo/:id", "/undo/"+write, "/agents/:id", "/agents/"+tokenID, ":model", "lead", ":id", lead, ":command", "qualify", ":name", "hidden-user")

	outsider := srv.visitor().open("/security").signIn("nobody")
	state := func() string {
		return s.run("user", "list", "--json") + s.run("token", "list", "--json") + s.run("module", "list", "--json") +
			content(agent.call("lead__get", object{"id": lead}), false).at("value").String()
	}
	before, sections := state(), map[string]bool{}
	for _, r := range consoleRoutes(t) {
		path := fill.Replace(r.Path)
		sections[strings.Split(path, "/")[1]] = true
		ask := outsider.post(path).set("id", tokenID).set("name", "added").set("title", "changed").
			set("groups", "platform.admin").set("confirm", "hidden-user").set("decision", "approve").set("plan", plan).
			set("action", "install").set("module", "helpdesk")
		send := func(v *visitor) page {
			if r.Method == http.MethodGet {
				return v.open(path)
			}
			return v.send(r.Method, ask.action, ask.values, ask.header)
		}
		// Otherwise a 404 for the outsider would prove nothing.
		if r.Method == http.MethodGet && send(admin.visitor).status != http.StatusOK {
			t.Errorf("%s doesn't open for an administrator either", path)
		}
		want := http.StatusNotFound
		if path == "/" || path == "/agents" || path == "/approvals" && r.Method == http.MethodGet {
			want = http.StatusOK
		}
		got := send(outsider.visitor)
		if got.status != want {
			t.Errorf("%s %s answers %d, want %d", r.Method, path, got.status, want)
		}
		wantNoWords(t, got.body, "hidden-", `href="/manage`, `href="/audit`, `href="/records`, "<svg")
		send(srv.visitor()).isAt("/signin")
	}
	for _, section := range []string{"", "approvals", "records", "audit", "manage"} {
		if !sections[section] {
			t.Errorf("no route of /%s was tried", section)
		}
	}
	if after := state(); after != before {
		t.Errorf("changed from %s to %s", before, after)
	}
}
