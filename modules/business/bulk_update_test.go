package business_test

import (
	"bytes"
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

const bySKU = `"match_on":"sku","on_match":"update"`

// changes is tally with the updated rows: total, created, updated, skipped and failed.
func (r *rig) changes(a reply, want string) reply {
	r.Helper()
	if got := fmt.Sprint(a.at("value.total"), "=", a.at("value.created"), "+", a.at("value.updated"), "+", a.at("value.skipped"), "+", a.at("value.failed")); got != want {
		r.Errorf("the counts are %s, want %s: %.2000s", got, want, a.text)
	}
	return a
}

// values lists fields of every record, the oldest first.
func (c client) values(model string, fields ...string) string {
	list := c.ok(model+"__list", `{"limit":1000}`)
	var records []string
	for i := 0; list.at(fmt.Sprint("value.", i)) != "(missing)"; i++ {
		var cells []string
		for _, f := range fields {
			cells = append(cells, strings.NewReplacer("(missing)", "-", "null", "-").Replace(list.at(fmt.Sprint("value.", i, ".", f))))
		}
		records = append(records, strings.Join(cells, " "))
	}
	return strings.Join(records, ", ")
}

func (r *rig) same(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %s, want %s", got, want)
	}
}

func TestAPriceListUpdatesBySKU(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("product.manager"), r.person()
		products := func() string { return p.values("product", "sku", "name", "list_price_minor", "version") }
		chai := a.ok("product__bulk_create", `{"csv":"sku,name,List price\nA,Chai,18\nB,Tofu,5\nC,Miso,7"}`).at("value.ids.0")
		before := products()

		const list = `{` + bySKU + `,"csv":"SKU;List price;Name\nA;19,50\nB;5\nC;;Red miso\nD;1;Nori`
		failed := r.changes(a.refusedWith("product__bulk_create", list+`\nE;2\nA;3\nF;x;Kelp"}`, "nothing was created or changed"), "7=0+0+4+3")
		r.contains(failed.text, "required for a new record, and none has the row's `sku`", "is the same as in row 2")
		preview := r.changes(p.ok("product__bulk_create", list+`","dry_run":true}`), "4=1+2+1+0")
		r.same(preview.at("value.updates.rows"), `[["2","Chai","List price","18.00 EUR","19.50 EUR"],["4","Miso","Name","Miso","Red miso"]]`)
		r.same(products(), before)

		done := r.changes(a.ok("product__bulk_create", list+`","idempotency_key":"k"}`), "4=1+2+1+0")
		r.same(done.at("value.updated_ids.0"), chai)
		r.same(products(), "A Chai 1950 2, B Tofu 500 1, C Red miso 700 2, D Nori 100 1")
		r.changes(a.ok("product__bulk_create", list+`","idempotency_key":"k"}`), "4=1+2+1+0")
		r.lacks(r.changes(a.ok("product__bulk_create", list+`"}`), "4=0+0+4+0").text, "auditId")
		r.contains(p.ok("product__get", withID(chai, `,"history":true`)).text, "bulk_create", "1800", "1950")
		p.undone(done)
		r.same(p.values("product", "sku", "name", "list_price_minor"), "A Chai 1800, B Tofu 500, C Miso 700")

		rows := `{` + bySKU + `,"mode":"partial","rows":[{"sku":"A","name":"","list_price_minor":null,"tax_rate_bp":700},{"sku":"B","tax_rate_bp":-1}]}`
		r.changes(a.ok("product__bulk_create", rows), "2=0+1+0+1")
		r.same(p.values("product", "name", "list_price_minor", "tax_rate_bp"), "Chai 1800 700, Tofu 500 -, Miso 700 -")
		a.ok("product__create", `{"name":"Chai"}`)
		a.refusedWith("product__bulk_create", `{"match_on":"name","on_match":"update","csv":"name,sku\nChai,Z"}`, "matches 2 records")
		a.refusedWith("product__bulk_create", `{"match_on":"name","on_match":"update","csv":"name,sku\nTofu,C"}`, "must be unique")
		a.refusedWith("product__bulk_create", `{"on_match":"update","csv":"name\nTofu"}`, "match_on")
		a.refusedWith("product__bulk_create", `{`+bySKU+`,"csv":"name\nTofu"}`, "no column fills sku")
	})
}

func TestBulkUpdatesRespectFrozenRecords(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		r.postedInvoice(p)
		const byParty = `{"match_on":"party_id","on_match":"update","rows":[{"party_id":"acme gmbh",`
		p.refusedWith("invoice__bulk_create", byParty+`"due_date":"2031-01-01"}]}`, "frozen")
		p.refusedWith("invoice__bulk_create", byParty+`"lines":[]}]}`, "can't be changed by matching")
		const byLine = `{"match_on":"description","on_match":"update","mode":"partial","csv":"description,Unit price\nWork,1\nPlay,2"}`
		p.ok("invoice__bulk_create", `{"rows":[{"party_id":"Acme GmbH","lines":[{"description":"Play","unit_price_minor":5}]}]}`)
		r.contains(r.changes(p.ok("invoice_line__bulk_create", byLine), "2=0+1+0+1").text, "frozen")
		r.same(p.values("invoice", "total_minor"), "10000, 200")
	})
}

func TestBulkUpdatesConfirmNoGuess(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		id := p.ok("patient__create", `{"name":"Ada Quill","phone":"555-0100","diagnosis":"Flu"}`).at("value.id")
		update := func(cells string) reply {
			return a.call("patient__bulk_create", `{"match_on":"name","on_match":"update","rows":[{"name":"ADA QUILL",`+cells+`}]}`)
		}
		r.changes(update(`"phone":"`+a.ok("patient__get", withID(id, "")).at("value.phone")+`"`), "1=0+0+1+0")
		for _, guess := range []string{`"phone":"555-0100"`, `"diagnosis":"Flu"`, `"phone":"555-0199"`} {
			r.changes(update(guess), "1=0+1+0+0")
		}
		r.contains(update(`"insurance":"I-1"`).text, "approval_required")
		r.same(p.values("patient", "name", "phone", "insurance"), "Ada Quill 555-0199 -")
	})
}

// gear has a currency of its own, and parts have that of their gear.
const gear = `display = "name"
	on_create = { approval = true }
	field = [
		{ name = "name", class = "none", required = true }, { name = "sku", class = "none", unique = true },
		{ name = "currency", class = "none" }, { name = "price_minor", class = "none", kind = "money" },
		{ name = "weight", class = "none", kind = "decimal" }, { name = "duty_bp", class = "none", kind = "decimal" },
		{ name = "made", class = "none", kind = "date" }, { name = "sold", class = "none", kind = "bool" },
	]
	[[model]]
	name = "part"
	field = [{ name = "gear_id", class = "none", kind = "ref", to = "gear", parent = true }, { name = "cost_minor", class = "none", kind = "money" }]`

func (r *rig) installGear() {
	r.must(r.installKit("gear", "1.0.0", gear))
}

func (r *rig) conflicts(step tool.Step, effect tool.Effect) {
	r.Helper()
	_, err := r.runApproved(step, effect)
	if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != tool.ClassConflict {
		r.Errorf("the plan is not void: %v", err)
	}
}

func TestABulkUpdateIsHeldOnlyIfItCreates(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installGear()
		a, p := r.agent("kit.user"), r.person()
		id := p.ok("gear__create", `{"name":"Cog","sku":"A","price_minor":100}`).at("value.id")
		r.changes(a.ok("gear__bulk_create", `{`+bySKU+`,"csv":"sku,price\nA,2"}`), "1=0+1+0+0")
		const both = `{` + bySKU + `,"csv":"sku,price,name\nA,3\nB,4,Pin"}`
		r.contains(a.ok("gear__bulk_create", both).text, "approval_required")
		r.same(p.values("gear", "price_minor"), "200")

		step := r.stepOf("gear__bulk_create", both, "kit.user")
		stale, text := r.effectOf(step)
		r.contains(text, "Change 1 gear, and create 1", `"before":"2.00`, `"after":"3.00`, "Pin")
		p.ok("gear__update", withID(id, `,"name":"Wheel"`))
		r.conflicts(step, stale)
		effect, _ := r.effectOf(step)
		_, err := r.runApproved(step, effect)
		r.must(err)
		r.same(p.values("gear", "price_minor"), "300, 400")
	})
}

func TestImportUpdatesAllOrNothing(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		prices := func(rows, price int, more string) business.ImportRequest {
			csv := []byte("SKU,List price,Name\n")
			for i := range rows {
				csv = fmt.Appendf(csv, "T-%d,%d,Tea %d\n", i, price, i)
			}
			return business.ImportRequest{Operator: "(operator)", Model: "product", MatchOn: "sku", OnMatch: "update", CSV: strings.NewReader(string(csv) + more)}
		}
		first := r.imports(prices(1100, 1, ""), "1100=1100+0+0").IDs[0]
		r.contains(fmt.Sprint(r.imports(prices(1100, 2, "T-0,3\n"), "1101=0+1100+1").Errors), "line 1102", "row 2")
		dry := prices(1100, 2, "")
		dry.DryRun = true
		r.imports(dry, "1100=0+0+0")
		r.stored("m_product WHERE version = 1 AND list_price_minor = 100", 1100)

		r.same(fmt.Sprint(r.imports(prices(1101, 2, ""), "1101=1+0+0").Updated), "1100")
		r.stored("m_product WHERE list_price_minor = 200", 1101)
		r.contains(p.ok("product__get", withID(first, `,"history":true`)).text, "import", "100", "200")
		_, err := r.provider.Import(r.Context(), prices(50_001, 3, ""))
		r.contains(fmt.Sprint(err), "at most 50000 rows")
	})
}

// BenchmarkImportUpdate gives 50,000 products a new price.
func BenchmarkImportUpdate(b *testing.B) {
	const rows = 50_000
	for name, url := range map[string]string{"sqlite": "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db"), "postgres": storetest.Database(b)} {
		b.Run(name, func(b *testing.B) {
			s := storetest.Open(b, store.Config{URL: url, SecretKey: strings.Repeat("5a", 32)})
			schematest.Install(b, s)
			price := 0
			load := func() {
				price++
				csv := []byte("SKU,Name,List price\n")
				for i := range rows {
					csv = fmt.Appendf(csv, "T-%d,Tea %d,%d\n", i, i, price)
				}
				r, err := business.New(s).Import(b.Context(), business.ImportRequest{Model: "product", MatchOn: "sku", OnMatch: "update", CSV: bytes.NewReader(csv)})
				if err != nil || r.Created+r.Updated != rows {
					b.Fatalf("created %d and updated %d: %v", r.Created, r.Updated, err)
				}
			}
			for load(); b.Loop(); {
				load()
			}
		})
	}
}
