package postgres

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// maskedWorld is testdata/masks.yaml, with a provider that masks its database
// and one without masks on a copy that holds the masked values.
type maskedWorld struct {
	Schema, Rows, More, Access, Masks string
	Tables, Same                      []string
	Answers                           map[string]string

	url            string
	masked, copied *Provider
}

func startMasked(t *testing.T) (w maskedWorld) {
	t.Parallel()
	text, err := os.ReadFile("testdata/masks.yaml")
	if err == nil {
		err = yaml.UnmarshalWithOptions(text, &w, yaml.Strict())
	}
	if err != nil {
		t.Fatal(err)
	}
	w.url = execute(t, storetest.Database(t), w.Schema+w.Rows+w.More)
	w.masked = start(t, newStore(t), Config{URL: w.url, PolicyFile: policyFile(t, w.Access+w.Masks)})
	script := w.Schema
	for _, table := range w.Tables {
		rows := resultOf(t, query(t, w.masked, writer(), "TABLE ONLY "+table).body).Rows
		script += fmt.Sprintf("INSERT INTO %s SELECT * FROM json_populate_recordset(NULL::%[1]s, $$[%s]$$);", table, strings.Join(rows, ","))
	}
	w.copied = start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), script), PolicyFile: policyFile(t, w.Access)})
	return w
}

type comparedResult struct {
	Columns  string
	Rows     []string
	RowCount int
}

// resultOf has no Columns for an error or a denial.
func resultOf(t testing.TB, body string) comparedResult {
	var parsed struct {
		Columns  json.RawMessage
		Rows     []json.RawMessage
		RowCount int
	}
	if err := json.Unmarshal([]byte(body), &parsed); err != nil {
		t.Fatal(body, err)
	}
	result := comparedResult{Columns: string(parsed.Columns), RowCount: parsed.RowCount}
	for _, row := range parsed.Rows {
		result.Rows = append(result.Rows, string(row))
	}
	return result
}

func (r comparedResult) sorted() string {
	// A mask doesn't keep a varchar's length.
	columns := strings.ReplaceAll(r.Columns, "(40)", "")
	return fmt.Sprint(columns, slices.Sorted(slices.Values(r.Rows)), r.RowCount)
}

func (w maskedWorld) leaks(body string) bool {
	return strings.Contains(strings.ToLower(body), "secret") || strings.Contains(body, w.masked.current.Load().databases[0].maskKey)
}

func TestMaskedStatements(t *testing.T) {
	w := startMasked(t)
	for _, sql := range w.Same {
		if strings.HasPrefix(sql, "MERGE") && versionOf(t, w.url) < 15 {
			continue
		}
		got, want := query(t, w.masked, writer(), sql).body, query(t, w.copied, writer(), sql).body
		if expected := resultOf(t, want); expected.Columns == "" || resultOf(t, got).sorted() != expected.sorted() || w.leaks(got) {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
	for sql, want := range w.Answers {
		if got := query(t, w.masked, writer(), sql).body; !regexp.MustCompile(want).MatchString(got) || w.leaks(got) {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestMasksAroundAQuery(t *testing.T) {
	w := startMasked(t)
	has(t, call(t, w.masked, writer(), "describe_table", `{"table":"cards"}`).body, `"mask":"full-redact"`, `"mask":"withheld: it is computed`)
	has(t, call(t, w.masked, writer(), "describe_table", `{"table":"contacts"}`).body, `"mask":"from public.people.email"`)
	has(t, post(t, w.masked.PolicyHandler(), w.Access+w.Masks, http.StatusOK), "`renamed.email`, which doesn't exist", "`public.cards.odd` is withheld")

	hash := regexp.MustCompile(`[0-9a-f]{32}`).FindString(query(t, w.masked, writer(), "SELECT email FROM scratch WHERE id = 1").body)
	for _, sql := range []string{
		"UPDATE scratch SET email = 'new' WHERE id IN (SELECT id FROM people WHERE email = '" + hash + "') RETURNING email",
		"DELETE FROM scratch WHERE id = 1",
	} {
		step := prepareStep(t, w.masked, sql)
		effect := preview(t, step)
		if effect.Sample == nil || effect.Statement != sql || w.leaks(encode(t, effect)) {
			t.Fatalf("%s: %+v", sql, effect)
		}
		has(t, encode(t, effect.Sample), hash)
		result, err := approve(t, step, effect)
		if err != nil || result.RowsAffected != 1 {
			t.Fatalf("%s: %s, %v", sql, result.JSON, err)
		}
		hash = regexp.MustCompile(`[0-9a-f]{32}`).FindString(string(result.JSON))
	}

	// The cached catalog still has the old view.
	execute(t, w.url, "CREATE OR REPLACE VIEW contacts AS SELECT id, email, phone AS card, email AS city FROM people")
	if got := query(t, w.masked, writer(), "SELECT city FROM contacts").body; w.leaks(got) || resultOf(t, got).RowCount != 4 {
		t.Error(got)
	}
}

// statements draws SQL. Each source and query has the columns id and email.
type statements struct{ *rapid.T }

func (s statements) pick(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(s.T, "choice")
}

// fill expands the marks in a form: <source>, <query>, <value> and <test>. The
// last two are about the item named t.
func (s statements) fill(depth int, form string) string {
	return regexp.MustCompile(`<[a-z]+>`).ReplaceAllStringFunc(form, func(mark string) string {
		forms := map[string][2][]string{
			"<source>": {
				{"people", "ONLY people", "public.orders", "old_people", "contacts", "picked", "spend", "everyone", "rows", "fenced", "scratch"},
				{"(<query>)"},
			},
			"<value>": {
				{"t.email", "email", "t::text", "(t).email", "t.to_json::text", "to_jsonb(t.*) ->> 'email'", "lower(email)", "t.id::text", "email::int::text"},
				{"(SELECT max(<value>) FROM <source> t)", "(SELECT <value>)", "concat(<value>, <value>)", "(SELECT x FROM unnest(ARRAY[<value>]) x)"},
			},
			"<test>": {
				{"t.id > 0", "t.id = 1", "t.email ILIKE 's%'", "t.email > '8'", "t::text ~* 'sec.et'"},
				{"<value> IS NOT NULL", "t.email IN (SELECT email FROM <source> u)", "NOT EXISTS (SELECT FROM <source> u WHERE u.email = t.email)"},
			},
			"<query>": {{"SELECT id, email FROM people", "SELECT id, note AS email FROM events", "SELECT id, email FROM orders GROUP BY id"}, {
				"SELECT id, <value> AS email FROM <source> t WHERE <test>",
				"SELECT t.id, u.email FROM <source> t LEFT JOIN <source> u ON u.id = t.id AND <test>",
				"SELECT t.id, email FROM <source> t JOIN <source> u USING (email)",
				"SELECT id, email FROM <source> t NATURAL JOIN (SELECT id, email FROM <source> v) u",
				"SELECT t.id, a.email FROM <source> t, LATERAL (SELECT <value> AS email) l",
				"SELECT count(*)::int AS id, t.email FROM <source> t GROUP BY t.email",
				"(<query>) UNION (<query>)", "(<query>) EXCEPT (<query>)",
				"WITH people AS (<query>) SELECT id, email FROM <source> t",
			}},
		}[mark]
		if depth > 0 && (mark == "<query>" || rapid.Bool().Draw(s.T, "deeper")) {
			return s.fill(depth-1, s.pick(forms[1]...))
		}
		return s.pick(forms[0]...)
	})
}

// seedRapid must come before t.Parallel, as it sets a flag.
func seedRapid(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}

// hashOutOfRange is how the cast of a hash to an integer fails, if the hash starts with many digits.
var hashOutOfRange = regexp.MustCompile(`value \\"[0-9a-f]{32}\\" is out of range for type integer`)

func TestMasksEqualAMaskedCopy(t *testing.T) {
	seedRapid(t)
	w := startMasked(t)
	const frozen = `SELECT (SELECT json_agg(t) FROM people t), (SELECT json_agg(t) FROM orders t), (SELECT json_agg(t) FROM events t)`
	plain := start(t, newStore(t), Config{URL: w.url})
	before, drawn, compared := query(t, plain, writer(), frozen).body, 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		s := statements{rt}
		sql := s.fill(3, s.pick("<query>", "<query>", "SELECT * FROM <source> t WHERE <test>", "SELECT <value> FROM <source> t",
			"UPDATE scratch t SET n = 1 WHERE <test> RETURNING <value>",
			"WITH w AS (UPDATE scratch t SET n = 2 WHERE id IN (SELECT id FROM <source> t WHERE <test>) RETURNING *) SELECT <value> FROM w t",
			"WITH w AS (UPDATE people t SET city = <value> WHERE id > 0) SELECT 1"))
		got := query(t, w.masked, writer(), sql)
		if w.leaks(got.body) {
			rt.Fatalf("%s\nshows %s", sql, got.body)
		}
		drawn++
		if got.step.Denial != nil && strings.Contains(sql, "UPDATE") {
			return
		}
		want := query(t, w.copied, writer(), sql).body
		a, b := resultOf(t, got.body), resultOf(t, want)
		// Whether a bad cast is reached depends on the plan.
		switch {
		case strings.Contains(got.body+want, `"22P02"`), hashOutOfRange.MatchString(got.body + want):
			if strings.Contains(sql, "UPDATE") {
				query(t, w.masked, writer(), "UPDATE scratch SET n = 0 WHERE id > 0")
				query(t, w.copied, writer(), "UPDATE scratch SET n = 0 WHERE id > 0")
			}
		case a.sorted() != b.sorted():
			rt.Fatalf("%s\n got %s\nwant %s", sql, got.body, want)
		case a.Columns != "":
			compared++
		}
	})
	if t.Logf("compared the rows of %d statements of %d", compared, drawn); compared < drawn/3 {
		t.Error("too few statements gave rows to compare")
	}
	if after := query(t, plain, writer(), frozen).body; after != before || !w.leaks(before) {
		t.Errorf("the read-only tables were %s\nand are %s", before, after)
	}
}
