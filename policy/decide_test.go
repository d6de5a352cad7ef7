package policy_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/policy"
)

func decide(sql string) policy.Verdict {
	return policy.Default().Databases[0].Policy.Decide(nil, policy.Request{SQL: sql})
}

func TestBadText(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT '\xff'":                         "UTF-8",
		"SELECT 1" + strings.Repeat(" ", 1<<20): "1 MiB",
		"SELECT '" + strings.Repeat("é", 9999):  "unterminated",
	} {
		v := decide(sql)
		if v.Rule != policy.RuleParseError || !strings.Contains(v.Reason, want) || len(v.Reason) > 400 ||
			!utf8.ValidString(v.LogSQL+v.Reason) {
			t.Errorf("%.20q: %s: %s", sql, v.Rule, v.Reason)
		}
	}
}

func TestLargeFlatStatements(t *testing.T) {
	repeat := strings.Repeat
	for _, sql := range []string{
		"SELECT 1 WHERE a IN (" + repeat("'0123456789abcdef0123456789abc',", 32767) + "1)",
		"VALUES " + repeat("(1, -2, 'a'::text, now()), ", 5000) + "(1, 2, 3, 4)",
		"SELECT 1 WHERE " + repeat("a = 1 AND NOT b OR c BETWEEN 1 AND 2 AND ", 2500) + "true",
		"SELECT CASE " + repeat("WHEN a = 1 THEN b + 1 ", 1000) + "END",
		repeat("SELECT a + 1 FROM t JOIN u ON t.a = u.a WHERE b = 1 UNION ALL ", 800) + "SELECT 1",
		"SELECT " + repeat("CASE WHEN a THEN 1 END AS case, ", 1600) + "1",
		"SELECT " + repeat("a || ", 500) + "a",
	} {
		if v := decide(sql); !v.Allowed {
			t.Errorf("%.50s: %s", sql, v.Reason)
		}
	}
}

func TestFingerprint(t *testing.T) {
	base := decide("SELECT a FROM t WHERE b = 1").Fingerprint
	for sql, same := range map[string]bool{
		"select A from T /* c */ where b='x';": true,
		"SELECT a FROM t WHERE b = $1":         true,
		"SELECT a FROM u WHERE b = 1":          false,
		"SELECT a FROM t WHERE b > 1":          false,
	} {
		if got := decide(sql).Fingerprint; (got == base) != same {
			t.Errorf("%s: %s against %s", sql, got, base)
		}
	}
}

func TestPosition(t *testing.T) {
	for _, sql := range []string{"SELECT oops", "SELECT oops LIMIT $1", "/* é */; SELECT oops LIMIT $1"} {
		position := func(text string) int {
			before, _, _ := strings.Cut(text, "oops")
			return utf8.RuneCountInString(before)
		}
		if v := decide(sql); v.Position(position(v.SQL)) != position(sql) {
			t.Errorf("%q runs as %q, and its positions are lost", sql, v.SQL)
		}
	}
}

func TestLevelFollowsTheCatalog(t *testing.T) {
	p := parse(t, "table_access: {tables: {cards: deny}}").Databases[0].Policy
	view := name("public.card_view")
	if before, after := p.Level(policy.NewCatalog(nil, []policy.Relation{{Schema: view.Schema, Name: view.Name}}), view),
		p.Level(loadCatalog(t, "shop"), view); before != policy.Read || after != policy.Deny {
		t.Errorf("levels = %s, then %s", before, after)
	}
}

// FuzzDecide checks that the text to run is decided just as the text sent, and
// that capping it again changes nothing. A view would be fenced once more.
func FuzzDecide(f *testing.F) {
	seed(f)
	s := load[suite](f, "testdata/cases/ddl.yaml")
	p, catalog := parse(f, s.Policy).Databases[0].Policy, loadCatalog(f, s.Catalog)
	f.Fuzz(func(t *testing.T, sql string) {
		v := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: true})
		if v.Allowed != (v.Rule == "") || v.Allowed != (v.SQL != "") || !utf8.ValidString(v.LogSQL) {
			t.Fatalf("inconsistent: %+v", v)
		}
		if !v.Allowed {
			return
		}
		again := p.Decide(catalog, policy.Request{SQL: v.SQL, MayWrite: v.Writes})
		fenced := strings.Count(v.SQL, " OFFSET 0)") > strings.Count(sql, " OFFSET 0)")
		if again.SQL != v.SQL && !fenced || !again.Allowed || !slices.Equal(again.Tables, v.Tables) || slices.Contains(v.Tables, "public.secrets") {
			t.Fatalf("first %+v\nthen %+v", v, again)
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	p, catalog := policy.Default().Databases[0].Policy, loadCatalog(b, "shop")
	for _, c := range []struct{ name, sql string }{
		{"point", "SELECT id, total FROM orders WHERE id = 42"},
		{"join", "SELECT c.name, sum(o.total) FROM orders o JOIN customers c ON c.id = o.customer GROUP BY 1 ORDER BY 2 DESC"},
		{"5000 rows", "VALUES " + strings.Repeat("(1, 'a'), ", 4999) + "(1, 'a')"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for fresh := false; b.Loop(); fresh = !fresh { // a change of rights rules out a cached verdict
				if v := p.Decide(catalog, policy.Request{SQL: c.sql, MayWrite: fresh}); !v.Allowed {
					b.Fatal(v.Reason)
				}
			}
		})
	}
}

func BenchmarkDecideLabelled(b *testing.B) {
	s := load[suite](b, "testdata/cases/labels.yaml")
	p, catalog := parse(b, s.Policy).Databases[0].Policy, loadCatalog(b, s.Catalog)
	b.ReportAllocs()
	for fresh := false; b.Loop(); fresh = !fresh { // a change of rights rules out a cached verdict
		if v := p.Decide(catalog, policy.Request{SQL: "SELECT id, body FROM tickets WHERE id = 42", MayWrite: fresh}); v.Untrusted == "" {
			b.Fatal(v.Reason)
		}
	}
}

func TestLabelsOfAStatementTooWideToFollow(t *testing.T) {
	s := load[suite](t, "testdata/cases/labels.yaml")
	sql := "SELECT * FROM drafts"
	for range 40 {
		sql = "SELECT *, * FROM (" + sql + ") s"
	}
	v := parse(t, s.Policy).Databases[0].Policy.Decide(loadCatalog(t, s.Catalog), policy.Request{SQL: "SELECT 1 FROM (" + sql + ") s, tickets"})
	if v.Untrusted != "public.tickets.body" {
		t.Errorf("untrusted = %q: %s", v.Untrusted, v.Reason)
	}
}
