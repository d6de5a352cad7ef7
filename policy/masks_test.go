package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
)

func clinic(tb testing.TB) (*policy.Policy, *policy.Catalog) {
	s := load[suite](tb, "testdata/cases/masks_reads.yaml")
	return parse(tb, s.Policy).Databases[0].Policy, loadCatalog(tb, s.Catalog)
}

func TestNeedsMaskKey(t *testing.T) {
	p, catalog := clinic(t)
	for sql, want := range map[string]bool{
		"SELECT id FROM patients": false, "SELECT note FROM visits": false, "SELECT email FROM patients": true,
		"SELECT id FROM locals": true, "DELETE FROM patients WHERE id = 1": true,
	} {
		if v := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: true}); !v.Allowed || v.NeedsMaskKey != want {
			t.Errorf("%s: NeedsMaskKey = %t: %s", sql, v.NeedsMaskKey, v.Reason)
		}
	}
}

func TestMasksOfAStatementTooLarge(t *testing.T) {
	p, catalog := clinic(t)
	wide := "SELECT * FROM patients GROUP BY id"
	for range 40 {
		wide = "SELECT *, * FROM (" + wide + ") s"
	}
	for _, sql := range []string{wide, "SELECT " + strings.Repeat("(TABLE locals), ", 9000) + "1"} {
		if v := p.Decide(catalog, policy.Request{SQL: sql}); v.Rule != policy.RuleColumnMasking || !strings.Contains(v.Reason, "split it up") {
			t.Errorf("%.40s: %s", sql, v.Reason)
		}
	}
}

// Splicing must leave valid SQL, wherever the statement has its spaces and comments.
func FuzzMasks(f *testing.F) {
	p, catalog := clinic(f)
	for _, file := range []string{"masks_reads", "masks_writes"} {
		for _, c := range load[suite](f, "testdata/cases/"+file+".yaml").Cases {
			f.Add(c.SQL)
			f.Add(strings.ReplaceAll(c.SQL, " ", "/* é */"))
			f.Add(strings.ReplaceAll(c.SQL, " ", "--\n") + ";")
		}
	}
	f.Add(`SELECT p.*, public.U&"logins".seen FROM ONLY(patients)p(a)TABLESAMPLE system(1)REPEATABLE(2), logins* GROUP BY(1),a`)
	f.Add(`UPDATE patients SET(id,ward)=(TABLE ids UNION SELECT 1,2 FROM locals)WHERE id=1 RETURNING*,"email"U&"e",patients.*`)
	f.Fuzz(func(t *testing.T, sql string) {
		v := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: true})
		if !v.Allowed {
			return
		}
		if again := p.Decide(nil, policy.Request{SQL: v.SQL}); strings.Contains(again.Reason, "not valid PostgreSQL") || again.Rule == policy.RuleMultiStatement {
			t.Errorf("%q runs as %q: %s", sql, v.SQL, again.Reason)
		}
	})
}

func BenchmarkDecideMasked(b *testing.B) {
	p, catalog := clinic(b)
	const point = "SELECT id, name, email FROM patients WHERE id = 42"
	for _, n := range []int{1, 10, 100, 1000} {
		sql := point
		if n > 1 {
			sql = "SELECT " + strings.Repeat("EXISTS ("+point+"), ", n) + "1"
		}
		b.Run(fmt.Sprint(n, " point selects"), func(b *testing.B) {
			b.ReportAllocs()
			for fresh := false; b.Loop(); fresh = !fresh { // a change of rights rules out a cached verdict
				if v := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: fresh}); !v.NeedsMaskKey {
					b.Fatal(v.Reason)
				}
			}
		})
	}
}

// So must fencing a view, and quoting the words that an older server takes for names.
func FuzzFences(f *testing.F) {
	p := parse(f, "table_access: {default: read_write, tables: {pay: deny, v: read_write}}").Databases[0].Policy
	columns, types := []string{"id", "who"}, []string{"integer", "text"}
	catalog := policy.NewCatalog([]string{"public"}, []policy.Relation{
		{Schema: "public", Name: "pay", Kind: policy.KindTable, Columns: columns, Types: types, BaseTypes: types, PrimaryKey: columns[:1]},
		{
			Schema: "public", Name: "v", Kind: policy.KindView, Columns: columns, Types: types, BaseTypes: types,
			Reads: names([]string{"public.pay"}), Definition: "SELECT id, who FROM public.pay WHERE id > 1",
		},
	}).WithServer(policy.Server{Version: 15})
	for _, sql := range []string{
		"UPDATE ONLY(v) a SET who = (SELECT system_user WHERE true) WHERE id BETWEEN 1 AND 2 AND a.who::int > $1 AND CASE WHEN a.end AND true THEN true END RETURNING *;",
		"WITH d AS (DELETE FROM v USING v w WHERE (ARRAY[v.id > 0 AND true])[1] AND (w.id = -1 AND v.who ~ U&'a') OR json_value(v.who, 1)) SELECT",
		"SELECT (array_agg(v))[1].id FROM v LEFT JOIN (TABLE v) w USING (id) WHERE v.id IN (1, $1::int) AND v.who > now() - interval '1' AND json(who)",
	} {
		f.Add(sql)
		f.Add(strings.ReplaceAll(sql, " ", "/* é */"))
		f.Add(strings.ReplaceAll(sql, " ", "--\n"))
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if v := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: true}); v.Allowed {
			if again := p.Decide(nil, policy.Request{SQL: v.SQL}); strings.Contains(again.Reason, "not valid PostgreSQL") || again.Rule == policy.RuleMultiStatement {
				t.Errorf("%q runs as %q: %s", sql, v.SQL, again.Reason)
			}
		}
	})
}
