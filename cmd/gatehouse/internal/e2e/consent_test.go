package e2e

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// ladderManifest has a chain of groups, whose lowest is another module's.
const ladderManifest = `
[module]
id = "ladder"
name = "Ladder"
version = "1.0.0"
dependencies = { invoicing = "^1" }

[[group]]
name = "ladder.top"
description = "The top rung"
includes = ["invoicing.manager"]
`

func (f form) ticked() []string { return slices.Sorted(slices.Values(f.values["groups"])) }

// tags gives the tags in the list item that has these words.
func (p page) tags(words string) (tags []string) {
	p.t.Helper()
	for _, item := range elements(p.root, "li") {
		if !strings.Contains(textOf(item), words) {
			continue
		}
		for _, span := range elements(item, "span") {
			if class, _ := attribute(span, "class"); strings.HasPrefix(class, "tag") {
				tags = append(tags, textOf(span))
			}
		}
		return tags
	}
	p.t.Fatalf("no item says %q at %s", words, p.address)
	return nil
}

func (b *browser) ticked() []string {
	b.t.Helper()
	return script[[]string](b, `() => [...document.querySelectorAll("[name=groups]:checked")].map(box => box.value).sort()`)
}

func (b *browser) toggle(group string) *browser {
	b.t.Helper()
	script[chromedp.Void](b, `group => document.querySelector('[name=groups][value="' + group + '"]').click()`, group)
	return b
}

func (b *browser) pressEnterOn(selector string) {
	b.t.Helper()
	script[chromedp.Void](b, `selector => document.querySelector(selector).focus()`, selector)
	act(b, "press Enter", chromedp.KeyEvent(kb.Enter))
}

func TestIncludedGroupsAreNamedEverywhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run("module", "install", s.file("ladder.toml", ladderManifest))
	srv, _ := serveApps(s, "platform.admin")
	v := srv.visitor()
	v.open("/security").signIn("ada")
	for _, c := range []struct{ ticked, gets, has, lacks string }{
		{"invoicing.manager", "invoicing.manager invoicing.user", "invoice__create", "query"},
		{"ladder.top", "invoicing.manager invoicing.user ladder.top", "invoice__post", "query"},
		{"invoicing.user", "invoicing.user", "invoice__create", "invoice__post"},
		{"sql.write", "sql.read sql.write", "list_tables", "invoice__create"},
		{"platform.admin", "platform.admin", "user_account__list", "invoice__create"},
	} {
		a := srv.register("App with " + c.ticked)
		tokens := a.exchange(v.open(a.authorizePath()).form("Allow").set("groups", c.ticked).set("read_only").submit().leaves()).want("scope", c.gets)
		a.refresh(tokens).is(200).json().want("scope", c.gets)
		v.open("/security/tokens").form("Create token").set("label", "Form with "+c.ticked).set("groups", c.ticked).set("read_only").submit().is(200)
		command := s.token("ada", c.ticked, "--label", "Command with "+c.ticked)

		for _, token := range []string{tokens.text("access_token"), command} {
			if tools := srv.session(token).tools(); !slices.Contains(tools, c.has) || slices.Contains(tools, c.lacks) {
				t.Errorf("%s opens %v", c.ticked, tools)
			}
		}
		for _, p := range []page{v.open("/security"), v.open("/manage/agents")} {
			for _, maker := range []string{"App", "Form", "Command"} {
				wantList(t, p.tags(maker+" with "+c.ticked), c.gets)
			}
		}
		listed := parse(t, s.run("token", "list", "--json"))
		listed.find("label", "Form with "+c.ticked).want("scopes", strings.Fields(c.gets))
		listed.find("label", "Command with "+c.ticked).want("scopes", []string{c.ticked})
	}

	for _, path := range []string{srv.register("Another").authorizePath(), "/security/tokens", "/manage/new-user"} {
		wantWords(t, v.open(path).text(), "ladder.top Includes invoicing.manager , invoicing.user",
			"invoicing.user Included in invoicing.manager , ladder.top", "sql.write Includes sql.read")
	}
	wantWords(t, v.open("/manage/new-user").text(), "Includes every group")
	wantNoWords(t, v.open("/security/tokens").text(), "Includes every group")
}

func TestListsFollowLaterChangesToGroups(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run("module", "install", s.file("ladder.toml", strings.Replace(ladderManifest, "invoicing.manager", "invoicing.user", 1)))
	s.person("ada", "ladder.top")
	a := s.serve().register("An app")
	consent := a.consent("ada")
	tokens := a.exchange(consent.form("Allow").set("groups", "ladder.top").submit().leaves()).want("scope", "invoicing.user ladder.top")

	s.run("module", "upgrade", s.file("ladder.toml", strings.Replace(ladderManifest, "1.0.0", "1.1.0", 1)))
	a.refresh(tokens).is(200).json().want("scope", "invoicing.manager invoicing.user ladder.top")

	s.run("user", "set-groups", "ada", "--groups", "invoicing.manager")
	wantList(t, consent.visitor.open("/security").tags("An app"), "read-only invoicing.manager invoicing.user ladder.top owner lacks it")
}

func TestConsentTicksWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "platform.admin")
	srv.person("bob", "sql.read,crm.user")
	srv.person("cy", "crm.user,sales.user,privacy.unmasked")
	srv.person("di", "privacy.unmasked")
	a, visitors := srv.register("An app"), map[string]*visitor{}
	for _, c := range []struct {
		user, scope, ticked, says string
		toWrite                   bool
	}{
		{"ada", "sql.read", "sql.read", "Asks for sql.read Read-only", false},
		{"ada", "", "sql.read", "No group in particular", false},
		{"ada", "openid offline_access claudeai", "sql.read", "claudeai offline_access openid No group here", false},
		{"ada", "openid product.user", "product.user", "product.user asked for", false},
		{"ada", "crm.user,invoicing.manager  crm.user", "crm.user invoicing.manager invoicing.user", "Asks for crm.user invoicing.manager Read-only", true},
		{"ada", "sql.write platform.admin privacy.unmasked", "sql.read sql.write", "platform.admin privacy.unmasked Sensitive, so given only if you tick it", true},
		{"ada", "<b>a</b> b c d e f g h i j product.user " + strings.Repeat("0", 65), "product.user", "<b>a</b> b c d e f g h No group here, so ignored 3 other words", false},
		{"bob", "sql.write", "sql.read", "sql.write Can't be given", false},
		{"bob", "crm.user sales.user no.such", "crm.user", "no.such sales.user Can't be given", true},
		{"cy", "sql.read", "crm.user", "sql.read Can't be given", false},
		{"di", "", "", "No group in particular", false},
	} {
		if visitors[c.user] == nil {
			visitors[c.user] = a.consent(c.user).visitor
		}
		consent := visitors[c.user].open(a.authorizePath() + "&scope=" + url.QueryEscape(c.scope))
		allow := consent.form("Allow")
		wantList(t, allow.ticked(), c.ticked)
		wantWords(t, consent.text(), c.says)
		if warns := strings.Contains(consent.text(), "groups that can change data"); warns != c.toWrite || !allow.values.Has("read_only") {
			t.Errorf("%q: the note on writing is %v, and the form starts as %v", c.scope, warns, allow.values)
		}
	}
	wantList(t, visitors["ada"].open("/security/tokens").form("Create token").ticked(), "sql.read")
}

func TestAllAndNoneWithoutJavaScript(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "crm.user,sql.write,privacy.unmasked")
	a := s.serve().register("An app")
	consent := a.consent("ada")
	a.exchange(consent.form("Allow").submit().leaves())
	again := consent.visitor.open(a.authorizePath())

	for _, c := range []struct {
		page   page
		submit string
		typed  url.Values
	}{
		{again, "Allow", url.Values{"days": {"1"}, "read_only": nil, "replace": again.offers("replace")}},
		{consent.visitor.open("/security/tokens"), "Create token", url.Values{"days": {"7"}, "read_only": nil, "label": {"Typed"}}},
	} {
		p := c.page
		for _, step := range [][2]string{
			{"All", "crm.user privacy.unmasked sql.read sql.write"}, {"None", ""}, {"All but sensitive", "crm.user sql.read sql.write"},
		} {
			f := p.form(step[0])
			maps.Copy(f.values, c.typed)
			p = f.submit().is(200)
			shown := p.form(c.submit)
			wantList(t, shown.ticked(), step[1])
			for name, typed := range c.typed {
				wantList(t, shown.values[name], strings.Join(typed, " "))
			}
		}
		if c.submit == "Allow" {
			a.exchange(p.form(c.submit).submit().leaves()).want("scope", "crm.user sql.read sql.write")
		} else {
			p.form(c.submit).submit().is(200)
		}
	}
	wantList(t, parse(t, s.run("token", "list", "--json")).each("label"), "Typed")
}

func TestConnectingAgainOffersToReplace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "crm.user,invoicing.manager")
	srv := s.serve()
	first := srv.register("An app")
	consent := first.consent("ada")
	wantNoWords(t, consent.text(), "already connected")
	wide := srv.agent(first.exchange(consent.form("Allow").set("groups", "invoicing.manager").set("read_only").submit().leaves()).text("access_token"))

	// It registers anew, on another port, and nothing is replaced unasked.
	second := srv.register("An app")
	again := consent.visitor.open(second.authorizePath())
	wantWords(t, again.text(), "already connected", "invoicing.manager invoicing.user")
	other := srv.agent(second.exchange(again.form("Allow").submit().leaves()).text("access_token"))
	wide.post(initialize(sessionRevision)).is(200)

	again = consent.visitor.open(first.authorizePath())
	connections := again.offers("replace")
	if len(connections) != 2 {
		t.Fatalf("got the connections %v, want two", connections)
	}
	// The choice outlasts a sign-in that ends meanwhile.
	replace := again.form("Allow").set("groups", "crm.user").set("replace", connections[0])
	consent.visitor.open("/security").form("Sign out").submit()
	back := replace.submit().signIn("ada").form("Allow").submit().leaves()
	wide.post(initialize(sessionRevision)).is(200)
	first.exchange(back).want("scope", "crm.user")
	wide.post(initialize(sessionRevision)).is(401)
	other.post(initialize(sessionRevision)).is(200)
}

func TestChoosingRightsInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveApps(s, "platform.admin")
	a, b := srv.register("Claude"), newBrowser(t)
	wantAllowInView := func() {
		t.Helper()
		if !script[bool](b, `() => {
			const allow = document.querySelector("[value=allow]"), box = allow.getBoundingClientRect();
			return scrollY === 0 && box.bottom <= innerHeight && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === allow;
		}`) {
			t.Error("Allow is out of view")
		}
	}
	chooseGroups := func() {
		t.Helper()
		if all := b.click("All").ticked(); len(all) != len(b.texts("[name=groups]")) {
			t.Errorf("All ticks %v", all)
		}
		wantNoWords(t, strings.Join(b.click("All but sensitive").ticked(), " "), "platform.admin", "privacy.unmasked")
		wantList(t, b.click("None").toggle("invoicing.manager").ticked(), "invoicing.manager invoicing.user")
		wantList(t, b.toggle("invoicing.user").ticked(), "")
		wantList(t, b.toggle("sql.write").toggle("sql.write").ticked(), "sql.read")
	}

	b.open(srv.url + a.authorizePath() + "&scope=sql.read").signIn("ada").shot("consent-asked")
	wantAllowInView()
	chooseGroups()
	script[chromedp.Void](b, `() => { window.sentBy = []; addEventListener("submit", e => sentBy.push(e.submitter.formMethod)) }`)
	for _, field := range []string{"[name=groups]", "[name=read_only]", "[name=days]:checked"} {
		b.pressEnterOn(field)
	}
	wantList(t, script[[]string](b, `() => sentBy.filter(method => method !== "dialog")`), "")
	wantList(t, b.isAt("/oauth/authorize").ticked(), "sql.read")
	a.exchange(b.press("Allow").address()).want("scope", "sql.read")

	b.open(srv.url + "/security/tokens").shot("token-rights")
	chooseGroups()
	b.fill("Label", "By Enter").load("press Enter", chromedp.KeyEvent(kb.Enter)).sees("Copy your token")
	parse(t, s.run("token", "list", "--json")).want("0.scopes", []string{"sql.read"})

	for _, module := range []string{"helpdesk", "inventory", "projects", "purchase"} {
		s.run("module", "install", module)
	}
	b.open(srv.url + a.authorizePath() + "&scope=openid+sql.write+privacy.unmasked+mail.send").sees("already connected").shot("consent-again")
	wantAllowInView()
	b.open(srv.url + "/manage/new-user").shot("groups-included")
}

func TestARefusalNamesWhatTheCredentialLacks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveApps(s, "sql.write,crm.user")
	readOnly, reader := s.token("ada", "sql.write,crm.user", "--read-only"), s.token("ada", "sql.read")
	readOnlyReader, writer := s.token("ada", "sql.read", "--read-only"), s.token("ada", "sql.write,crm.user")
	whySQL := func(token string) string { return srv.session(token).denied("scope", insertOrder).text("reason") }
	whyCommand := func(token string) []string {
		lead := object{"title": "A lead"}
		return []string{
			srv.session(token).call("lead__create", lead).want("error.code", -32602).text("error.message"),
			srv.send("POST /api/lead/create", encode(lead), bearer(token)).is(404).body,
		}
	}
	const notGiven, notHeld = "needs the group sql.write, which this credential was not given", "owner ada does not hold"

	for _, why := range append(whyCommand(readOnly), whySQL(readOnly)) {
		wantWords(t, why, "read-only", "Read-only off")
		wantNoWords(t, why, "sql.write", "crm.user")
	}
	wantWords(t, srv.session(readOnly).call("party__list", object{}).text("error.message"), "If it changes data", "was not given its group")
	wantWords(t, whySQL(readOnlyReader), "Read-only off", notGiven)
	wantWords(t, whySQL(reader), notGiven)
	for _, why := range append(whyCommand(reader), whySQL(reader)) {
		wantNoWords(t, why, "read-only", notHeld)
	}

	s.run("user", "set-groups", "ada", "--groups", "sql.read")
	for _, why := range append(whyCommand(writer), whySQL(writer)) {
		wantWords(t, why, notHeld, "sql.write")
		wantNoWords(t, why, "read-only", notGiven)
	}
}
