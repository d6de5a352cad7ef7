package e2e

import (
	"strings"
	"testing"
)

func (s *site) wantAttributes(user string, want object) {
	s.t.Helper()
	parse(s.t, s.run("user", "list", "--json")).find("name", user).want("attributes", want)
}

func TestSetAttributesAndKeepThemInABackup(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.run("user", "add", "bob")
		s.wantAttributes("bob", object{})
		s.wantExit(0, "bob:\n  floor = \"1,region=eu\"\n", "user", "set-attributes", "bob", "floor=1,region=eu")
		s.wantExit(0, `  note = "a=b, 'c' \"é\""`+"\n  store = \"2\"\nRemoved: floor\n", "user", "set-attributes", "Bob", "store=2", `note=a=b, 'c' "é"`, "region=")
		want := object{"store": "2", "note": `a=b, 'c' "é"`}
		wantWords(t, s.run("user", "list"), "ATTRIBUTES", "store=2")

		s.wantExit(2, "KEY=VALUE", "user", "set-attributes", "bob", "store")
		s.wantExit(2, "twice", "user", "set-attributes", "bob", "store=1", "store=2")
		s.wantExit(1, "not the name of an attribute", "user", "set-attributes", "bob", "store id=1")
		s.wantExit(1, "no user", "user", "set-attributes", "nobody", "store=1")
		s.wantAttributes("bob", want)

		s.run("backup", "nightly")
		s.wantExit(0, "bob has no attributes.\nRemoved: note, store", "user", "set-attributes", "bob")
		s.wantAttributes("bob", object{})
		parseLines(t, s.run("audit", "export")).find("payload.previous_attributes.store", "2").
			want("event_type", "SECURITY").want("payload.action", "attributes_set").want("payload.attributes", object{})
		s.run("restore", "nightly", "--force")
		s.wantAttributes("bob", want)
	})
}

func TestOnlyAnAdministratorEditsAttributes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	s.person("bob", "sql.read")
	srv := s.serve()
	root, bob := srv.manage("/manage").visitor, srv.visitor().open("/security").signIn("bob").visitor
	edit := func(pairs ...string) form {
		f := root.open("/manage/users/bob").form("Save attributes").set("attribute").set("value")
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			f.values.Add("attribute", name)
			f.values.Add("value", value)
		}
		return f
	}
	stale := edit("store=1")
	edit(" store =2", "note= <b>x</b> ", "gone=", "=").submit().says("attributes are saved")
	want := object{"store": "2", "note": " <b>x</b> "}
	s.wantAttributes("bob", want)

	stale.submit().is(409).says("changed after you opened")
	for words, pairs := range map[string][]string{"has no name": {"=7"}, "Two rows": {"a=7", "a=8"}, "not the name": {"a b=7"}} {
		wantWords(t, strings.Join(edit(pairs...).submit().is(400).says(words).offers("value"), " "), "7")
	}

	own := bob.open("/security").says("Attributes", "<b>x</b>", "Attributes changed", "note, store · by root")
	wantList(t, own.offers("attribute"), "")
	asBob := own.form("Sign out").set("held", edit().values.Get("held")).set("attribute", "store").set("value", "1")
	asBob.action = srv.url + "/manage/users/bob/attributes"
	asBob.submit().is(404)
	s.wantAttributes("bob", want)

	late := edit("store=3")
	s.run("user", "offboard", "bob")
	late.submit().is(409).says("bob is offboarded")
	s.wantAttributes("bob", object{})
}

func TestTeamSignInSetsAttributesThatThePagesKeepExactly(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	s := newSite(t, append(teamSettings(p.url), "GATEHOUSE_OIDC_ATTRIBUTES=stores=org.stores,region=https://example.com/region")...)
	s.person("root", "platform.admin")
	srv, b := s.serve(), newBrowser(t)
	signIn := func(claims object) *browser {
		t.Helper()
		claims["sub"], claims["email"] = "1", "ada@example.com"
		p.person.Store(&claims)
		return b.open(srv.url + "/security").press("Continue with Team ID").press("That is me")
	}
	signIn(object{"org": object{"stores": []int{1, 2}}, "https://example.com/region": "north"}).
		sees("{1,2}", "north", "Each team sign-in overwrites region, stores").fits("security-attributes").press("Sign out")

	const address = "\nOne\r\nTwo\rThree\n"
	s.run("user", "set-attributes", "ada@example.com", "stores={9}", "region=south", "address="+address, "note= \"a\"\tb ")
	b.open(srv.url + "/manage/users/ada@example.com").signIn("root").sees("Each team sign-in overwrites region, stores").fits("user-attributes").
		press("Save attributes").sees("are saved")
	wantNoWords(t, b.open(srv.url+"/manage/users/root").text(), "overwrites")
	b.press("Sign out")

	signIn(object{"org": object{"stores": []int{2}}})
	s.wantAttributes("ada@example.com", object{"stores": "{2}", "address": address, "note": " \"a\"\tb "})
}
