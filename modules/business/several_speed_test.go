package business_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// BenchmarkPostSeveral plans the posting of 1,000 invoices of three lines, each for
// another customer, and runs it as approved.
func BenchmarkPostSeveral(b *testing.B) {
	for name, url := range map[string]string{"sqlite": "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db"), "postgres": storetest.Database(b)} {
		s := storetest.Open(b, store.Config{URL: url, SecretKey: strings.Repeat("5a", 32)})
		schematest.Install(b, s)
		must := func(err error) {
			if err != nil {
				b.Fatal(err)
			}
		}
		catalog, err := business.New(s).Catalog(b.Context())
		must(err)
		caller := tool.Caller{User: "owner", Groups: []string{"base.user", "invoicing.user", "invoicing.manager"}}
		prepare := func(name, list string, item func(i int) any) (step tool.Step) {
			items := make([]any, 1000)
			for i := range items {
				items[i] = item(i)
			}
			for _, t := range catalog.Tools {
				if t.Name == name {
					step, err = t.Tailor(caller).Prepare(b.Context(), tool.Call{Caller: caller, Args: object{list: items}})
					must(err)
				}
			}
			return step
		}
		run := func(step tool.Step, approval *tool.Approval) (result tool.Result) {
			must(s.Write(b.Context(), func(tx *store.Tx) (err error) {
				result, err = step.Run(b.Context(), tool.Scope{Tx: tx, Approval: approval})
				return err
			}))
			return result
		}
		parties := run(prepare("party__bulk_create", "rows", func(i int) any { return object{"name": fmt.Sprint("Firm ", i)} }), nil).RecordIDs
		post := func() tool.Step {
			line := object{"description": "Tea", "unit_price_minor": json.Number("1850")}
			ids := run(prepare("invoice__bulk_create", "rows", func(i int) any { return object{"party_id": parties[i], "lines": []any{line, line, line}} }), nil).RecordIDs
			return prepare("invoice__post", "ids", func(i int) any { return ids[i] })
		}
		b.Run(name+"/plan", func(b *testing.B) {
			step := post()
			for b.Loop() {
				_, err := step.Preview(b.Context())
				must(err)
			}
		})
		b.Run(name+"/approve", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				step := post()
				effect, err := step.Preview(b.Context())
				must(err)
				b.StartTimer()
				b.ReportMetric(float64(len(run(step, &tool.Approval{Witness: effect.Witness, Effect: &effect}).JSON)), "bytes/answer")
			}
		})
	}
}
