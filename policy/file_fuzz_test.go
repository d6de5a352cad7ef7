package policy_test

import (
	"path/filepath"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
)

// FuzzParse checks that a file is refused with a reason, or else gives policies
// that can decide and that let no reader write.
func FuzzParse(f *testing.F) {
	suites, err := filepath.Glob("testdata/cases/*.yaml")
	if err != nil || len(suites) == 0 {
		f.Fatalf("no policies to start from: %v", err)
	}
	for _, path := range suites {
		f.Add(load[suite](f, path).Policy)
	}
	for _, seed := range []string{
		"databases:\n  - name: shop\n    url: ${URL}\n    table_access: {default: read}\n",
		"table_access: &a {tables: *a}", "limits: {<<: {statement_timeout_ms: -1}}", "{}\n---\n{}", "? [a]\n: !!binary x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := policy.Parse([]byte(text), func(string) string { return "postgres://127.0.0.1/shop" })
		if err != nil {
			if err.Error() == "" {
				t.Fatal("refused without a reason")
			}
			return
		}
		if len(file.Databases) == 0 {
			t.Fatal("accepted without a database")
		}
		for _, db := range file.Databases {
			if v := db.Policy.Decide(nil, policy.Request{SQL: "DELETE FROM orders WHERE id = 1"}); v.Allowed {
				t.Fatalf("a reader may write: %+v", v)
			}
		}
	})
}
