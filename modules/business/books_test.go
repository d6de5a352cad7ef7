package business_test

import (
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

func (r *rig) registry() *registry.Registry {
	return registry.New(r.store, map[string]registry.Host{"business": business.Installer{}})
}

func (r *rig) install(sources ...registry.Source) {
	r.Helper()
	for _, source := range sources {
		_, err := r.registry().Install(r.Context(), identity.Operator, source)
		r.must(err)
	}
}

// The clock of a rig starts at midnight on 1 January 2026, in UTC.
func TestPostingKeepsTheBooksTrue(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		const work = `"lines":[{"description":"Work","unit_price_minor":100}]}`
		r.play(
			move{by: p, tool: "own_company__update", args: `{"time_zone":"Mars/Olympus"}`, refused: is("time zone")},
			move{by: p, tool: "own_company__update", args: `{"name":"Seller","currency":"USD","time_zone":"America/New_York"}`},
			move{by: p, tool: "party__create", args: `{"name":"Acme","city":"Ulm"}`, keep: "acme=value.id"},
			move{by: p, tool: "party__create", args: `{"name":"Other"}`, keep: "other=value.id"},
			move{by: p, tool: "product__create", args: `{"name":"Tea","list_price_minor":-1}`, refused: is("can't be negative")},
			move{by: p, tool: "product__create", args: `{"name":"Tea","list_price_minor":1500,"currency":"JPY"}`, keep: "tea=value.id"},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","lines":[{"product_id":"$tea"}]}`, refused: is("unit_price_minor", "required")},
			move{by: p, tool: "product__create", args: `{"name":"Mug","list_price_minor":800}`, keep: "mug=value.id"},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","currency":"JPY","lines":[{"product_id":"$mug"}]}`, refused: is("unit_price_minor", "required")},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","currency":"JPY","lines":[{"product_id":"$tea"}]}`, want: is("value.total_minor=1500")},

			move{by: p, tool: "invoice__create", keep: "first=value.id", args: `{"party_id":"$acme","lines":[
				{"quantity":1.5,"unit_price_minor":8000},{"quantity":2.0,"unit_price_minor":50000,"tax_rate_bp":887.5},{"quantity":3,"unit_price_minor":333,"discount_bp":1250}]}`,
				want: is("value.currency=USD", "value.lines.0.quantity=1.5", "value.lines.0.amount_minor=12000", "value.lines.1.quantity=2", "value.lines.2.amount_minor=874", "value.tax_minor=8875")},
			// In New York it is still the old year.
			move{by: p, tool: "invoice__post", args: `{"id":"$first"}`, want: is("value.number=INV-2025-00001", "value.issue_date=2025-12-31")},
			move{by: p, tool: "party__update", args: `{"id":"$acme","name":"Apex","city":"Bonn"}`},
			move{by: p, tool: "own_company__update", args: `{"name":"Renamed"}`},
			move{by: p, tool: "invoice__get", args: `{"id":"$first"}`, want: is("value.addressee_name=Acme", "value.addressee_city=Ulm", "value.seller_name=Seller")},

			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","issue_date":"2024-12-31","due_date":"2024-12-30",` + work, keep: "old=value.id"},
			move{by: p, tool: "invoice__post", args: `{"id":"$old"}`, refused: is("`due_date` can't be before")},
			move{by: p, tool: "sale_order__create", args: `{"party_id":"$other"}`, keep: "order=value.id"},
			move{by: p, tool: "invoice__update", args: `{"id":"$old","due_date":"2024-12-31","sale_order_id":"$order"}`},
			move{by: p, tool: "invoice__post", args: `{"id":"$old"}`, refused: is("`sale_order_id` must be an order of the invoice's customer")},
			move{by: p, tool: "invoice__update", args: `{"id":"$old","sale_order_id":null}`},
			move{by: p, tool: "own_company__update", args: `{"lock_date":"2024-12-31"}`},
			move{by: p, tool: "invoice__post", args: `{"id":"$old"}`, refused: is("closed period")},
			move{by: p, tool: "payment__create", args: `{"invoice_id":"$first","amount_minor":1,"date":"2024-12-31"}`, refused: is("closed period")},
			move{by: p, tool: "invoice__credit", args: `{"id":"$first","date":"2024-12-31"}`, refused: is("closed period")},
			move{by: p, tool: "own_company__update", args: `{"lock_date":"2024-12-30"}`},
			move{by: p, tool: "invoice__credit", args: `{"id":"$first","date":"2025-03-01"}`, refused: is("before the date of the invoice")},
			move{by: p, tool: "invoice__post", args: `{"id":"$old"}`, want: is("value.number=INV-2024-00001")},

			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","lines":[{"unit_price_minor":100,"discount_bp":10000}]}`, keep: "free=value.id"},
			move{by: p, tool: "invoice__post", args: `{"id":"$free"}`, want: is("value.state=paid", "value.number=INV-2025-00002")},

			move{by: p, tool: "lead__create", args: `{"title":"Deal","party_id":"$acme"}`, keep: "lead=value.id"},
			move{by: p, tool: "lead__make_order", args: `{"id":"$lead"}`, refused: is("only a won lead")},
			move{by: p, tool: "lead__mark_won", args: `{"id":"$lead"}`},
			move{by: p, tool: "lead__make_order", args: `{"id":"$lead"}`, keep: "order=created.0.id"},
			move{by: p, tool: "sale_order__get", args: `{"id":"$order"}`, want: is("value.party_id=$acme", "value.lead_id=$lead", "value.order_date=2025-12-31")},
		)
	})
}

// The day in UTC turns while the plan waits, and the company's day does not.
func TestAPlanFollowsTheCompanysDay(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager"), r.person()
		p.ok("own_company__update", `{"time_zone":"Asia/Tokyo"}`)
		id := p.ok("invoice__create", `{"party_id":"`+p.ok("party__create", `{"name":"Acme"}`).at("value.id")+`","lines":[{"unit_price_minor":1}]}`).at("value.id")
		r.clock.Advance(16 * time.Hour)
		plan := a.ok("invoice__post", withID(id, ""))
		r.clock.Advance(34 * time.Hour)
		p = r.person()
		r.want(p.approve(plan), "status=approved")
		r.want(p.ok("invoice__get", withID(id, "")), "value.issue_date=2026-01-03", "value.due_date=2026-02-02")
	})
}

func TestCreditsRefundsAndReversals(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		note := func(lines string) move {
			return move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","credit_for_id":"$sale","lines":[` + lines + `]}`, keep: "note=value.id"}
		}
		sale := func(want ...string) move {
			return move{by: p, tool: "invoice__get", args: `{"id":"$sale"}`, want: want}
		}
		r.play(
			move{by: p, tool: "party__create", args: `{"name":"Acme"}`, keep: "acme=value.id"},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","lines":[{"quantity":10,"unit_price_minor":100}]}`, keep: "sale=value.id"},
			note(`{"quantity":-1,"unit_price_minor":100}`),
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`, refused: is("must be a posted or paid invoice")},
			move{by: p, tool: "invoice__post", args: `{"id":"$sale"}`},
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`, want: is("value.due_minor=0")},
			sale("value.due_minor=900", "value.state=posted", "value.credited=false"),
			move{by: p, tool: "invoice__credit", args: `{"id":"$sale"}`, refused: is("use draft_credit")},

			move{by: p, tool: "invoice__record_payment", args: `{"id":"$sale","amount_minor":901}`, refused: is("`amount_minor` must be above zero, and at most")},
			move{by: p, tool: "invoice__record_payment", args: `{"id":"$sale"}`, want: is("value.state=paid"), keep: "wrong=created.0.id"},
			move{by: p, tool: "payment__reverse", args: `{"id":"$wrong","date":"2025-12-31"}`, refused: is("before the payment's")},
			move{by: p, tool: "payment__reverse", args: `{"id":"$wrong"}`, keep: "reversal=created.0.id"},
			move{by: p, tool: "payment__reverse", args: `{"id":"$wrong"}`, refused: is("already reversed")},
			move{by: p, tool: "payment__reverse", args: `{"id":"$reversal"}`, refused: is("itself a reversal")},
			sale("value.due_minor=900", "value.state=posted"),
			move{by: p, tool: "payment__create", args: `{"invoice_id":"$sale","amount_minor":-1}`, refused: is("above zero")},
			move{by: p, tool: "invoice__record_payment", args: `{"id":"$sale","amount_minor":700}`},

			note(`{"quantity":1,"unit_price_minor":100}`),
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`, refused: is("must total below zero")},
			move{by: p, tool: "invoice__draft_credit", args: `{"id":"$sale"}`, keep: "note=created.0.id"},
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`, refused: is("more than is left")},
			move{by: p, tool: "invoice__update", args: `{"id":"$note","lines":[{"quantity":-5,"unit_price_minor":100}]}`},
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`, want: is("value.due_minor=-300")},
			sale("value.due_minor=0", "value.state=paid", "value.credit_notes_minor=600"),
			move{by: p, tool: "payment__create", args: `{"invoice_id":"$note","amount_minor":-301}`, refused: is("more than is due")},
			move{by: p, tool: "invoice__refund", args: `{"id":"$sale"}`, refused: is("only a posted credit note")},
			move{by: p, tool: "invoice__refund", args: `{"id":"$note"}`, want: is("value.due_minor=0", "value.state=paid")},
			move{by: p, tool: "payment__search", args: `{"aggregate":{"measures":[{"op":"sum","field":"amount_minor"}]}}`, want: is("groups.0.sum_amount_minor=400")},

			// 19 of tax on the whole, and 10 on each half.
			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","lines":[{"quantity":2,"unit_price_minor":50,"tax_rate_bp":1900}]}`, keep: "sale=value.id"},
			move{by: p, tool: "invoice__post", args: `{"id":"$sale"}`},
			note(`{"quantity":-1,"unit_price_minor":50,"tax_rate_bp":1900}`),
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`},
			note(`{"quantity":-1,"unit_price_minor":50,"tax_rate_bp":1900}`),
			move{by: p, tool: "invoice__post", args: `{"id":"$note"}`},
			sale("value.due_minor=0", "value.credited=true"),

			move{by: p, tool: "invoice__set_off", args: `{"id":"$note","against_id":"$sale"}`, refused: is("must be an open invoice")},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$acme","lines":[{"unit_price_minor":50}]}`, keep: "sale=value.id"},
			move{by: p, tool: "invoice__post", args: `{"id":"$sale"}`},
			move{by: p, tool: "invoice__set_off", args: `{"id":"$note","against_id":"$sale"}`, want: is("value.state=paid")},
			sale("value.due_minor=49"),
		)
	})
}

func TestBuyingAndDeliveringInParts(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.install(registry.Source{Name: "purchase"}, registry.Source{Name: "sales_stock"})
		p := r.person()
		stock := func(units string) move {
			return move{by: p, tool: "stock_item__get", args: `{"id":"$item"}`, want: is("value.on_hand=" + units)}
		}
		r.play(
			move{by: p, tool: "party__create", args: `{"name":"Acme"}`, keep: "acme=value.id"},
			move{by: p, tool: "product__create", args: `{"name":"Rope","list_price_minor":400,"tax_rate_bp":1900}`, keep: "rope=value.id"},
			move{by: p, tool: "stock_item__create", args: `{"product_id":"$rope"}`, keep: "item=value.id"},
			move{by: p, tool: "purchase_order__create", args: `{"party_id":"$acme","lines":[{"product_id":"$rope","stock_item_id":"$item","quantity":10.5,"unit_price_minor":200}]}`, keep: "buy=value.id"},
			move{by: p, tool: "purchase_order__place", args: `{"id":"$buy"}`, keep: "coming=value.lines.0.id"},
			move{by: p, tool: "purchase_order_line__receive", args: `{"id":"$coming","quantity":11}`, refused: is("at most what is open")},
			move{by: p, tool: "purchase_order_line__receive", args: `{"id":"$coming","quantity":2.5}`},
			stock("2.5"),

			move{by: p, tool: "sale_order__create", args: `{"party_id":"$acme","lines":[{"product_id":"$rope","quantity":4},{"description":"Fitting","unit_price_minor":900}]}`, keep: "order=value.id"},
			move{by: p, tool: "sale_order__deliver", args: `{"id":"$order"}`, refused: is("only a confirmed order")},
			move{by: p, tool: "sale_order__confirm", args: `{"id":"$order"}`, keep: "going=value.lines.0.id"},
			move{by: p, tool: "sale_order__deliver", args: `{"id":"$order"}`, refused: is("in line 1: `quantity` is more than is in stock")},
			move{by: p, tool: "sale_order_line__deliver", args: `{"id":"$going","quantity":2.25}`, want: is("value.delivered_quantity=2.25")},
			stock("0.25"),
			move{by: p, tool: "purchase_order__receive", args: `{"id":"$buy"}`, want: is("value.state=received", "value.open_quantity=0")},
			move{by: p, tool: "sale_order__deliver", args: `{"id":"$order"}`, want: is("value.delivered=true", "value.lines.1.delivered_quantity=1")},
			stock("6.5"),
			move{by: p, tool: "sale_order_line__deliver", args: `{"id":"$going","quantity":-5}`, refused: is("more than was delivered")},
			move{by: p, tool: "sale_order_line__deliver", args: `{"id":"$going","quantity":-1}`},
			stock("7.5"),
			move{by: p, tool: "stock_item__create", args: `{"product_id":"$rope","location":"van"}`, keep: "van=value.id"},
			move{by: p, tool: "sale_order_line__deliver", args: `{"id":"$going","quantity":-2,"stock_item_id":"$van"}`},
			move{by: p, tool: "sale_order_line__deliver", args: `{"id":"$going","quantity":-0.5}`},
			move{by: p, tool: "stock_item__get", args: `{"id":"$van"}`, want: is("value.on_hand=2.5")},

			move{by: p, tool: "purchase_order__create", args: `{"party_id":"$acme","lines":[{"quantity":10,"unit_price_minor":200},{"unit_price_minor":1}]}`, keep: "short=value.id"},
			move{by: p, tool: "purchase_order__place", args: `{"id":"$short"}`, keep: "coming=value.lines.0.id"},
			move{by: p, tool: "purchase_order_line__receive", args: `{"id":"$coming","quantity":6.5}`},
			move{by: p, tool: "purchase_order__cancel", args: `{"id":"$short"}`},
			move{by: p, tool: "purchase_order__draft_bill", args: `{"id":"$short"}`, keep: "bill=created.0.id"},
			move{by: p, tool: "supplier_bill__get", args: `{"id":"$bill"}`, want: is("value.total_minor=1300")},

			move{by: p, tool: "purchase_order__draft_bill", args: `{"id":"$buy"}`, keep: "bill=created.0.id"},
			move{by: p, tool: "supplier_bill__post", args: `{"id":"$bill"}`, want: is("value.number=BILL-2026-00001", "value.due_minor=2499")},
			move{by: p, tool: "supplier_bill__record_payment", args: `{"id":"$bill"}`, want: is("value.state=paid"), keep: "paid=created.0.id"},
			move{by: p, tool: "supplier_payment__reverse", args: `{"id":"$paid"}`},
			move{by: p, tool: "own_company__update", args: `{"lock_date":"2026-01-01"}`},
			move{by: p, tool: "supplier_bill__cancel", args: `{"id":"$bill"}`, refused: is("closed period")},
			move{by: p, tool: "supplier_bill__record_payment", args: `{"id":"$bill"}`, refused: is("closed period")},
			move{by: p, tool: "sale_order_line__deliver", args: `{"id":"$going","quantity":1}`, refused: is("closed period")},
		)
	})
}

func TestAnUndoChangesNoClosedMonth(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.install(registry.Source{Name: "purchase"})
		p := r.person()
		supplier := p.ok("party__create", `{"name":"Acme"}`).at("value.id")
		bill := withID(p.ok("supplier_bill__create", `{"party_id":"`+supplier+`","issue_date":"2025-11-02","lines":[{"unit_price_minor":100}]}`).at("value.id"), "")
		p.ok("supplier_bill__post", bill)
		cancelled := p.ok("supplier_bill__cancel", bill)
		locked := p.ok("own_company__update", `{"lock_date":"2025-11-30"}`)
		p.wontUndo(cancelled, "closed period")
		p.undone(locked, cancelled)
		r.want(p.ok("supplier_bill__get", bill), "value.state=posted")
	})
}

func TestAPlanOfAnAddedActionShowsOnlyTheNameOfItsRecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.install(registry.Source{Name: "gifts", Text: `
			module = { id = "gifts", version = "1.0.0", dependencies = { crm = "^1" } }
			[[extend]]
			model = "lead"
			field = [{ name = "thanked", class = "none", kind = "bool" }]
			action = [{ name = "thank", group = "gifts.user", approval = true, set = { thanked = true } }]`})
		a, p := r.agent("gifts.user"), r.person()
		content := `{"title":"Deal","expected_revenue_minor":777700,"party_id":"` + p.ok("party__create", `{"name":"Acme"}`).at("value.id") + `"}`
		first, second := p.ok("lead__create", content).at("value.id"), p.ok("lead__create", content).at("value.id")
		for _, args := range []string{withID(first, ""), `{"ids":["` + first + `","` + second + `"]}`} {
			held := a.ok("lead__thank", args)
			shown := p.plan(held).at("effect")
			r.contains(shown, "Deal", "Thanked")
			r.lacks(shown, "7,777", "Acme", "Expected revenue")
			r.want(p.approve(held), "status=approved")
			p.ok("lead__update", withID(first, `,"thanked":null`))
		}
	})
}

func TestAnErasedCustomerIsNeitherLoggedNorInvoiced(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		r.play(
			move{by: p, tool: "party__create", args: `{"name":"Erna"}`, keep: "erna=value.id"},
			move{by: p, tool: "lead__list", args: `{"filter":[{"any_of":[{"field":"title","op":"eq","value":"Erna's deal"}]}]}`},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$erna","lines":[{"unit_price_minor":1}]}`, keep: "draft=value.id"},
			move{by: p, tool: "party__erase", args: `{"id":"$erna"}`},
			move{by: p, tool: "invoice__post", args: `{"id":"$draft"}`, refused: is("was erased")},
		)
		r.lacks(r.auditLog(), "Erna")
	})
}
