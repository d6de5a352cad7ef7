package record_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

const unknownID = "01ARZ3NDEKTSV4RRFFQ69G5FAV"

func TestRefusalListsEveryBadFieldAndNoValue(t *testing.T) {
	each(t, func(b *fixture) {
		b.must(b.create("lab_sample", values{"code": "hush"}))
		for want, do := range map[string]write{
			"code source_id count":        b.create("lab_sample", values{"code": "hush", "source_id": unknownID, "count": "hush"}),
			"code":                        b.create("lab_sample", values{"code": strings.Repeat("𝄞", 700) + "hush"}),
			"note":                        b.create("lab_sample", values{"note": "hush\x00"}),
			"id":                          b.update("lab_sample", "hush\x00", nil),
			"party_id lines.1.product_id": b.create("invoice", nil, line(1, 0), values{"product_id": unknownID}),
			"lines":                       b.create("invoice", values{"party_id": b.party()}, slices.Repeat([]values{line(1, 0)}, 1001)...),
		} {
			var fields []string
			r := b.refused(do)
			for _, p := range r.Problems {
				fields = append(fields, p.Field)
			}
			if !slices.Equal(slices.Sorted(slices.Values(fields)), slices.Sorted(strings.FieldsSeq(want))) || strings.Contains(r.Error(), "hush") {
				b.Errorf("got %q, want problems with %s", r.Error(), want)
			}
		}
	})
}

func TestUpdateChecksTheVersionAndClears(t *testing.T) {
	each(t, func(b *fixture) {
		id := b.must(b.create("party", values{"name": "Acme", "city": "Köln"}))
		at := func(version int64) write {
			return func(w *record.Writer) (record.Row, error) {
				return w.Update(b.Context(), b.set.Model("party"), id, version, record.Input{Values: values{"name": "ÄRGER", "city": nil}})
			}
		}
		b.clock.Advance(time.Second)
		b.must(at(1))
		b.expect("party", id, values{"city": nil, "version": int64(2), "created_at": "2026-01-01T00:00:00.000Z", "updated_at": "2026-01-01T00:00:01.000Z"})
		if !b.refused(at(1)).Conflict {
			b.Error("a stale version is no conflict")
		}
		b.refused(b.update("party", id, values{"name": nil}), "`name` is required")
		if len(b.list("party", b.where("party", "name", query.Contains, "ärg"))) != 1 {
			b.Error("the folded name is stale")
		}
	})
}

func TestDeleteNamesWhatRefersToTheRecord(t *testing.T) {
	each(t, func(b *fixture) {
		party := b.party()
		b.createMany("lead", 0, values{"title": "A", "party_id": party}, values{"title": "B", "party_id": party})
		b.must(b.create("invoice", values{"party_id": party}))
		b.refused(b.delete("party", party), "2 lead records refer to it by `party_id`", "1 invoice record")

		// The set of a server from which those modules were uninstalled.
		b.set.Model("party").ReferencedBy = nil
		b.refused(b.delete("party", party), "uninstalled")

		loop := b.must(b.create("lab_sample", nil))
		b.must(b.update("lab_sample", loop, values{"source_id": loop}))
		b.must(b.delete("lab_sample", loop))
		b.refused(b.delete("lab_sample", loop), "`id` matches no lab_sample")
	})
}

func TestIDsRiseWhenTheClockDoesNot(t *testing.T) {
	each(t, func(b *fixture) {
		var ids []string
		for _, step := range []time.Duration{0, 0, -time.Hour, 0, 2 * time.Hour, 0} {
			b.clock.Advance(step)
			ids = append(ids, b.party())
		}
		if !slices.IsSorted(ids) {
			b.Errorf("the ids are %v", ids)
		}
	})
}

func TestEndlessEffectsAreRefused(t *testing.T) {
	each(t, func(b *fixture) {
		// No manifest may declare a circle, but it stands in for a long chain.
		m := b.set.Model("lab_sample")
		m.OnCreate.Effects = []model.Effect{{Target: m}}
		b.refused(b.create(m.Name, nil), "deep")
		if left := b.list(m.Name, query.Query{}); len(left) != 0 {
			b.Errorf("%d records were left", len(left))
		}
	})
}

func TestAnEffectOfEachLineSeesTheEarlierOnes(t *testing.T) {
	each(t, func(b *fixture) {
		sample := b.must(b.create("lab_sample", values{"count": int64(5)}))
		run := b.must(b.create("lab_run", nil, values{"sample_id": sample}, values{}, values{"sample_id": sample}))
		b.must(b.act("lab_run", "consume", run))
		if c := b.changes; len(c) != 2 || c[1].Before["count"] != int64(5) || c[1].After["count"] != int64(3) {
			b.Errorf("the changes are %v", c)
		}
		b.expect("lab_sample", sample, values{"count": int64(3)})
	})
}

func TestALineMayTakeTheUniqueValueOfOneThatGoes(t *testing.T) {
	each(t, func(b *fixture) {
		slot := values{"slot": "a"}
		b.refused(b.create("lab_run", nil, slot, slot), "`lines.1.slot` must be unique")
		run := b.must(b.create("lab_run", nil, slot))
		b.must(b.update("lab_run", run, nil, slot))
		b.refused(b.create("lab_run", nil, slot), "`lines.0.slot` must be unique")
	})
}

func TestCreateManyKeepsTheGoodRows(t *testing.T) {
	each(t, func(b *fixture) {
		b.must(b.create("lab_ticket", values{"code": "a"}))
		ids, refused := b.createMany("lab_ticket", 0, values{"code": "a"}, values{"code": "b"}, values{"code": "b"}, values{}, values{"code": "c"})
		if len(refused) != 3 || ids[0]+ids[2]+ids[3] != "" {
			b.Fatalf("got %q and %v", ids, refused)
		}
		b.expect("lab_ticket", ids[1], values{"number": "T-02"})
		b.expect("lab_ticket", ids[4], values{"number": "T-03"})
		b.expect("lab_ticket", b.must(b.create("lab_ticket", values{"code": "d"})), values{"number": "T-04"})

		invoice := b.must(b.act("invoice", "post", b.invoice(line(100, 0))))
		of := func(amount int64) values { return values{"invoice_id": invoice, "amount_minor": amount} }
		if _, refused = b.createMany("payment", 0, of(60), of(60), of(40)); len(refused) != 1 || refused[1] == nil {
			b.Errorf("got %v, want the second payment refused", refused)
		}
		b.expect("invoice", invoice, values{"state": "paid"})
	})
}

func TestCreateManyOfLinesKeepsTheirInvoicesCurrent(t *testing.T) {
	each(t, func(b *fixture) {
		draft, posted := b.invoice(line(1, 0)), b.must(b.act("invoice", "post", b.invoice(line(1, 0))))
		of := func(invoice string, price int64) values {
			return values{"invoice_id": invoice, "unit_price_minor": price}
		}
		if _, refused := b.createMany("invoice_line", 0, of(draft, 2), of(posted, 4), of(draft, 8)); len(refused) != 1 || refused[1] == nil {
			b.Errorf("got %v, want the frozen invoice's line refused", refused)
		}
		b.expect("invoice", draft, values{"total_minor": int64(11), "version": int64(3)})

		// This line is sound alone, and fails only in its invoice's total.
		if _, refused := b.createMany("invoice_line", 0, of(draft, 16), of(draft, math.MaxInt64), of(draft, 32)); len(refused) != 1 || refused[1] == nil {
			b.Errorf("got %v, want the overflow refused", refused)
		}
		if row := b.expect("invoice", draft, values{"total_minor": int64(59), "version": int64(5)}); len(row.Lines) != 5 || len(b.changes) != 3 {
			b.Errorf("there are %d lines, after %d changes", len(row.Lines), len(b.changes))
		}
	})
}

func TestAStageIsHiddenUntilItIsPublished(t *testing.T) {
	each(t, func(b *fixture) {
		for name, want := range map[string]bool{"lab_sample": true, "invoice": true, "invoice_line": false, "payment": false, "lab_ticket": false} {
			if record.CanStage(b.set.Model(name)) != want {
				b.Errorf("CanStage(%s) is not %v", name, want)
			}
		}
		m := b.set.Model("lab_sample")
		_, err := b.store.Exec(b.Context(), `INSERT INTO business_stages VALUES (1, 'lab_sample', 0), (2, 'lab_sample', 0)`)
		b.check(err)
		first, _ := b.createMany(m.Name, 1, values{"code": "a"})
		child := values{"source_id": first[0]}
		if _, refused := b.createMany(m.Name, 1, child, child); len(refused) != 0 {
			b.Errorf("a stage doesn't see itself: %v", refused)
		}
		kept, refused := b.createMany(m.Name, 2, child, values{"code": "a"}, values{"code": "b"})
		if len(refused) != 2 {
			b.Errorf("another stage got %v", refused)
		}
		b.refused(b.create(m.Name, child), "`source_id` matches no")
		b.refused(b.delete(m.Name, first[0]), "`id` matches no")
		_, err = record.Get(b.Context(), b.store, m, first[0])
		b.refusal(err)
		if seen := b.list(m.Name, query.Query{}); len(seen) != 0 {
			b.Errorf("a list shows %v", seen)
		}

		for _, want := range []int64{2, 1, 0} {
			b.check(b.store.Write(b.Context(), func(tx *store.Tx) error {
				deleted, err := record.DropStage(b.Context(), tx, m, 1, 2)
				if deleted != want {
					b.Errorf("dropped %d records, want %d", deleted, want)
				}
				return err
			}))
		}
		_, err = b.store.Exec(b.Context(), `DELETE FROM business_stages`)
		b.check(err)
		if seen := b.list(m.Name, query.Query{}); len(seen) != 1 || seen[0]["id"] != kept[2] {
			b.Errorf("a list shows %v", seen)
		}
	})
}
