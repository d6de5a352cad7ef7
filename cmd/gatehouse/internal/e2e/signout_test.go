package e2e

import (
	"strings"
	"testing"
	"time"
)

// twin is another browser with a copy of the visitor's cookies.
func (p page) twin() *visitor {
	v := newVisitor(p.t, p.visitor.base, p.visitor.client.Transport)
	v.client.Jar.SetCookies(p.address, p.visitor.client.Jar.Cookies(p.address))
	return v
}

func TestSigningOutEndsEverySessionOfTheBrowser(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		s.person("ada", "crm.user")
		s.person("bob", "crm.user")
		srv := s.serve()
		oldTab := srv.visitor().open("/").signIn("ada")
		v, first := oldTab.visitor, oldTab.twin()
		second := v.open("/signin").signIn("ada").twin()
		first.open("/").isAt("/signin")
		third := v.open("/signin").signIn("bob").twin()
		second.open("/").isAt("/signin")

		third.open("/").isAt("/")
		oldTab.form("Sign out").set("csrf").submit().is(403)
		oldTab.form("Sign out").submit().says("You are signed out")
		third.open("/").isAt("/signin")
		oldTab.form("Sign out").submit().says("You are signed out")

		home := v.open("/").signIn("ada")
		fourth, api := home.twin(), srv.restLogin("ada")
		s.run("user", "disable", "ada")
		home.form("Sign out").submit().says("You are signed out")
		srv.send("POST /api/auth/logout", "", bearer(api.token)).is(200)
		s.run("user", "enable", "ada")
		fourth.open("/").isAt("/signin")
		srv.send("GET /api/plans", "", bearer(api.token)).is(401)
	})
}

func TestSecurityListsAndEndsSignIns(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("ada", "crm.user")
		s.person("bob", "crm.user")
		srv := s.serve()
		laptop, api := srv.visitor().open("/").signIn("ada").visitor, srv.restLogin("ada")
		security := srv.visitor().open("/security").signIn("ada").says("Browser at 127.0.0.1 this one", "API login at 127.0.0.1", "3 sign-ins")

		bobs := srv.visitor().open("/security").signIn("bob")
		bobs.post("/security/end").set("id", security.form("End").values.Get("id")).submit().says("no such sign-in")
		laptop.open("/").isAt("/")
		security.form("End").submit().says("has ended")
		laptop.open("/").isAt("/signin")
		srv.send("GET /api/plans", "", bearer(api.token)).is(200)

		wantNoWords(t, security.form("End all others").submit().isAt("/security").says("this one").text(), "API login")
		srv.send("GET /api/plans", "", bearer(api.token)).is(401)
		bobs.visitor.open("/").isAt("/")
	})
}

func TestLogoutEndsOnlyALogin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "crm.user")
	srv, agent := s.serve(), s.token("ada", "crm.user")
	ending, other := srv.restLogin("ada"), srv.restLogin("ada")
	wantWords(t, srv.send("GET /api/openapi.json", "", bearer(ending.token)).body, "/api/auth/logout")
	srv.send("POST /api/auth/logout", "").is(401)
	wantWords(t, srv.send("POST /api/auth/logout", "", bearer(agent)).is(400).body, "revoke")
	for range 2 {
		srv.send("POST /api/auth/logout", "", bearer(ending.token)).is(200)
	}
	for token, status := range map[string]int{ending.token: 401, other.token: 200, agent: 200} {
		srv.send("POST /api/lead/list", "{}", bearer(token)).is(status)
	}
}

func TestTokenListsShowCreationAndLastUse(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("root", "platform.admin")
		token, srv := s.token("root", "crm.user"), s.serve()
		listed := func() doc { return parse(t, s.run("token", "list", "--json")).find("user", "root") }
		minute := func(field string) string {
			at, err := time.Parse(time.RFC3339, listed().text(field))
			must(t, err)
			return at.Format("2 Jan 2006, 15:04 UTC")
		}
		v := srv.manage("/security").says("Created " + minute("created_at") + " · no use seen").visitor

		srv.session(token)
		eventually(t, "the use is saved", func() bool { return strings.Contains(listed().String(), "last_used_at") })
		for _, path := range []string{"/security", "/manage/agents"} {
			v.open(path).says("Created " + minute("created_at") + " · last used " + minute("last_used_at"))
		}
		wantWords(t, s.run("token", "list"), "LAST USED", listed().text("last_used_at")[:16])
	})
}
