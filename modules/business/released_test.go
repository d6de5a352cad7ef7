package business_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// installReleased installs the bundled modules as a release had them, and one that builds on those.
func installReleased(r *rig) {
	for _, name := range strings.Fields("released/base released/product released/crm released/invoicing released/sales released/inventory released/purchase released/helpdesk released/projects freight") {
		text, err := os.ReadFile("testdata/" + name + ".toml")
		r.must(err)
		r.install(registry.Source{Name: name, Text: string(text)})
	}
}

func TestReleasedModulesUpgradeWithTheirRecords(t *testing.T) {
	eachRigWith(t, installReleased, func(r *rig) {
		p := r.person()
		id := func(tool, args string) string { return p.ok(tool, args).at("value.id") }
		acme, bolt := id("party__create", `{"name":"Acme"}`), id("product__create", `{"name":"Bolt","list_price_minor":100,"tax_rate_bp":1900}`)
		item := id("stock_item__create", `{"product_id":"`+bolt+`"}`)
		bought := id("purchase_order__create", `{"party_id":"`+acme+`","lines":[{"product_id":"`+bolt+`","stock_item_id":"`+item+`","quantity":12,"unit_price_minor":50}]}`)
		p.ok("purchase_order__place", withID(bought, ""))
		p.ok("purchase_order__receive", withID(bought, ""))
		invoice := func() string {
			return id("invoice__create", `{"party_id":"`+acme+`","lines":[{"product_id":"`+bolt+`","quantity":13},{"quantity":-9007199254740993,"unit_price_minor":0}]}`)
		}
		draft, open, credited := invoice(), invoice(), invoice()
		for _, posted := range []string{open, credited} {
			p.ok("invoice__post", withID(posted, ""))
			p.ok("payment__create", `{"invoice_id":"`+posted+`","amount_minor":547}`)
		}
		p.ok("invoice__credit", withID(credited, ""))
		order := id("sale_order__create", `{"party_id":"`+acme+`","lines":[{"product_id":"`+bolt+`","quantity":2}]}`)
		carrier := id("company__create", `{"party_id":"`+acme+`","stock_item_id":"`+item+`","lines":[{"minutes":90}]}`)
		repriced := p.ok("product__update", withID(bolt, `,"tax_rate_bp":700`))

		var models []string
		before := map[string]reply{}
		for _, name := range strings.Fields("party product stock_item stock_move purchase_order purchase_order_line invoice invoice_line payment sale_order sale_order_line company") {
			models, before[name] = append(models, name), p.ok(name+"__list", `{}`)
		}

		// What a new module needs comes with it.
		r.install(registry.Source{Name: "sales_stock"})
		for name := range (business.Installer{}).Bundled() {
			_, err := r.registry().Upgrade(r.Context(), identity.Operator, registry.Source{Name: name})
			r.must(err)
		}
		for _, name := range models {
			r.keepsEveryValue(before[name], p.ok(name+"__list", `{}`))
		}

		r.play(
			move{by: p, tool: "invoice__get", args: withID(open, ""), want: is("value.addressee_name=Acme", "value.due_minor=1000")},
			move{by: p, tool: "invoice__get", args: withID(draft, ""), want: is("value.addressee_name=null"), keep: "line=value.lines.0.id"},
			move{by: p, tool: "invoice__record_payment", args: withID(open, ""), want: is("value.state=paid", "value.paid_minor=1547")},
			move{by: p, tool: "invoice__credit", args: withID(credited, ""), refused: is("already credited")},
			move{by: p, tool: "invoice__list", args: `{"filter":[{"field":"credit_for_id","op":"eq","value":"` + credited + `"}]}`, keep: "note=value.0.id"},
			move{by: p, tool: "invoice__refund", args: `{"id":"$note"}`, want: is("value.due_minor=0", "value.paid_minor=-1547")},
			move{by: p, tool: "invoice__get", args: withID(credited, ""), want: is("value.credit_notes_minor=1547", "value.set_off_minor=1000")},
			move{by: p, tool: "purchase_order__get", args: withID(bought, ""), want: is("value.open_quantity=0", "value.lines.0.received_quantity=12")},
			move{by: p, tool: "sale_order__confirm", args: withID(order, ""), want: is("value.order_date=2026-01-01")},
			move{by: p, tool: "sale_order__deliver", args: withID(order, "")},

			// The other module's arithmetic is as it was, and what it can't hold is refused.
			move{by: p, tool: "invoice_line__update", args: `{"id":"$line","quantity":25}`, want: is("value.boxes=3", "value.units=25", "value.remark=25 at 19")},
			move{by: p, tool: "invoice_line__update", args: `{"id":"$line","quantity":1.5}`, refused: is("`units` must be a whole number")},
			move{by: p, tool: "company__bill", args: withID(carrier, ""), keep: "billed=created.0.id"},
			move{by: p, tool: "invoice__post", args: `{"id":"$billed"}`, want: is("value.lines.0.quantity=13", "value.total_minor=1547", "value.number=INV-2026-00004")},
		)
		p.undone(repriced)
		r.want(p.ok("product__get", withID(bolt, "")), "value.tax_rate_bp=1900")
	})
}

// keepsEveryValue compares two lists of the same records, as JSON spells them.
func (r *rig) keepsEveryValue(before, after reply) {
	r.Helper()
	var was struct{ Value []map[string]json.RawMessage }
	r.must(json.Unmarshal([]byte(before.text), &was))
	if len(was.Value) == 0 {
		r.Fatalf("no records in %s", before.text)
	}
	for i, values := range was.Value {
		for name := range values {
			if path := fmt.Sprint("value.", i, ".", name); after.at(path) != before.at(path) {
				r.Errorf("%s was %s, and is %s", path, before.at(path), after.at(path))
			}
		}
	}
}
