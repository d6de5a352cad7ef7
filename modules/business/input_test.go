package business_test

import (
	"strconv"
	"strings"
	"testing"
)

func TestLinesKeepTheOrderGiven(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		inOrder := func(prices ...string) move {
			m := move{by: p, tool: "invoice__get", args: `{"id":"$invoice"}`}
			for i, price := range prices {
				m.want = append(m.want, "value.lines."+strconv.Itoa(i)+".unit_price_minor="+price)
			}
			return m
		}
		r.play(
			move{by: p, tool: "party__create", args: `{"name":"Acme"}`, keep: "party=value.id"},
			move{by: p, tool: "invoice__create", args: `{"party_id":"$party","lines":[{"unit_price_minor":1,"quantity":null}]}`,
				want: is("value.lines.0.quantity=1"), keep: "invoice=value.id"},
			move{by: p, tool: "invoice_line__list", args: `{}`, keep: "one=value.0.id"},
			move{by: p, tool: "invoice_line__create", args: `{"invoice_id":"$invoice","unit_price_minor":2}`, keep: "two=value.id"},
			move{by: p, tool: "invoice__update", args: `{"id":"$invoice","lines":[{"id":"$two"},{"unit_price_minor":3},{"id":"$one"}]}`,
				want: inOrder("2", "3", "1").want},
			inOrder("2", "3", "1"),
			move{by: p, tool: "invoice_line__create", args: `{"invoice_id":"$invoice","unit_price_minor":4}`},
			move{by: p, tool: "invoice_line__update", args: `{"id":"$two","unit_price_minor":5}`},
			move{by: p, tool: "invoice__update", args: `{"id":"$invoice","due_date":"2030-01-01"}`},
			inOrder("5", "3", "1", "4"),
			move{by: p, tool: "invoice__update", args: `{"id":"$invoice","lines":[{"id":"$two"},{"id":"$one"},{"unit_price_minor":6}]}`},
			inOrder("5", "1", "6"),
			move{by: p, tool: "invoice__update", args: `{"id":"$invoice","lines":[{"id":"$one"},{"id":"$one"}]}`, refused: is("`lines.1.id`")},
		)
	})
}

func TestEverydayInput(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("crm.user", "kit.user")
		today := func(op, total string) move {
			day := r.clock.Now().UTC().Format("2006-01-02")
			return move{by: a, tool: "lead__search", args: `{"filter":[{"field":"created_at","op":"` + op + `","value":"` + day + `"}]}`, want: is("total=" + total)}
		}
		r.must(r.installKit("kit", "1.0.0", `field = [
			{ name = "number", class = "none", kind = "sequence", required = true },
			{ name = "body", class = "none", untrusted = true },
		]`))
		r.play(
			move{by: a, tool: "lead__create", args: `{"title":"Bolts","party_id":null}`, want: is("value.party_id=null")},
			move{by: a, tool: "lead__create", args: `{"title":null}`, refused: is("`title` is required")},
			today("gte", "1"), today("lte", "1"), today("gt", "0"), today("lt", "0"),
			move{by: a, tool: "lead__list", args: `{"filter":[{"field":"title","op":"eq"}]}`, refused: is("`filter.0.value` is required")},
			move{by: a, tool: "lead__create", args: `{"title":" \t"}`, refused: is("`title` is required")},
			move{by: a, tool: "lead__create", args: `{"party_id":"nobody"}`, refused: is("`title`", "`party_id` matches no party")},
			move{by: a, tool: "lead__create", args: `{"title":"x","party_id":"nobody","expected_close":"2026-02-30"}`, refused: is("`expected_close`", "`party_id`")},
			move{by: a, tool: "lead__bulk_create", args: `{"rows":[` + strings.Repeat(`{},`, 1000) + `{}]}`, refused: is("at most 1000: split")},

			// The echo of its own text does not contain an agent. Stored text does.
			move{by: a, tool: "kit__create", args: `{"body":"Help"}`, keep: "kit=value.id", want: is("value.number=00001")},
			move{by: a, tool: "lead__create", args: `{"title":"Nuts"}`, want: is("status=ok")},
			move{by: a, tool: "kit__update", args: `{"id":"$kit"}`, want: is("value.body=Help")},
			move{by: a, tool: "lead__create", args: `{"title":"Nails"}`, want: is(held)},
		)
	})
}

// The schema of these admits text, so the gateway leaves it to the provider.
func TestQuotedValuesAreReadByTheirField(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("product.manager")
		search := func(op, value string) string {
			return `{"filter":[{"field":"list_price_minor","op":"` + op + `","value":` + value + `}]}`
		}
		r.play(
			move{by: a, tool: "product__create", args: `{"name":"Bolt","sku":"1","list_price_minor":"5"}`, want: is("value.list_price_minor=5", "value.sku=1")},
			move{by: a, tool: "product__bulk_create", args: `{"rows":[{"name":"Nut","sku":"2","list_price_minor":"7"}]}`, want: is("value.created=1")},
			move{by: a, tool: "product__search", args: search("gt", `"5"`), want: is("total=1")},
			move{by: a, tool: "product__search", args: search("in", `"[5,\"7\"]"`), want: is("total=2")},
			move{by: a, tool: "product__search", args: search("in", `[5,null]`), want: is("total=1")},
			move{by: a, tool: "product__search", args: `{"aggregate":{"group_by":null,"measures":null}}`, want: is("value.0.name=Bolt")},
			move{by: a, tool: "product__search", args: search("is_null", `"false"`), want: is("total=2")},
			move{by: a, tool: "product__search", args: search("eq", `"5.50"`), refused: is("minor units")},
			move{by: a, tool: "product__search", args: search("in", `"5,7"`), refused: is("must be an array")},
			move{by: a, tool: "product__search", args: search("in", `"[[5]]"`), refused: is("`filter.0.value.0`")},
		)
	})
}
