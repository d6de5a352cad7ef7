package business_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const revenueByMonth = `{"filter":[{"field":"invoice_id.state","op":"eq","value":"posted"}],
	"aggregate":{"group_by":[{"field":"invoice_id.issue_date","bucket":"month"}],"measures":[{"op":"sum","field":"amount_minor"}]}}`

// Every 20th invoice is a draft. The others are posted, in 36 months in no order.
const (
	seededInvoices  = 200_000
	linesPerInvoice = 5
	firstID         = 10_000_000
)

// BenchmarkRevenueByMonth runs invoice_line__search over 1,000,000 lines, and checks each sum.
func BenchmarkRevenueByMonth(b *testing.B) {
	want := map[string]int64{}
	for i := range seededInvoices * linesPerInvoice {
		if invoice := i / linesPerInvoice; invoice%20 != 0 {
			want[fmt.Sprintf("%d-%02d", 2024+invoice%37%3, 1+invoice%37/3%12)] += int64(100 + i%9973)
		}
	}
	eachSeededStore(b, func(b *testing.B, s *store.Store) {
		search := preparedSearch(b, s, "invoice_line", revenueByMonth)
		for b.Loop() {
			result, err := search.Run(b.Context(), tool.Scope{})
			if err != nil {
				b.Fatal(err)
			}
			var answer struct {
				Groups []struct {
					Key map[string]string
					Sum int64 `json:"sum_amount_minor"`
				}
			}
			err = json.Unmarshal(result.JSON, &answer)
			got := map[string]int64{}
			for _, g := range answer.Groups {
				got[g.Key["invoice_id.issue_date"]] = g.Sum
			}
			if err != nil || !maps.Equal(got, want) {
				b.Fatalf("got %s (%v), want %v", result.JSON, err, want)
			}
		}
	})
}

// BenchmarkQuestions runs other searches over the same records.
func BenchmarkQuestions(b *testing.B) {
	const booked = `"filter":[{"field":"invoice_id.state","op":"in","value":["posted","paid"]}]`
	eachSeededStore(b, func(b *testing.B, s *store.Store) {
		if _, err := s.Exec(b.Context(), `UPDATE m_own_company SET time_zone = 'Europe/Berlin'`); err != nil {
			b.Fatal(err)
		}
		for _, c := range []struct{ name, model, args string }{
			{"page of lines", "invoice_line", `{"filter":[{"field":"invoice_id.state","op":"eq","value":"posted"}],"total":false,"names":true}`},
			{"invoices by name", "invoice", `{"text":"nobody"}`},
			{"receivables", "invoice", `{"aggregate":{"group_by":[{"field":"due_date","bucket":"age"}],"measures":[{"op":"sum","field":"due_minor"}]}}`},
			{"best customers", "invoice_line", `{` + booked + `,"order":[{"field":"sum_amount_minor","dir":"desc"}],"limit":10,"names":true,
				"aggregate":{"group_by":["invoice_id.party_id"],"measures":[{"op":"sum","field":"amount_minor"}]}}`},
			{"quantity by week", "invoice_line", `{` + booked + `,"aggregate":{"group_by":[{"field":"invoice_id.issue_date","bucket":"week"}],"measures":[{"op":"sum","field":"quantity"}]}}`},
			{"lines by local day", "invoice_line", `{"aggregate":{"group_by":[{"field":"created_at","bucket":"day"}]}}`},
			{"each invoice once", "invoice_line", `{"aggregate":{"group_by":["tax_rate_bp"],"measures":[{"op":"sum","field":"invoice_id.total_minor"}]}}`},
		} {
			search := preparedSearch(b, s, c.model, c.args)
			b.Run(c.name, func(b *testing.B) {
				for b.Loop() {
					if _, err := search.Run(b.Context(), tool.Scope{}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	})
}

func eachSeededStore(b *testing.B, measure func(*testing.B, *store.Store)) {
	for _, engine := range []string{"sqlite", "postgres"} {
		b.Run(engine, func(b *testing.B) {
			url := "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db")
			if engine == "postgres" {
				url = storetest.Database(b)
			}
			s := storetest.Open(b, store.Config{URL: url, SecretKey: strings.Repeat("5a", 32)})
			schematest.Install(b, s)
			seedInvoices(b, s)
			measure(b, s)
		})
	}
}

func preparedSearch(b *testing.B, s *store.Store, model, args string) tool.Step {
	call := tool.Call{Caller: tool.Caller{User: "owner", Groups: []string{"invoicing.user"}}}
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	catalog, err := business.New(s).Catalog(b.Context())
	if err = errors.Join(err, decoder.Decode(&call.Args)); err != nil {
		b.Fatal(err)
	}
	i := slices.IndexFunc(catalog.Tools, func(t *tool.Tool) bool { return t.Name == model+"__search" })
	step, err := catalog.Tools[i].Tailor(call.Caller).Prepare(b.Context(), call)
	if err != nil || step.Denial != nil {
		b.Fatal(err, step.Denial)
	}
	return step
}

// seedInvoices writes rows as wide as real ones, with ids as long as ULIDs, in SQL.
func seedInvoices(b *testing.B, s *store.Store) {
	id := func(n string) string { return fmt.Sprintf("'01KDVDNA004PY0FSFR' || CAST(%d + %s AS TEXT)", firstID, n) }
	run := func(statement string) {
		ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
		defer cancel()
		if _, err := s.Exec(ctx, statement); err != nil {
			b.Fatal(err)
		}
	}
	seed := func(table string, rows int, cells map[string]string) {
		cells["id"], cells["version"] = id("i"), "1"
		cells["created_at"], cells["updated_at"] = "'2026-01-01T00:00:00.000Z'", "'2026-01-01T00:00:00.000Z'"
		var columns, values []string
		for column, value := range cells {
			columns, values = append(columns, column), append(values, value)
		}
		const batch = 50_000
		for from := 0; from < rows; from += batch {
			run(fmt.Sprintf("WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO %s (%s) SELECT %s FROM n",
				from, min(from+batch, rows)-1, table, strings.Join(columns, ","), strings.Join(values, ",")))
		}
	}
	date := "CAST(2024 + i % 37 % 3 AS TEXT) || '-' || substr(CAST(101 + i % 37 / 3 % 12 AS TEXT), 2) || '-' || substr(CAST(101 + i % 28 AS TEXT), 2)"
	invoice := map[string]string{
		"party_id": id("i % 1000"), "state": "CASE WHEN i % 20 = 0 THEN 'draft' ELSE 'posted' END", "issue_date": date, "due_date": date,
		"net_minor": "25000", "tax_minor": "4750", "total_minor": "29750", "paid_minor": "0", "due_minor": "29750", "credited": "FALSE",
	}
	for column, text := range map[string]string{
		"number": "'INV-2026-' || CAST(i AS TEXT)", "currency": "'EUR'", "addressee_name": "'Example Trading GmbH'", "addressee_address": "'12 Harbour Road, 20095'",
		"addressee_city": "'Hamburg'", "seller_name": "'Example Works Ltd'", "seller_address": "'1 Mill Lane, 50667'", "seller_city": "'Cologne'",
	} {
		invoice[column], invoice[column+"__folded"] = text, "lower("+text+")"
	}
	seed("m_party", 1000, map[string]string{"name": "'Example Trading GmbH'"})
	seed("m_invoice", seededInvoices, invoice)
	seed("m_invoice_line", seededInvoices*linesPerInvoice, map[string]string{
		"invoice_id": id(fmt.Sprint("i / ", linesPerInvoice)), "description": "'Consulting on site'", "description__folded": "'consulting on site'",
		"quantity": decimal.ColumnOf("1"), "tax_rate_bp": decimal.ColumnOf("1900"), "unit_price_minor": "100 + i % 9973", "amount_minor": "100 + i % 9973",
	})
	if s.Dialect() == store.Postgres { // as autovacuum soon would
		run("ANALYZE m_invoice, m_invoice_line")
	}
}
