package e2e

import (
	"testing"
	"time"
)

func TestLoginNeedsTheCodeUntilAReset(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "sql.read")
	srv := s.serve()
	v := srv.visitor()
	setUp := v.open("/security/totp").signIn("ada").isAt("/security/totp")
	secret, now := textOf(elements(setUp.root, "code")[0]), time.Now()
	setUp.form("Turn on").set("code", codeAt(t, secret, now)).submit().is(200)

	login(srv, "ada", password).is(401)
	withCode := encode(object{"username": "ada", "password": password, "code": codeAt(t, secret, now.Add(30*time.Second))})
	srv.send("POST /api/auth/login", withCode).is(200).json().has("token")
	srv.send("POST /api/auth/login", withCode).is(401)

	link := setUpLink(t, s.with("GATEHOUSE_PUBLIC_URL="+srv.url).run("user", "reset", "ada"))
	v.open("/security").isAt("/signin")
	const fresh = "new " + password
	choose := v.open(link).form("Save password").set("password", fresh).set("password_again", fresh)
	wantWords(t, choose.submit().isAt("/").visitor.open("/security").text(), "Sign-in reset", "Set-up link used")
	choose.set("password", "another one").set("password_again", "another one").submit().is(400)
	login(srv, "ada", password).is(401)
	login(srv, "ada", fresh).is(200)
}

func TestLastingChangesNeedARecentSignIn(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, _ := serveApps(s, "sql.read")
		v := srv.visitor()
		create := v.open("/security/tokens").signIn("ada").form("Create token").set("label", "late")
		s.tamper(`UPDATE credentials SET created_at = created_at - $1`, (16 * time.Minute).Milliseconds())
		s.run("user", "set-groups", "ada", "--groups", "sql.read,sql.write") // drops her from the server's cache

		v.open("/security").isAt("/security")
		for _, path := range []string{"/security/password", "/security/totp", "/security/passkeys", "/security/tokens"} {
			wantWords(t, v.open(path).isAt("/signin").text(), "Sign in again")
		}
		signIn := create.submit().says("Sign in again", "is kept")
		kept := signIn.address.Query().Get("next")
		v.open(kept).isAt("/signin")

		// Neither the form nor what is kept of it serves another person.
		s.person("bob", "sql.read")
		bobs := create
		bobs.visitor = srv.visitor().open("/").signIn("bob").visitor
		bobs.submit().is(403).says("another person's sign-in")
		wantNoWords(t, bobs.visitor.open(kept).says("another person's sign-in").body, "late")

		again := signIn.signIn("ada").isAt("/security/tokens").says("nothing was done yet")
		parse(t, s.run("token", "list", "--json")).want("", []any{})
		again.form("Create token").submit().is(200).says("Copy your token")
		parse(t, s.run("token", "list", "--json")).find("label", "late")
		wantList(t, v.open(kept).offers("label"), "")
	})
}

func TestAPersonRevokesOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveApps(s, "sql.read")
	bobs, adas := srv.session(s.member("bob", "sql.read")), srv.session(s.token("ada", "sql.read"))
	security := srv.visitor().open("/security").signIn("ada")

	security.form("Revoke").set("id", s.tokenID("bob")).submit().is(404)
	security.form("Revoke").set("csrf").submit().is(403)
	adas.post(ping).is(200)
	security.form("Revoke").submit().isAt("/security")
	adas.post(ping).is(401)
	bobs.post(ping).is(200)
}
