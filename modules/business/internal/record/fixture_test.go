package record_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

type values = model.Record

// fixture is a store with the default modules and testdata/lab.toml.
type fixture struct {
	testing.TB
	store *store.Store
	set   *model.Set
	clock *storetest.Clock

	// changes are those of the last write that must made.
	changes []record.Change
}

func engines() []string { return []string{"sqlite", "postgres"} }

func open(t testing.TB, engine string) *fixture {
	t.Helper()
	b := &fixture{TB: t, clock: &storetest.Clock{}}
	cfg := store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "gatehouse.db"), SecretKey: strings.Repeat("5a", 32), Now: b.clock.Now}
	if engine == "postgres" {
		cfg.URL = storetest.Database(t)
	}
	lab, err := os.ReadFile("testdata/lab.toml")
	b.check(err)
	b.store = storetest.Open(t, cfg)
	b.set = schematest.Install(t, b.store, manifest.File{Name: "lab.toml", Text: string(lab)})
	return b
}

func each(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, engine := range engines() {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(open(t, engine))
		})
	}
}

func (b *fixture) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

type write func(*record.Writer) (record.Row, error)

// try commits even after an error, so a refused write that left a trace shows.
func (b *fixture) try(do write) (row record.Row, err error) {
	commitErr := b.store.Write(b.Context(), func(tx *store.Tx) error {
		row, err = do(record.NewWriter(tx, b.clock.Now()))
		return nil
	})
	return row, errors.Join(err, commitErr)
}

// must returns the id of the record written.
func (b *fixture) must(do write) string {
	b.Helper()
	row, err := b.try(func(w *record.Writer) (record.Row, error) {
		defer func() { b.changes = w.Changes() }()
		return do(w)
	})
	b.check(err)
	id, _ := row.Values[model.ID].(string)
	return id
}

func (b *fixture) refused(do write, words ...string) record.Refusal {
	b.Helper()
	_, err := b.try(do)
	return b.refusal(err, words...)
}

func (b *fixture) refusal(err error, words ...string) record.Refusal {
	b.Helper()
	r, ok := errors.AsType[*record.Refusal](err)
	if !ok {
		b.Fatalf("got %v, want a refusal with %q", err, words)
	}
	for _, word := range words {
		if !strings.Contains(r.Error(), word) {
			b.Errorf("the refusal %q lacks %q", r, word)
		}
	}
	return *r
}

func (b *fixture) create(name string, v values, lines ...values) write {
	return func(w *record.Writer) (record.Row, error) {
		return w.Create(b.Context(), b.set.Model(name), schematest.Input(b.set.Model(name), v, lines))
	}
}

func (b *fixture) update(name, id string, v values, lines ...values) write {
	return func(w *record.Writer) (record.Row, error) {
		return w.Update(b.Context(), b.set.Model(name), id, 0, schematest.Input(b.set.Model(name), v, lines))
	}
}

func (b *fixture) delete(name, id string) write {
	return func(w *record.Writer) (record.Row, error) {
		return record.Row{}, w.Delete(b.Context(), b.set.Model(name), id)
	}
}

func (b *fixture) act(name, action, id string) write {
	return func(w *record.Writer) (record.Row, error) {
		m := b.set.Model(name)
		return w.Act(b.Context(), m, m.Action(action), id, nil)
	}
}

func (b *fixture) createMany(name string, stage int64, all ...values) (ids []string, refused map[int]*record.Refusal) {
	b.Helper()
	in := make([]record.Input, len(all))
	for i, v := range all {
		in[i] = schematest.Input(b.set.Model(name), v, nil)
	}
	b.must(func(w *record.Writer) (_ record.Row, err error) {
		ids, refused, err = w.CreateMany(b.Context(), b.set.Model(name), in, stage)
		return record.Row{}, err
	})
	return ids, refused
}

// expect reads a record and compares the given fields.
func (b *fixture) expect(name, id string, want values) record.Row {
	b.Helper()
	row, err := record.Get(b.Context(), b.store, b.set.Model(name), id)
	b.check(err)
	for field, v := range schematest.Input(b.set.Model(name), want, nil).Values {
		if got := row.Values[field]; got != v {
			b.Errorf("%s.%s is %#v, want %#v", name, field, got, v)
		}
	}
	return row
}

func (b *fixture) where(name, field string, op query.Op, v ...any) query.Query {
	return query.Query{Filters: []query.Filter{{Path: query.Path{b.set.Model(name).Field(field)}, Op: op, Values: v}}}
}

func (b *fixture) list(name string, q query.Query) []values {
	b.Helper()
	found, err := query.List(b.Context(), b.store, b.set.Model(name), q)
	b.check(err)
	return found
}

func (b *fixture) party() string { return b.must(b.create("party", values{"name": "Acme GmbH"})) }

func line(price, rate int64) values {
	return values{"description": "Work", "unit_price_minor": price, "tax_rate_bp": rate}
}

func (b *fixture) invoice(lines ...values) string {
	b.Helper()
	return b.must(b.create("invoice", values{"party_id": b.party()}, lines...))
}

func (b *fixture) pay(invoice string, amount int64) write {
	return b.create("payment", values{"invoice_id": invoice, "amount_minor": amount})
}
