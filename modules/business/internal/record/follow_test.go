package record_test

import "testing"

func TestALineFollowsItsProduct(t *testing.T) {
	each(t, func(b *fixture) {
		product := func(name string, price, rate any) string {
			return b.must(b.create("product", values{"name": name, "list_price_minor": price, "tax_rate_bp": rate}))
		}
		chai, tofu, unpriced := product("Chai", int64(1800), int64(1900)), product("Tofu", int64(500), int64(700)), product("Advice", nil, nil)
		shows := func(description string, price, rate int64) values {
			return values{"description": description, "unit_price_minor": price, "tax_rate_bp": rate, "quantity": int64(2), "amount_minor": 2 * price}
		}
		for _, c := range []struct{ before, change, want values }{
			{values{"product_id": chai}, values{"product_id": tofu}, shows("Tofu", 500, 700)},
			{values{"product_id": chai, "unit_price_minor": int64(1)}, values{"product_id": tofu}, shows("Tofu", 500, 700)},
			{values{"product_id": chai}, values{"product_id": tofu, "unit_price_minor": int64(1800)}, shows("Tofu", 1800, 700)},
			{values{"product_id": chai}, values{"product_id": unpriced, "unit_price_minor": int64(9)}, shows("Advice", 9, 0)},
			{values{"product_id": chai, "unit_price_minor": int64(1)}, values{"product_id": chai}, shows("Chai", 1, 1900)},
			{values{"product_id": chai}, values{"product_id": nil}, shows("Chai", 1800, 1900)},
			{values{"unit_price_minor": int64(1)}, values{"product_id": tofu}, shows("Tofu", 1, 700)},
			{line(1, 1600), values{"product_id": tofu}, shows("Work", 1, 1600)},
		} {
			c.before["quantity"] = int64(2)
			for _, whole := range []bool{false, true} {
				invoice := b.invoice(c.before)
				id := b.expect("invoice", invoice, nil).Lines[0]["id"].(string)
				if whole {
					c.change["id"] = id
					b.must(b.update("invoice", invoice, nil, c.change))
				} else {
					b.must(b.update("invoice_line", id, c.change))
				}
				b.expect("invoice_line", id, c.want)
				b.expect("invoice", invoice, values{"net_minor": c.want["amount_minor"]})
			}
		}

		id := b.expect("invoice", b.invoice(values{"product_id": chai}), nil).Lines[0]["id"].(string)
		b.refused(b.update("invoice_line", id, values{"product_id": unpriced}), "`unit_price_minor` is required, and the new `product_id` gives it no default")
		if r := b.refused(b.update("invoice_line", id, values{"product_id": unknownID}), "`product__search`"); len(r.Problems) != 1 {
			b.Errorf("got %v, want only the product blamed", r.Problems)
		}
		b.expect("invoice_line", id, values{"product_id": chai, "unit_price_minor": int64(1800)})
	})
}
