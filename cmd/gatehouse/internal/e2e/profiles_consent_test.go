package e2e

import (
	"slices"
	"strings"
	"testing"
)

func sqlGroups(groups []string) []string {
	return slices.DeleteFunc(groups, func(g string) bool { return !strings.HasPrefix(g, "sql.") })
}

func TestAProfileIsHandedOverOnlyByChoice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addTeams()
	s.clerk("root", "platform.admin")
	s.clerk("ada", "sql.finance.read,sql.support.write")
	srv := s.serve()
	a := srv.register("An app")
	allow := func(f form) agent { return srv.session(a.exchange(f.submit().leaves()).text("access_token")) }

	consent := a.consent("root").says("Only the first one ticked", "replaces sql.read and sql.write")
	root := consent.visitor
	wantList(t, consent.form("Allow").ticked(), "sql.read")
	wantList(t, sqlGroups(consent.form("All").submit().form("Allow").ticked()), "sql.approver sql.read sql.write")
	allow(root.open(a.authorizePath()).form("Allow").set("groups", "sql.finance.read")).wantReach(underFinance)
	allow(root.open(a.authorizePath() + "&scope=sql.support.read").form("Allow")).wantReach(underSupport)

	// An app that knows only the general group still works for someone with only profiles.
	consent = srv.visitor().open(a.authorizePath() + "&scope=sql.read").signIn("ada")
	wantList(t, consent.offers("groups"), "sql.finance.read sql.support.read sql.support.write")
	allow(consent.form("Allow")).wantReach(underSupport)
	newToken := func() form { return consent.visitor.open("/security/tokens").form("Create token").set("label", "one") }
	srv.session(textOf(elements(newToken().submit().is(200).root, "pre")[0])).wantReach(underSupport)
	newToken().set("groups", "sql.intern.read").submit().is(403)

	// An administrator holds a profile once it is given by name.
	root.open("/manage/users/root").says("chooses no profile").form("Save groups").set("groups", "platform.admin", "sql.finance.read").submit().says("are saved")
	wantList(t, sqlGroups(root.open("/security/tokens").form("All").submit().form("Create token").ticked()), "sql.approver sql.finance.read sql.read sql.write")
}

func TestFormsMarkTheProfileThatCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addTeams()
	s.clerk("root", "platform.admin")
	s.clerk("ada", "sql.intern.read,sql.support.write")
	srv, b := s.serve(), newBrowser(t)
	wantMarked := func(want string) {
		t.Helper()
		wantList(t, script[[]string](b, `() => [...document.querySelectorAll(".chosen")].filter(tag => tag.checkVisibility())
			.map(tag => tag.closest("label").control.value)`), want)
	}
	b.open(srv.url + "/security/tokens").signIn("root")
	wantMarked("")
	b.toggle("sql.support.approver").toggle("sql.intern.read").toggle("sql.finance.write").fits("token-profiles")
	wantMarked("sql.finance.read")
	b.toggle("sql.support.read")
	wantMarked("sql.support.read")
	wantList(t, sqlGroups(b.click("All").ticked()), "sql.approver sql.read sql.write")

	b.open(srv.url + "/manage/users/ada").fits("user-profiles")
	wantMarked("sql.support.write")
	b.press("Sign out").open(srv.url + srv.register("An app").authorizePath()).signIn("ada").fits("consent-profiles")
	wantMarked("sql.support.read")
}
