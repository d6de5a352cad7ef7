package business_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business"
)

// products is an import of more than one batch, with these further lines.
func products(more string) business.ImportRequest {
	csv := []byte("Name,SKU\n")
	for i := range 600 {
		csv = fmt.Appendf(csv, "Tea,T-%d\n", i)
	}
	return business.ImportRequest{Operator: "(operator)", FileName: "teas.csv", Model: "product", CSV: strings.NewReader(string(csv) + more)}
}

func (r *rig) imports(req business.ImportRequest, want string) business.Report {
	r.Helper()
	report, err := r.provider.Import(r.Context(), req)
	r.must(err)
	if got := fmt.Sprint(report.Total, "=", report.Created, "+", report.Skipped, "+", report.Failed); got != want {
		r.Errorf("the counts are %s, want %s", got, want)
	}
	r.stored("business_stages", 0)
	return report
}

func (r *rig) importFails(ctx context.Context, req business.ImportRequest, want string) {
	r.Helper()
	_, err := r.provider.Import(ctx, req)
	r.contains(fmt.Sprint(err), want)
	r.stored("m_product", 0)
	r.stored("business_stages", 0)
}

func TestImportPublishesAtOnce(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, req, batches := r.agent("product.user"), products(""), 0
		req.Progress = func(rows int) {
			batches++
			r.stored("m_product", rows)
			r.contains(a.ok("product__search", `{}`).text, `"total":0`)
			r.contains(r.auditLog(), `"file":"teas.csv"`)
			// Each batch renews the lease.
			r.clock.Advance(90 * time.Second)
			r.must(r.provider.Sweep(r.Context()))
		}
		if report := r.imports(req, "600=600+0+0"); !report.OK || len(report.IDs) != 600 || batches != 2 {
			r.Errorf("ok is %v, with %d ids, after %d batches", report.OK, len(report.IDs), batches)
		}
		r.contains(a.ok("product__search", `{}`).text, `"total":600`)
		r.contains(r.auditLog(), `"rows_affected":600`)
	})
}

func TestImportModes(t *testing.T) {
	eachRig(t, func(r *rig) {
		// The last line repeats a value of the first batch.
		report := r.imports(products("Twin,T-1\n"), "601=0+600+1")
		r.contains(fmt.Sprint(report.Errors, len(report.IDs)), "[line 602: `sku`", "] 0")
		r.contains(r.auditLog(), `"import_failed"`)

		req := products("Twin,T-1\n")
		req.DryRun, req.MatchOn = true, "sku"
		r.imports(req, "601=600+1+0")
		r.stored("m_product", 0)

		req = products(strings.Repeat(",Nameless\n", 1100))
		req.Mode = business.Partial
		if report := r.imports(req, "1700=600+0+1100"); report.OK || len(report.Errors) != 1000 || report.ErrorsOmitted != 100 {
			r.Errorf("ok is %v, with %d errors and %d omitted", report.OK, len(report.Errors), report.ErrorsOmitted)
		}
		r.stored("m_product", 600)
	})
}

func TestImportLeavesNothingBehind(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.importFails(r.Context(), products(`"Unclosed`), "line 602")
		r.importFails(r.Context(), business.ImportRequest{Model: "tea"}, "party, ")
		r.importFails(r.Context(), business.ImportRequest{Model: "product", MatchOn: "colour"}, "name, sku")

		after := func(batch int, do func()) business.ImportRequest {
			req := products("")
			req.Progress = func(int) {
				if batch--; batch == 0 {
					do()
				}
			}
			return req
		}
		for batch := 1; batch <= 2; batch++ {
			ctx, interrupt := context.WithCancel(r.Context())
			r.importFails(ctx, after(batch, interrupt), "interrupted")
			r.importFails(r.Context(), after(batch, func() {
				r.clock.Advance(time.Hour)
				r.must(r.provider.Sweep(r.Context()))
			}), "abandoned")
			r.importFails(r.Context(), after(batch, func() {
				_, err := r.store.Exec(r.Context(), `UPDATE modules SET active = NOT active WHERE id = 'clinic'`)
				r.must(err)
			}), "modules changed")
		}

		// Goexit stands for a killed process, which cleans nothing up.
		killed := make(chan struct{})
		go func() {
			defer close(killed)
			_, err := r.provider.Import(r.Context(), after(1, runtime.Goexit))
			r.Errorf("the import returned %v", err)
		}()
		<-killed
		r.stored("m_product", 500)
		r.clock.Advance(3 * time.Minute)
		r.imports(products(""), "600=600+0+0")
		r.stored("m_product", 600)
	})
}

func TestImportInOneTransaction(t *testing.T) {
	eachRig(t, func(r *rig) {
		id := r.postedInvoice(r.person())
		payments := func(count int, dryRun bool) business.ImportRequest {
			return business.ImportRequest{Model: "payment", DryRun: dryRun, CSV: strings.NewReader("Invoice ID,Amount\n" + strings.Repeat(id+",40\n", count))}
		}
		r.importFails(r.Context(), payments(1001, false), "at most 1000 rows")
		r.imports(payments(3, false), "3=0+2+1")
		r.imports(payments(2, true), "2=2+0+0")
		r.stored("m_payment", 0)
		r.imports(payments(2, false), "2=2+0+0")
		r.stored("m_payment", 2)
	})
}

func TestSweepForgetsOldKeys(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.agent("base.user").ok("party__bulk_create", `{"csv":"name\nAcme","idempotency_key":"k"}`)
		for _, left := range []int{1, 0} {
			r.clock.Advance(16 * 24 * time.Hour)
			r.must(r.provider.Sweep(r.Context()))
			r.stored("business_keys", left)
		}
	})
}
