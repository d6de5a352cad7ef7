package e2e

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/pquerna/otp/totp"
)

func setUpLink(t *testing.T, output string) string {
	t.Helper()
	link := regexp.MustCompile(`\S+/setup\?token=\S+`).FindString(output)
	if link == "" {
		t.Fatalf("no set-up link in %q", output)
	}
	return link
}

func (b *browser) signIn(user string) *browser {
	b.t.Helper()
	return b.isAt("/signin").fill("User name", user).fill("Password", password).press("Sign in")
}

func (b *browser) choosePassword(password string) *browser {
	b.t.Helper()
	return b.fill("New password", password).fill("Repeat it", password)
}

func codeAt(t *testing.T, secret string, at time.Time) string {
	t.Helper()
	code, err := totp.GenerateCode(secret, at)
	must(t, err)
	return code
}

func TestFirstAdministratorInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	srv, b := s.serve(), newBrowser(t)
	link := setUpLink(t, srv.log())
	b.open(link).shot("setup").fill("User name", "ada").choosePassword(password).fill("Repeat it", "something else").
		press("Create account").sees("differ").shot("setup-refused").
		choosePassword(password).press("Create account").isAt("/").press("Security").sees("ada", "platform.admin").shot("security-new")

	b.press("New token").shot("token-form").fill("Label", "Nightly report").press("Create token").shot("token-created")
	token := b.texts("#token")[0]
	srv.session(token).query("SELECT 1")
	b.press("Done").sees("Nightly report", "read-only").shot("security-token").press("Revoke")
	srv.agent(token).post(initialize(sessionRevision)).is(401)

	b.press("Change password").shot("password").fill("Current password", "not it").choosePassword("new "+password).
		press("Save password").sees("current password is wrong").shot("password-refused").
		fill("Current password", password).choosePassword("new " + password).press("Save password").isAt("/security")
	b.press("Sign out").shot("signin-signed-out").signIn("ada").isAt("/signin").sees("is wrong").shot("signin-refused").
		fill("Password", "new "+password).press("Sign in").isAt("/").press("Security")

	b.open(link).sees("already used").shot("setup-dead")
	wantNoWords(t, s.serve().log(), "/setup?token=")

	bobs := setUpLink(t, s.with("GATEHOUSE_PUBLIC_URL="+srv.url).run("user", "add", "bob", "--groups", "sql.read"))
	b.open(bobs).shot("setup-invited").choosePassword(password).press("Save password").isAt("/").press("Security").sees("bob", "sql.read")
	b.press("Sign out").signIn("bob").isAt("/")
}

func TestConnectingAnAppInTheBrowser(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, db := serveApps(s, "platform.admin")
		b := newBrowser(t)
		b.open(srv.url + "/security").shot("signin").signIn("ada").press("Set up").shot("totp")
		secret, now := b.texts("#secret")[0], time.Now()
		b.fill("Code", "12345").press("Turn on").shot("totp-refused").fill("Code", codeAt(t, secret, now)).press("Turn on").shot("recovery-codes")
		recovery := strings.Fields(b.texts("#codes")[0])[0]
		b.press("I have saved them").press("Sign out")

		// The app is a page of another origin, so each of its requests needs CORS.
		redirect := newCallback(t)
		fetch := func(path, kind, body string) doc {
			t.Helper()
			return parse(t, script[string](b, `async (address, type, body) => {
				const options = body ? {method: "POST", body, headers: {"Content-Type": type}} : {headers: {"MCP-Protocol-Version": "2025-11-25"}};
				const answer = await fetch(address, options);
				return JSON.stringify({status: answer.status, body: await answer.json().catch(() => null)});
			}`, srv.url+path, kind, body))
		}
		b.open(redirect)
		for _, path := range []string{"/.well-known/oauth-protected-resource", "/.well-known/oauth-protected-resource/mcp"} {
			fetch(path, "", "").want("body.resource", srv.url+"/mcp")
		}
		fetch("/.well-known/oauth-authorization-server", "", "").want("body.issuer", srv.url)
		a := srv.app(fetch("/oauth/register", "application/json", encode(registration("Claude", redirect))).want("status", 201).text("body.client_id"), redirect)

		// A code works once, so the sign-in takes the one after that of the set-up.
		b.open(srv.url+a.authorizePath()).signIn("ada").isAt("/signin/code").shot("code").
			fill("Code", codeAt(t, secret, now)).press("Continue").isAt("/signin/code").sees("has been used").shot("code-refused").
			fill("Code", codeAt(t, secret, now.Add(30*time.Second))).press("Continue").
			isAt("/oauth/authorize").sees("Claude", redirect, "cannot verify").shot("consent").
			click("Read-only").click("All but sensitive").click("7 days").press("Allow").sees("Back in the app")
		const formData = "application/x-www-form-urlencoded"
		tokens := fetch("/oauth/token", formData, a.exchangeForm(b.address())).want("status", 200).at("body")
		fetch("/oauth/revoke", formData, "token=unknown&client_id="+a.id).want("status", 200)
		srv.session(tokens.text("access_token")).query(insertOrder)
		db.wantRows("orders", 1)

		tokens = a.refresh(tokens).is(200).json()
		agent := srv.session(tokens.text("access_token"))
		agent.query("SELECT 1")
		b.open(srv.url+"/security").sees("Claude", "sql.write").shot("security-connected").press("Revoke").sees("No app is connected").shot("security-revoked")
		agent.post(ping).is(401)
		a.refresh(tokens).is(400).json().want("error", "invalid_grant")

		b.press("Sign out").signIn("ada").fill("Code", recovery).press("Continue").isAt("/").
			press("Sign out").signIn("ada").fill("Code", recovery).press("Continue").isAt("/signin/code")
		wantNoWords(t, srv.log()+srv.auditLog().String(), secret, recovery)
	})
}

func TestPasskeyAsSecondStepAndAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "sql.read")
	srv, b := s.serve(), newBrowser(t)
	b.open(srv.byName() + "/signin").addAuthenticator()
	b.signIn("ada").press("Security").press("Add a passkey").shot("passkey").fill("Name", "Work laptop").press("Add passkey").
		press("I have saved them").sees("Work laptop").shot("security-passkey").press("Sign out")

	b.press("Use a passkey").sees("not accepted").shot("signin-passkey-refused").open(srv.byName() + "/security").
		signIn("ada").isAt("/signin/code").shot("code-passkey").press("Use a passkey").isAt("/security")
	b.press("Allow alone").press("Sign out").press("Use a passkey").isAt("/").press("Security").sees("ada")
	b.press("Remove").press("Sign out").press("Use a passkey").sees("not accepted").open(srv.byName() + "/security").isAt("/signin")
}

func TestMarkupInAnAppsNameStaysText(t *testing.T) {
	t.Parallel()
	const name = `"><i id=x>Claude</i><script>console.error(1)</script>`
	srv, _ := serveApps(newSite(t), "sql.read")
	a, b := srv.register(name), newBrowser(t)
	wantText := func(shot string) {
		t.Helper()
		wantList(t, b.sees(name).shot(shot).texts("#x"), "")
	}
	b.open(srv.url + a.authorizePath()).signIn("ada")
	wantText("consent-markup")
	act(b, "clear the one group", chromedp.Click(chromedp.CSS("[name=groups]")))
	b.press("Allow").sees("at least one group").shot("consent-refused")
	tokens := a.exchange(b.open(srv.url + a.authorizePath()).press("Allow").address())
	b.open(srv.url + "/security")
	wantText("security-markup")
	a.refresh(a.refresh(tokens).is(200).json()).is(200)
	a.refresh(tokens).is(400)
	b.open(srv.url + "/security")
	wantText("security-reused")

	b.open(srv.url + srv.app(name, a.redirect).authorizePath()).isAt("/oauth/authorize").sees("invalid_client").shot("authorize-error")
	wantList(t, b.texts("#x"), "")
}
