package postgres

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// The policy's cases use a catalog written by hand. A loaded one must agree.
func TestFunctionCasesOnALoadedCatalog(t *testing.T) {
	t.Parallel()
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Clean("../../policy/testdata/" + name))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	url := execute(t, storetest.Database(t), string(read("catalogs/studio.sql")))
	for _, name := range []string{"strict", "open", "masked"} {
		var suite struct {
			Policy string
			Cases  []struct{ SQL, Want, Reason string }
		}
		if err := yaml.Unmarshal(read("cases/routines_"+name+".yaml"), &suite); err != nil {
			t.Fatal(err)
		}
		p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, suite.Policy)})
		for _, c := range suite.Cases {
			decisions, err := p.current.Load().databases[0].decide(t.Context(), false, policy.Request{SQL: c.SQL, MayWrite: true})
			if got := cmp.Or(string(decisions[0].Rule), "allow"); err != nil || got != c.Want {
				t.Errorf("%s: got %s, want %s: %s %v", c.SQL, got, c.Want, decisions[0].Reason, err)
			}
			has(t, decisions[0].Reason, c.Reason)
			if c.Want == "allow" {
				has(t, query(t, p, writer(), c.SQL).body, `"rowCount"`)
			}
		}
	}
}
