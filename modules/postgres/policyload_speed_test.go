package postgres

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// BenchmarkLoadPolicy starts a provider on 10,000 tables, with one rule of a kind and with
// many. x-one is the time of the many over that of the one.
func BenchmarkLoadPolicy(b *testing.B) {
	url := execute(b, storetest.Database(b), `DO $$BEGIN FOR i IN 1..10000 LOOP
		EXECUTE format('CREATE TABLE table_%s (id int PRIMARY KEY, store int, name text, email text, note text)', i);
		IF i % 100 = 0 THEN COMMIT; END IF;
	END LOOP; END$$`)
	st := newStore(b)
	execute(b, url, "ANALYZE pg_class, pg_attribute, pg_type, pg_index, pg_constraint, pg_depend")
	for _, c := range []struct {
		name, head, rule string
		many             int
	}{
		{"masks", "column_masks:", "  table_%d: {name: full-redact}", 2000},
		{"masks with schemas", "column_masks:", "  public.table_%d: {name: full-redact}", 2000},
		{"masks that withhold the rest", "unreviewed_columns: withhold\ncolumn_masks:", "  table_%d: {name: full-redact}", 2000},
		{"misspelt masks", "column_masks:", "  tabel_%d: {name: full-redact}", 2000},
		{"row filters", "row_filters:", "  table_%d: store = attribute('store')::int", 2000},
		{"table rules", "labels: {secret_tables: [table_1]}\ntable_access:\n  tables:", "    table_%d: deny", 2000},
		{"untrusted columns", "labels:\n  untrusted_columns:", "    - table_%d.note", 2000},
		{"secret tables", "labels:\n  secret_tables:", "    - table_%d", 2000},
		{"profiles", "row_filters: {table_1: store = 1}\nprofiles:", "  - {name: p%d, column_masks: {table_%[1]d: {name: full-redact}}}", 100},
	} {
		b.Run(c.name, func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, rules := range []int{1, c.many} {
					lines := []string{c.head}
					for n := range rules {
						lines = append(lines, fmt.Sprintf(c.rule, n+1))
					}
					var log strings.Builder
					cfg := Config{URL: url, PolicyFile: policyFile(b, strings.Join(lines, "\n")), Log: slog.New(slog.NewTextHandler(&log, nil))}
					started := time.Now()
					p, err := New(b.Context(), st, cfg)
					if took[i] += time.Since(started); err != nil {
						b.Fatal(err)
					}
					if p.Close(); strings.Contains(log.String(), "not checked") {
						b.Log("with", rules, "the check of the policy gave up")
					}
				}
			}
			b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "ms/one")
			b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "ms/many")
			b.ReportMetric(float64(took[1])/float64(took[0]), "x-one")
		})
	}
}
