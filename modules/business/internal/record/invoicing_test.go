package record_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

func TestLeadToPaidInvoice(t *testing.T) {
	each(t, func(b *fixture) {
		party := b.party()
		bolt := b.must(b.create("product", values{"name": "Bolt", "list_price_minor": int64(25), "tax_rate_bp": int64(1900)}))
		lead := b.must(b.create("lead", values{"title": "Bolts", "party_id": party}))
		b.expect("lead", lead, values{"stage": "new", "version": int64(1)})
		b.must(b.act("lead", "qualify", lead))
		b.refused(b.act("lead", "qualify", lead), "`stage` must be new")

		// 19% of 150 is 28.5 and 7% of 50 is 3.5, so the tax is 29 + 4.
		order := b.must(b.create("sale_order", values{"party_id": party, "lead_id": lead},
			values{"product_id": bolt}, values{"product_id": bolt}, values{"product_id": bolt, "quantity": int64(4)},
			line(10, 700), line(10, 700), line(30, 700)))
		b.must(b.act("sale_order", "confirm", order))
		drafts := b.list("invoice", b.where("invoice", "sale_order_id", query.Eq, order))
		if len(drafts) != 1 {
			b.Fatalf("confirming drafted %d invoices", len(drafts))
		}
		invoice := drafts[0]["id"].(string)
		row := b.expect("invoice", invoice, values{"state": "draft", "number": nil, "currency": "EUR", "party_id": party,
			"net_minor": int64(200), "tax_minor": int64(33), "total_minor": int64(233)})
		var amounts []int64
		for _, l := range row.Lines {
			amounts = append(amounts, l["amount_minor"].(int64))
		}
		if !slices.Equal(amounts, []int64{25, 25, 100, 10, 10, 30}) {
			b.Errorf("the lines are %v", amounts)
		}

		b.refused(b.pay(invoice, 33), "posted")
		b.must(b.act("invoice", "post", invoice))
		b.expect("invoice", invoice, values{"state": "posted", "number": "INV-2026-00001", "due_minor": int64(233)})
		b.refused(b.pay(invoice, 234), "due")
		payment := b.must(b.pay(invoice, 33))
		b.expect("invoice", invoice, values{"state": "posted", "due_minor": int64(200)})
		b.must(b.pay(invoice, 200))
		b.expect("invoice", invoice, values{"state": "paid", "due_minor": int64(0)})
		b.refused(b.delete("payment", payment), "frozen")
	})
}

func TestTaxIsRoundedOncePerRate(t *testing.T) {
	each(t, func(b *fixture) {
		// Each line's tax is 0.35, which would round to nothing.
		b.expect("invoice", b.invoice(line(5, 700), line(5, 700)), values{"tax_minor": int64(1)})
	})
}

func TestCreditNoteMirrorsItsInvoice(t *testing.T) {
	each(t, func(b *fixture) {
		invoice := b.invoice(line(150, 1900), line(50, 700))
		b.must(b.act("invoice", "post", invoice))
		b.must(b.act("invoice", "credit", invoice))
		b.expect("invoice", invoice, values{"total_minor": int64(233), "due_minor": int64(0)})
		notes := b.list("invoice", b.where("invoice", "id", query.Ne, invoice))
		if len(notes) != 1 || notes[0]["total_minor"] != int64(-233) || notes[0]["number"] == nil {
			b.Errorf("the credit notes are %v", notes)
		}
		b.refused(b.act("invoice", "credit", invoice))
	})
}

func TestPostingFreezesAnInvoiceAndItsLines(t *testing.T) {
	each(t, func(b *fixture) {
		b.refused(b.act("invoice", "post", b.invoice()), "line")
		invoice := b.invoice(line(100, 0))
		b.must(b.act("invoice", "post", invoice))
		first := b.expect("invoice", invoice, values{"number": "INV-2026-00001"}).Lines[0]["id"].(string)
		extra := line(1, 0)
		extra["invoice_id"] = invoice
		for _, do := range []write{
			b.update("invoice", invoice, values{"currency": "USD"}), b.delete("invoice", invoice),
			b.update("invoice_line", first, values{"quantity": int64(2)}), b.delete("invoice_line", first), b.create("invoice_line", extra),
		} {
			b.refused(do, "invoice is frozen")
		}

		b.clock.Advance(366 * 24 * time.Hour)
		b.expect("invoice", b.must(b.act("invoice", "post", b.invoice(line(1, 0)))), values{"number": "INV-2027-00001"})
	})
}

func TestLinesKeepTheirInvoiceCurrent(t *testing.T) {
	each(t, func(b *fixture) {
		invoice, other := b.invoice(line(100, 0), line(20, 0)), b.invoice(line(1, 0))
		lines := b.expect("invoice", invoice, values{"total_minor": int64(120)}).Lines
		first, second := lines[0]["id"].(string), lines[1]["id"].(string)

		b.must(b.update("invoice_line", first, values{"quantity": int64(3)}))
		b.expect("invoice", invoice, values{"total_minor": int64(320), "version": int64(2)})
		b.refused(b.update("invoice_line", first, values{"invoice_id": other}), "`invoice_id` can't change")
		b.refused(b.update("invoice", other, nil, values{"id": first}), "`lines.0.id`")
		b.refused(b.update("invoice", invoice, nil, values{"id": first}, values{"id": first}), "`lines.1.id`")

		b.must(b.update("invoice", invoice, nil, values{"id": second}, line(3, 0)))
		if len(b.changes) != 3 {
			b.Errorf("the changes are %v, want the invoice, a deleted line and a new one", b.changes)
		}
		b.expect("invoice", invoice, values{"total_minor": int64(23), "version": int64(3)})
		b.expect("invoice_line", second, values{"version": int64(1)})
		b.must(b.delete("invoice_line", second))
		b.expect("invoice", invoice, values{"total_minor": int64(3), "version": int64(4)})

		b.must(b.delete("invoice", invoice))
		if left := b.list("invoice_line", query.Query{}); len(left) != 1 || len(b.changes) != 2 {
			b.Errorf("the lines left are %v, after the changes %v", left, b.changes)
		}
	})
}

func TestAnInvoiceTakesAThousandLines(t *testing.T) {
	each(t, func(b *fixture) {
		invoice := b.invoice(slices.Repeat([]values{line(1, 1900)}, 1000)...)
		b.expect("invoice", invoice, values{"total_minor": int64(1190)})
		extra := line(1, 0)
		extra["invoice_id"] = invoice
		b.refused(b.create("invoice_line", extra), "limit of 1000 lines")
	})
}

func TestOverflowIsRefusedAndLeavesNoTrace(t *testing.T) {
	each(t, func(b *fixture) {
		invoice := b.invoice(line(math.MaxInt64/2+1, 0))
		before := b.expect("invoice", invoice, nil)
		b.refused(b.update("invoice_line", before.Lines[0]["id"].(string), values{"quantity": int64(2)}), "`amount_minor`")
		extra := line(math.MaxInt64/2+1, 0)
		extra["invoice_id"] = invoice
		b.refused(b.create("invoice_line", extra), "`net_minor`")
		if after := b.expect("invoice", invoice, before.Values); len(after.Lines) != 1 {
			b.Errorf("the invoice has %d lines", len(after.Lines))
		}
	})
}

// together runs writes at once, and counts those that were not refused.
func (b *fixture) together(writes []write) (done int) {
	b.Helper()
	errs := make([]error, len(writes))
	var group sync.WaitGroup
	for i, do := range writes {
		group.Go(func() { _, errs[i] = b.try(do) })
	}
	group.Wait()
	for _, err := range errs {
		if err == nil {
			done++
		} else {
			b.refusal(err)
		}
	}
	return done
}

func TestConcurrentPostingsTakeConsecutiveNumbers(t *testing.T) {
	each(t, func(b *fixture) {
		var posts []write
		for i := range 50 {
			post := b.act("invoice", "post", b.invoice(line(100, 0)))
			if posts = append(posts, post); i%10 == 0 {
				posts = append(posts, post) // refused, and takes no number
			}
		}
		if done := b.together(posts); done != 50 {
			b.Fatalf("%d postings ran", done)
		}
		for i, invoice := range b.list("invoice", query.Query{Order: []query.Order{{Path: query.Path{b.set.Model("invoice").Field("number")}}}}) {
			if want := fmt.Sprintf("INV-2026-%05d", i+1); invoice["number"] != want {
				b.Fatalf("got %v, want %s", invoice["number"], want)
			}
		}
	})
}

func TestConcurrentPaymentsNeverOverpay(t *testing.T) {
	each(t, func(b *fixture) {
		invoice := b.must(b.act("invoice", "post", b.invoice(line(100, 0))))
		if done := b.together(slices.Repeat([]write{b.pay(invoice, 30)}, 16)); done != 3 {
			b.Errorf("%d payments ran", done)
		}
		b.expect("invoice", invoice, values{"due_minor": int64(10)})
	})
}

func TestWritesOfEveryModelRaceWithoutFaults(t *testing.T) {
	each(t, func(b *fixture) {
		invoice, party := b.invoice(line(1, 0)), b.party()
		extra := line(1, 0)
		extra["invoice_id"] = invoice
		var posted record.Row
		var writes []write
		for i := range 8 {
			order := b.must(b.create("sale_order", values{"party_id": b.party()}, line(1, 0)))
			writes = append(writes, b.create("invoice_line", extra), b.act("sale_order", "confirm", order), b.pay(invoice, 1),
				b.create("lead", values{"title": "Race", "party_id": party}), b.delete("party", party), b.create("product", values{"name": "Bolt", "sku": "B"}))
			if i == 3 {
				writes = append(writes, func(w *record.Writer) (_ record.Row, err error) {
					posted, err = b.act("invoice", "post", invoice)(w)
					return posted, err
				})
			}
		}
		b.together(writes)
		if now := b.expect("invoice", invoice, values{"total_minor": int64(len(posted.Lines))}); len(now.Lines) != len(posted.Lines) {
			b.Errorf("%d lines were posted, and there are %d", len(posted.Lines), len(now.Lines))
		}
		if products := b.list("product", query.Query{}); len(products) != 1 {
			b.Errorf("%d products share a sku", len(products))
		}
	})
}
