package policyfile_test

import (
	"reflect"
	"testing"
)

func TestAProfileReplacesASectionWholeAndInheritsTheRest(t *testing.T) {
	const (
		access  = "table_access: {default: deny, tables: {a: read}}\n"
		masks   = "column_masks: {a: {b: null-out}}\n"
		limits  = "limits: {max_rows: 7, max_bytes: 8}\n"
		session = "role: reader\nsearch_path: [app]\n"
	)
	profiles := parse(t, access+masks+limits+session+`profiles:
- name: same
- {name: narrow, table_access: {tables: {c: deny}}, limits: {max_rows: 9}}
- {name: clear, column_masks: {}, role: other}`).Databases[0].Profiles
	for i, whole := range []string{
		access + masks + limits + session,
		"table_access: {tables: {c: deny}}\nlimits: {max_rows: 9}\n" + masks + session,
		access + limits + "column_masks: {}\nrole: other\nsearch_path: [app]",
	} {
		want := parse(t, whole).Databases[0].Rules
		want.DropsDefaultDeny = profiles[i].Name == "narrow"
		if !reflect.DeepEqual(profiles[i].Rules, want) {
			t.Errorf("%s has %+v, want %+v", profiles[i].Name, profiles[i].Rules, want)
		}
	}
}

func TestOnlyProfilesInUseChangeTheHash(t *testing.T) {
	// The hashes are those of a version that had no profiles.
	const plain = "93bdaca692b0ecb2230952da7be9737f28b3ad594c21b36b7b4e1891534df6aa"
	for text, want := range map[string]string{
		"": plain, "profiles: []\nrow_filters: {}\nbudgets: {}\ndiagnostics: false": plain,
		`databases:
- {name: app, url: "postgres://db/app", search_path: [app, public], undo: {keep_days: 7}, approvals: {trial_runs: false}}
- {name: reports, url: "postgres://db/reports"}`: "0a7b25d20d14d817a4d1a8217302052059bc6dc2f830fffa59757b4c70eae1e7",
	} {
		if got := parse(t, text).Hash; got != want {
			t.Errorf("%q has the hash %s", text, got)
		}
	}
	seen := map[string]string{plain: "[]"}
	for _, list := range []string{"[{name: a}]", "[{name: b}]", "[{name: a}, {name: b}]", "[{name: b}, {name: a}]", "[{name: a, role: r}]"} {
		hash := parse(t, "profiles: "+list).Hash
		if seen[hash] != "" {
			t.Errorf("%s has the hash of %s", list, seen[hash])
		}
		seen[hash] = list
	}
}
