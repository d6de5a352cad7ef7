package record_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

func TestQueriesAnswerAsPeopleExpect(t *testing.T) {
	each(t, func(b *fixture) {
		m := b.set.Model("lab_sample")
		b.createMany(m.Name, 0,
			values{"code": "a", "note": "50% ÜBER Straße", "count": int64(2), "sealed": true},
			values{"code": "b"},
			values{"code": "c", "note": "500 über!", "count": int64(10), "sealed": false})
		text := func(words string) record.Query {
			return record.Query{Text: words, TextIn: []*model.Field{m.Field("code"), m.Field("note")}}
		}
		byCount := func(desc bool) record.Query {
			return record.Query{Order: []record.Order{{Field: m.Field("count"), Desc: desc}}}
		}
		for i, c := range []struct {
			q    record.Query
			want string
		}{
			{record.Query{Offset: 1}, "bc"},
			{byCount(false), "acb"},
			{byCount(true), "cab"},
			{b.where(m.Name, "count", record.Ne, int64(2)), "bc"},
			{b.where(m.Name, "count", record.In, int64(2), nil), "ab"},
			{b.where(m.Name, "count", record.In), ""},
			{b.where(m.Name, "count", record.Lt, int64(10)), "a"},
			{b.where(m.Name, "sealed", record.Eq, false), "c"},
			{b.where(m.Name, "note", record.IsNull, true), "b"},
			{b.where(m.Name, "note", record.Contains, "0%"), "a"},
			{b.where(m.Name, "note", record.Contains, "5_"), ""},
			{b.where(m.Name, "note", record.Contains, "R!"), "c"},
			{b.where(m.Name, "note", record.StartsWith, "50% ü"), "a"},
			{b.where(m.Name, "note", record.StartsWith, "50"), "ac"},
			{b.where(m.Name, "note", record.StartsWith, "über"), ""},
			{b.where(m.Name, "code", record.Eq, "A"), ""},
			{record.Query{Filters: []record.Filter{{Field: m.Field("code"), Op: record.Eq, Values: []any{"A"}, Fold: true}}}, "a"},
			{text("Über C"), "c"},
			{text("STRASSE über"), "a"},
			{record.Query{Text: "a"}, ""},
		} {
			var got strings.Builder
			for _, r := range b.list(m.Name, c.q) {
				got.WriteString(r["code"].(string))
			}
			if got.String() != c.want {
				b.Errorf("query %d finds %q, want %q", i, got.String(), c.want)
			}
		}
		for _, q := range []record.Query{
			text("\x00"), text(strings.Repeat("a ", 101)), {Offset: -1},
			b.where(m.Name, "count", record.Eq, "1"), b.where(m.Name, "count", record.Contains, int64(1)), b.where(m.Name, "count", record.Gt, nil),
			b.where(m.Name, "note", record.Eq, "\xff"), b.where(m.Name, "note", "like", "a"), b.where(m.Name, "note", record.In, make([]any, 10_001)...),
		} {
			_, err := record.List(b.Context(), b.store, m, q)
			b.refusal(err)
		}
	})
}

func TestTotalsAreExact(t *testing.T) {
	each(t, func(b *fixture) {
		m := b.set.Model("lab_sample")
		total := func(op string) (any, error) {
			groups, err := record.Aggregate(b.Context(), b.store, m, record.Query{}, nil, []record.Measure{{Op: op, Field: m.Field("count")}})
			if err != nil {
				return nil, err
			}
			return groups[0].Measures[0], nil
		}
		expect := func(op string, want any) {
			if got, err := total(op); got != want || err != nil {
				b.Errorf("%s is %v (%v), want %v", op, got, err, want)
			}
		}
		expect("sum", int64(0))
		expect("avg", nil)
		b.createMany(m.Name, 0, values{"count": int64(math.MaxInt64)}, values{"count": int64(math.MaxInt64 - 1)}, values{})
		expect("avg", json.Number("9223372036854775806.5"))
		_, err := total("sum")
		b.refusal(err, "`count` adds up")
		b.createMany(m.Name, 0, values{"count": int64(math.MinInt64)})
		expect("sum", int64(math.MaxInt64-2))
		expect("count", int64(3))
		expect("min", int64(math.MinInt64))
	})
}

func valueOf(f *model.Field) *rapid.Generator[any] {
	text := []any{nil, "a", "A", "b", "ä", "Ä", "ß", "SS", "a b", "a%", "_", "!", `\`, "10", "9", "İ", "𝄞", "Ａ"}
	return rapid.SampledFrom(map[model.Kind][]any{
		model.Text: text, model.Longtext: text,
		model.Number: {nil, int64(0), int64(-1), int64(9), int64(10), int64(math.MaxInt64), int64(math.MinInt64)},
		model.Bool:   {nil, true, false},
		model.Date:   {nil, "2025-12-31", "2026-01-01"},
		model.Select: {nil, "red", "red_ish", "blue"},
	}[f.Kind])
}

func TestBothStoresAnswerAlike(t *testing.T) {
	t.Parallel()
	names := []string{"label", "note", "count", "sealed", "day", "colour"}
	both := []*fixture{open(t, "sqlite"), open(t, "postgres")}
	m := both[0].set.Model("lab_sample")
	rows := make([]values, 80)
	for i := range rows {
		rows[i] = values{"code": fmt.Sprint(i)}
		for j, name := range names {
			rows[i][name] = valueOf(m.Field(name)).Example(i*len(names) + j)
		}
	}
	for _, b := range both {
		if _, refused := b.createMany(m.Name, 0, rows...); len(refused) > 0 {
			t.Fatal(refused)
		}
	}
	field := rapid.Map(rapid.SampledFrom(names), m.Field)
	filter := rapid.Custom(func(t *rapid.T) record.Filter {
		f := record.Filter{Field: field.Draw(t, "field"), Fold: rapid.Bool().Draw(t, "fold")}
		f.Op = rapid.SampledFrom([]record.Op{record.Eq, record.Ne, record.Contains, record.In, record.Gt, record.Gte, record.Lt, record.Lte, record.IsNull}).Draw(t, "op")
		switch f.Op {
		case record.In:
			f.Values = rapid.SliceOfN(valueOf(f.Field), 0, 4).Draw(t, "values")
		case record.IsNull:
			f.Values = []any{rapid.Bool().Draw(t, "empty")}
		default:
			f.Values = []any{valueOf(f.Field).Draw(t, "value")}
		}
		return f
	})
	order := rapid.Custom(func(t *rapid.T) record.Order {
		return record.Order{Field: field.Draw(t, "field"), Desc: rapid.Bool().Draw(t, "desc")}
	})
	measure := rapid.Custom(func(t *rapid.T) record.Measure {
		return record.Measure{Op: rapid.SampledFrom([]string{"count", "min", "max", "sum", "avg"}).Draw(t, "op"), Field: field.Draw(t, "field")}
	})
	answers := rapid.Custom(func(r *rapid.T) (all [2][]any) {
		q := record.Query{
			Filters: rapid.SliceOfN(filter, 0, 2).Draw(r, "filters"), Order: rapid.SliceOfN(order, 0, 3).Draw(r, "order"),
			Text: rapid.SampledFrom([]string{"", "", "", "A", "ä", "ss", "%", "b a", "RED"}).Draw(r, "text"), TextIn: rapid.SliceOfN(field, 0, 3).Draw(r, "in"),
			Limit: rapid.IntRange(0, 40).Draw(r, "limit"), Offset: rapid.IntRange(0, 3).Draw(r, "offset"),
		}
		by, measures := rapid.SliceOfN(field, 0, 2).Draw(r, "by"), rapid.SliceOfN(measure, 0, 2).Draw(r, "measures")
		for i, b := range both {
			found, listErr := record.List(t.Context(), b.store, m, q)
			count, countErr := record.Count(t.Context(), b.store, m, q)
			groups, groupErr := record.Aggregate(t.Context(), b.store, m, q, by, measures)
			for _, record := range found {
				delete(record, model.ID)
			}
			for _, err := range slices.DeleteFunc([]error{listErr, countErr, groupErr}, func(err error) bool { return err == nil }) {
				b.refusal(err)
			}
			all[i] = []any{found, count, groups, fmt.Sprint(errors.Join(listErr, countErr, groupErr))}
		}
		return all
	})
	for seed := range 300 {
		if all := answers.Example(seed); !reflect.DeepEqual(all[0], all[1]) {
			t.Fatalf("seed %d: SQLite answers\n%v\nand Postgres\n%v", seed, all[0], all[1])
		}
	}
}
