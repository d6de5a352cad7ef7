package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const screenedSchema = `
CREATE TABLE customer (id int PRIMARY KEY, store_id int, name text, email text, note text);
CREATE TABLE payment (id int PRIMARY KEY, customer_id int REFERENCES customer ON DELETE CASCADE, amount text);
CREATE TABLE visit (id int PRIMARY KEY, customer_id int REFERENCES customer ON DELETE CASCADE, place text);
INSERT INTO customer VALUES (1, 1, 'Ann', 'ann@secret.test', ''), (2, 2, 'Robert', 'bob@secret.test', ''), (3, 2, 'Cy', 'cy@secret.test', '');
INSERT INTO payment VALUES (1, 2, 'EUR-4711'), (2, 2, 'EUR-4712');
INSERT INTO visit VALUES (1, 2, 'Tromsoe'), (2, 2, 'Bergen');`

const screenedBase = `
table_access: {default: read_write, tables: {payment: deny}}
column_masks: {customer: {email: full-redact}}
approvals: {writes: true}
guardrails: {block_ddl: false}
undo: {keep_days: 1}
`

const screenedPolicy = screenedBase + `
profiles:
  - name: support
    table_access: {default: read_write}
    column_masks: {}
    row_filters: {customer: "store_id = attribute('store')::int"}
  - name: intern
    column_masks: {customer: {name: null-out, id: null-out}}
  - name: claimed
    claims: [store]
`

// screened is a site whose agent works for sam, in store 2, under the profile support.
type screened struct {
	*site
	srv   *server
	db    shop
	agent agent
}

func serveScreened(t *testing.T) screened {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_ADMIN_TOKEN=admin-token-of-the-stores")
	db := s.addShop()
	s.file("policy.yaml", screenedPolicy)
	_, err := db.connect().Exec(t.Context(), screenedSchema)
	must(t, err)
	token := s.member("sam", "sql.support.write,sql.write")
	s.run("user", "set-attributes", "sam", "store=2")
	srv := s.serve()
	return screened{s, srv, db, srv.session(token)}
}

func (s screened) approver(name, groups string, attributes ...string) restUser {
	s.person(name, groups)
	if attributes != nil {
		s.run(append([]string{"user", "set-attributes", name}, attributes...)...)
	}
	return s.srv.restLogin(name)
}

func (s screened) propose(sql string) string {
	s.t.Helper()
	return s.agent.held("query", object{"sql": sql, "intent": "test"}).text("plan_id")
}

func (s screened) exec(sql string) {
	_, err := s.db.connect().Exec(s.t.Context(), sql)
	must(s.t, err)
}

func (s screened) setPolicy(text string) {
	s.srv.send("POST /admin/policy", text, bearer("admin-token-of-the-stores")).is(200)
}

func (u restUser) rowsOf(plan, query string) doc {
	u.server.t.Helper()
	return u.server.send("GET /api/plans/"+plan+"/rows"+query, "", bearer(u.token)).is(200).json()
}

func (u restUser) previewUndo(plan string) reply {
	return u.server.send("POST /api/undo/"+plan, `{"dry_run":true}`, bearer(u.token))
}

// wantOnly checks which of the words a text has.
func wantOnly(t *testing.T, text, all, shown string) {
	t.Helper()
	for word := range strings.FieldsSeq(all) {
		if want := strings.Contains(shown, word); strings.Contains(text, word) != want {
			t.Errorf("%s shown: %t, want %t, in %.1500s", word, !want, want, text)
		}
	}
}

func TestAnApproverSeesWhatTheirGroupsAllow(t *testing.T) {
	s := serveScreened(t)
	const all = "Robert bob@secret.test EUR-4711 Tromsoe"
	plan := s.propose("DELETE FROM customer WHERE id = 2 RETURNING *")
	viewers := []struct {
		name, groups, shown, why string
		attributes               []string
		rows                     int
	}{
		{"own", "sql.support.approver", all, "", nil, 5},
		{"same", "sql.approver,sql.support.read", all, "", []string{"store=2"}, 5},
		{"other", "sql.support.approver", "EUR-4711 Tromsoe", "`store`", []string{"store=1"}, 4},
		{"lacking", "sql.support.approver,sql.support.write", "EUR-4711 Tromsoe", "you lack the attribute `store`", nil, 4},
		{"capital", "sql.support.approver", "EUR-4711 Tromsoe", "`Store`, and not `store`", []string{"Store=2"}, 4},
		{"unclaimed", "sql.approver,sql.claimed.read", "", "you lack the attribute `store`", nil, 0},
		{"base", "sql.approver", "Robert Tromsoe", "sql.support.approver", []string{"store=1"}, 3},
		{"admin", "platform.admin", "Robert Tromsoe", "sql.support.approver", nil, 3},
		{"ivy", "sql.approver,sql.intern.read", "Tromsoe", "public.customer.id", nil, 3},
		{"clem", "sql.approver,sql.claimed.read", "", "`store`", []string{"store=1"}, 0},
	}
	people := map[string]restUser{}
	for _, v := range viewers {
		u := s.approver(v.name, v.groups, v.attributes...)
		people[v.name] = u
		shown, rows := u.plan(plan).want("profile", "support"), u.rowsOf(plan, "").want("total", v.rows)
		wantWords(t, shown.String(), v.why)
		wantOnly(t, shown.String(), `"withheld"`, strings.Repeat(`"withheld"`, len(v.why)))
		wantOnly(t, shown.String(), "Robert bob@secret.test", v.shown)
		wantOnly(t, rows.String(), all, v.shown)
		for i, row := range rows.at("rows").items() {
			if one := u.rowsOf(plan, fmt.Sprintf("?limit=1&offset=%d", i)).at("rows").items(); len(one) != 1 || one[0].String() != row.String() {
				t.Errorf("%s: row %d is %v, want %v", v.name, i, one, row)
			}
		}
		visitor := s.srv.visitor()
		wantOnly(t, visitor.open("/approvals/"+plan).signIn(v.name).body, all, v.shown)
		wantOnly(t, visitor.open("/approvals/"+plan+"/rows.csv").is(200).body, all, v.shown)
	}
	people["ivy"].rowsOf(plan, "").want("rows.0.before.id", "[withheld]").want("rows.0.before.store_id", "2")

	s.exec("UPDATE customer SET email = 'new@secret.test' WHERE id = 2; UPDATE payment SET amount = 'EUR-9' WHERE id = 1; UPDATE visit SET place = 'Rome' WHERE id = 1")
	for _, v := range viewers {
		wantOnly(t, people[v.name].approve(plan).is(409).body, "bob@secret.test EUR-4711 Tromsoe", v.shown)
	}
	s.exec("UPDATE customer SET email = 'bob@secret.test' WHERE id = 2; UPDATE payment SET amount = 'EUR-4711' WHERE id = 1; UPDATE visit SET place = 'Tromsoe' WHERE id = 1")
	approved := people["base"].approve(plan).is(200)
	wantNoWords(t, approved.body, "secret.test")
	approved.json().want("result.rowCount", 1)
	wantWords(t, content(s.agent.call("plan__get", object{"id": plan}), false).String(), "bob@secret.test")

	for _, v := range viewers {
		wantOnly(t, people[v.name].rowsOf(plan, "").String(), all, v.shown)
		wantOnly(t, people[v.name].previewUndo(plan).is(200).body, all, v.shown)
	}
	wantWords(t, s.run("undo", plan, "--dry-run"), "bob@secret.test")
	s.exec("INSERT INTO payment VALUES (1, 1, 'later')")
	wantWords(t, people["own"].previewUndo(plan).is(409).body, "public.payment (id = 1)")
	wantNoWords(t, people["base"].previewUndo(plan).is(409).body, "id = 1")
	s.exec("DELETE FROM payment")
	s.srv.send("POST /api/undo/"+plan, "", bearer(people["other"].token)).is(200)
	s.db.wantRows("payment", 2)
}

func TestWithheldValuesDontShowInOtherColumns(t *testing.T) {
	s := serveScreened(t)
	base, own := s.approver("base", "sql.approver"), s.approver("own", "sql.support.approver")
	for _, c := range []struct{ sql, shown string }{
		{"UPDATE customer SET note = email WHERE id = 2 RETURNING note", ""},
		{"UPDATE visit SET place = p.e FROM (SELECT amount AS e FROM payment WHERE id = 1) p WHERE id = 1 RETURNING place", ""},
		{"INSERT INTO visit SELECT 7, id, c::text FROM customer c WHERE id = 2", ""},
		{"WITH gone AS (DELETE FROM payment WHERE id = 2 RETURNING *) INSERT INTO visit SELECT 8, 2, amount FROM gone", ""},
		{"UPDATE customer SET note = upper(name) || '-2' WHERE email LIKE 'cy@%' RETURNING note", "CY-2"},
	} {
		plan := s.propose(c.sql)
		if whole := own.rowsOf(plan, "").String(); !strings.Contains(whole, "secret.test") && !strings.Contains(whole, "EUR-") {
			t.Errorf("%s: its own approver sees %s", c.sql, whole)
		}
		for _, got := range []string{base.plan(plan).String(), base.rowsOf(plan, "").String(), base.approve(plan).is(200).body} {
			wantOnly(t, got, "secret.test EUR- CY-2", c.shown)
		}
		s.exec("UPDATE customer SET note = ''")
	}

	// Postgres quotes the value that it can't take.
	s.exec("UPDATE payment SET amount = '1'")
	plan := s.propose("UPDATE visit SET customer_id = (SELECT amount::int FROM payment WHERE id = 1) WHERE id = 2")
	s.exec("UPDATE payment SET amount = 'EUR-4711'")
	wantNoWords(t, base.approve(plan).is(409).body, "EUR-4711")
}

func TestAPlanIsBoundToItsProfileAndAttributes(t *testing.T) {
	s := serveScreened(t)
	boss := s.approver("boss", "sql.approver,sql.support.approver")
	const update, unchecked = "UPDATE customer SET note = 'x' WHERE id > 0 RETURNING name", "TRUNCATE visit"
	plan := s.propose(update)
	s.run("user", "set-attributes", "sam", "store=2", "floor=3")
	wantList(t, []string{s.propose(update)}, plan)
	s.run("user", "set-attributes", "sam", "store=1")
	wantWords(t, boss.approve(plan).is(409).body, "attributes of sam")
	again := s.propose(update)
	wantList(t, []string{s.agent.planState(plan), s.agent.planState(again)}, "cancelled waiting")

	wantWords(t, boss.approve(again).is(200).body, "Ann")
	recalled := func() string {
		return content(s.agent.call("plan__get", object{"id": again}), false).String() + s.agent.query(update).has("repeat_of").String()
	}
	wantWords(t, recalled(), "Ann")
	s.run("user", "set-attributes", "sam", "store=2")
	wantNoWords(t, recalled(), "Ann")

	// Its rows were captured without the mask that the profile has now.
	plan, waiting := s.propose(unchecked), s.propose("DELETE FROM customer WHERE id = 3")
	s.setPolicy(strings.Replace(screenedPolicy, "    column_masks: {}\n", "", 1))
	wantOnly(t, boss.rowsOf(waiting, "").String(), "Cy secret.test", "Cy")

	s.setPolicy(screenedBase + "profiles: []")
	wantWords(t, boss.plan(waiting).text("effect.withheld"), "no longer has the profile support")
	wantNoWords(t, boss.plan(waiting).String(), "Cy")
	boss.rowsOf(waiting, "").want("total", 0)
	wantWords(t, boss.approve(plan).is(409).body, "proposed under the profile support")
	s.db.wantRows("visit", 2)
	boss.approve(s.propose(unchecked)).is(200)
	wantList(t, []string{s.agent.planState(plan)}, "cancelled")
}

func TestAnAdministratorNeedsTheAttributesOfTheBase(t *testing.T) {
	s := serveScreened(t)
	admin, approver := s.approver("admin", "platform.admin"), s.approver("approver", "sql.approver")
	for i, rule := range []string{`row_filters: {customer: "store_id = attribute('store')::int"}`, "claims: [store]", "claims: true"} {
		s.setPolicy(screenedBase + rule)
		plan := s.propose(fmt.Sprintf("UPDATE customer SET name = 'Bob %d' WHERE id = 2", i))
		wantWords(t, approver.plan(plan).String(), "Robert")
		wantNoWords(t, admin.plan(plan).String(), "Robert")
		wantWords(t, admin.plan(plan).text("effect.withheld"), "the writer's value for `store`")
	}
}

func TestARefusedApprovalNamesTheProfileThatIsGone(t *testing.T) {
	s := serveScreened(t)
	boss := s.approver("boss", "sql.approver")
	plan := s.propose("DELETE FROM customer WHERE id = 3")
	s.run("user", "set-groups", "sam", "--groups", "sql.support.write")
	s.setPolicy(screenedBase + "profiles: []")
	wantWords(t, boss.approve(plan).is(409).body, "may no longer use query under the profile support")
}

func TestWhatIsWithheldInTheBrowser(t *testing.T) {
	s := serveScreened(t)
	s.person("ada", "platform.admin")
	plan := s.agent.propose("write", object{"intent": "Robert has left, and Cy has moved.", "statements": []object{
		{"sql": "UPDATE customer SET email = upper(email) WHERE id = 3"}, {"sql": "DELETE FROM customer WHERE id = 2"},
	}})
	b := newBrowser(t).open(plan.text("review_url")).signIn("ada").
		sees("support", "Withheld from you", "sql.support.approver", "only counted for you", "Robert").fits("plan-withheld")
	wantNoWords(t, strings.ToLower(b.text()), "secret.test", "eur-")
	b.press("Approve").sees("Approved by ada").open(s.srv.url+"/undo/"+plan.text("plan_id")).sees("Withheld from you", "Robert").fits("undo-withheld")
	wantNoWords(t, strings.ToLower(b.text()), "secret.test", "eur-")
}
