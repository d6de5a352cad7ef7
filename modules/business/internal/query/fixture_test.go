package query_test

import (
	"errors"
	"os"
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

// A market is a store with testdata/market.toml. Its queries are over items.
type market struct {
	*testing.T
	store *store.Store
	items *model.Model
}

func eachMarket(t *testing.T, test func(*market)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		m := &market{T: t, store: storetest.Open(t, cfg)}
		text, err := os.ReadFile("testdata/market.toml")
		m.must(err)
		m.items = schematest.Install(t, m.store, manifest.File{Name: "market.toml", Text: string(text)}).Model("item")
		test(m)
	})
}

func (m *market) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *market) refused(err error, words string) {
	m.Helper()
	if refusal, ok := errors.AsType[*record.Refusal](err); !ok || !strings.Contains(refusal.Error(), words) {
		m.Errorf("got %v, want a refusal with %q", err, words)
	}
}

// create gives each record its id.
func (m *market) create(name string, records ...model.Record) {
	m.Helper()
	m.must(m.store.Write(m.Context(), func(tx *store.Tx) error {
		w := record.NewWriter(tx, m.store.Now())
		for _, r := range records {
			row, err := w.Create(m.Context(), m.items.Set.Model(name), record.Input{Values: r})
			if err != nil {
				return err
			}
			r[model.ID] = row.Values[model.ID]
		}
		return nil
	}))
}

func (m *market) setZone(name string) {
	m.Helper()
	f := m.items.Set.Settings[model.TimeZoneSetting]
	_, err := m.store.Exec(m.Context(), "UPDATE "+f.Model.Table()+" SET "+f.Column()+" = $1", name)
	m.must(err)
}

func (m *market) path(text string) (p query.Path) {
	at := m.items
	for name := range strings.SplitSeq(text, ".") {
		p = append(p, at.Field(name))
		at = p.Field().To
	}
	return p
}

func (m *market) where(path string, op query.Op, values ...any) query.Query {
	return query.Query{Filters: []query.Filter{{Path: m.path(path), Op: op, Values: values}}}
}

// codes strings together those of the items that match.
func (m *market) codes(q query.Query) string {
	m.Helper()
	found, err := query.List(m.Context(), m.store, m.items, q)
	m.must(err)
	var codes strings.Builder
	for _, r := range found {
		codes.WriteString(r["code"].(string))
	}
	return codes.String()
}
