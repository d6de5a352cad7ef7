package record_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

func BenchmarkCreateMany(b *testing.B) {
	for _, engine := range engines() {
		fixture := open(b, engine)
		parties := make([]values, 1000)
		for i := range parties {
			parties[i] = values{"name": fmt.Sprint("Firm ", i), "email": fmt.Sprintf("%d@example.com", i), "city": "Köln"}
		}
		ids, _ := fixture.createMany("party", 0, parties...)
		serial := 0
		posted := fixture.must(fixture.act("invoice", "post", fixture.invoice(line(1e9, 0))))
		var draft string
		for name, row := range map[string]func(i int) values{
			"payment": func(int) values { return values{"invoice_id": posted, "amount_minor": int64(1)} },
			"invoice_line": func(i int) values {
				if i%10 == 0 {
					draft = fixture.invoice()
				}
				return values{"invoice_id": draft, "unit_price_minor": int64(1)}
			},
			"sale_order": func(i int) values { return values{"party_id": ids[i]} },
			"party":      func(i int) values { return parties[i] },
			"product": func(int) values {
				return values{"name": "Bolt", "sku": fmt.Sprint(serial), "list_price_minor": int64(25)}
			},
			"lead": func(i int) values { return values{"title": "Bolts", "party_id": ids[i], "contact_name": "Buyer"} },
		} {
			b.Run(engine+"/"+name, func(b *testing.B) {
				rows := make([]values, len(parties))
				for b.Loop() {
					b.StopTimer()
					for i := range rows {
						serial++
						rows[i] = row(i)
					}
					b.StartTimer()
					if _, refused := fixture.createMany(name, 0, rows...); len(refused) > 0 {
						b.Fatal(refused)
					}
				}
			})
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for _, engine := range engines() {
		for _, size := range []int{10_000, 1_000_000} {
			b.Run(fmt.Sprint(engine, "/", size), func(b *testing.B) { benchmarkRead(b, open(b, engine), size) })
		}
	}
}

// benchmarkRead seeds leads whose ids are numbers. Each party has 100.
func benchmarkRead(b *testing.B, fixture *fixture, size int) {
	const base, perParty = 10_000_000, 100
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	seed := func(table, columns, cells string, n int) string {
		return fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO %s (id, created_at, updated_at, version, %s) SELECT CAST(i AS TEXT), '', '', 1, %s FROM n`, base, base+n-1, table, columns, cells)
	}
	for _, statement := range []string{
		seed("m_party", "name", "'Firm'", size/perParty),
		seed("m_lead", "title, stage, party_id", fmt.Sprintf(`'Bolts', CASE WHEN i %% 50 = 0 THEN 'won' ELSE 'new' END, CAST(%d + i %% %d AS TEXT)`, base, size/perParty), size),
	} {
		_, err := fixture.store.Exec(ctx, statement)
		fixture.check(err)
	}
	if fixture.store.Dialect() == store.Postgres { // as autovacuum soon would
		_, err := fixture.store.Exec(ctx, `ANALYZE m_lead`)
		fixture.check(err)
	}
	lead := fixture.set.Model("lead")
	id := func(i, n int) string { return fmt.Sprint(base + i*7919%n) }
	b.Run("get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if _, err := record.Get(ctx, fixture.store, lead, id(i, size)); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, queryOf := range map[string]func(int) query.Query{
		"list by ref":    func(i int) query.Query { return fixture.where("lead", "party_id", query.Eq, id(i, size/perParty)) },
		"list by select": func(int) query.Query { return fixture.where("lead", "stage", query.Eq, "won") },
		"list newest": func(int) query.Query {
			return query.Query{Order: []query.Order{{Path: query.Path{lead.Field("created_at")}, Desc: true}}}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				q := queryOf(i)
				q.Limit = 50
				if found, err := query.List(ctx, fixture.store, lead, q); len(found) != q.Limit {
					b.Fatalf("found %d: %v", len(found), err)
				}
			}
		})
	}
}
