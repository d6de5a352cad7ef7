package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// manyTables makes 100 schemas of 100 tables with 10 columns. Half of the schemas declare their foreign keys,
// and every table joins tenant.
func manyTables(b *testing.B) (url string) {
	url = execute(b, storetest.Database(b), "CREATE TABLE tenant (id int PRIMARY KEY)")
	nouns := strings.Fields("customer order invoice payment product shipment account ticket contract employee")
	facets := strings.Fields("event line note status history detail total batch review archive")
	for s := range 100 {
		script := fmt.Sprintf("CREATE SCHEMA team%d; SET search_path = team%[1]d;", s)
		for _, noun := range nouns {
			for i, facet := range facets {
				name, reference := noun+"_"+facet, ""
				if i == 0 {
					name = noun
				} else if s%2 == 0 {
					reference = "REFERENCES \"" + noun + "\""
				}
				script += fmt.Sprintf(`CREATE TABLE "%s" (id int PRIMARY KEY, %s_id int %s, name varchar(40), amount int, created_at timestamptz,
					status int, %s_date date, %[4]s_count int, tenant_id int REFERENCES public.tenant, %[2]sattr%[5]s int);
					COMMENT ON TABLE "%[1]s" IS 'The %[4]s of a %[2]s in team %[6]d';`, name, noun, reference, facet, string(rune('a'+s%26))+string(rune('a'+s/26))+facet, s)
			}
		}
		execute(b, url, script)
	}
	return execute(b, url, "VACUUM ANALYZE")
}

func BenchmarkDescribeSchema(b *testing.B) {
	const asked = `{"text": "Which customers had the highest total amount of payments for invoices with a late shipment status last month?"}`
	url, st := manyTables(b), newStore(b)
	cfg := Config{URL: url, PolicyFile: policyFile(b, "table_access: {tables: {employee: deny}}\ncolumn_masks: {customer: {name: full-redact}}")}
	p := start(b, st, cfg)
	describeSchema(b, p, writer(), asked)
	const long = `{"limit": 100, "text": "tenant customer order invoice payment product shipment account ticket contract employee event line note ` +
		`status history detail total batch review archive name amount created date"}`
	nothing, changes := func(*testing.B) {}, 0
	change := func(statement string) func(*testing.B) {
		return func(b *testing.B) {
			changes++
			execute(b, url, fmt.Sprintf(statement, changes))
			// This has the change counted at once, as Postgres's statistics would in a moment.
			p.current.Load().databases[0].catalog.Invalidate()
		}
	}
	for _, c := range []struct {
		name, args string
		before     func(b *testing.B)
	}{
		{"text", asked, nothing},
		{"25 words and limit 100", long, nothing},
		{"tables", `{"tables": ["team7.invoice", "team7.invoice_lien"]}`, nothing},
		{"everything", `{}`, nothing},
		{"text when all columns are checked", asked, func(*testing.B) { p.current.Load().databases[0].catalog.Invalidate() }},
		{"text after COMMENT", asked, change("COMMENT ON TABLE tenant IS 'Number %d'")},
		{"text after CREATE TABLE", asked, change("CREATE TABLE scratch%d (id int)")},
		{"text after ADD COLUMN", asked, change("ALTER TABLE team1.invoice ADD extra%d int")},
		{"text after RENAME", asked, change("ALTER TABLE team1.invoice RENAME amount TO amount%d; ALTER TABLE team1.invoice ADD amount int")},
		{"first call to a server", asked, func(b *testing.B) {
			p = start(b, newStore(b), Config{URL: url, PolicyFile: cfg.PolicyFile, ApplyFile: true})
			p.preparing.Wait()
		}},
		{"first call unprepared", asked, func(b *testing.B) { p = start(b, st, Config{URL: url}) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				c.before(b)
				b.StartTimer()
				describeSchema(b, p, writer(), c.args)
			}
		})
	}
}
