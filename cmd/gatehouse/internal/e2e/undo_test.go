package e2e

import (
	"fmt"
	"sync"
	"testing"
)

// result returns that of a call that must run.
func (a agent) result(tool string, arguments object) doc {
	a.server.t.Helper()
	return content(a.call(tool, arguments), false)
}

func undoForms() []formCase {
	openNewWrite := func(w *formWorld) {
		agent := w.link.session(w.site.token("ada", "crm.user"))
		w.visit("/undo/" + agent.result("lead__create", object{"title": "Bolts"}).text("auditId"))
	}
	return []formCase{
		{route: "/undo/:id", fill: openNewWrite, button: "Undo", result: "Undone by ada", lapse: endedSignIn},
		{
			route: "/agents/:id", button: "Undo 1 write", result: "It undid 1 write.", change: "undo", lapse: endedSignIn,
			fill: func(w *formWorld) {
				openNewWrite(w)
				w.visit(script[string](w.browser, `start => document.querySelector("a[href^='" + start + "']").pathname`, "/agents/"))
			},
		},
	}
}

func TestTheOperatorUndoesBesideAServer(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.run("module", "install", "crm")
		token := s.member("ada", "crm.user")
		agent := s.serve().session(token)
		created := agent.result("lead__create", object{"title": "Bolts"})
		lead := created.text("value.id")
		updated := agent.result("lead__update", object{"id": lead, "title": "Nuts \u202e"}).text("auditId")

		s.wantExit(1, "because of a conflict", "undo", created.text("auditId"))
		preview := s.run("undo", updated, "--dry-run")
		wantWords(t, preview, `-> "Bolts"`, "nothing was changed")
		wantNoWords(t, preview, "\u202e")
		agent.result("lead__get", object{"id": lead}).want("value.title", "Nuts \u202e")

		wantWords(t, s.run("undo", updated), "Undone: ")
		agent.result("lead__get", object{"id": lead}).want("value.title", "Bolts")
		s.wantExit(1, "already undone by (operator)", "undo", updated)
		s.wantExit(1, "no write has this id", "undo", "nonsense")
		s.wantExit(2, "--help", "undo")
		s.run("audit", "verify")
	})
}

func TestAnApproverRewindsAnAgentInABrowser(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.person("ada", "platform.admin")
	s.person("kim", "crm.user")
	srv := s.serve()
	agent := srv.session(s.token("ada", "crm.user,platform.admin", "--label", "Sales assistant"))
	create := func(title string) string {
		return agent.result("lead__create", object{"title": title, "intent": "Enter the lead from today's fair"}).text("value.id")
	}
	create("Bolts")
	edited := create("Nuts")
	srv.restLogin("ada").approve(agent.held("user_account__add", object{"id": "eve", "groups": []string{"crm.user"}}).text("plan_id")).is(200)
	updated := agent.result("lead__update", object{"id": create("Screws"), "title": "Wood screws"}).text("auditId")
	srv.restLogin("kim").run("lead/update", object{"id": edited, "title": "Wing nuts"})

	b := newBrowser(t).open(srv.url + "/undo/" + updated).signIn("kim")
	b.sees("What the undo will change", "Wood screws").fits("undo-preview")
	b.open(srv.url + "/approvals").press("Rewind an agent").fits("rewind-agents").press("Sales assistant").press("1 hour").press("Show")
	b.sees("passes over 1 write that can't be undone", "5 writes, newest first").fits("rewind-before")
	b.press("Undo 4 writes").sees("The rewind stopped. It undid 2 writes.", "Wing nuts").fits("rewind-stopped")
	wantList(t, b.texts(`.blocks a[href^="/undo/"], .blocks a[href="/records/lead/`+edited+`"], .blocks .tag`), "Create lead Open …"+edited[20:]+" stopped here")
	b.press("List only the older writes").press("Undo 1 write").sees("The rewind is finished. It undid 1 write.")
	b.open(srv.url + "/undo/" + updated).sees("Undone by kim").fits("undo-done")
}

// Each write changes what the last one left, so any other order meets a conflict.
func TestARewindFollowsTheOrderOfCommitsOnTwoReplicas(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	db := s.addShop()
	s.file("policy.yaml", shopPolicy+"undo: {keep_days: 7}\n")
	s.person("root", "platform.admin")
	token := s.member("writer", "sql.write")
	first, second := s.serve(), s.serve()
	agents := []agent{first.session(token), second.session(token)}
	inserted := agents[0].query(`INSERT INTO orders (note) VALUES ('')`).text("auditId")
	wantWords(t, s.run("undo", inserted, "--dry-run"), `delete id: "1", note: ""`)
	s.with("GATEHOUSE_SQL_URL=", "GATEHOUSE_POLICY_FILE=").wantExit(1, "was not undone: its database", "undo", inserted)
	var writing sync.WaitGroup
	for i := range 6 {
		writing.Go(func() {
			for range 5 {
				agents[i%2].query(fmt.Sprintf(`UPDATE orders SET note = note || '%d' WHERE id = 1`, i))
			}
		})
	}
	writing.Wait()
	second.kill()

	first.manage("/agents/" + s.tokenID("writer")).says("SET note = note || '5'").form("Undo 31 writes").submit().says("The rewind is finished.")
	db.wantRows("orders", 0)
}

func TestAPlanSaysThatItWasUndone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.addShop()
	s.file("policy.yaml", "table_access: {default: read_write}\napprovals: {writes: true}\nundo: {keep_days: 7}\n")
	s.person("root", "platform.admin")
	token := s.member("writer", "sql.write")
	srv := s.serve()
	plan := srv.session(token).propose("query", object{"sql": "DELETE FROM products WHERE id = 3", "intent": "It is sold out."})
	v := srv.manage("/audit").visitor

	v.open(plan.text("review_url")).form("Approve").submit().says("Approved by root", "Undo…")
	db.wantRows("products", 2)
	v.open("/undo/" + plan.text("plan_id")).form("Undo").submit()
	db.wantRows("products", 3)
	wantNoWords(t, v.open(plan.text("review_url")).says("and undone by root").text(), "Undo…")
}
