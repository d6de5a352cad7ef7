package e2e

import (
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAFormSentToTwoReplicasAtOnceCountsOnce(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.person("ada", "crm.user")
	create := s.balance(2).visitor().open("/security/tokens").signIn("ada").form("Create token").set("label", "one").set("groups", "crm.user")
	secrets := make([]string, 8)
	var sending sync.WaitGroup
	for i := range secrets {
		own := create
		own.header = maps.Clone(create.header)
		if i%2 == 0 {
			own.header.Set("Accept", "*/*") // a program gets the answer without a redirect
		}
		own.visitor = &visitor{t: t, base: create.visitor.base, client: create.visitor.client}
		sending.Go(func() { secrets[i] = textOf(elements(own.submit().is(200).root, "pre")[0]) })
	}
	sending.Wait()
	wantList(t, secrets, strings.TrimSpace(strings.Repeat(secrets[0]+" ", len(secrets))))
	if n := strings.Count(s.run("token", "list"), "one"); n != 1 {
		t.Errorf("there are %d tokens", n)
	}
}

func TestAResultIsOnlyForItsSenderAndNotForLong(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("root", "platform.admin")
		s.person("eve", "platform.admin")
		s.run("user", "add", "bob")
		srv := s.serve()
		reset := srv.manage("/manage/users/bob/reset").form("Reset sign-in")
		result := reset.submit().is(200)
		root, address, link := result.visitor, result.address.RequestURI(), setUpLink(t, result.text())
		secret := strings.Split(link, "token=")[1]

		var stored []byte
		must(t, storetest.Open(t, s.storeConfig()).QueryRow(t.Context(), `SELECT content FROM saved_pages`).Scan(&stored))
		wantNoWords(t, string(stored)+srv.log()+s.run("audit", "export"), secret)
		wantNoWords(t, srv.visitor().open(address).signIn("eve").says("no longer kept").body, secret)

		root.open("/").form("Sign out").submit()
		wantNoWords(t, reset.submit().isAt("/signin").says("already sent").body, secret)
		root.open(address).signIn("root").says(link)

		// The colleague's new password outlives a reload, and a resending.
		srv.visitor().open(link).form("Save password").set("password", password).set("password_again", password).submit().isAt("/")
		s.tamper(`UPDATE saved_pages SET expires_at = expires_at - $1`, (15 * time.Minute).Milliseconds())
		for _, again := range []page{root.open(address), reset.submit()} {
			wantNoWords(t, again.says("no longer kept").body, secret)
		}
		login(srv, "bob", password).is(200)
	})
}

func TestConsentSentTwiceGivesOneCode(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	a := srv.register("An app")
	allow := a.consent("ada").form("Allow")
	first, second := allow.submit().leaves(), allow.submit().leaves()
	wantList(t, []string{second.String()}, first.String())
	tokens := a.exchange(second)
	allow.submit().isAt("/security").says("it is connected")
	a.refresh(tokens).is(200)
}

func TestASavedAnswerNeedsWhatItsFormNeeded(t *testing.T) {
	t.Parallel()
	s := keyedSite(t)
	s.person("root", "platform.admin")
	s.person("eve", "platform.admin")
	added := s.serve().manage("/manage/new-user").form("Add user").set("name", "bob").submit().says("/setup?token=")
	v := added.visitor
	s.run("user", "set-groups", "root", "--groups", "crm.user")
	wantNoWords(t, v.open(added.address.RequestURI()).is(404).body, "/setup?token=")

	refused := v.open("/security/totp").form("Turn on").set("code", "0").submit().is(400)
	key := textOf(elements(refused.root, "code")[0])
	s.tamper(string(agedSignIn))
	s.emptyCaches()
	v.open(refused.address.RequestURI()).signIn("root").says(key)
}

func TestARefusedFormRunsAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	disable := s.serve().manage("/manage/users/root").form("Disable")
	refusal := disable.submit().is(400).says("last administrator")
	s.person("eve", "platform.admin")
	refusal.visitor.open(refusal.address.RequestURI()).is(400)
	parse(t, s.run("user", "list", "--json")).find("name", "root").want("state", "active")
	disable.submit().says("root is disabled")
	disable.submit().says("root is disabled")
}

func TestAWrongAddressIsAPageInABrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	srv := s.serve()
	v := srv.visitor()
	v.open("/nope").is(404).says("There is nothing here")
	v.open("/login?next=/security/").signIn("root").isAt("/security")
	for from, to := range map[string]string{
		"/admin": "/manage", "/admin/": "/manage", "/manage/agents/": "/manage/agents", "/manage/users/root/disable": "/manage/users/root",
		"/security/revoke": "/security", "/audit/check": "/audit", "/signin/passkey": "/signin", "//127.0.0.1:1/": "/",
	} {
		v.open(from).is(200).isAt(to)
	}
	for _, path := range []string{"/nope", "/security/nope", "/static/nope.css", "/oauth/token", "/admin/dry-run"} {
		v.open(path).is(404).says("There is nothing here", "Sign out")
	}
	for _, r := range consoleRoutes(t) {
		wantNoWords(t, v.open(r.Path).header.Get("Content-Type"), "json")
	}

	srv.send("GET /nope", "").is(404).json().has("error")
	srv.send("GET /api/nope", "", "Accept: text/html").is(404).json().has("error")
	newBrowser(t).open(srv.url + "/nope").sees("There is nothing here").fits("not-found")
}
