package policyfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

func getenv(name string) string {
	return map[string]string{"PASSWORD": "s3${cret}", "GATEHOUSE_KEY": "key"}[name]
}

func parse(tb testing.TB, text string) *policyfile.File {
	tb.Helper()
	file, err := policyfile.Parse([]byte(text), getenv)
	if err != nil {
		tb.Fatal(err)
	}
	return file
}

const twoDatabases = "databases: [{name: app, url: 'postgres://app:${PASSWORD}@db/app'}, {name: reports, url: 'postgres://db/reports'}]"

func TestBadPolicies(t *testing.T) {
	var cases []struct {
		Policy string
		Faults []string
	}
	text, err := os.ReadFile("testdata/bad_policies.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalWithOptions(text, &cases, yaml.Strict()); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	for _, c := range cases {
		_, err := policyfile.Parse([]byte(c.Policy), getenv)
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

func TestMerge(t *testing.T) {
	current := parse(t, "table_access: {tables: {old: read_write}}\nlimits: {max_rows: 7}\nguardrails: {block_dml: true}")
	const posted = "table_access: {tables: {'a<b': deny, 2024: deny, é: deny}}\nguardrails: {block_ddl: false}"
	merged, err := policyfile.Merge(current.Text, []byte(posted), getenv)
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, posted+"\nlimits: {max_rows: 7}").Hash
	if merged.Hash != want || parse(t, string(merged.Text)).Hash != want {
		t.Errorf("merged into:\n%s", merged.Text)
	}
	for _, refused := range []string{"limits: {max_rows: 1}", "table_access:", "table_access: {default: all}", twoDatabases} {
		if _, err := policyfile.Merge(current.Text, []byte(refused), getenv); err == nil {
			t.Errorf("merged %q", refused)
		}
	}
	several := parse(t, twoDatabases)
	if _, err := policyfile.Merge(several.Text, []byte(posted), getenv); err == nil {
		t.Error("the single shape replaced a list of databases")
	}
	if one, err := policyfile.Merge(several.Text, []byte("databases: [{name: a, url: b}]"), getenv); err != nil || len(one.Databases) != 1 {
		t.Errorf("replacing the list gave %+v, %v", one, err)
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
