package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	storesSchema = `
CREATE TABLE customer (id int PRIMARY KEY, store_id int NOT NULL, email text);
CREATE TABLE payment (id int PRIMARY KEY, customer_id int, amount int);
INSERT INTO customer VALUES (1, 1, 'one@example.com'), (2, 2, 'two@example.com');
INSERT INTO payment VALUES (1, 1, 10), (2, 2, 20);`

	teamsPolicy = `
table_access: {default: read, tables: {payment: deny}}
column_masks: {customer: {email: full-redact}}
profiles:
  - name: support
    table_access: {default: read, tables: {customer: read_write}}
    column_masks: {}
    row_filters: {customer: "store_id = attribute('store')::int"}
  - name: finance
    table_access: {default: deny, tables: {payment: read}}
  - name: intern
    budgets: {bytes_per_day: 50000}
`
	readEmail   = "SELECT email FROM customer WHERE id = 2"
	readPayment = "SELECT amount FROM payment WHERE id = 2"
	writeEmail  = "UPDATE customer SET email = email WHERE id = 2"
)

func newStores(t *testing.T) shop {
	db := shop{t, storetest.Database(t)}
	db.execute(storesSchema)
	return db
}

// addTeams gives the site one database under teamsPolicy.
func (s *site) addTeams() {
	s.env = append(s.env, "GATEHOUSE_SQL_URL="+newStores(s.t).url, "GATEHOUSE_POLICY_FILE="+s.file("policy.yaml", teamsPolicy))
}

// clerk adds a person of store 2.
func (s *site) clerk(name, groups string) {
	s.t.Helper()
	s.person(name, groups)
	s.run("user", "set-attributes", name, "store=2")
}

// reach words what an agent gets of teamsPolicy: the email, the payment and the write.
func (a agent) reach() string {
	a.server.t.Helper()
	var got []string
	for _, sql := range []string{readEmail, readPayment, writeEmail} {
		answer := a.post(queryRequest(1, sql)).is(200).json()
		switch result := answer.at("result.structuredContent"); {
		case answer.text("error") != "":
			return "no tools"
		case result.text("allowed") != "true":
			got = append(got, "denied")
		case sql == writeEmail:
			got = append(got, "written")
		case sql == readEmail && !strings.Contains(result.text("rows"), "two@example.com"):
			got = append(got, "masked")
		default:
			got = append(got, "clear")
		}
	}
	return strings.Join(got, " ")
}

func (a agent) wantReach(want string) {
	a.server.t.Helper()
	if got := a.reach(); got != want {
		a.server.t.Errorf("the email, the payment and the write are %q, want %q", got, want)
	}
}

const (
	underBase    = "masked denied denied"
	underSupport = "clear clear denied"
	underFinance = "denied clear denied"
)

func TestACallRunsUnderOneProfile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addTeams()
	s.clerk("root", "platform.admin")
	srv := s.serve()
	for _, c := range []struct{ scopes, profile, reach string }{
		{"sql.read", "", underBase},
		{"sql.write,sql.approver,platform.admin,sql.support.approver", "", underBase},
		{"sql.support.read", "support", underSupport},
		{"sql.support.write", "support", "clear clear written"},
		{"sql.finance.read,sql.read", "finance", underFinance},
		{"sql.intern.read", "intern", underBase},
		{"sql.intern.read,sql.finance.read", "finance", underFinance},
		{"sql.support.read,sql.finance.write,sql.write", "support", underSupport},
	} {
		t.Log(c.scopes)
		a := srv.session(s.token("root", c.scopes))
		a.wantReach(c.reach)
		listed := content(a.call("list_tables", object{}), false)
		decided := srv.auditLog().find("id", listed.text("auditId")).want("event_type", "DECIDED")
		wantList(t, []string{listed.text("profile"), decided.text("payload.profile")}, c.profile+" "+c.profile)
	}
	for _, scopes := range []string{"platform.admin", "sql.support.approver", "sql.absent.read"} {
		srv.session(s.token("root", scopes)).wantReach("no tools")
	}

	refused := content(srv.session(s.token("root", "sql.support.read,sql.write")).post(queryRequest(1, writeEmail)).json(), true)
	wantWords(t, refused.text("reason"), "under the profile support", "sql.support.write, which this credential was not given")
	srv.auditLog().find("id", refused.text("auditId")).want("payload.decision", "DENY").want("payload.profile", "support")

	// A token is made with no policy at hand.
	srv.session(s.with("GATEHOUSE_POLICY_FILE=", "GATEHOUSE_SQL_URL=").token("root", "sql.finance.read")).wantReach(underFinance)
}

func TestAProfileNeedsItsOwnerToHoldIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addTeams()
	s.clerk("ada", "sql.support.write,sql.finance.read,sql.read")
	srv := s.serve()
	both, support := srv.session(s.token("ada", "sql.support.write,sql.finance.read,sql.read")), srv.session(s.token("ada", "sql.support.write"))
	for _, c := range []struct{ groups, both, support string }{
		{"sql.support.write", "clear clear written", "clear clear written"},
		{"sql.support.read,sql.write", underSupport, underSupport},
		{"sql.finance.read,sql.write", underFinance, "no tools"},
		{"sql.write", underBase, "no tools"},
		{"sql.intern.read", "no tools", "no tools"},
	} {
		t.Log(c.groups)
		s.run("user", "set-groups", "ada", c.groups)
		both.wantReach(c.both)
		support.wantReach(c.support)
	}
	wantWords(t, support.post(queryRequest(1, readEmail)).body, "sql.support.read", "owner ada does not hold")
}

func TestTablesAreListedAndDescribedUnderTheProfile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addTeams()
	s.clerk("root", "platform.admin")
	srv := s.serve()
	for _, c := range []struct{ scopes, tables, access, mask string }{
		{"sql.write", "customer", "read", "full-redact"},
		{"sql.intern.write", "customer", "read", "full-redact"},
		{"sql.support.write", "customer payment", "read_write", ""},
		{"sql.support.read,sql.write", "customer payment", "read", ""},
		{"sql.finance.read", "payment", "", ""},
	} {
		a := srv.session(s.token("root", c.scopes))
		wantList(t, content(a.call("list_tables", object{}), false).at("tables").each("name"), c.tables)
		described := content(a.call("describe_table", object{"table": "customer"}), c.access == "")
		wantList(t, []string{described.text("access"), described.text("columns.2.mask")}, c.access+" "+c.mask)
	}
}

func TestEachDatabaseHasItsOwnProfiles(t *testing.T) {
	t.Parallel()
	s, role := newSite(t), "auditor_"+strings.ToLower(rand.Text())
	db := newStores(t)
	db.execute(fmt.Sprintf(`CREATE ROLE %[1]s; CREATE SCHEMA archive; CREATE TABLE archive.payment AS SELECT 2 AS id, 99 AS amount;
		GRANT USAGE ON SCHEMA archive TO %[1]s; GRANT SELECT ON archive.payment TO %[1]s`, role))
	admin := db.connect()
	t.Cleanup(func() {
		_, err := admin.Exec(context.Background(), fmt.Sprintf("DROP OWNED BY %[1]s; DROP ROLE %[1]s", role))
		must(t, err)
	})
	s = s.with("STORES="+db.url, "GATEHOUSE_POLICY_FILE="+s.file("policy.yaml", `
databases:
  - name: east
    url: ${STORES}
    table_access: {default: deny}
    profiles: [{name: finance, table_access: {default: read}}]
  - name: west
    url: ${STORES}
    profiles: [{name: auditor, role: `+role+`, search_path: [archive]}]`))
	s.clerk("root", "platform.admin")
	srv := s.serve()
	query := func(a agent, database, sql string, isError bool) doc {
		t.Helper()
		return content(a.call("query", object{"database": database, "sql": sql, "intent": "a test"}), isError)
	}

	finance := srv.session(s.token("root", "sql.finance.read"))
	wantList(t, content(finance.call("list_databases", object{}), false).at("databases").each("name"), "east")
	query(finance, "east", readPayment, false).want("rows.0.amount", 20)
	query(finance, "west", readPayment, true).want("policy_rule", "invalid_arguments")

	base, auditor := srv.session(s.token("root", "sql.read")), srv.session(s.token("root", "sql.east.read,sql.west.read,sql.auditor.read"))
	databases := content(auditor.call("list_databases", object{}), false).at("databases")
	databases.find("name", "east").want("profile", nil)
	databases.find("name", "west").want("profile", "auditor")
	query(auditor, "east", readPayment, true).want("policy_rule", "table_access")
	// The two share connections, which must keep neither the role nor the path.
	for range 2 {
		query(auditor, "west", readPayment, false).want("rows.0.amount", 99)
		wantWords(t, query(auditor, "west", "TABLE public.customer", true).String(), "permission denied")
		query(base, "west", readPayment, false).want("rows.0.amount", 20)
		query(base, "west", readEmail, false).want("rows.0.email", "two@example.com")
	}
	content(auditor.call("list_tables", object{}), false).want("databases.west.profile", "auditor").want("databases.west.tables.0.schema", "archive")
}

func TestAPostedPolicyChangesProfiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addTeams()
	s.clerk("root", "platform.admin")
	srv := s.serve()
	post := func(policy string) reply { return srv.send("POST /admin/policy", policy, bearer(indexerToken)) }
	intern, both := srv.session(s.token("root", "sql.intern.read")), srv.session(s.token("root", "sql.support.read,sql.finance.read"))
	intern.wantReach(underBase)

	// Left out, the profiles stay, and inherit from the new base.
	post("table_access: {default: read}").is(200)
	intern.wantReach("masked clear denied")
	both.wantReach(underSupport)

	wantWords(t, post("table_access: {default: read}\nprofiles:\n- name: a\n- name: A").is(400).body, "line 4: the profile `A`")
	post("table_access: {default: read}\nprofiles: [{name: finance, table_access: {tables: {customer: deny}}}, {name: support}]").is(200)
	both.wantReach(underFinance)
	intern.wantReach("no tools")

	post("table_access: {default: read}\nprofiles: []").is(200)
	both.wantReach("no tools")
}
