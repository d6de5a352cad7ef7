package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/policy"
)

func getenv(name string) string {
	return map[string]string{"PASSWORD": "s3${cret}", "GATEHOUSE_KEY": "key"}[name]
}

func parse(tb testing.TB, text string) *policy.File {
	tb.Helper()
	file, err := policy.Parse([]byte(text), getenv)
	if err != nil {
		tb.Fatal(err)
	}
	return file
}

func TestBadPolicies(t *testing.T) {
	for _, c := range load[[]struct {
		Policy string
		Faults []string
	}](t, "testdata/bad_policies.yaml") {
		_, err := policy.Parse([]byte(c.Policy), getenv)
		if err == nil {
			t.Errorf("accepted:\n%s", c.Policy)
			continue
		}
		faults := strings.Split(err.Error(), "\n")
		for i, fault := range faults {
			if len(faults) != len(c.Faults) || !strings.HasPrefix(fault, c.Faults[i]) {
				t.Errorf("got:\n%v\nwant %q", err, c.Faults)
				break
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	file := policy.Default()
	p := file.Databases[0].Policy
	limits := policy.Limits{StatementTimeout: 30 * time.Second, LockTimeout: 5 * time.Second, MaxRows: 1000, MaxBytes: 100000, MaxAffectedRows: 10_000}
	if p.DefaultLevel() != policy.Read || p.Limits() != limits ||
		p.Guardrails() != (policy.Guardrails{BlockUnqualifiedDML: true, BlockDDL: true}) {
		t.Errorf("default policy = %s %+v %+v", p.DefaultLevel(), p.Limits(), p.Guardrails())
	}
	for _, same := range []string{
		string(file.Text), "", "# nothing\n", "---\ntable_access:\n  tables:\n", "\uFEFFlimits: {max_rows: 1000}\r\n",
		"requires_features: [a]\nmask_source_rewrite: true\ntenant_scope: {enabled: false, column: a}",
	} {
		if parse(t, same).Hash != file.Hash {
			t.Errorf("%q differs from the default", same)
		}
	}
	for _, other := range []string{"limits: {max_rows: 9}", "guardrails: {block_dml: true}", "table_access: {tables: {a: deny}}",
		"role: a", "tenant_scope: {column: a}", "tenant_scope: {mappings: {a: b}}", "column_masks: {a: {b: null-out}}", "functions: {allow: [a.f]}"} {
		if parse(t, other).Hash == file.Hash {
			t.Errorf("%q has the hash of the default", other)
		}
	}
}

const twoDatabases = `
databases:
  - name: app
    url: postgres://app:${PASSWORD}@db/app
    dialect: postgres
    table_access: &access {default: deny, tables: {orders: read_write}}
  - name: reports
    url: postgres://db/reports
    table_access:
      <<: *access
      default: read
`

func TestDatabases(t *testing.T) {
	file := parse(t, twoDatabases)
	app, reports := file.Databases[0], file.Databases[1]
	if app.Name != "app" || app.URL != "postgres://app:s3${cret}@db/app" || string(file.Text) != twoDatabases {
		t.Errorf("app = %+v, text = %s", app, file.Text)
	}
	if app.Policy.DefaultLevel() != policy.Deny || reports.Policy.DefaultLevel() != policy.Read ||
		reports.Policy.Level(nil, name("public.orders")) != policy.ReadWrite {
		t.Error("a database has the wrong levels")
	}
}

func TestMerge(t *testing.T) {
	current := parse(t, "table_access: {tables: {old: read_write}}\nlimits: {max_rows: 7}\nguardrails: {block_dml: true}")
	const posted = "table_access: {tables: {'a<b': deny, 2024: deny, é: deny}}\nguardrails: {block_ddl: false}"
	merged, err := current.Merge([]byte(posted), getenv)
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, posted+"\nlimits: {max_rows: 7}").Hash
	if merged.Hash != want || parse(t, string(merged.Text)).Hash != want {
		t.Errorf("merged into:\n%s", merged.Text)
	}
	for _, refused := range []string{"limits: {max_rows: 1}", "table_access:", "table_access: {default: all}", twoDatabases} {
		if _, err := current.Merge([]byte(refused), getenv); err == nil {
			t.Errorf("merged %q", refused)
		}
	}
	several := parse(t, twoDatabases)
	if _, err := several.Merge([]byte(posted), getenv); err == nil {
		t.Error("the single shape replaced a list of databases")
	}
	if one, err := several.Merge([]byte("databases: [{name: a, url: b}]"), getenv); err != nil || len(one.Databases) != 1 {
		t.Errorf("replacing the list gave %+v, %v", one, err)
	}
}

func TestMidplaneFileLoads(t *testing.T) {
	p := parse(t, `
requires_features: [column_masks]
databases:
  - name: app-1
    url: postgres://app:${PASSWORD}@db/app
    dialect: postgres
    requires_features: [column_masks, mask_source_rewrite]
    mask_source_rewrite: true
    table_access: {default: read, tables: {}}
    tenant_scope: {mappings: {orders: org_id, users: org_id}, exempt: [users]}
    column_masks:
      public.users:
        given: {t: pseudonymize, kind: first_name}
        family: {t: pseudonymize, kind: last_name}
        pay: {t: noise, ratio: 1}
        age: {t: generalize, granularity: 10}
        card: {t: partial, keepStart: 0, keepEnd: 4, glyph: "*"}
`).Databases[0].Policy
	if p.TenantColumn(nil, name("public.orders")) != "org_id" || p.TenantColumn(nil, name("public.users")) != "" {
		t.Error("the wrong tables are scoped")
	}
}

func TestTheHashOfAFileNeverChanges(t *testing.T) {
	const want = "9c1fae0252227ce75521aa719c3fc401f85758c4fe0d7b1e2f33b9391b31d214"
	got := parse(t, `table_access: {default: deny, tables: {orders: read_write, billing.cards: read}}
guardrails: {block_ddl: false}
limits: {max_rows: 7}
approvals: {writes: true}
labels: {untrusted_columns: [public.tickets.body]}
column_masks: {public.customers: {email: consistent-hash, name: full-redact}}
tenant_scope: {column: tenant_id, exempt: [regions]}
functions: {allow: [public.order_total]}
role: agent_reader`).Hash
	if got != want {
		t.Errorf("the hash is %s: leave a new rule out of it while that rule has its default", got)
	}
}
