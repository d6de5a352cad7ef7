package query_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
)

// A generator draws records and queries from few values, so that they often meet.
type generator struct {
	*market
	*rand.Rand
	ids map[*model.Model][]any
}

func pick[T any](g generator, all ...T) T { return all[g.IntN(len(all))] }

func some[T any](g generator, most int, draw func() T) []T {
	all := make([]T, g.IntN(most+1))
	for i := range all {
		all[i] = draw()
	}
	return all
}

// day is near the turn of a year or a quarter, a change of the clocks in one of the
// test's zones, or the end of an age.
func (g generator) day() time.Time {
	day, err := time.Parse(time.DateOnly, pick(g, "2021-01-03", "2024-12-30", "2026-03-08", "2026-03-29", "2026-04-01", "2026-04-05",
		"2026-10-02", "2026-10-25", "2026-11-01", "2026-12-01", "2026-12-31", "2040-12-31"))
	g.must(err)
	return day.AddDate(0, 0, g.IntN(3)-1)
}

func (g generator) value(f *model.Field) any {
	if g.IntN(6) == 0 {
		return nil
	}
	switch f.Kind {
	case model.Number, model.Money:
		return pick[int64](g, 0, -1, 9, 10, 1<<40, -1<<33)
	case model.Decimal:
		v, err := decimal.Parse(pick(g, "0", "1.5", "-1.5", "9", "10", "0.1", "0.0000000001", "-12345678901.25"))
		g.must(err)
		return v
	case model.Bool:
		return pick(g, true, false)
	case model.Date:
		return g.day().Format(time.DateOnly)
	case model.Datetime:
		return g.day().Add(time.Duration(g.IntN(24)-12)*30*time.Minute - pick(g, 0, time.Millisecond)).Format(model.DatetimeLayout)
	case model.Select:
		return pick(g, f.Options...)
	case model.Ref:
		return pick(g, g.ids[f.To]...)
	}
	if f.Name == "currency" {
		return pick(g, "EUR", "EUR", "JPY")
	}
	return pick(g, "a", "A", "b", "ä", "Ä", "ß", "SS", "a b", "a%", "_", "!", `\`, "10", "9", "İ", "𝄞", "Ａ")
}

func (g generator) anyPath() query.Path {
	p := query.Path{pick(g, g.items.Fields...)}
	if g.IntN(2) == 0 {
		p = g.path("sale_id")
	}
	for p.Field().To != nil && g.IntN(8) > 0 {
		p = append(p, pick(g, p.Field().To.Fields...))
	}
	return p
}

func (g generator) condition() query.Filter {
	for {
		f := query.Filter{Path: g.anyPath(), Op: query.Op(pick(g, query.Ops()...))}
		draw := func() any { return g.value(f.Path.Field()) }
		switch f.Values = []any{draw()}; f.Op {
		case query.In:
			f.Values = some(g, 4, draw)
			fallthrough
		case query.Eq:
			f.Fold = f.Path.Field().Folded() && pick(g, true, false)
		case query.IsNull:
			f.Values[0] = pick(g, true, false)
		case query.Gt, query.Gte, query.Lt, query.Lte:
			if g.IntN(3) == 0 {
				f.Path, f.Values[0] = g.path("sale_id.at"), query.Day(g.day())
			}
		}
		if (query.Query{Filters: []query.Filter{f}}).Check() == nil {
			return f
		}
	}
}

func (g generator) query() query.Query {
	return query.Query{
		Filters: some(g, 2, func() query.Filter {
			if g.IntN(3) == 0 {
				return query.Filter{AnyOf: append(some(g, 2, g.condition), g.condition())}
			}
			return g.condition()
		}),
		Order: some(g, 2, func() query.Order { return query.Order{Path: g.anyPath(), Desc: pick(g, true, false)} }),
		Text:  pick(g, "", "", "", "", "", "", "A", "ss", "%", "b a"), TextIn: []query.Path{g.path("note"), g.path("sale_id.label")},
		Limit: pick(g, 0, 1, 2, 40), Offset: pick(g, 0, 0, 0, 1, 3),
	}
}

func (g generator) grouping() query.Grouping {
	for {
		by := query.Grouping{
			By: some(g, 2, func() query.Key {
				if g.IntN(2) == 0 {
					return query.Key{Path: g.anyPath()}
				}
				return query.Key{Path: g.path(pick(g, "day", "sale_id.at", "sale_id.at", "sale_id.shop_id.opened")), Bucket: query.Bucket(pick(g, query.Buckets()...))}
			}),
			Measures: append(some(g, 3, func() query.Measure {
				number := g.path(pick(g, "weight", "amount_minor", "sale_id.total_minor", "sale_id.shop_id.staff"))
				return query.Measure{Op: pick(g, query.MeasureOps()...), Path: pick(g, number, g.anyPath())}
			}), query.Measure{Op: "count"}),
		}
		by.Order = some(g, 2, func() query.GroupOrder {
			return query.GroupOrder{Column: g.IntN(len(by.By) + len(by.Measures)), Desc: pick(g, true, false)}
		})
		if by.Check() == nil {
			return by
		}
	}
}

func TestRandomQueriesAnswerAsPlainGoDoes(t *testing.T) {
	eachMarket(t, func(m *market) {
		g := generator{m, rand.New(rand.NewPCG(18, 1)), map[*model.Model][]any{}}
		// It is another day in some of the zones.
		o := oracle{now: time.Date(2026, 12, 31, 2, 0, 0, 0, time.UTC), byID: map[any]model.Record{}}
		for i, name := range []string{"shop", "sale", "item"} {
			of, records := m.items.Set.Model(name), make([]model.Record, []int{6, 60, 150}[i])
			for j := range records {
				records[j] = model.Record{}
				for _, f := range of.Fields {
					records[j][f.Name] = g.value(f)
				}
			}
			m.create(name, records...)
			for _, r := range records {
				o.byID[r["id"]], g.ids[of] = r, append(g.ids[of], r["id"])
			}
			o.items = records
		}
		seen := map[string]int{}
		for _, zone := range []string{"UTC", "Europe/Berlin", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"} {
			m.setZone(zone)
			var err error
			o.zone, err = time.LoadLocation(zone)
			m.must(err)
			for range 150 {
				q, by := g.query(), g.grouping()
				found, err := query.List(m.Context(), m.store, m.items, q)
				m.must(err)
				count, err := query.Count(m.Context(), m.store, m.items, q)
				m.must(err)
				totals, err := query.Aggregate(m.Context(), m.store, m.items, q, by, o.now)
				m.must(err)
				got, want := fmt.Sprint(idsOf(found), count, totals), fmt.Sprint(idsOf(o.list(q)), len(o.matches(q)), o.totals(q, by))
				if got != want {
					m.Fatalf("in %s, %+v with %+v gives\n%s\nand not\n%s", zone, q, by, got, want)
				}
				seen[fmt.Sprint(count > 0, totals.Mixed, totals.More)]++
			}
		}
		if len(seen) < 5 {
			m.Errorf("the queries did not meet every outcome: %v", seen)
		}
	})
}

func idsOf(records []model.Record) string {
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r["id"].(string)
	}
	return strings.Join(ids, " ")
}
