package e2e

import (
	"maps"
	"net/url"
	"testing"
	"time"
)

// claims changes what the provider says of its person. Nil leaves a claim out.
func (p *provider) claims(changes object) {
	person := maps.Clone(*p.person.Load())
	maps.Copy(person, changes)
	maps.DeleteFunc(person, func(_ string, value any) bool { return value == nil })
	p.person.Store(&person)
}

// hrefOf is the address of the first link that says this.
func (p page) hrefOf(words string) string {
	p.t.Helper()
	for _, link := range elements(p.root, "a") {
		if href, _ := attribute(link, "href"); textOf(link) == words {
			return href
		}
	}
	p.t.Fatalf("no link says %q at %s (%d): %.1000s", words, p.address, p.status, p.text())
	return ""
}

// viaProvider follows a link to the provider and back. It also gives what the provider was asked.
func (p page) viaProvider(link string) (page, url.Values) {
	p.t.Helper()
	away := p.visitor.open(p.hrefOf(link)).leaves()
	return p.visitor.open(p.visitor.send("GET", away.String(), nil, nil).hrefOf("That is me")), away.Query()
}

func (p page) teamSignIn() page {
	p.t.Helper()
	back, _ := p.isAt("/signin").viaProvider("Continue with Team ID")
	return back
}

func TestAProviderThatIgnoresMaxAge(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	s := newSite(t, teamSettings(p.url)...)
	strict, trusting := s.serve(), s.with("GATEHOUSE_OIDC_TRUST_SILENT_SIGN_ON=true").serve()
	consent := strict.register("An app").authorizePath()
	p.knows("1", "ada@example.com", "analysts")

	for _, authTime := range []any{nil, time.Now().Add(-time.Hour).Unix()} {
		p.claims(object{"auth_time": authTime})
		security, asked := strict.visitor().open("/security").viaProvider("Continue with Team ID")
		wantList(t, asked["max_age"], "")
		ada := security.isAt("/security").visitor

		for _, start := range []page{ada.open("/security/tokens"), strict.visitor().open(consent)} {
			stopped, asked := start.isAt("/signin").viaProvider("Continue with Team ID")
			wantList(t, asked["max_age"], "300")
			stopped.isAt("/signin/oidc/unconfirmed").says("Team ID did not confirm", "GATEHOUSE_OIDC_TRUST_SILENT_SIGN_ON")
			stopped.visitor.open("/security/tokens").isAt("/signin")
		}
		trusting.visitor().open("/security/tokens").teamSignIn().isAt("/security/tokens")
	}
	wantWords(t, strict.log(), "no recent auth_time")

	stopped := strict.visitor().open(consent).teamSignIn()
	p.claims(object{"auth_time": time.Now().Unix()})
	back, _ := stopped.viaProvider("Try again")
	back.isAt("/oauth/authorize")
}

func TestWithheldGroupsChangeNothing(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	s := newSite(t, teamSettings(p.url)...)
	srv := s.serve()
	p.knows("1", "ada@example.com", "analysts")
	srv.visitor().open("/").teamSignIn().isAt("/")
	p.claims(object{"groups": nil, "_claim_names": object{"groups": "src1"}, "_claim_sources": object{"src1": object{"endpoint": p.url + "/groups"}}})
	srv.visitor().open("/").teamSignIn().is(400).says("left out your groups").visitor.open("/").isAt("/signin")
	parse(t, s.run("user", "list", "--json")).find("name", "ada@example.com").want("groups", []string{"sql.read"})
}

func TestTheFirstAdministratorComesAfterATeamSignIn(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	s := newSite(t, teamSettings(p.url)...)
	srv := s.serve()
	const hint = "no administrator yet"
	p.knows("1", "ada@example.com", "analysts")
	srv.visitor().open("/").says(hint, "gatehouse serve").teamSignIn().isAt("/")

	srv.visitor().open("/").says(hint)
	wantWords(t, s.run("doctor"), hint)
	setUpLink(t, s.serve().log())
	srv.visitor().open(setUpLink(t, srv.log())).form("Create account").
		set("username", "root").set("password", password).set("password_again", password).submit().visitor.open("/manage").is(200)
	wantNoWords(t, srv.visitor().open("/").text()+s.run("doctor")+s.serve().log(), hint)
}

func TestATeamUserHasNoOtherWayIn(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	s := newSite(t, teamSettings(p.url)...)
	s.person("root", "platform.admin")
	srv := s.serve()
	const name = "ada@example.com"
	p.knows("1", name, "analysts")
	signIn := func() page { return srv.visitor().open("/security").teamSignIn() }
	login := func() reply {
		return srv.send("POST /api/auth/login", encode(object{"username": name, "password": password}))
	}

	ada := signIn().visitor
	ada.open("/security/password").is(403).says("identity provider")
	borrowed := ada.open("/security/tokens").form("Create token").set("password", password).set("password_again", password)
	borrowed.action = srv.url + "/security/password"
	borrowed.submit().is(403)
	login().is(401)

	for _, reset := range []func() string{
		func() string { return s.run("user", "reset", name) },
		func() string {
			return srv.manage("/manage/users/" + name + "/reset").form("Reset sign-in").submit().says("The sign-in is reset").body
		},
	} {
		s.run("user", "offboard", name)
		s.run("user", "enable", name)
		signIn().is(401)
		wantNoWords(t, reset(), "/setup")
		signIn().isAt("/security")
	}

	s.feed(password, "user", "reset", name, "--password-stdin")
	login().is(200)
	wantWords(t, s.run("doctor"), "removal at the identity provider: "+name)
	s.run("user", "reset", name)
	login().is(401)
	wantNoWords(t, s.run("doctor"), name)
}
