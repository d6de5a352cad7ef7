package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const savedOrders = `CREATE TABLE orders (id int PRIMARY KEY, store_id int, state text, total numeric);
INSERT INTO orders VALUES (1, 1, 'open', 10), (2, 2, 'open', 19.90), (3, 2, 'open', 5);`

// addSavedExample sets a site up as the docs do, and returns their manifest.
func (s *site) addSavedExample(morePolicy string) (db shop, manifest string) {
	s.t.Helper()
	docs, err := os.ReadFile("../../../../docs/saved-queries.md")
	must(s.t, err)
	block := func(language string) string {
		_, rest, _ := strings.Cut(string(docs), "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	db = shop{s.t, storetest.Database(s.t)}
	_, err = db.connect().Exec(s.t.Context(), savedOrders)
	must(s.t, err)
	s.env = append(s.env, "GATEHOUSE_SQL_URL="+db.url, "GATEHOUSE_POLICY_FILE="+s.file("policy.yaml", morePolicy+block("yaml")))
	return db, block("toml")
}

func TestSavedQueriesFromInstallToUndo(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	db, manifest := s.addSavedExample("undo: {keep_days: 1}\n")
	file := s.file("desk.toml", manifest)
	replicas := s.serveAtOnce(2)
	token := s.member("sam", "desk.user,desk.manager")
	tools := func(token string) []string { return replicas[1].session(token).tools() }

	unset := s.with("GATEHOUSE_SQL_URL=", "GATEHOUSE_POLICY_FILE=")
	wantWords(t, unset.run("module", "check", file), "desk 1.0.0 is valid")
	unset.wantExit(1, "GATEHOUSE_SQL_URL", "module", "install", file)
	wantWords(t, unset.run("module", "install", file, "--dry-run", "--sql-url", db.url),
		"under the profile support", "It reads public.orders.", "\n      ORDER BY id DESC LIMIT $3\n", "It writes public.orders, and needs approval.")
	wantNoWords(t, strings.Join(tools(token), " "), "desk__")
	s.run("module", "install", file)
	wantList(t, tools(token), "desk__cancel_order desk__find_orders plan__get")
	wantNoWords(t, strings.Join(tools(s.token("sam", "desk.user,desk.manager", "--read-only")), " "), "cancel_order")

	client := s.officialClient(replicas[0].httpTransport(token), sessionRevision)
	call := func(tool string, arguments object, isError bool) doc {
		t.Helper()
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		must(t, err)
		return content(parse(t, encode(object{"result": result})), isError)
	}
	call("desk__find_orders", nil, true).want("policy_rule", "attribute_missing")
	s.run("user", "set-attributes", "sam", "store=2")
	call("desk__find_orders", nil, false).want("rowCount", 2).want("rows.1.total", "19.90")
	call("desk__find_orders", object{"limit": "1", "state": nil}, false).want("rowCount", 1)
	call("desk__find_orders", object{"store": 1}, true).want("policy_rule", "invalid_arguments")

	s.person("boss", "sql.support.approver")
	s.person("colleague", "desk.manager")
	boss, colleague := replicas[1].restLogin("boss"), replicas[1].restLogin("colleague")
	propose := func() string {
		return call("desk__cancel_order", object{"id": 2}, false).want("status", "approval_required").text("plan_id")
	}
	plan := propose()
	wantWords(t, boss.plan(plan).String(), "UPDATE orders", "desk__cancel_order, revision", "cancelled")
	colleague.approve(plan).is(404)

	s.run("user", "set-attributes", "sam", "store=1")
	wantWords(t, boss.approve(plan).is(409).json().text("error"), "attributes of sam")
	s.run("user", "set-attributes", "sam", "store=2")
	s.run("module", "upgrade", s.file("next.toml", strings.Replace(manifest, "RETURNING id", "RETURNING id, total", 1)))
	wantWords(t, boss.approve(plan).is(409).json().text("error"), "an upgrade has changed")
	db.wantRows("orders WHERE state = 'open'", 3)

	next := propose()
	call("plan__get", object{"id": plan}, false).want("value.status", "cancelled")
	boss.approve(next).is(200)
	call("plan__get", object{"id": next}, false).want("value.result.rows.0.total", "19.90")
	db.wantRows("orders WHERE state = 'open'", 2)
	replicas[1].send("POST /api/undo/"+next, "{}", bearer(colleague.token)).is(403)
	replicas[1].send("POST /api/undo/"+next, "{}", bearer(boss.token)).is(200)
	db.wantRows("orders WHERE state = 'open'", 3)

	finding := func() doc {
		return parse(t, s.try("", "doctor", "--json").stdout).at("findings").find("check", "saved queries desk")
	}
	finding().want("status", "ok")
	_, err := db.connect().Exec(t.Context(), "ALTER TABLE orders DROP total")
	must(t, err)
	wantWords(t, finding().want("status", "failure").text("message"), "find_orders", "total")

	wantNoWords(t, unset.run("module", "uninstall", "desk"), "data")
	wantNoWords(t, strings.Join(tools(token), " "), "desk__")
}

func TestASavedPlanIsNotTriedAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, manifest := s.addSavedExample("approvals: {trial_runs: false}\n")
	s.run("module", "install", s.file("desk.toml", manifest))
	token := s.member("sam", "desk.manager")
	s.run("user", "set-attributes", "sam", "store=2")
	s.person("boss", "sql.approver")
	srv := s.serve()
	sam, boss := srv.session(token), srv.restLogin("boss")
	plan := sam.held("desk__cancel_order", object{"id": 2}).text("plan_id")

	s.run("module", "upgrade", s.file("next.toml", strings.Replace(manifest, "id = $2", "id >= $2", 1)))
	wantWords(t, srv.send("POST /api/plans/"+plan+"/trial", "", bearer(boss.token)).is(409).json().text("error"), "revision")
	boss.approve(plan).is(409)
	next := sam.held("desk__cancel_order", object{"id": 2}).text("plan_id")
	srv.send("POST /api/plans/"+next+"/trial", "", bearer(boss.token)).is(200)
	boss.approve(next).is(200).json().want("result.rowCount", 2)
}

const savedExport = `[module]
id = "mailing"
version = "1.0.0"
provider = "sql"

[[tool]]
name = "export"
description = "Export the customers."
group = "mailing.user"
approval = true
statement = "SELECT id, email FROM contacts WHERE id >= $1 OR email = $2 ORDER BY id"
parameter = [
  { name = "from", type = "integer", description = "The first id." },
  { name = "also", type = "text", description = "One more address.", optional = true },
]
`

// serveExport has a read that needs approval, under a policy that allows no write.
func serveExport(t *testing.T) (*site, *server) {
	t.Helper()
	s := newSite(t)
	db := shop{t, storetest.Database(t)}
	db.execute(`CREATE TABLE contacts (id int PRIMARY KEY, email text);
		INSERT INTO contacts VALUES (1, 'ann@hidden.example'), (2, 'bob@hidden.example')`)
	s.env = append(s.env, "GATEHOUSE_SQL_URL="+db.url, "GATEHOUSE_POLICY_FILE="+s.file("policy.yaml",
		"column_masks: {contacts: {email: token}}\nlabels: {secret_tables: [contacts]}\nbudgets: {rows_per_day: 4}"))
	s.run("module", "install", s.file("mailing.toml", savedExport))
	s.person("boss", "sql.approver")
	return s, s.serve()
}

func TestAPersonApprovesASavedRead(t *testing.T) {
	t.Parallel()
	s, srv := serveExport(t)
	sam, boss := srv.session(s.member("sam", "mailing.user")), srv.restLogin("boss")
	wantNoWords(t, strings.Join(srv.session(s.token("sam", "mailing.user", "--read-only")).tools(), " "), "export")
	get := func(plan string) doc { return content(sam.call("plan__get", object{"id": plan}), false) }

	all := sam.held("mailing__export", object{"from": 1}).text("plan_id")
	sam.held("mailing__export", object{"from": 1}).want("plan_id", all)
	get(all).want("value.status", "waiting").want("value.result", nil)
	wantWords(t, boss.plan(all).String(), "Read public.contacts", "SELECT id, email", "nothing to undo")
	wantNoWords(t, boss.approve(all).is(200).json().String(), "hidden.example")
	get(all).want("value.result.rowCount", 2).want("value.result.rows.0.email", "EMAIL_1")

	byToken := sam.held("mailing__export", object{"from": 9, "also": "EMAIL_1"})
	wantWords(t, byToken.text("reason"), "read the secret table")
	boss.approve(byToken.text("plan_id")).is(200)
	get(byToken.text("plan_id")).want("value.result.rowCount", 1).want("value.result.rows.0.id", 1)

	get(all)
	wantNoWords(t, get(all).String(), "EMAIL_")
	content(sam.call("mailing__export", object{"from": 2}), true).want("policy_rule", "budget")
	wantNoWords(t, srv.auditLog().String(), "hidden.example")
}

func TestASavedReadInTheBrowser(t *testing.T) {
	t.Parallel()
	s, srv := serveExport(t)
	review := srv.session(s.member("sam", "mailing.user")).held("mailing__export", object{"from": 1}).text("review_url")
	b := newBrowser(t)
	saysNoChange := func() {
		t.Helper()
		wantNoWords(t, strings.Join(b.texts("main"), " "), "undone", "Undo", "will change", "change was made", "has changed", "Rows affected", "unchecked")
	}
	b.open(srv.url + "/approvals").signIn("boss").sees("only reads").shot("saved-read-inbox")
	saysNoChange()
	b.open(review).sees("What will be read", "SELECT id, email", "It only reads").shot("saved-read")
	saysNoChange()
	b.press("Approve").sees("the agent can fetch the rows").shot("saved-read-approved")
	saysNoChange()
}

func TestAnInstallSaysWhatItCheckedAgainst(t *testing.T) {
	t.Parallel()
	s, _ := serveExport(t)
	next := s.file("next.toml", strings.Replace(savedExport, "1.0.0", "1.1.0", 1))
	same := s.try("", "module", "upgrade", next, "--dry-run")
	wantNoWords(t, same.stderr, "not used")
	if !regexp.MustCompile(`checked against [^\s:]+@\S+:\d+/\w+\.\n`).MatchString(same.stdout) {
		t.Errorf("the plan names no database:\n%s", same.stdout)
	}
	other := s.try("", "module", "upgrade", next, "--policy", s.file("other.yaml", "table_access: {default: deny}"))
	wantWords(t, other.stderr, "other.yaml is not used", "Done.")
	older := s.try("", "module", "upgrade", s.file("older.toml", savedExport))
	wantWords(t, older.stderr, "give the manifest a higher version\n")
}

func TestModuleInitConvertsAToolboxFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	file := s.file("tools.yaml", `tools:
  get-product: {kind: postgres-sql, source: shop, description: One product., statement: SELECT name FROM products WHERE id = $1,
    parameters: [{name: id, type: integer, description: Its id.}]}
  weather: {kind: http, source: web}
`)
	converted := s.try("", "module", "init", "--from-toolbox", file, "--id", "shop")
	wantWords(t, converted.stderr, "tool weather: left out", "Converted 1 of 2 tools.")
	s.run("module", "install", s.file("shop.toml", converted.stdout))
	token := s.member("ada", "shop.user")
	content(s.serve().session(token).call("shop__get_product", object{"id": 2}), false).want("rows.0.name", "Product 2")

	s.wantExit(2, "--from-toolbox", "module", "init")
	s.wantExit(1, "no postgres-sql tool", "module", "init", "--from-toolbox", s.file("empty.yaml", ""))
}

func TestSavedQueriesInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, manifest := s.addSavedExample("")
	s.person("root", "platform.admin")
	srv, b := s.serve(), newBrowser(t)
	b.open(srv.url+"/manage/modules/new").signIn("root").
		fill("Or paste it", strings.Replace(manifest, "state, total", "state, totl", 1)).press("Show the plan").
		sees("Line 14:", "totl").shot("saved-manifest").
		fill("Or paste it", manifest).press("Show the plan").sees("It writes public.orders, and needs approval.").shot("saved-plan")
	wantWords(t, strings.Join(b.texts(".steps pre"), " "), "from the caller's attribute store", "UPDATE orders")
	b.press("Apply").sees("Done: Install desk 1.0.0.").shot("saved-modules").press("Refresh").sees("nothing to change")

	token := s.member("sam", "desk.manager")
	s.run("user", "set-attributes", "sam", "store=2")
	b.open(srv.session(token).held("desk__cancel_order", object{"id": 2}).text("review_url")).sees("Each call of desk__cancel_order", "revision").shot("saved-approval")
}
