package policy_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gatehouse/gatehouse/policy"
)

// suite is a file in testdata/cases.
type suite struct {
	// Catalog names a file in testdata/catalogs, or is empty for none.
	Catalog string
	Policy  string
	Tenant  string
	Cases   []testCase
}

// seed gives a fuzz test the statement of every case.
func seed(f *testing.F) {
	for _, path := range suitePaths(f) {
		for _, c := range load[suite](f, path).Cases {
			f.Add(c.SQL)
		}
	}
}

// testCase checks only the fields that it sets.
type testCase struct {
	SQL    string
	Reader bool
	// Tenant replaces that of the suite.
	Tenant *string
	// Want is "allow" or a rule.
	Want string
	// Reason is a part of the reason.
	Reason                  string
	Matched, Type, Run, Log *string
	Hold, Untrusted         *string
	Writes, Unknown         *bool
	ChangesSchema           *bool `yaml:"changes_schema"`
	Tables                  *[]string
}

func load[T any](tb testing.TB, path string) (value T) {
	tb.Helper()
	text, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		tb.Fatal(err)
	}
	if err := yaml.UnmarshalWithOptions(text, &value, yaml.Strict()); err != nil {
		tb.Fatal(err)
	}
	return value
}

func name(qualified string) policy.Name {
	schema, relation, _ := strings.Cut(qualified, ".")
	return policy.Name{Schema: schema, Name: relation}
}

func names(qualified []string) (all []policy.Name) {
	for _, q := range qualified {
		all = append(all, name(q))
	}
	return all
}

func loadCatalog(tb testing.TB, file string) *policy.Catalog {
	tb.Helper()
	if file == "" {
		return nil
	}
	data := load[struct {
		SearchPath []string `yaml:"search_path"`
		Routines   *policy.Routines
		Relations  map[string]struct {
			Kind, Table, Definition string
			Parents, Reads, Columns []string
			Types                   []string
			BaseTypes               []string `yaml:"base_types"`
			PrimaryKey              []string `yaml:"primary_key"`
			Calls, Casts            []string
			Generated               map[string][]string
		}
	}](tb, "testdata/catalogs/"+file+".yaml")
	var relations []policy.Relation
	for qualified, r := range data.Relations {
		if r.BaseTypes == nil {
			r.BaseTypes = r.Types
		}
		relations = append(relations, policy.Relation{
			Schema: name(qualified).Schema, Name: name(qualified).Name, Kind: policy.Kind(r.Kind[0]),
			Parents: names(r.Parents), Reads: names(r.Reads), Table: name(r.Table),
			Columns: r.Columns, Definition: r.Definition, Generated: r.Generated,
			Types: r.Types, BaseTypes: r.BaseTypes, PrimaryKey: r.PrimaryKey, Calls: names(r.Calls), Casts: r.Casts,
		})
	}
	catalog := policy.NewCatalog(data.SearchPath, relations)
	if data.Routines != nil {
		return catalog.WithRoutines(*data.Routines)
	}
	return catalog
}

func suitePaths(tb testing.TB) []string {
	tb.Helper()
	paths, err := filepath.Glob("testdata/cases/*.yaml")
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no cases: %v", err)
	}
	return paths
}

func expect[T comparable](t *testing.T, field string, got T, want *T) {
	t.Helper()
	if want != nil && got != *want {
		t.Errorf("%s = %#v, want %#v", field, got, *want)
	}
}

func TestCases(t *testing.T) {
	for _, path := range suitePaths(t) {
		s := load[suite](t, path)
		p, catalog := parse(t, s.Policy).Databases[0].Policy, loadCatalog(t, s.Catalog)
		for _, c := range s.Cases {
			t.Run(filepath.Base(path)+"/"+c.SQL, func(t *testing.T) {
				v := p.Decide(catalog, policy.Request{SQL: c.SQL, MayWrite: !c.Reader, Tenant: *cmp.Or(c.Tenant, &s.Tenant)})
				if got := cmp.Or(string(v.Rule), "allow"); got != c.Want || v.Allowed != (c.Want == "allow") {
					t.Fatalf("got %s, want %s: %s", got, c.Want, v.Reason)
				}
				expect(t, "matched", v.MatchedRule, c.Matched)
				expect(t, "hold", string(v.Hold), c.Hold)
				expect(t, "untrusted", v.Untrusted, c.Untrusted)
				expect(t, "type", v.StatementType, c.Type)
				expect(t, "run", v.SQL, c.Run)
				expect(t, "log", v.LogSQL, c.Log)
				expect(t, "writes", v.Writes, c.Writes)
				expect(t, "unknown", v.UnknownName, c.Unknown)
				expect(t, "changes_schema", v.ChangesSchema, c.ChangesSchema)
				if c.Tables != nil && !slices.Equal(v.Tables, *c.Tables) {
					t.Errorf("tables = %q, want %q", v.Tables, *c.Tables)
				}
				if !strings.Contains(v.Reason, c.Reason) {
					t.Errorf("reason %q lacks %q", v.Reason, c.Reason)
				}
				if strings.Contains(v.Reason+v.LogSQL, "hunter2") {
					t.Errorf("a password shows in %+v", v)
				}
			})
		}
	}
}
