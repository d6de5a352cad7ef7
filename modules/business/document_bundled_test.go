package business_test

import (
	"testing"
)

const printedLines = `[
	{"description":"Workshop on site, with preparation and a written summary for the whole team","quantity":1.5,"unit_price_minor":8000,"tax_rate_bp":1900},
	{"description":"Handbook","quantity":12,"unit_price_minor":2499,"tax_rate_bp":700,"discount_bp":1250},
	{"description":"Licence","unit_price_minor":100000,"tax_rate_bp":887.5}]`

// customerOfACompany fills in the company, and gives a new customer's id.
func (c client) customerOfACompany() string {
	c.ok("own_company__update", `{"name":"Example Tools Ltd","address":"1 Mill Lane","city":"Leeds","country":"United Kingdom",
		"email":"office@example.com","tax_id":"GB123456789","bank_account":"IBAN GB00 TEST 0000 0000 0000 00"}`)
	return c.ok("party__create", `{"name":"株式会社やまだ","address":"千代田区丸の内1-1","country":"Japan","tax_id":"T123"}`).at("value.id")
}

func TestAnInvoiceIsPrintedAsItWasPosted(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		party := p.customerOfACompany()
		id := p.ok("invoice__create", `{"party_id":"`+party+`","issue_date":"2025-03-04","customer_note":"Thank you for your order.","lines":`+printedLines+`}`).at("value.id")
		figures := []string{
			"1.5 80.00 19% 120.00", "Handbook 12 24.99 12.5% 7% 262.40", "Licence 1 1,000.00 8.875% 1,000.00",
			"7% 262.40 18.37 8.875% 1,000.00 88.75 19% 120.00 22.80 Net 1,382.40 EUR Tax 129.92 EUR Total 1,512.32 EUR",
			"Example Tools Ltd", "Tax number: GB123456789", "株式会社やまだ", "Tax number: T123", "Please pay to IBAN GB00 TEST",
		}
		r.contains(p.printed("invoice", id), append(figures, "Invoice DRAFT Page 1 of 1")...)

		p.ok("invoice__post", `{"id":"`+id+`"}`)
		p.ok("invoice__record_payment", `{"id":"`+id+`","amount_minor":50000}`)
		p.ok("party__update", `{"id":"`+party+`","name":"Later name","city":"Later city"}`)
		p.ok("own_company__update", `{"name":"Later company","bank_account":"Later account"}`)
		text := r.personWith("invoicing.user").printed("invoice", id)
		r.contains(text, append(figures, "Invoice INV-2025-00001 Page 1 of 1", "Due date 3 Apr 2025", "Paid 500.00 EUR Still due 1,012.32 EUR")...)
		r.lacks(text, "Later", "DRAFT", "INCOMPLETE")

		p.ok("invoice__credit", `{"id":"`+id+`"}`)
		note := p.ok("invoice__list", `{"filter":[{"field":"credit_for_id","op":"eq","value":"`+id+`"}]}`).at("value.0.id")
		text = p.printed("invoice", note)
		r.contains(text, "Credit note", "Credits invoice INV-2025-00001", "Total -1,512.32 EUR")
		r.lacks(text, "Please pay", "Due date")
	})
}

func TestAQuoteIsPrintedUntilItIsAnOrder(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		id := p.ok("sale_order__create", `{"party_id":"`+p.customerOfACompany()+`","currency":"KWD","valid_until":"2031-01-31",
			"lines":[{"description":"خدمات استشارية","quantity":2,"unit_price_minor":1500}]}`).at("value.id")
		text := p.printed("sale_order", id)
		r.contains(text, "Quote", "office@example.com", "Valid until 31 Jan 2031", "Total 3.000 KWD")
		r.lacks(text, "Discount", "DRAFT")
		p.ok("sale_order__confirm", `{"id":"`+id+`"}`)
		r.contains(p.printed("sale_order", id), "Order confirmation")
	})
}
