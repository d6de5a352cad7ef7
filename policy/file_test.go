package policy_test

import (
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
