package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAmountsAreShownAndTypedInTheirCurrency(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	invoice := func(currency, price string, more ...string) page {
		return o.ada.open("/records/invoice/new").save(append([]string{
			"f.party_id", o.acme, "f.currency", currency, "lines.0.description", "Tea", "lines.0.unit_price_minor", price,
		}, more...)...)
	}
	stored := func(p page) doc {
		return o.rest.run("invoice/get", object{"id": strings.TrimPrefix(p.address.Path, "/records/invoice/")})
	}
	for _, c := range [][3]string{
		{"JPY", "1,500", "1,500 JPY"}, {"JPY", "¥1500", "1,500 JPY"}, {"KWD", "1.500", "1.500 KWD"}, {"EUR", "15,00 eur", "15.00 EUR"}, {"", "15", "15.00 EUR"},
		{"jpy", "1500", "1,500 JPY"},
	} {
		stored(invoice(c[0], c[1]).says("Total "+c[2], "Tea 1 "+c[2], "Unit price "+c[2])).want("total_minor", 1500)
	}
	for price, why := range map[string]string{"15.50": "its currency has none", "€15": "another currency than JPY"} {
		wantList(t, invoice("JPY", price).is(400).says(why).marked(), "lines.0.unit_price_minor")
	}
	for _, quantity := range []string{"1.000", "1,000", "2.500"} {
		wantList(t, invoice("EUR", "1", "lines.0.quantity", quantity).is(400).says("is ambiguous").marked(), "lines.0.quantity")
	}
	stored(o.ada.open(invoice("EUR", "1", "lines.0.quantity", "1.125").address.Path+"/edit").save("lines.0.description", "Chai")).want("lines.0.quantity", 1.125)
	o.ada.open("/records/invoice").says("1,500 JPY", "1.500 KWD", "15.00 EUR")
	o.ada.open("/records/invoice_line").says("1,500 JPY", "1.500 KWD", "15.00 EUR")

	taxed := invoice("USD", "1000", "lines.0.quantity", "1,5", "lines.0.tax_rate_bp", "8.875", "lines.0.discount_bp", "10 %").says("Tea 1.5 1,000.00 USD 10% 8.875% 1,350.00 USD")
	stored(taxed).want("lines.0.quantity", 1.5).want("lines.0.tax_rate_bp", 887.5).want("lines.0.discount_bp", 1000)
	wantList(t, o.ada.open(taxed.address.Path+"/edit").offers("lines.0.tax_rate_bp"), "8.875")

	// A payment and a line take the currency of the invoice that they name.
	yen := invoice("JPY", "1500")
	id := stored(yen).text("id")
	o.ada.open("/records/invoice_line/new").save("f.invoice_id", id, "f.unit_price_minor", "200").says("Unit price 200 JPY")
	o.rest.run("invoice/post", object{"id": id})
	o.ada.open("/records/payment/new").save("f.invoice_id", id, "f.amount_minor", "700").says("Amount 700 JPY")
	stored(yen).want("due_minor", 1000)
}

func TestAnotherCurrencyKeepsTheFigures(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	id, path := o.draft()
	edit := func() page { return o.ada.open(path + "/edit") }
	stale := edit()
	edit().save("f.currency", "JPY").says("Chai 1 18 JPY", "Tofu 1 5 JPY", "Unit price 18.00 EUR → 18 JPY")
	o.rest.run("invoice/get", object{"id": id}).want("net_minor", 23)

	conflict := stale.save("lines.0.unit_price_minor", "20").is(409).says("was typed in EUR, but someone else has changed the currency to JPY")
	wantList(t, conflict.offers("lines.1.unit_price_minor"), "5")
	conflict.save().says("Chai 1 20 JPY", "Tofu 1 5 JPY")

	edit().form("Add a line").set("f.currency", "KWD").submit().save("lines.1.unit_price_minor", "1.5").says("Chai 1 20.000 KWD", "Tofu 1 1.500 KWD")
	wantList(t, edit().save("f.currency", "JPY").is(400).says("its currency has none").marked(), "lines.1.unit_price_minor")

	// The form of a line alone has no version of its invoice to go by.
	line := o.ada.open("/records/invoice_line/" + o.rest.run("invoice/get", object{"id": id}).text("lines.0.id") + "/edit")
	o.rest.run("invoice/update", object{"id": id, "currency": "USD"})
	line.save("f.unit_price_minor", "21").says("was typed in KWD").save().says("Unit price 21.00 USD")

	for i := range 20 {
		o.rest.run("invoice/update", object{"id": id, "customer_note": fmt.Sprint(i)})
	}
	o.ada.open(o.ada.open(path).hrefOf("Show older changes")).says("Unit price 18.00 EUR → 18 JPY", "20 JPY → 20.000 KWD")
}

func TestAnExportOfAmountsImportsUnchanged(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	for _, currency := range []string{"JPY", "KWD", "EUR"} {
		o.create("product", object{"name": currency, "currency": currency, "list_price_minor": 1500, "tax_rate_bp": 112.5})
		o.create("invoice", object{"party_id": o.acme, "currency": currency, "lines": []object{
			{"description": currency, "quantity": -1.125, "unit_price_minor": 1500, "tax_rate_bp": 887.5, "discount_bp": 50},
		}})
	}
	for _, model := range []string{"invoice_line", "product"} {
		export := func() (file string, rows []string) {
			file = o.ada.open("/records/" + model + "/export").is(200).body
			for row := range strings.Lines(file) {
				_, rest, _ := strings.Cut(row, ",") // the ids are new
				rows = append(rows, rest)
			}
			return file, rows
		}
		file, before := export()
		wantWords(t, file, ",1500,", ",1.500,", ",15.00,")
		o.rest.run(model+"/delete", object{"ids": o.rest.run(model+"/list", object{}).each("id")})
		o.ada.open("/records/" + model + "/import").upload(file).form("Import").set("header").submit().says("Imported")
		_, after := export()
		wantList(t, after, strings.Join(before, " "))
	}
}

func TestAnAmountWhoseCurrencyIsUnknownIsNotGuessedAt(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), `module = { id = "fleet", version = "1.0.0", name = "Fees", dependencies = { invoicing = "^1" } }
[[model]]
name = "fee"
read_group = "fleet.user"
write_group = "fleet.user"
field = [
  { name = "invoice_id", class = "none", kind = "ref", to = "invoice", required = true },
  { name = "amount_minor", class = "none", kind = "money", currency = "invoice_id.currency" },
]
[[model]]
name = "toll"
read_group = "fleet.user"
write_group = "fleet.user"
field = [
  { name = "road", class = "none" },
  { name = "currency", class = "none", default_from = "road == 'Tomei' ? 'JPY' : 'EUR'" },
  { name = "price_minor", class = "none", kind = "money" },
  { name = "rate_bp", class = "none", kind = "number" },
]
[[model]]
name = "fine"
read_group = "fleet.user"
write_group = "fleet.user"
field = [
  { name = "place", class = "none" },
  { name = "currency", class = "none", computed = "place == 'Kyoto' ? 'JPY' : 'EUR'" },
  { name = "price_minor", class = "none", kind = "money" },
]`)
	path := "/records/fee/" + o.create("fee", object{"invoice_id": o.create("invoice", object{"party_id": o.acme, "currency": "JPY"}), "amount_minor": 1500})
	o.person("bob", "fleet.user")
	bob := o.srv.visitor().open(path).signIn("bob").says("Amount 1,500 smallest units").lacks("JPY", "EUR").visitor
	bob.open(path+"/edit").save("f.amount_minor", "16.50").is(400).save("f.amount_minor", "1600").is(200)
	o.ada.open(path).says("Amount 1,600 JPY")
	wantWords(t, bob.open("/records/fee/export").body, "amount_minor", ",1600")

	// Where only a rule knows the default, the form names a currency, and saves that.
	toll := o.ada.open("/records/toll/new")
	wantList(t, toll.offers("f.currency"), "EUR")
	toll.save("f.road", "Tomei", "f.currency", "", "f.price_minor", "15", "f.rate_bp", "8.875").is(400).says("Rate takes at most two decimals").
		save("f.rate_bp", "19").says("Price 15.00 EUR", "Rate 19%")

	fine := o.ada.open("/records/fine/new").says("smallest units").save("f.place", "Kyoto", "f.price_minor", "900").says("Price 900 JPY")
	o.ada.open(fine.address.Path+"/edit").save("f.price_minor", "1,000").says("Price 1,000 JPY")
}
