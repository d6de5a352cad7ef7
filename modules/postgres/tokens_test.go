package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A fixedVault has values by their tokens. Those that start with NAME are of no lookup
// field, and ENDED_1 is of another session.
type fixedVault map[string]string

func (v fixedVault) Restore(_ context.Context, text string) (restored string, tokens []tool.Token, _ error) {
	if strings.Contains(text, "ENDED_1") {
		return "", nil, &tool.Error{Class: "ended_token", Message: "ENDED_1 has ended"}
	}
	restored = regexp.MustCompile(`\b[A-Z]+_[0-9]+\b`).ReplaceAllStringFunc(text, func(name string) string {
		if _, known := v[name]; !known {
			return name
		}
		tokens = append(tokens, tool.Token{Name: name, Lookup: !strings.HasPrefix(name, "NAME")})
		return v[name]
	})
	return restored, tokens, nil
}

// mask does what the gateway does. A value without a token reads as its field and its length.
func (v fixedVault) mask(result tool.Result) string {
	body := string(result.JSON)
	for _, span := range slices.Backward(result.Personal) {
		token := fmt.Sprintf("%s:%d", span.Field, len(*span.Hidden))
		for name, value := range v {
			if value == *span.Hidden {
				token = name
			}
		}
		body = body[:span.Start] + strconv.Quote(token) + body[span.End:]
	}
	return body
}

// A tokenSuite's cases run in order, on one database. Every value of a token has SECRET in it.
type tokenSuite struct {
	Schema, Policy string
	Tokens         fixedVault
	Cases          []struct {
		Since  int
		SQL    string
		Params []any
		// Rows are those of the answer, with # for any hash. Want is a regular expression for all of it.
		Rows, Want string
		Hold       string
		// Holds is a condition that Postgres must then find true.
		Holds string
	}
}

func readTokenSuite(t *testing.T) (s tokenSuite) {
	t.Helper()
	text, err := os.ReadFile("testdata/tokens/cases.yaml")
	if err = cmp.Or(err, yaml.UnmarshalWithOptions(text, &s, yaml.Strict())); err != nil {
		t.Fatal(err)
	}
	return s
}

// runWithTokens previews a held write.
func runWithTokens(t *testing.T, p *Provider, vault fixedVault, name string, args map[string]any) (got outcome) {
	t.Helper()
	caller := writer()
	caller.Attributes, args["intent"] = map[string]string{"store": "1"}, "test"
	decoder := json.NewDecoder(strings.NewReader(encode(t, args)))
	if decoder.UseNumber(); decoder.Decode(&args) != nil {
		t.Fatal(args)
	}
	var err error
	var result tool.Result
	got.step, err = find(t, p, caller, name).Prepare(t.Context(), tool.Call{Caller: caller, Args: args, Vault: vault})
	switch {
	case err != nil:
	case got.step.Denial != nil:
		got.body = got.step.Denial.Reason
	case got.step.Hold != nil:
		var effect tool.Effect
		effect, err = got.step.Preview(t.Context())
		got.body = encode(t, effect)
	default:
		result, err = got.step.Run(t.Context(), tool.Scope{AuditID: "ID"})
		got.body = vault.mask(result)
	}
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		got.body, got.logged = encode(t, failure.Body), failure.Message
	} else if err != nil {
		t.Fatal(err)
	}
	got.logged += encode(t, got.step.Facts) + string(result.JSON)
	return got
}

func TestTokenCases(t *testing.T) {
	t.Parallel()
	s := readTokenSuite(t)
	url := execute(t, storetest.Database(t), s.Schema)
	p, version := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, s.Policy)}), versionOf(t, url)
	for _, c := range s.Cases {
		if version < c.Since {
			continue
		}
		t.Run(c.SQL, func(t *testing.T) {
			got := runWithTokens(t, p, s.Tokens, "query", map[string]any{"sql": c.SQL, "params": append([]any{}, c.Params...)})
			lacks(t, strings.ToLower(got.body+got.logged), "secret", "736563726574")
			if want := cmp.Or(c.Want, `"truncated":false,"auditId"`); !regexp.MustCompile(want).MatchString(got.body) {
				t.Errorf("got %s\nwant %s", got.body, want)
			}
			if c.Rows != "" {
				has(t, regexp.MustCompile(`"[0-9a-f]{32}"`).ReplaceAllString(got.body, "#"), `"rows":`+c.Rows+`,`)
			}
			if hold := cmp.Or(got.step.Hold, &tool.Hold{}).Rule; hold != c.Hold {
				t.Errorf("held by %q", hold)
			}
			var holds bool
			if err := connectPlainly(t, url).QueryRow(t.Context(), "SELECT "+cmp.Or(c.Holds, "true")).Scan(&holds); err != nil || !holds {
				t.Errorf("%s is not true: %v", c.Holds, err)
			}
		})
	}
}

func TestTokensInAChangeSet(t *testing.T) {
	t.Parallel()
	s := readTokenSuite(t)
	url := execute(t, storetest.Database(t), s.Schema)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, s.Policy)})
	statements := func(texts ...string) map[string]any {
		var list []map[string]string
		for _, text := range texts {
			list = append(list, map[string]string{"sql": text})
		}
		return map[string]any{"statements": list}
	}
	got := runWithTokens(t, p, s.Tokens, "write", statements(
		"INSERT INTO leads VALUES (7, 'EMAIL_1') RETURNING contact", "UPDATE leads SET contact = 'EMAIL_2' WHERE contact = 'EMAIL_3' RETURNING id, contact",
		"SELECT id, contact FROM leads WHERE contact = 'EMAIL_1' AND id = 7"))
	has(t, got.body, `"rows":[{"contact":"EMAIL_1"}]`, `"rows":[{"id":2,"contact":"EMAIL_2"}]`, `"rows":[{"id":7,"contact":"EMAIL_1"}]`)

	got = runWithTokens(t, p, s.Tokens, "write", statements("SELECT 1", "SELECT id FROM people WHERE badge = 'EMAIL_1'"))
	has(t, got.body, `"statement":2`, "is withheld")
	lacks(t, got.body+got.logged, "secret")
}

func TestTooManyOperandsAreRefused(t *testing.T) {
	t.Parallel()
	s := readTokenSuite(t)
	p := start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), s.Schema), PolicyFile: policyFile(t, s.Policy)})
	values := []string{"EMAIL_1"}
	for len(values) < 1000 {
		values = append(values, fmt.Sprint("guess", len(values)))
	}
	for _, args := range []map[string]any{
		{"sql": "SELECT id FROM customers WHERE email = ANY($1)", "params": []any{values}},
		{"sql": "SELECT id FROM customers WHERE email IN ('" + strings.Join(values, "', '") + "')"},
	} {
		got := runWithTokens(t, p, s.Tokens, "query", args)
		has(t, got.body, `"rows":[{"id":1}]`)
		got = runWithTokens(t, p, s.Tokens, "query", map[string]any{"sql": fmt.Sprint(args["sql"], " OR email = 'more'"), "params": args["params"]})
		has(t, got.body, "over 1000 values")
	}
}

// The same statement takes a hash on one call, and a token on the next.
func TestAHashStillFindsItsRow(t *testing.T) {
	t.Parallel()
	s := readTokenSuite(t)
	p := start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), s.Schema), PolicyFile: policyFile(t, s.Policy)})
	got := runWithTokens(t, p, s.Tokens, "query", map[string]any{"sql": "SELECT email || '' AS hash FROM customers WHERE id = 2"})
	hash := regexp.MustCompile(`[0-9a-f]{32}`).FindString(got.body)
	for _, c := range [][2]string{{hash, "2"}, {"EMAIL_1", "1"}, {hash, "2"}, {"EMAIL_3", "3"}} {
		got = runWithTokens(t, p, s.Tokens, "query", map[string]any{"sql": "SELECT id FROM customers WHERE email = $1", "params": []any{c[0]}})
		has(t, got.body, `"rows":[{"id":`+c[1]+`}]`)
	}
	got = runWithTokens(t, p, s.Tokens, "query", map[string]any{"sql": "SELECT id FROM customers WHERE email IN ('EMAIL_1', '" + hash + "') ORDER BY 1"})
	has(t, got.body, `"rows":[{"id":1},{"id":2}]`)
}

// Any text goes in by its token, is found by it, and comes out as it.
func TestAnyValueTravelsByItsToken(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), "CREATE TABLE notes (id serial PRIMARY KEY, body text)")
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, "table_access: {default: read_write}\ncolumn_masks: {notes: {body: token}}")})
	texts := rapid.StringOfN(rapid.Rune().Filter(func(r rune) bool { return r != 0 }), 0, 40, -1)
	direct := connectPlainly(t, url)
	for seed := range 140 {
		// The padding takes a value across the ends of the seal's blocks.
		value := texts.Example(seed % 7)
		value += strings.Repeat("x", max(0, seed-len(value)))
		run := func(sql string) string {
			return runWithTokens(t, p, fixedVault{"BODY_1": value}, "query", map[string]any{"sql": sql}).body
		}
		has(t, run("INSERT INTO notes (body) VALUES ('BODY_1') RETURNING body"), `"rows":[{"body":"BODY_1"}]`)
		has(t, run("SELECT body FROM notes WHERE body = ANY('{BODY_1,other}')"), `"rows":[{"body":"BODY_1"}]`)
		var stored string
		if err := direct.QueryRow(t.Context(), "DELETE FROM notes RETURNING body").Scan(&stored); err != nil || stored != value {
			t.Fatalf("stored %q for %q: %v", stored, value, err)
		}
	}
}

// BenchmarkTokenMask gives the table in docs/tokens.md.
func BenchmarkTokenMask(b *testing.B) {
	url := execute(b, storetest.Database(b), `CREATE TABLE people (id int PRIMARY KEY, email text UNIQUE);
		INSERT INTO people SELECT n, 'person' || n || '@example.com' FROM generate_series(1, 200000) n; ANALYZE`)
	for _, mask := range []string{"consistent-hash", "token"} {
		p := start(b, newStore(b), Config{URL: url, PolicyFile: policyFile(b, "column_masks: {people: {email: "+mask+"}}")})
		for _, c := range [][2]string{
			{"lookup", "SELECT * FROM people WHERE email = 'EMAIL_1'"},
			{"rows1000", "SELECT * FROM people WHERE id <= 1000"},
			{"scan", "SELECT * FROM people WHERE email LIKE 'x%'"},
		} {
			b.Run(mask+"/"+c[0], func(b *testing.B) {
				call := tool.Call{Caller: writer(), Args: map[string]any{"sql": c[1], "intent": "test"}, Vault: fixedVault{"EMAIL_1": "person7@example.com"}}
				offered := find(b, p, call.Caller, "query")
				for b.Loop() {
					step, err := offered.Prepare(b.Context(), call)
					if err == nil {
						_, err = step.Run(b.Context(), tool.Scope{})
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
