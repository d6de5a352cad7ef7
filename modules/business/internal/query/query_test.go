package query_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
)

func TestQueriesAnswerAsPeopleExpect(t *testing.T) {
	eachMarket(t, func(m *market) {
		sale := model.Record{"label": "Spring fair", "state": "red"}
		m.create("sale", sale)
		m.create("item",
			model.Record{"code": "a", "note": "50% ÜBER Straße", "count": int64(2), "sealed": true},
			model.Record{"code": "b", "sale_id": sale["id"]},
			model.Record{"code": "c", "note": "500 über!", "count": int64(10), "sealed": false})
		text := func(words string) query.Query {
			return query.Query{Text: words, TextIn: []query.Path{m.path("code"), m.path("note"), m.path("sale_id.label")}}
		}
		by := func(path string, desc bool) query.Query {
			return query.Query{Order: []query.Order{{Path: m.path(path), Desc: desc}}}
		}
		for i, c := range []struct {
			q    query.Query
			want string
		}{
			{query.Query{Offset: 1}, "bc"},
			{by("count", false), "acb"},
			{by("count", true), "cab"},
			{by("sale_id.created_at", false), "bac"},
			{by("sale_id.created_at", true), "bca"},
			{m.where("count", query.Ne, int64(2)), "bc"},
			{m.where("count", query.In, int64(2), nil), "ab"},
			{m.where("count", query.In), ""},
			{m.where("count", query.Lt, int64(10)), "a"},
			{m.where("sealed", query.Eq, false), "c"},
			{m.where("note", query.IsNull, true), "b"},
			{m.where("note", query.Contains, "0%"), "a"},
			{m.where("note", query.Contains, "5_"), ""},
			{m.where("note", query.Contains, "R!"), "c"},
			{m.where("note", query.StartsWith, "50% ü"), "a"},
			{m.where("note", query.StartsWith, "50"), "ac"},
			{m.where("note", query.StartsWith, "über"), ""},
			{m.where("code", query.Eq, "A"), ""},
			{m.where("sale_id.state", query.Ne, "red"), "ac"},
			{m.where("sale_id.shop_id.name", query.IsNull, true), "abc"},
			{query.Query{Filters: []query.Filter{{Path: m.path("code"), Op: query.Eq, Values: []any{"A"}, Fold: true}}}, "a"},
			{text("Über C"), "c"},
			{text("STRASSE über"), "a"},
			{text("FAIR b"), "b"},
			{query.Query{Text: "a"}, ""},
		} {
			if got := m.codes(c.q); got != c.want {
				m.Errorf("query %d finds %q, want %q", i, got, c.want)
			}
		}
		for words, q := range map[string]query.Query{
			"plain text": text("\x00"), "100 words": text(strings.Repeat("a ", 101)), "negative": {Offset: -1},
			"takes a text field": m.where("count", query.Contains, int64(1)), "needs a value": m.where("count", query.Gt, nil),
			"UTF-8": m.where("note", query.Eq, "\xff"), "one of the ops": m.where("note", "like", "a"),
			"10000 values": {Filters: []query.Filter{{AnyOf: m.where("note", query.In, make([]any, 10_001)...).Filters}}},
		} {
			_, err := query.List(m.Context(), m.store, m.items, q)
			m.refused(err, words)
		}
	})
}

func TestTotalsAreExact(t *testing.T) {
	eachMarket(t, func(m *market) {
		total := func(op string) (query.Totals, error) {
			g := query.Grouping{Measures: []query.Measure{{Op: op, Path: m.path("count")}}}
			return query.Aggregate(m.Context(), m.store, m.items, query.Query{}, g, m.store.Now())
		}
		expect := func(op string, want any) {
			if got, err := total(op); err != nil || got.Groups[0].Measures[0] != want {
				m.Errorf("%s is %v (%v), want %v", op, got, err, want)
			}
		}
		expect("sum", int64(0))
		expect("avg", nil)
		m.create("item", model.Record{"count": int64(math.MaxInt64)}, model.Record{"count": int64(math.MaxInt64 - 1)}, model.Record{})
		expect("avg", json.Number("9223372036854775806.5"))
		_, err := total("sum")
		m.refused(err, "`count` adds up")
		m.create("item", model.Record{"count": int64(math.MinInt64)})
		expect("sum", int64(math.MaxInt64-2))
		expect("count", int64(3))
		expect("min", int64(math.MinInt64))
	})
}

func TestAnUnfinishedImportIsHiddenBehindARefToo(t *testing.T) {
	eachMarket(t, func(m *market) {
		sale := model.Record{"label": "Fair"}
		m.create("sale", sale)
		m.create("item", model.Record{"code": "a", "sale_id": sale["id"]}, model.Record{"code": "b"})
		for _, statement := range []string{
			"INSERT INTO business_stages (id, model, lease_until) VALUES (7, 'sale', 0)",
			"UPDATE m_sale SET " + model.StageColumn + " = 7",
			"UPDATE m_item SET " + model.StageColumn + " = 7 WHERE code = 'b'",
		} {
			_, err := m.store.Exec(m.Context(), statement)
			m.must(err)
		}
		label := m.path("sale_id.label")
		if got := m.codes(m.where("sale_id.label", query.IsNull, true)) + m.codes(query.Query{Text: "fair", TextIn: []query.Path{label}}); got != "a" {
			m.Errorf("found %q, want a, and that without its sale", got)
		}
		if names, err := query.Names(m.Context(), m.store, label.Field().Model, []any{sale["id"]}); len(names) > 0 || err != nil {
			m.Errorf("the names are %v, %v", names, err)
		}
		g := query.Grouping{By: []query.Key{{Path: label}}, Measures: []query.Measure{{Op: "count"}}}
		totals, err := query.Aggregate(m.Context(), m.store, m.items, query.Query{}, g, m.store.Now())
		if got := fmt.Sprint(totals.Groups, err); got != "[{[<nil>] [1] }] <nil>" {
			m.Errorf("the groups are %s", got)
		}
	})
}

func TestTimesAtTheEndsOfTheCalendar(t *testing.T) {
	eachMarket(t, func(m *market) {
		sell := func(times ...string) {
			var sales, items []model.Record
			for _, at := range times {
				sales = append(sales, model.Record{"at": at})
			}
			m.create("sale", sales...)
			for _, sale := range sales {
				items = append(items, model.Record{"code": "x", "sale_id": sale["id"]})
			}
			m.create("item", items...)
		}
		weeks := func() (query.Totals, error) {
			g := query.Grouping{By: []query.Key{{Path: m.path("sale_id.at"), Bucket: query.ByWeek}}}
			return query.Aggregate(m.Context(), m.store, m.items, query.Query{}, g, m.store.Now())
		}
		sell("0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z")
		for _, zone := range []string{"America/New_York", "Asia/Tokyo"} {
			m.setZone(zone)
			totals, err := weeks()
			if got := fmt.Sprint(totals.Groups, err); got != "[{[0001-W01] [] } {[9999-W52] [] }] <nil>" {
				m.Errorf("%s: the groups are %s", zone, got)
			}
		}
		m.setZone("America/New_York")
		if got := m.codes(m.where("sale_id.at", query.Lte, query.Day(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)))); got != "xx" {
			m.Errorf("found %q up to the last day", got)
		}
		var times []string
		for year := 2000; year < 2298; year++ {
			times = append(times, fmt.Sprint(year, "-06-01T00:00:00.000Z"))
		}
		sell(times...)
		if totals, err := weeks(); len(totals.Groups) != 300 {
			m.Errorf("%d groups, %v", len(totals.Groups), err)
		}
		sell("2500-01-01T00:00:00.000Z")
		_, err := weeks()
		m.refused(err, "more than 300 years")
	})
}
