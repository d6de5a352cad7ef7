package business_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business"
)

func TestBulkWarnsOfDuplicates(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		id := p.ok("party__create", `{"name":"Ölmühle","city":"Bonn","email":"a@example.com"}`).at("value.id")
		const sheet = `"csv":"name,city,email\nÖLMÜHLE,bonn,\n\nÖlmühle,Ulm,\nOther,,A@example.com\nNew,Kiel,\nnew,Kiel,\nNew,Jena,"`
		warned := r.tally(p.ok("party__bulk_create", `{`+sheet+`,"dry_run":true}`), "6=6+0+0")
		for i, want := range []string{
			`{"id":"` + id + `","line":2,"looks_like":"identical","row":1,"sheet_row":2,"skipped":false}`,
			`{"field":"name","id":"` + id + `","line":4,"looks_like":"similar","row":2,"sheet_row":4,"skipped":false}`,
			`{"field":"email","id":"` + id + `","line":5,"looks_like":"similar","row":3,"sheet_row":5,"skipped":false}`,
			`{"earlier_row":6,"line":7,"looks_like":"identical","row":5,"sheet_row":7,"skipped":false}`,
			`{"earlier_row":6,"field":"name","line":8,"looks_like":"similar","row":6,"sheet_row":8,"skipped":false}`,
		} {
			r.contains(warned.at(fmt.Sprint("value.warnings.", i)), want)
		}
		r.tally(p.ok("party__bulk_create", `{`+sheet+`,"dry_run":true,"duplicates":"skip_similar"}`), "6=1+5+0")
		r.tally(p.ok("party__bulk_create", `{`+sheet+`,"dry_run":true,"duplicates":"skip_similar","keep_rows":[4,8]}`), "6=3+3+0")
		r.tally(p.ok("party__bulk_create", `{`+sheet+`,"duplicates":"skip_identical"}`), "6=4+2+0")
		r.tally(p.ok("party__bulk_create", `{`+sheet+`,"duplicates":"skip_identical"}`), "6=0+6+0")

		// A row is no duplicate of one that is refused.
		r.tally(p.ok("product__bulk_create", `{"duplicates":"skip_similar","mode":"partial","csv":"name,tax_rate_bp\na,-1\na,1\na,2"}`), "3=1+1+1")

		// A payment has no name, and a lead's counts only for the same party.
		payment := `{"duplicates":"skip_identical","csv":"invoice_id,amount\n` + r.postedInvoice(p) + `,%s"}`
		for _, c := range [][2]string{{"30", "1=1+0+0"}, {"30.00", "1=0+1+0"}, {"20", "1=1+0+0"}} {
			r.tally(p.ok("payment__bulk_create", fmt.Sprintf(payment, c[0])), c[1])
		}
		r.tally(p.ok("lead__bulk_create", `{"duplicates":"skip_similar","rows":[{"title":"Roof"},{"title":"Roof","party_id":"`+id+`"},{"title":"roof"}]}`), "3=2+1+0")
	})
}

func TestAWarningConfirmsNoHiddenValue(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.person().ok("patient__create", `{"name":"Ada Quill","phone":"555-0100","diagnosis":"flu"}`)
		for _, c := range [][3]string{{"phone", "555-0100", "555-0199"}, {"diagnosis", "flu", "gout"}} {
			guess := func(value string) string {
				return r.agent("clinic.user").ok("patient__bulk_create", `{"dry_run":true,"duplicates":"skip_identical","csv":"name,`+c[0]+`\nAda Quill,`+value+`"}`).text
			}
			if right, wrong := guess(c[1]), guess(c[2]); right != wrong || !strings.Contains(right, "similar") {
				r.Errorf("a right guess gives %s, and a wrong one %s", right, wrong)
			}
		}
	})
}

func TestBulkHeaderRowAndColumnsInOrder(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("base.user")
		const sheet = `"csv":"sep=;\nKunden\nText;Text;;Umsatz\n\"A\nB\";Bonn;DE;1\n;Ulm;DE;2"`
		a.refusedWith("party__bulk_create", `{`+sheet+`}`, "if line 3 (row 2 in a spreadsheet) is one")
		a.refusedWith("party__bulk_create", `{`+sheet+`,"header_row":2,"column_fields":["name"]}`, "has 4 columns")
		a.refusedWith("party__bulk_create", `{`+sheet+`,"columns":{"Text":"name"},"column_fields":["name"]}`, "either")
		report := r.tally(a.ok("party__bulk_create", `{`+sheet+`,"header_row":2,"column_fields":["name","city","country",""],"mode":"partial"}`), "2=1+0+1")
		r.contains(report.at("value.errors.0"), `"line":6,"row":2,"sheet_row":4`)
		r.contains(report.at("value.failed_rows"), "[4]")
		r.contains(a.ok("party__list", `{}`).text, `"city":"Bonn"`, `"country":"DE"`)
	})
}

func TestImportFindsDuplicatesAcrossBatches(t *testing.T) {
	eachRig(t, func(r *rig) {
		file := "name\n"
		for i := range 1100 {
			file += fmt.Sprintln("Firm", i%1050)
		}
		run := func(duplicates string, dryRun bool) business.Report {
			report, err := business.New(r.store).Import(r.Context(), business.ImportRequest{Model: "party", CSV: strings.NewReader(file), Duplicates: duplicates, DryRun: dryRun})
			r.must(err)
			return report
		}
		first := run("skip_identical", false)
		r.contains(fmt.Sprint(first.Created, first.Warnings[0]), "1050 line 1052: has the same values as an earlier row, and is skipped")
		r.contains(fmt.Sprint(run("", true).Notes), "are not skipped: 1000.", "Only the first 1000 rows")
		r.stored("m_party", 1050)
	})
}
