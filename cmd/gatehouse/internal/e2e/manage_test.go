package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// manage signs in the administrator root, and opens a page.
func (s *server) manage(path string) page {
	s.t.Helper()
	return s.visitor().open(path).signIn("root")
}

func (p page) says(words ...string) page {
	p.t.Helper()
	wantWords(p.t, p.text(), words...)
	return p
}

func TestAdministratorManagesAUser(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("root", "platform.admin")
		srv := s.serve()
		const name, path = "bo+b@example.com", "/manage/users/bo+b@example.com"
		blank := srv.manage("/manage/new-user")
		root := blank.visitor
		refused := blank.form("Add user").set("name", "no <b>name").set("groups", "crm.user").submit().is(400).says("not a user name")
		wantList(t, refused.form("Add user").values["groups"], "crm.user")
		wantWords(t, refused.offers("name")[0], "no <b>name")
		link := setUpLink(t, refused.form("Add user").set("name", name).submit().is(200).text())
		root.open("/manage/new-user").form("Add user").set("name", name).submit().is(400).says("already exists")
		choose := func(link string) page {
			return srv.visitor().open(link).form("Save password").set("password", password).set("password_again", password).submit()
		}
		bob, agent := choose(link).visitor, srv.agent(s.token(name, "crm.user"))
		wantNoWords(t, root.open(path).text()+s.run("audit", "export"), strings.Split(link, "token=")[1])

		before := root.open(path)
		before.form("Save groups").set("groups", "crm.user", "later.user").submit().isAt(path).says("saved", "no installed module")
		before.form("Save groups").submit().is(409)
		wantList(t, root.open(path).form("Save groups").values["groups"], "crm.user later.user")

		disabled := root.open(path).form("Disable").submit().says("is disabled")
		agent.post(initialize(sessionRevision)).is(401)
		disabled.form("Enable").submit().says("is enabled")

		link = setUpLink(t, root.open(path+"/reset").form("Reset sign-in").submit().text())
		bob.open("/security").signIn(name).is(401)
		choose(link).visitor.open("/security").isAt("/security")
		agent.post(initialize(sessionRevision)).is(200)

		root.open(path).form("Save groups").set("groups").submit().says("saved")
		parse(t, s.run("user", "list", "--json")).find("name", name).want("groups", []string{})

		root.open(path+"/offboard").form("Offboard for good").set("confirm", "bob").submit().is(400).
			form("Offboard for good").set("confirm", name).submit().says("is offboarded")
		agent.post(initialize(sessionRevision)).is(401)

		root.open("/manage/users/root").form("Disable").submit().is(400).says("last administrator")
		root.open("/manage/users/nobody").is(404)
		wantWords(t, s.run("audit", "export"), "user_account__add", "user_account__offboard", "user_reset")
	})
}

func TestAdministratorStopsAnotherPersonsAgent(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("root", "platform.admin")
		token := s.member("bob", "crm.user")
		id := s.tokenID("bob")
		s.tamper(`UPDATE credentials SET contained_by = '<i>tickets</i>' WHERE id = $1`, id)
		srv := s.serve()
		srv.session(token).held("lead__create", object{"title": "Held"})

		agents := srv.manage("/manage/agents").says("Token of bob", "crm.user", "<i>tickets</i>")
		wantWords(t, agents.body, `href="/audit?agent=`+id+`"`)
		agents.visitor.open("/audit?agent=" + id).is(200).says("lead__create")
		agents.visitor.open("/manage/agents?owner=root").says("No tokens")
		agents.form("Clear containment").submit().says("is cleared")
		content(srv.session(token).call("lead__create", object{"title": "Free"}), false).want("status", "ok")

		agents.form("Revoke").submit().says("Revoked", "No tokens")
		srv.agent(token).post(initialize(sessionRevision)).is(401)
		agents.form("Revoke").set("id", "none").submit().is(404)
	})
}

func TestConsoleAppliesOnlyTheModulePlanShown(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("root", "platform.admin")
		paste := s.serve().manage("/manage/modules/new")
		plan := func(text string) page {
			return paste.form("Show the plan").set("manifest", strings.ReplaceAll(text, "\n", "\r\n")).submit()
		}
		fleet := func() doc { return parse(t, s.run("module", "list", "--json")).find("id", "fleet") }

		plan(" ").is(400).says("paste one")
		plan(fleetManifest + strings.Repeat("#", 256<<10)).is(400).says("at most 256 KiB")
		bad := "\n" + strings.Replace(fleetManifest, `"select"`, `"</textarea>"`, 1)
		refused := plan(bad).is(400).says("Line 26:", `kind = "</textarea>"`)
		if kept := elements(refused.root, "textarea")[0].FirstChild.Data; kept != bad {
			t.Errorf("the form kept %q", kept)
		}

		shown := plan(fleetManifest).is(200).says("Install fleet 1.0.0.", "fleet_vehicle")
		shown.form("Edit the manifest").submit().says("Licence plate.")
		wantNoWords(t, s.run("module", "list"), "fleet")
		shown.form("Apply").submit().isAt("/manage/modules").says("Done: Install fleet 1.0.0.")
		plan(fleetManifest).says("nothing to change")

		shown = plan(strings.Replace(fleetManifest, "1.0.0", "1.2.0", 1)).says("from 1.0.0 to 1.2.0")
		s.run("module", "upgrade", s.file("next.toml", strings.Replace(fleetManifest, "1.0.0", "1.1.0", 1)))
		shown = shown.form("Apply").submit().is(409).says("nothing was done", "from 1.1.0 to 1.2.0")
		fleet().want("version", "1.1.0")
		modules := shown.form("Apply").submit()
		fleet().want("version", "1.2.0")

		modules.form("Uninstall").set("module", "base").submit().is(400).says("needed by")
		modules.form("Uninstall").set("module", "fleet").submit().form("Apply").submit().says("data kept")
		fleet().want("state", "uninstalled")
		wantWords(t, s.run("audit", "export"), `"by":"root"`)
	})
}

func TestAdminChangesNeedARecentSignIn(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("root", "platform.admin")
		users := s.serve().manage("/manage")
		s.tamper(`UPDATE credentials SET created_at = created_at - 16 * 60 * 1000`)
		s.member("bob", "crm.user")
		s.emptyCaches()

		unguarded := regexp.MustCompile(`^/manage/(agents/revoke|policy)$`)
		for _, r := range consoleRoutes(t) {
			if r.Method == http.MethodPost && strings.HasPrefix(r.Path, "/manage") && !unguarded.MatchString(r.Path) {
				users.post(strings.Replace(r.Path, ":name", "bob", 1)).submit().says("Sign in again")
			}
		}
		users.visitor.open("/manage/agents").form("Revoke").submit().says("Revoked")
	})
}

func TestTryingAStatementMatchesTheDryRun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	s.serve().manage("/manage/policy").is(200).says("No SQL database is set up")

	srv, db, _ := serveShop(s)
	blank := srv.manage("/manage/policy")
	for sql, words := range map[string]string{
		"INSERT INTO orders (note) VALUES ('x')": "Allowed.", "SELECT * FROM cards": "Denied.", "SELEC <b>": "Denied.",
	} {
		verdict := srv.send("POST /admin/dry-run", encode(object{"sql": sql}), bearer(indexerToken)).is(200).json().at("verdicts.0")
		tried := blank.form("Try it").set("statement", sql).submit().is(200).says(sql, words, verdict.text("matched_rule"))
		wantNoWords(t, tried.says(strings.Split(strings.ReplaceAll(verdict.text("reason"), "`", " "), " ")...).text(), "`")
	}
	db.wantRows("orders", 0)
	blank.form("Try it").set("statement", "SELECT 1").set("database", "other").submit().is(400).says("Unknown database", "SELECT 1")
	blank.form("Try it").submit().is(400).says("Write a statement")
	blank.post("/admin/dry-run").submit().is(401)
}

func TestTryingAStatementOnTheChosenDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	s.addShop()
	s.file("policy.yaml", `
databases:
  - {name: first, url: "${SHOP_URL}", table_access: {default: read}}
  - {name: second, url: "${SHOP_URL}", table_access: {default: read_write}}
`)
	blank := s.with("SHOP_URL="+s.setting("GATEHOUSE_SQL_URL"), "GATEHOUSE_SQL_URL=").serve().manage("/manage/policy").says("first second")
	for database, words := range map[string]string{"first": "Denied.", "second": "Allowed."} {
		tried := blank.form("Try it").set("database", database).set("statement", "DELETE FROM orders WHERE id = 1").submit()
		wantWords(t, tried.says(words, "public.orders").body, `value="`+database+`" selected`)
	}
}

func TestAdminInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	s.person("root", "platform.admin")
	srv, b := s.serve(), newBrowser(t)
	b.open(srv.url+"/manage/agents").signIn("root").shot("manage-agents-empty").press("Users").
		press("Add a user").fill("User name", "root").press("Add user").sees("already exists").shot("manage-new-user").
		fill("User name", "bob").press("Add user").sees("/setup?token=").shot("manage-link")
	s.run("user", "set-groups", "bob", "--groups", "crm.user,sql.read")
	s.token("bob", "crm.user,sql.read", "--label", "Nightly <b>report</b>")
	b.press("Done").shot("manage-users").press("bob").shot("manage-user").press("Offboard").shot("manage-offboard").
		press("Cancel").press("Reset sign-in").shot("manage-reset").press("Cancel").press("Show agents").sees("Nightly <b>report</b>").shot("manage-agents")

	b.press("Modules").shot("manage-modules").press("Install").sees("Install helpdesk").press("Apply").sees("Done").press("Use a manifest")
	upload := func(text string) {
		script[bool](b, `text => {
			const chosen = new DataTransfer();
			chosen.items.add(new File([text], "fleet.toml"));
			return Boolean(document.querySelector("[type=file]").files = chosen.files);
		}`, text)
		b.press("Show the plan")
	}
	upload(strings.Replace(fleetManifest, `"select"`, `"choice"`, 1))
	b.sees("Line 25:").shot("manage-manifest").press("Show the plan").sees("Line 25:")
	upload(fleetManifest)
	b.shot("manage-plan").press("Apply").sees("Done: Install fleet 1.0.0.")

	b.press("Try a statement").fill("Statement", "SELECT * FROM cards").press("Try it").sees("Denied.", "cards").shot("manage-policy").
		fill("Statement", "SELECT * FROM products").press("Try it").sees("Allowed.")
}
