package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// absentDatabase is a URL of the test server that can't be connected to.
func absentDatabase(t *testing.T) string {
	url := storetest.Database(t)
	separator := "?"
	if strings.Contains(url, "?") {
		separator = "&"
	}
	return url + separator + "dbname=absent"
}

func (db shop) execute(sql string) {
	db.t.Helper()
	_, err := db.connect().Exec(db.t.Context(), sql)
	must(db.t, err)
}

func TestPolicyTest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	file := s.file("policy.yaml", shopPolicy+"approvals: {writes: true}")
	decide := func(s *site, code int, sql string, flags ...string) doc {
		t.Helper()
		o := s.try("", append([]string{"policy", "test", file, "--json", "--sql", sql}, flags...)...)
		if o.code != code {
			t.Fatalf("%s exits %d, want %d: %s", sql, o.code, code, o.stderr)
		}
		return parse(t, o.stdout)
	}
	wantWords(t, s.run("policy", "test", file, "--sql", "TABLE products"), "allow (default:read)")
	decide(s, 1, "TABLE cards").want("decision", "deny").want("matched_rule", "table:cards→deny").want("tables", []any{"public.cards"})
	decide(s, 0, addOrder).want("decision", "hold").want("action", "insert")
	decide(s, 1, "").want("matched_rule", "parse_error")
	s.wantExit(2, "--sql", "policy", "test", file)

	db := newShop(t, storetest.Database(t))
	db.execute("CREATE VIEW wallet AS TABLE cards")
	decide(s, 0, "TABLE wallet").want("used_catalog", false)
	decide(s, 1, "TABLE wallet", "--sql-url", db.url).want("used_catalog", true)
	decide(s.with("GATEHOUSE_SQL_URL="+db.url), 1, "TABLE wallet")
	absent := absentDatabase(t)
	decide(s.with("GATEHOUSE_SQL_URL="+absent), 0, "TABLE wallet").want("used_catalog", false)
	s.wantExit(1, "catalog", "policy", "test", file, "--sql", "TABLE wallet", "--sql-url", absent)

	file = s.file("two.yaml", `databases: [{name: open, url: "${SHOP}"}, {name: scoped, url: "${SHOP}", tenant_scope: {column: id}}]`)
	s = s.with("SHOP=" + db.url)
	const one = "SELECT * FROM orders WHERE id = 7"
	s.wantExit(2, "open, scoped", "policy", "test", file, "--sql", one)
	decide(s, 0, one, "--database", "open")
	wantWords(t, decide(s, 1, one, "--database", "scoped").text("reason"), "GATEHOUSE_TENANT_ID")
	decide(s.with("MIDPLANE_TENANT_ID=7"), 0, one, "--database", "scoped")

	if stores, _ := filepath.Glob(filepath.Join(s.dir, "gatehouse.db*")); len(stores) > 0 {
		t.Errorf("the commands left %v", stores)
	}
}

func TestPolicyValidate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	parse(t, s.run("policy", "validate", "--json", s.file("good.yaml", shopPolicy))).want("warnings", []any{}).has("policy_hash")
	s.wantExit(1, "line 2: unknown key `tabels`", "policy", "validate", s.file("bad.yaml", "table_access:\n  tabels: {}"))
	s.wantExit(1, "missing.yaml", "policy", "validate", "missing.yaml")
	wantWords(t, s.run("policy", "validate", s.file("idle.yaml", "tenant_scope: {enabled: true}")), "checks nothing")

	risky := s.file("risky.yaml", `
table_access: {default: read_write, tables: {crads: deny, public.orders: read}}
guardrails: {block_ddl: false, block_unqualified_dml: false}
tenant_scope: {column: id, exempt: [regoins]}
column_masks: {public.cards: {nubmer: full-redact}, products: {id: null-out}}
functions: {allow: [public.no_such_function]}
role: no_such_role`)
	names := []string{"`crads`", "`regoins`", "nubmer", "no_such_function", "`no_such_role`", "`public.cards` has no column `id`"}
	alone := s.run("policy", "validate", risky)
	wantWords(t, alone, "table_access.default", "block_ddl", "block_unqualified_dml", "GATEHOUSE_TENANT_ID", "`products.id` holds the tenant", "is valid")
	wantNoWords(t, alone, names...)
	checked := s.run("policy", "validate", risky, "--sql-url", newShop(t, storetest.Database(t)).url)
	wantWords(t, checked, names...)
	wantNoWords(t, checked, "orders")
}

func TestPolicyValidateStrict(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	good, typo := s.file("good.yaml", shopPolicy), s.file("typo.yaml", "table_access: {default: read, tables: {crads: deny}}")
	validate := func(s *site, code int, args ...string) outcome {
		t.Helper()
		o := s.try("", append([]string{"policy", "validate"}, args...)...)
		if o.code != code {
			t.Fatalf("validate %q exits %d, want %d: %s", args, o.code, code, o.stderr)
		}
		return o
	}

	wantWords(t, validate(s, 0, "--strict", typo).stderr, "Going by the text alone")
	wantWords(t, validate(s, 1, "--strict", s.file("open.yaml", "table_access: {default: read_write}")).stdout, "table_access.default")

	live := s.with("GATEHOUSE_SQL_URL=" + newShop(t, storetest.Database(t)).url)
	wantWords(t, validate(live, 0, "--strict", good).stdout, "is valid")
	wantWords(t, validate(live, 0, typo).stdout, "`crads`", "is valid")
	failed := validate(live, 1, "--strict", typo)
	wantWords(t, failed.stdout, "warning:", "`crads`")
	wantNoWords(t, failed.stdout, "is valid")
	wantWords(t, failed.stderr, "typo.yaml has warnings", "--strict")
	wantWords(t, parse(t, validate(live, 1, "--strict", "--json", typo).stdout).text("warnings.0"), "`crads`")
	parse(t, validate(live, 0, "--strict", "--json", good).stdout).want("warnings", []any{})

	absent := absentDatabase(t)
	down := s.with("GATEHOUSE_SQL_URL=" + absent)
	validate(down, 0, good)
	wantWords(t, validate(down, 1, "--strict", good).stderr, "catalog", "absent")
	listed := s.file("listed.yaml", `databases: [{name: app, url: "${APP}"}]`)
	wantWords(t, validate(s.with("APP="+absent), 1, "--strict", listed).stderr, "database app", "catalog")
}

func TestPolicyInit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.wantExit(2, "--sql-url", "policy", "init")
	db := s.addShop()
	db.execute(`CREATE TABLE "Our people" (id int PRIMARY KEY, name text, "homePhone" varchar(20), email_verified bool,
			birth_date date, last_ip inet, "a: b #
c email" text, password_hash text);
		INSERT INTO "Our people" VALUES (1, 'Hidden', '555-0100-4321', true, '1990-06-15', '192.0.2.1', 'Hidden', 'Hidden');
		CREATE TABLE "odd.name" (email text)`)
	text := s.run("policy", "init")
	wantWords(t, text, "# public.orders: read", `can't name public.odd.name`)
	file := s.file("policy.yaml", text)
	parse(t, s.run("policy", "validate", file, "--json")).want("warnings", []any{})

	token := s.member("writer", "sql.write")
	a := s.serve().session(token)
	person := a.query(`TABLE "Our people"`).at("rows.0")
	person.want("id", 1).want("email_verified", true).want("birth_date", "1990-01-01").want("password_hash", "***")
	wantWords(t, person.text("homePhone"), "4321")
	wantNoWords(t, person.String(), "Hidden", "555-0100", "192.0.2.1")
	a.query("SELECT name FROM products WHERE id = 1").want("rows.0.name", "Product 1")
	a.denied("table_access", addOrder)
}

func TestTenantScopeOutlastsABadPolicy(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_TENANT_ID=2")
	s.addShop()
	s.file("policy.yaml", shopPolicy+"tenant_scope: {mappings: {products: id}}")
	token := s.member("writer", "sql.write")
	srv := s.serve()
	refused := srv.send("POST /admin/policy", "table_access: {}\ntenant_scope: {enabeld: false}", bearer(indexerToken))
	wantWords(t, refused.is(400).json().text("error"), "line 2", "enabeld")

	a := srv.session(token)
	a.query("SELECT name FROM products WHERE id = 2").want("rows.0.name", "Product 2")
	wantWords(t, a.denied("tenant_scope_missing", "TABLE products").text("reason"), "products.id = '2'")
}
