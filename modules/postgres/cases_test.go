package postgres

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// A suite is a file in testdata/cases. Its cases run in order, on one database.
// Every value that the policy protects holds SECRET, in some case.
type suite struct {
	// Schema has <db> for the database's name.
	Schema, Policy string
	// Attributes are the caller's, unless a case has its own.
	Attributes map[string]string
	Cases      []suiteCase
}

type suiteCase struct {
	// Since and Before are major versions of Postgres.
	Since, Before int
	// Change runs first, past the gateway.
	Change     string
	SQL        string
	Attributes map[string]string
	// Params has <mask> for the last hash in an answer, as SQL does.
	Params []any
	// Same asks for the rows that Postgres gives directly, and Want for an answer
	// that matches a regular expression.
	Same bool
	Want string
	// Hold and Untrusted must be those of the step. Note says whether masked values were compared.
	Hold, Untrusted string
	Note            *bool
	Changed         *int64
	Tables          []string
	// Logged is a part of the error in the audit log.
	Logged string
}

func versionOf(t testing.TB, url string) (major int) {
	t.Helper()
	if err := connectPlainly(t, url).QueryRow(t.Context(), "SELECT current_setting('server_version_num')::int / 10000").Scan(&major); err != nil {
		t.Fatal(err)
	}
	return major
}

func databaseName(url string) string {
	name, _, _ := strings.Cut(url[strings.LastIndexByte(url, '/')+1:], "?")
	return name
}

func TestCases(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/cases/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			var s suite
			text, err := os.ReadFile(filepath.Clean(path))
			if err = cmp.Or(err, yaml.UnmarshalWithOptions(text, &s, yaml.Strict())); err != nil {
				t.Fatal(err)
			}
			s.run(t)
		})
	}
}

func (s suite) run(t *testing.T) {
	url := storetest.Database(t)
	execute(t, url, strings.ReplaceAll(s.Schema, "<db>", databaseName(url)))
	p, version := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, s.Policy)}), versionOf(t, url)
	var mask string
	for _, c := range s.Cases {
		if version < c.Since || c.Before > 0 && version >= c.Before {
			continue
		}
		t.Run(c.SQL, func(t *testing.T) {
			if c.Change != "" {
				execute(t, url, c.Change)
			}
			if c.Attributes == nil {
				c.Attributes = s.Attributes
			}
			args := strings.ReplaceAll(encode(t, map[string]any{"sql": c.SQL, "params": append([]any{}, c.Params...), "intent": "test"}), `\u003cmask\u003e`, mask)
			got := c.ask(t, p, args)
			mask = cmp.Or(regexp.MustCompile(`[0-9a-f]{32}`).FindString(got.body), mask)
			c.check(t, got)
			if c.Same {
				sameRows(t, url, c.SQL, got.body)
			}
		})
	}
}

// ask answers a held write with its preview, and leaves it unapproved.
func (c suiteCase) ask(t *testing.T, p *Provider, args string) outcome {
	caller := writer()
	caller.Attributes = c.Attributes
	step, err := prepare(t, find(t, p, caller, "query"), caller, args)
	if err != nil || step.Hold == nil {
		return call(t, p, caller, "query", args)
	}
	effect, err := step.Preview(t.Context())
	return outcome{body: fmt.Sprint(step.Hold.Reason, encode(t, effect), encode(t, err)), step: step}
}

func (c suiteCase) check(t *testing.T, got outcome) {
	if want := cmp.Or(c.Want, `"rowCount"|A person must`); !regexp.MustCompile(want).MatchString(got.body) {
		t.Errorf("got %s\nwant %s", got.body, want)
	}
	shown := got.logged
	if got.step.Untrusted == "" {
		shown += got.body
	}
	lacks(t, strings.ToLower(shown), "secret")
	has(t, got.logged, c.Logged)
	var hold string
	if got.step.Hold != nil {
		hold = got.step.Hold.Rule
	}
	if hold != c.Hold || got.step.Untrusted != c.Untrusted {
		t.Errorf("held by %q and untrusted for %q: %s", hold, got.step.Untrusted, got.body)
	}
	if c.Note != nil && *c.Note != strings.Contains(got.body, "saw the masked values") {
		t.Errorf("the note is wrong: %s", got.body)
	}
	if c.Changed != nil && got.changed != *c.Changed {
		t.Errorf("%d rows are logged as changed, want %d", got.changed, *c.Changed)
	}
	if c.Tables != nil && !reflect.DeepEqual(got.step.Facts.Tables, c.Tables) {
		t.Errorf("the logged tables are %q", got.step.Facts.Tables)
	}
}

func sameRows(t *testing.T, url, sql, body string) {
	var got struct{ Rows []any }
	var want []any
	err := connectPlainly(t, url).QueryRow(t.Context(), "SELECT coalesce(json_agg(q), '[]') FROM ("+sql+") q").Scan(&want)
	if err = cmp.Or(err, json.Unmarshal([]byte(body), &got)); err != nil || !reflect.DeepEqual(got.Rows, want) {
		t.Errorf("got %s\nwant %s %v", body, encode(t, want), err)
	}
}
