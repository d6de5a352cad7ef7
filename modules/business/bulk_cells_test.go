package business_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/gatehouse/gatehouse/modules/business"
)

func TestReferencesByKeyOrName(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		parties := p.ok("party__bulk_create", `{"csv":"name,email,phone\nÖlmühle,o@example.com,555\nTwin,a@example.com\nTWIN,b@example.com"}`)
		mill, twin := parties.at("value.ids.0"), parties.at("value.ids.2")
		a := r.agent("crm.user", "base.user")
		seen := a.ok("party__get", withID(mill, ""))
		cells := []string{"O\u0308LMÜHLE", strings.ToLower(mill), seen.at("value.name"), "B@example.com", "twin", "Nobody", "555", seen.at("value.phone")}
		report := r.tally(a.ok("lead__bulk_create", `{"mode":"partial","csv":"Title,Party\nx,`+strings.Join(cells, `\nx,`)+`"}`), "8=4+0+4")
		r.same(p.values("lead", "party_id"), strings.Join([]string{mill, mill, mill, twin}, ", "))
		r.contains(report.at("value.errors.0"), "is ambiguous, as more than one party has this name")
		r.contains(report.at("value.errors.1"), "matches no party by its id or name or email")
		r.same(report.at("value.errors.2.error"), report.at("value.errors.1.error"))
		r.lacks(report.text, "555", "Twin", "lmühle")

		p.ok("lead__bulk_create", `{"ignore_unknown":true,"csv":"Title,Party,party_id\nx,Twin,`+twin+`"}`)
		r.tally(p.ok("party__bulk_create", `{"match_on":"name","csv":"name\nO\u0308lmühle\nA B\nA\u00a0B"}`), "3=1+2+0")

		// One who can't read parties learns nothing of them.
		stranger := func(name string) string {
			return r.agent("crm.user").refusedWith("lead__bulk_create", `{"rows":[{"title":"x","party_id":"`+name+`"}]}`, "must be the id").at("value")
		}
		r.same(stranger("Ölmühle"), stranger("Nobody"))
		r.agent("crm.user").ok("lead__bulk_create", `{"rows":[{"title":"x","party_id":"`+mill+`"}]}`)

		p.ok("product__bulk_create", `{"csv":"name,sku,List price\nChai,1001,18\nTofu,ab,1\nMiso,AB,2\nNori,Chai,3"}`)
		order := func(product string) string {
			return `{"rows":[{"party_id":"ölmühle","lines":[{"product_id":` + product + `}]}]}`
		}
		for _, product := range []string{`1001`, `"AB"`, `"tofu"`} {
			p.ok("invoice__bulk_create", order(product))
		}
		r.same(p.values("invoice_line", "description"), "Chai, Miso, Tofu")
		p.refusedWith("invoice__bulk_create", order(`"Ab"`), "lines.0.product_id", "ambiguous")
		p.refusedWith("invoice__bulk_create", order(`"Chai"`), "has this name or sku")
	})
}

func TestAPlanIsVoidIfANameMeansAnotherRecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		first := p.ok("party__create", `{"name":"Acme"}`).at("value.id")
		step := r.stepOf("lead__bulk_create", `{"csv":"title,party\nRoof,Acme"}`, "crm.user", "base.user")
		effect, _ := r.effectOf(step)
		p.ok("party__update", withID(first, `,"name":"Other"`))
		p.ok("party__create", `{"name":"Acme"}`)
		r.conflicts(step, effect)
		r.stored("m_lead", 0)
	})
}

func TestAmountsInTheRowsCurrency(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installGear()
		p := r.person()
		r.tally(p.ok("gear__bulk_create", `{"csv":"name;sku;price;currency\nx;A;1500;jpy\nx;B;1.500;KWD\nx;C;¥1,500\nx;D;$18\nx;E;18 usd\nx;F;18\nx;G;¥18;CNY\nx;H;KWD2.5"}`), "8=8+0+0")
		r.same(p.values("gear", "price_minor", "currency"), "1500 JPY, 1500 KWD, 1500 JPY, 1800 -, 1800 USD, 1800 -, 1800 CNY, 2500 KWD")
		for row, want := range map[string]string{"¥1500;EUR": "is in JPY, which has other decimals", "€18;JPY": "is in EUR", "18 USD;EUR": "not the record's currency", "1.5;JPY": "has decimals"} {
			p.refusedWith("gear__bulk_create", `{"csv":"name;price;currency\nx;`+row+`"}`, want)
		}

		p.ok("gear__bulk_create", `{`+bySKU+`,"csv":"sku,price\nA,20\nB,20\nF,¥20"}`)
		r.contains(p.values("gear", "sku", "price_minor", "currency"), "A 20 JPY, B 20000 KWD", "F 20 JPY")
		p.ok("part__bulk_create", `{"csv":"gear,cost\nA,¥7\nB,7\nD,€7"}`)
		r.same(p.values("part", "cost_minor"), "7, 7000, 700")
		p.refusedWith("part__bulk_create", `{"csv":"gear,cost\nD,¥7"}`, "is in JPY")
		p.refusedWith("patient__bulk_create", `{"csv":"name,fee\nx,¥1500"}`, "is in JPY")

		for _, want := range []string{"1=1+0+0", "1=0+1+0"} {
			r.tally(p.ok("gear__bulk_create", `{"match_on":"weight","csv":"name;weight\nx;1,5"}`), want)
		}
		r.tally(p.ok("gear__bulk_create", `{"duplicates":"skip_identical","csv":"name;weight\nx;1.50"}`), "1=0+1+0")

		p.ok("own_company__update", `{"currency":"JPY"}`)
		p.ok("patient__bulk_create", `{"csv":"name,fee\nx,¥1500"}`)
		r.same(p.values("patient", "fee_minor"), "1500")
		p.ok("party__create", `{"name":"Acme"}`)
		p.ok("invoice__bulk_create", `{"csv":"party,currency\nAcme,\nAcme,EUR"}`)
		invoices := strings.Split(p.values("invoice", "id"), ", ")
		p.ok("invoice_line__bulk_create", `{"csv":"invoice;description;quantity;Unit price;Tax rate\n`+invoices[0]+`;x;1,5;80;8,875 %\n`+invoices[1]+`;x;1;80;19"}`)
		r.same(p.values("invoice_line", "amount_minor", "tax_rate_bp"), "120 887.5, 8000 1900")

		_, err := r.provider.Import(r.Context(), business.ImportRequest{Model: "gear", CSV: strings.NewReader("name,price\nStaged,€15\n")})
		r.must(err)
		r.contains(p.values("gear", "name", "price_minor", "currency"), "Staged 1500 EUR")
	})
}

func TestASignMustFitAChosenCurrency(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installGear()
		p := r.person()
		for _, sign := range []string{"€", "$", "£"} {
			p.ok("product__bulk_create", `{"csv":"name,List Price\nx,`+sign+`18"}`)
			p.ok("patient__bulk_create", `{"csv":"name,fee\nx,`+sign+`18"}`)
		}
		r.same(p.values("product", "list_price_minor", "currency"), "1800 -, 1800 -, 1800 -")
		p.ok("gear__bulk_create", `{"csv":"name,sku,price,currency\nx,A,$18,USD\nx,B,$18,CAD"}`)
		p.refusedWith("gear__bulk_create", `{`+bySKU+`,"csv":"sku,price\nA,€12"}`, "is in EUR")
		p.refusedWith("gear__bulk_create", `{"csv":"name,price,currency\nx,$18,GBP"}`, "is in USD")
		p.refusedWith("part__bulk_create", `{"csv":"gear,cost\nA,£7"}`, "is in GBP")

		p.ok("own_company__update", `{"currency":"EUR"}`)
		p.ok("gear__bulk_create", `{"csv":"name,price\nx,£18\nx,€18\nx,$18"}`)
		r.same(p.values("gear", "price_minor", "currency"), "1800 USD, 1800 CAD, 1800 GBP, 1800 -, 1800 USD")
		p.refusedWith("gear__bulk_create", `{"csv":"name,price\nx,₡18"}`, "has a sign that is not")
		p.refusedWith("patient__bulk_create", `{"csv":"name,fee\nx,£18"}`, "is in GBP")
	})
}

func TestACurrencyColumnAsPeopleFillIt(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		const header = `"csv":"name,sku,List Price,Currency\nx,A,18,cad\nx,,18,`
		p.ok("product__bulk_create", `{"ignore_unknown":true,`+header+strings.Join([]string{"€", "Euros", "$", "U.S. Dollar", "yen", "CHF (Fr.)"}, `\nx,,18,`)+`"}`)
		p.ok("product__bulk_create", `{`+bySKU+`,"csv":"sku,List Price,Currency\nA,19,$"}`)
		p.ok("own_company__update", `{"currency":"AUD"}`)
		p.ok("product__bulk_create", `{"csv":"name,List Price,Currency\nx,18,dollars"}`)
		r.same(p.values("product", "list_price_minor", "currency"), "1900 CAD, 1800 EUR, 1800 EUR, 1800 USD, 1800 USD, 18 JPY, 1800 CHF, 1800 AUD")
		p.refusedWith("product__bulk_create", `{`+header+`kr"}`, "leave the column out with null")
		r.installGear()
		p.ok("gear__bulk_create", `{"csv":"name,price,currency\nx,€18,Taler"}`)
		r.same(p.values("gear", "price_minor", "currency"), "1800 Taler")
	})
}

func TestAnUpdateFindsItsKeyInAnotherCase(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		p.ok("product__bulk_create", `{"csv":"sku,name\nT-1,a\nab,b\nAB,c"}`)
		update := func(rows string) string { return `{` + bySKU + `,"csv":"sku,name\n` + rows + `"}` }
		r.changes(p.ok("product__bulk_create", update(`t-1,d\nAB,e\nab,f`)), "3=0+3+0+0")
		p.refusedWith("product__bulk_create", update(`Ab,x`), "matches 2 records")
		p.refusedWith("product__bulk_create", update(`T-1,x\nt-1,y`), "same as in row 2")
		p.refusedWith("product__bulk_create", update(`N-1,x\nn-1,y`), "same as in row 2")
		p.ok("product__bulk_create", `{"match_on":"sku","csv":"sku,name\nt-1,g"}`)
		r.same(p.values("product", "sku", "name"), "T-1 d, ab f, AB e, t-1 g")

		p.ok("party__bulk_create", `{"csv":"name\nTwin\nTWIN"}`)
		p.ok("party__bulk_create", `{"match_on":"name","on_match":"update","csv":"name,city\nTWIN,Oslo"}`)
		r.same(p.values("party", "name", "city"), "Twin -, TWIN Oslo")
	})
}

func TestAWorkbookThroughTheTool(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installGear()
		book := excelize.NewFile()
		r.must(book.SetSheetRow("Sheet1", "B2", &[]any{"Name", "Price", "Weight", "Duty", "SKU"}))
		r.must(book.SetSheetRow("Sheet1", "B3", &[]any{1.234, 1500, 1.234, 0.005, 4006381333931}))
		for cell, format := range map[string]string{"C3": `"¥"#,##0`, "E3": "0%", "D3": `0" kg"`, "F3": `00000000\-000000`} {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			r.must(err)
			r.must(book.SetCellStyle("Sheet1", cell, cell, style))
		}
		content, err := book.WriteToBuffer()
		r.must(err)
		args := fmt.Sprintf(`{"xlsx":%q}`, base64.StdEncoding.EncodeToString(content.Bytes()))
		p := r.person()
		p.ok("gear__bulk_create", args)
		r.same(p.values("gear", "name", "price_minor", "currency", "weight", "duty_bp", "sku"), "1.234 1500 JPY 1.234 50 04006381-333931")
		p.refusedWith("gear__bulk_create", `{"xlsx":"%"}`, "base64")
	})
}
