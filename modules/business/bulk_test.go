package business_test

import (
	"encoding/json"
	"errors"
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

// tally is the counts of a report: total, created, skipped and failed.
func (r *rig) tally(a reply, want string) reply {
	r.Helper()
	if got := fmt.Sprint(a.at("value.total"), "=", a.at("value.created"), "+", a.at("value.skipped"), "+", a.at("value.failed")); got != want {
		r.Errorf("the counts are %s, want %s: %.2000s", got, want, a.text)
	}
	return a
}

// stored checks the rows of a table, hidden ones included.
func (r *rig) stored(table string, want int) {
	r.Helper()
	var got int
	r.must(r.store.QueryRow(r.Context(), `SELECT count(*) FROM `+table).Scan(&got))
	if got != want {
		r.Errorf("%s has %d rows, want %d", table, got, want)
	}
}

func (c client) refusedWith(name, args string, wants ...string) reply {
	c.Helper()
	a := c.call(name, args)
	if !a.failed {
		c.Errorf("%s %.200s was not refused: %.2000s", name, args, a.text)
	}
	c.contains(a.text, wants...)
	return a
}

func TestBulkModes(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("product.manager")
		const rows = `"rows":[{"name":"Chai","sku":"A"},{"list_price_minor":"cheap"},{"name":"Twin","sku":"A"},{"name":"Tofu","tax_rate_bp":-1},{"name":"Ikura"}]`
		failed := r.tally(a.refusedWith("product__bulk_create", `{`+rows+`,"idempotency_key":"k"}`, "3 of 5 rows failed"), "5=0+2+3")
		r.contains(failed.at("value.errors"), `"field":"list_price_minor","row":2`, `"field":"name","row":2`, `"field":"sku","row":3`, `"field":"tax_rate_bp","row":4`)
		r.tally(a.ok("product__bulk_create", `{`+rows+`,"mode":"partial","dry_run":true,"idempotency_key":"k"}`), "5=2+0+3")
		r.stored("m_product", 0)

		keep := `{` + rows + `,"mode":"partial","idempotency_key":"k"}`
		first, again := r.tally(a.ok("product__bulk_create", keep), "5=2+0+3"), r.tally(a.ok("product__bulk_create", keep), "5=2+0+3")
		r.contains(first.text, `"ok":false`, `"replayed":false`)
		r.contains(again.text, first.at("value.ids"), `"replayed":true`)
		r.contains(a.ok("product__get", `{"id":"`+first.at("value.ids.1")+`"}`).text, "Ikura")
		a.refusedWith("product__bulk_create", `{"rows":[{"name":"Other"}],"mode":"partial","idempotency_key":"k"}`, "other arguments")
		r.stored("m_product", 2)
		r.lacks(r.auditLog(), "Chai", "cheap")
	})
}

func TestBulkCSV(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("crm.user")
		const sheet = `"csv":"Leads\r\n\r\nDeal;Expected Revenue;Expected Close;Owner\r\nRoof;1.234,50;03/04/2026;x\r\n"`
		const columns = `,"columns":{"Deal":"title","Owner":null}`
		a.refusedWith("lead__bulk_create", `{`+sheet+`}`, "line 3", "Deal", "Owner", "`columns`")
		r.contains(a.refusedWith("lead__bulk_create", `{`+sheet+columns+`}`, "`date_order`").at("value.errors.0"), `"field":"expected_close","line":4,"row":1`)
		r.tally(a.ok("lead__bulk_create", `{`+sheet+columns+`,"date_order":"dmy"}`), "1=1+0+0")
		r.contains(a.ok("lead__list", `{}`).text, `"expected_revenue_minor":123450`, `"expected_close":"2026-04-03"`)

		a.refusedWith("lead__bulk_create", `{}`, "either")
		a.refusedWith("lead__bulk_create", `{"rows":[],"csv":""}`, "either")
		a.refusedWith("lead__bulk_create", `{"rows":[]`+columns+`}`, "goes with")
		a.refusedWith("lead__bulk_create", `{`+sheet+`,"columns":{"Deal":1}}`, "or null")
		a.refusedWith("lead__bulk_create", `{"csv":"title,stage\nRoof,won"}`, "stage")
		r.tally(a.ok("lead__bulk_create", `{"csv":"title`+strings.Repeat(`\nx`, 1000)+`"}`), "1000=1000+0+0")
		a.refusedWith("lead__bulk_create", `{"csv":"title`+strings.Repeat(`\nx`, 1001)+`"}`, "more than 1000 rows")
	})
}

func TestBulkMatching(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("product.manager", "base.user")
		a.ok("product__create", `{"name":"Old","sku":"A","tax_rate_bp":700}`)
		// The second B takes the place of the first, which is refused.
		r.tally(a.ok("product__bulk_create", `{"match_on":"sku","mode":"partial","csv":"name,sku,tax_rate_bp\na,A,\nb,B,-1\nc,B,\nd,B,\ne,,\nf,,"}`), "6=3+2+1")
		r.tally(a.ok("product__bulk_create", `{"match_on":"tax_rate_bp","rows":[{"name":"g","tax_rate_bp":700}]}`), "1=0+1+0")
		a.ok("party__create", `{"name":"Ölmühle"}`)
		r.tally(a.ok("party__bulk_create", `{"match_on":"name","csv":"name\nÖLMÜHLE\nNew\nnew"}`), "3=1+2+0")
	})
}

func TestBulkKeepsMasks(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		id := p.ok("patient__create", `{"name":"Ada Quill","phone":"555-0100","born":"1980-02-03","weight":61}`).at("value.id")
		seen := a.ok("patient__get", `{"id":"`+id+`"}`)
		phone, born, weight := seen.at("value.phone"), seen.at("value.born"), seen.at("value.weight")

		copied := a.ok("patient__bulk_create", `{"csv":"name,notes,born,weight\nTwin,Call `+phone+`,`+born+`,`+weight+`"}`)
		r.contains(p.ok("patient__get", `{"id":"`+copied.at("value.ids.0")+`"}`).text, "Call 555-0100", "1980-02-03", `"weight":61`)
		r.lacks(a.refusedWith("patient__bulk_create", `{"csv":"name,ward,seen\nLeak,`+phone+`,`+born+`"}`, `"ward"`, `"seen"`).text, "555", "1980")
		a.refusedWith("patient__bulk_create", `{"rows":[{"name":"x","review":"y"}]}`, "clinic.doctor")

		// A right guess and a wrong one get the same answer.
		guess := func(value string) string {
			return a.ok("patient__bulk_create", `{"match_on":"phone","mode":"partial","rows":[{"name":"x","phone":"`+value+`"}]}`).text
		}
		if right, wrong := guess("555-0100"), guess("555-0199"); right != wrong || !strings.Contains(right, "only a mask token") {
			r.Errorf("a right guess gives %s, and a wrong one %s", right, wrong)
		}
		r.tally(reply{text: guess(phone)}, "1=0+1+0")
		a.refusedWith("patient__bulk_create", `{"match_on":"diagnosis","rows":[]}`, "match_on")
		a.refusedWith("patient__bulk_create", `{"dry_run":true,"rows":[{"name":"x","insurance":"I-1"}]}`, "dry_run")
		p.ok("patient__update", `{"id":"`+id+`","insurance":"I-1"}`)
		for _, insurance := range []string{"I-1", "I-2"} {
			r.contains(a.ok("patient__bulk_create", `{"rows":[{"name":"x","insurance":"`+insurance+`"}]}`).text, "approval_required")
		}
		r.stored("m_patient", 2)
		r.lacks(r.auditLog(), "555-0100", "Twin", "I-1")
	})
}

func (r *rig) postedInvoice(p client) string {
	party := p.ok("party__create", `{"name":"Acme GmbH"}`).at("value.id")
	id := p.ok("invoice__bulk_create", `{"rows":[{"party_id":"`+party+`","lines":[{"description":"Work","unit_price_minor":10000}]}]}`).at("value.ids.0")
	p.ok("invoice__post", `{"id":"`+id+`"}`)
	return id
}

func TestBulkApproval(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.user"), r.person()
		id := r.postedInvoice(p)
		args := `{"csv":"invoice_id,amount\n` + id + `,30.00\n` + id + `,20.50"`
		r.contains(a.ok("payment__bulk_create", args+`}`).text, "approval_required")
		r.tally(a.ok("payment__bulk_create", args+`,"dry_run":true}`), "2=2+0+0")
		r.tally(a.refusedWith("payment__bulk_create", `{"csv":"Invoice,amount\ninv-2026-00001,60\n`+id+`,60"}`), "2=0+1+1")
		r.stored("m_payment", 0)

		step := r.stepOf("payment__bulk_create", args+`}`, "invoicing.user")
		stale, text := r.effectOf(step)
		r.contains(text, "Create 2 payment records", `"row_count":2`, `"30.00"`, `"20.50"`, "INV-2026-00001")
		p.ok("payment__create", `{"invoice_id":"`+id+`","amount_minor":100}`)
		_, err := r.runApproved(step, stale)
		if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != tool.ClassConflict {
			r.Errorf("after the invoice changed: %v", err)
		}
		effect, _ := r.effectOf(step)
		_, err = r.runApproved(step, effect)
		r.must(err)
		r.contains(p.ok("invoice__get", `{"id":"`+id+`"}`).text, `"due_minor":4850`)
	})
}

// BenchmarkBulkCreate prepares and commits 1,000 products, each time with new values.
func BenchmarkBulkCreate(b *testing.B) {
	for name, url := range map[string]string{"sqlite": "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db"), "postgres": storetest.Database(b)} {
		s := storetest.Open(b, store.Config{URL: url, SecretKey: strings.Repeat("5a", 32)})
		schematest.Install(b, s)
		catalog, err := business.New(s).Catalog(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		caller := tool.Caller{User: "owner", Groups: []string{"product.manager"}}
		var bulk *tool.Tool
		for _, t := range catalog.Tools {
			if t.Name == "product__bulk_create" {
				bulk = t.Tailor(caller)
			}
		}
		serial := 0
		for _, form := range []string{"rows", "csv"} {
			b.Run(name+"/"+form, func(b *testing.B) {
				for b.Loop() {
					rows, csv := make([]any, 1000), []byte("Name,SKU,List Price\n")
					for i := range rows {
						serial++
						rows[i] = map[string]any{"name": "Tea", "sku": fmt.Sprint(serial), "list_price_minor": json.Number("1850")}
						csv = fmt.Appendf(csv, "Tea,%d,18.50\n", serial)
					}
					args := map[string]any{form: map[string]any{"rows": rows, "csv": string(csv)}[form]}
					step, err := bulk.Prepare(b.Context(), tool.Call{Caller: caller, Args: args})
					var result tool.Result
					if err == nil {
						err = s.Write(b.Context(), func(tx *store.Tx) (err error) {
							result, err = step.Run(b.Context(), tool.Scope{Tx: tx})
							return err
						})
					}
					if err != nil || result.RowsAffected != 1000 {
						b.Fatalf("created %d: %v", result.RowsAffected, err)
					}
				}
			})
		}
	}
}
