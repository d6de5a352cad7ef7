package e2e

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestANameWithSignsWorksOnEveryPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	srv := s.serve()
	root := srv.manage("/manage").visitor
	for _, name := range []string{"sean.o'brien@example.com", "ada_example.org#ext#@team.onmicrosoft.com", "a+%41?b=1&c", "a%41", "a{|}^~!$*"} {
		root.open("/manage/new-user").form("Add user").set("name", name).set("groups", "crm.user").submit().is(200)
		srv.agent(s.token(name, "crm.user")).send("POST /api/lead/list", "{}").is(200)

		var encoded string
		for _, c := range []byte(name) {
			encoded += fmt.Sprintf("%%%02X", c)
		}
		for _, address := range []string{root.open("/manage").hrefOf(name), root.open("/manage/agents").hrefOf(name), "/manage/users/" + encoded} {
			root.open(address).is(200).form("Save groups").submit().isAt("/manage/users/" + name).says("saved")
		}
		user := root.open("/manage/users/" + url.PathEscape(name))
		root.open(user.hrefOf("Show agents")).hrefOf(name)

		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(root.open("/audit/export?person="+url.QueryEscape(name)).is(200).body, "\ufeff"))).ReadAll()
		must(t, err)
		if len(rows) != 2 || !slices.Contains(rows[1], name) {
			t.Errorf("the calls of %s are %q", name, rows)
		}
		root.open(user.hrefOf("Offboard")).form("Offboard for good").set("confirm", name).submit().says(name + " is offboarded")
	}
	root.open("/manage/users/sean.o'brien@example.com").is(200)
}

func TestAStaleTabGivesAnOffboardedUserNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	s.run("user", "add", "bob")
	root := s.serve().manage("/manage").visitor
	active, reset := root.open("/manage/users/bob"), root.open("/manage/users/bob/reset")
	s.run("user", "disable", "bob")
	disabled := root.open("/manage/users/bob")
	s.run("user", "offboard", "bob")

	active.form("Save groups").set("groups", "platform.admin").submit().is(409).says("bob is offboarded")
	active.form("Disable").submit().is(409).says("has become offboarded")
	disabled.form("Enable").submit().is(409).says("has become offboarded")
	reset.form("Reset sign-in").submit().is(400).says("is offboarded")
	s.wantExit(1, "bob is offboarded", "user", "set-groups", "bob", "platform.admin")
	s.wantExit(0, "bob is offboarded", "user", "disable", "bob")
	parse(t, s.run("user", "list", "--json")).find("name", "bob").want("groups", []string{}).want("state", "offboarded")
}

func TestCommandsLinkToTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	wantWords(t, s.run("connect", "cursor"), "http://127.0.0.1:8080/mcp")
	if files, err := os.ReadDir(s.dir); err != nil || len(files) > 0 {
		t.Errorf("connect left %v (%v)", files, err)
	}
	token := s.member("root", "platform.admin")

	wantLinks := func(s *site, base, newUser string) {
		t.Helper()
		wantWords(t, s.run("user", "add", newUser), base+"/setup?")
		wantWords(t, s.run("user", "reset", newUser), base+"/setup?")
		wantWords(t, s.run("connect", "cursor"), base+"/mcp")
		held, err := s.officialClient(s.stdioTransport(token), sessionRevision).
			CallTool(t.Context(), &mcp.CallToolParams{Name: "user_account__disable", Arguments: object{"id": newUser}})
		must(t, err)
		wantWords(t, encode(held), base+"/")
	}
	wantLinks(s, s.serve().url, "ada")
	wantLinks(s.with("GATEHOUSE_PUBLIC_URL=https://own.example"), "https://own.example", "bob")
	s.with("GATEHOUSE_PUBLIC_URL=" + publicURL).serve()
	wantLinks(s, publicURL, "eve")
}
