package record_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
)

// A call is a write with what is known of it beforehand. One without a Model takes a turn.
type call struct {
	aim record.Aim
	do  write
}

func (b *fixture) creating(name string, v values, lines ...values) call {
	m := b.set.Model(name)
	return call{record.Aim{Model: m, Creates: true, Input: schematest.Input(m, v, lines)}, b.create(name, v, lines...)}
}

func (b *fixture) updating(name, id string, v values) call {
	m := b.set.Model(name)
	return call{record.Aim{Model: m, ID: id, Input: schematest.Input(m, v, nil)}, b.update(name, id, v)}
}

func (b *fixture) acting(name, action, id string) call {
	m := b.set.Model(name)
	return call{record.Aim{Model: m, ID: id, Action: m.Action(action)}, b.act(name, action, id)}
}

func (b *fixture) deleting(name, id string) call {
	return call{record.Aim{Model: b.set.Model(name), ID: id}, b.delete(name, id)}
}

// run calls open, unless that is nil, when the write is stored and not yet committed.
func (b *fixture) run(c call, open func()) (row record.Row, err error) {
	err = b.store.Write(b.Context(), func(tx *store.Tx) (err error) {
		do := func(w *record.Writer) (err error) {
			row, err = c.do(w)
			return err
		}
		if c.aim.Model == nil {
			err = do(record.NewWriter(tx, b.clock.Now()))
		} else {
			err = record.WriteOne(b.Context(), tx, b.clock.Now(), c.aim, do)
		}
		if err == nil && open != nil {
			_, err = tx.Exec(b.Context(), `SELECT`)
			open()
		}
		return err
	})
	return row, err
}

// A write that waited for the open one would fail at its transaction's deadline.
func TestAnOpenWriteHoldsUpNoWriteOfAnotherRecord(t *testing.T) {
	t.Parallel()
	b := open(t, "postgres")
	party := b.party()
	calls := func(n string) []call {
		lead := b.must(b.create("lead", values{"title": "Old", "party_id": party}))
		draft := b.must(b.create("invoice", values{"party_id": party}, line(100, 0)))
		posted := b.must(b.act("invoice", "post", b.invoice(line(100, 0))))
		extra := line(1, 0)
		extra["invoice_id"] = draft
		return []call{
			b.creating("lead", values{"title": "New", "party_id": party}),
			b.updating("lead", lead, values{"title": "Changed"}),
			b.acting("lead", "qualify", lead),
			b.deleting("lead", lead),
			b.creating("product", values{"name": "Bolt", "sku": n}),
			b.creating("invoice", values{"party_id": party}, line(1, 0)),
			b.creating("invoice_line", extra),
			b.creating("payment", values{"invoice_id": posted, "amount_minor": int64(1)}),
		}
	}
	others := calls("B")
	for i, c := range calls("A") {
		_, err := b.run(c, func() {
			_, err := b.run(others[i], nil)
			b.check(err)
		})
		b.check(err)
	}
}

func TestAWriteWaitsForTheOpenOneThatItsRuleDependsOn(t *testing.T) {
	t.Parallel()
	b := open(t, "postgres")
	lead := func(party string) values { return values{"title": "New", "party_id": party} }
	parties := []string{b.party(), b.party(), b.party(), b.party()}
	invoice, paid := b.invoice(line(100, 0)), b.must(b.act("invoice", "post", b.invoice(line(100, 0))))
	extra, payment := line(1, 0), values{"invoice_id": paid, "amount_minor": int64(60)}
	extra["invoice_id"] = invoice
	product := values{"name": "Bolt", "sku": "B"}
	for name, c := range map[string]struct {
		first, second call
		refusal       string
	}{
		"a unique value":             {b.creating("product", product), b.creating("product", product), "must be unique, and another"},
		"a ref to a deleted record":  {b.deleting("party", parties[0]), b.creating("lead", lead(parties[0])), "`party_id`"},
		"a delete of what is in use": {b.creating("lead", lead(parties[1])), b.deleting("party", parties[1]), "1 lead record refers"},
		"a line of a final record":   {b.acting("invoice", "post", invoice), b.creating("invoice_line", extra), "frozen"},
		"a total":                    {b.creating("payment", payment), b.creating("payment", payment), "`amount_minor`"},
		"a turn that reads":          {b.deleting("party", parties[2]), call{do: b.create("lead", lead(parties[2]))}, "`party_id`"},
		"a turn that has read":       {call{do: b.create("lead", lead(parties[3]))}, b.deleting("party", parties[3]), "1 lead record refers"},
	} {
		t.Log(name)
		second := make(chan error, 1)
		_, err := b.run(c.first, func() {
			go func() {
				_, err := b.run(c.second, nil)
				second <- err
			}()
			for waiting := false; !waiting && len(second) == 0; {
				b.check(b.store.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_stat_activity
					WHERE datname = current_database() AND wait_event_type = 'Lock')`).Scan(&waiting))
			}
		})
		b.check(err)
		b.refusal(<-second, c.refusal)
	}
}

func TestAWriteOfMoreRecordsThanLocksTakesATurn(t *testing.T) {
	t.Parallel()
	b := open(t, "postgres")
	samples, _ := b.createMany("lab_sample", 0, slices.Repeat([]values{{"count": int64(1)}}, 70)...)
	var steps []values
	for _, id := range samples {
		steps = append(steps, values{"sample_id": id})
	}
	_, err := b.run(b.acting("lab_run", "consume", b.must(b.create("lab_run", values{}, steps...))), func() {
		var locks int
		b.check(b.store.QueryRow(t.Context(), `SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
			WHERE datname = current_database() AND locktype = 'advisory'`).Scan(&locks))
		if locks > 10 {
			t.Errorf("it holds %d locks", locks)
		}
	})
	b.check(err)
	for _, id := range samples {
		b.expect("lab_sample", id, values{"count": int64(0)})
	}
}

// A crowd is a few records that many writes fight over.
type crowd struct {
	*fixture
	parties, invoices, samples, runs []string

	// consumed counts the runs that took one of each sample, and postedLines has an invoice's when it was posted.
	consumed    atomic.Int64
	postedLines sync.Map
}

func newCrowd(b *fixture) *crowd {
	c := &crowd{fixture: b}
	for range 4 {
		c.parties, c.invoices = append(c.parties, b.party()), append(c.invoices, b.invoice(line(100, 0)))
		c.samples = append(c.samples, b.must(b.create("lab_sample", values{"count": int64(0)})))
	}
	// Each run meets the samples in another order.
	for i := range c.samples {
		var steps []values
		for _, id := range slices.Concat(c.samples[i:], c.samples[:i]) {
			steps = append(steps, values{"sample_id": id})
		}
		c.runs = append(c.runs, b.must(b.create("lab_run", values{}, steps...)))
	}
	return c
}

func (c *crowd) write(random *rand.Rand) error {
	pick := func(ids []string) string { return ids[random.IntN(len(ids))] }
	invoice, extra, then := pick(c.invoices), line(7, 0), func(record.Row) {}
	extra["invoice_id"] = invoice
	var next call
	switch random.IntN(12) {
	case 0:
		next = c.creating("lab_ticket", values{"code": fmt.Sprint(random.IntN(20))})
	case 1:
		next = c.updating("lab_sample", pick(c.samples), values{"code": fmt.Sprint(random.IntN(5)), "source_id": pick(c.samples)})
	case 2, 3:
		next, then = c.acting("lab_run", "consume", pick(c.runs)), func(record.Row) { c.consumed.Add(1) }
	case 4, 5:
		next = c.creating("invoice_line", extra)
	case 6:
		next, then = c.acting("invoice", "post", invoice), func(row record.Row) { c.postedLines.Store(invoice, len(row.Lines)) }
	case 7, 8:
		next = c.creating("payment", values{"invoice_id": invoice, "amount_minor": int64(40)})
	case 9:
		next = c.creating("lead", values{"title": "Race", "party_id": pick(c.parties)})
	case 10:
		next = c.deleting("party", pick(c.parties))
	default:
		next = c.acting("party", "erase", pick(c.parties))
	}
	switch random.IntN(6) {
	case 0:
		next.aim = record.Aim{}
	case 1, 2: // it must find its locks as it goes
		next.aim = record.Aim{Model: next.aim.Model}
	}
	row, err := c.run(next, nil)
	if refusal, refused := errors.AsType[*record.Refusal](err); refused && !raced.MatchString(refusal.Error()) {
		return nil
	} else if err == nil {
		then(row)
	}
	return err
}

// raced are the refusals for a constraint of the store, which a lock should have forestalled.
var raced = regexp.MustCompile(`uninstalled module|earlier format`)

func (c *crowd) checkNumbers(model, format string) {
	var numbers []string
	for _, r := range c.list(model, query.Query{}) {
		if number, set := r["number"].(string); set {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	for i, number := range numbers {
		if number != fmt.Sprintf(format, i+1) {
			c.Fatalf("the numbers have a gap: %v", numbers)
		}
	}
}

func TestWritesSideBySideKeepEveryRule(t *testing.T) {
	t.Parallel()
	b := open(t, "postgres")
	for seed := range uint64(3) {
		c := newCrowd(b)
		var writers sync.WaitGroup
		for n := range uint64(6) {
			writers.Go(func() {
				random := rand.New(rand.NewPCG(seed, n))
				for range 25 {
					if err := c.write(random); err != nil {
						t.Errorf("seed %d: %v", seed, err)
					}
				}
			})
		}
		writers.Wait()

		c.checkNumbers("lab_ticket", "T-%02d")
		c.checkNumbers("invoice", "INV-2026-%05d")
		for _, id := range c.samples {
			c.expect("lab_sample", id, values{"count": -c.consumed.Load()})
			c.must(c.update("lab_sample", id, values{"code": nil}))
		}
		for _, id := range c.invoices {
			lines := len(c.expect("invoice", id, nil).Lines)
			total, paid := int64(100+7*(lines-1)), int64(40*len(c.list("payment", c.where("payment", "invoice_id", query.Eq, id))))
			c.expect("invoice", id, values{"total_minor": total})
			if then, posted := c.postedLines.Load(id); posted {
				if c.expect("invoice", id, values{"due_minor": total - paid}); then != lines || paid > total {
					t.Errorf("seed %d: an invoice was posted with %d lines and has %d, and %d of %d is paid", seed, then, lines, paid, total)
				}
			}
		}
	}
}
