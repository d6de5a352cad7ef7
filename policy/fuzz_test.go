package policy_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// FuzzDecideMasked puts each statement to policies with masks, on catalogs with
// views and with functions.
func FuzzDecideMasked(f *testing.F) {
	type setting struct {
		policy  *policy.Policy
		catalog *policy.Catalog
	}
	var settings []setting
	for _, name := range []string{"masks_reads", "masks_writes", "routines_masked", "routines_strict"} {
		s := load[suite](f, "testdata/cases/"+name+".yaml")
		for _, text := range slices.Compact([]string{s.Policy, strings.ReplaceAll(s.Policy, "consistent-hash", "token")}) {
			settings = append(settings, setting{parse(f, text).Databases[0].Policy, loadCatalog(f, s.Catalog)})
			for _, c := range s.Cases {
				f.Add(c.SQL, uint8(len(settings)-1)) //nolint:gosec // there are at most eight
			}
		}
	}
	f.Fuzz(func(t *testing.T, sql string, choice uint8) {
		s := settings[int(choice)%len(settings)]
		v := s.policy.Decide(s.catalog, policy.Request{SQL: sql, MayWrite: true})
		if v.Allowed != (v.Rule == "") || v.Allowed != (v.SQL != "") || !utf8.ValidString(v.LogSQL) {
			t.Fatalf("inconsistent: %+v", v)
		}
		if !v.Allowed {
			return
		}
		if _, err := syntax.Parse(v.SQL); err != nil && len(sql) < 1000 {
			t.Fatalf("%q became %q: %v", sql, v.SQL, err)
		}
		relied := func(table string) bool {
			return slices.Contains(v.Relies.Relations, name(table)) || v.UnknownName || v.ChangesSchema
		}
		if i := slices.IndexFunc(v.Tables, func(table string) bool { return !relied(table) }); i >= 0 {
			t.Fatalf("%q doesn't rely on %s", sql, v.Tables[i])
		}
	})
}
