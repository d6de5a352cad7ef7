package expr_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const tax = "sum_per_rate(lines.map(l, l.n), lines.map(l, l.rate))"

// compile reads a model whose refs and lines are records of its own kind.
func compile(t testing.TB, source string, kind model.Kind) *expr.Compiled {
	t.Helper()
	m := &model.Model{Name: "item", Set: &model.Set{}}
	m.Lines = m
	for name, kind := range map[string]model.Kind{
		"n": model.Number, "rate": model.Number, "hours": model.Decimal, "foreign": model.Decimal, "type": model.Text, "day": model.Date, "on": model.Bool, "other": model.Ref, "unset": model.Ref,
	} {
		m.Fields = append(m.Fields, &model.Field{Name: name, Kind: kind, Model: m, To: m})
	}
	m.Field("foreign").Module = &model.Module{}
	compiler, err := expr.NewCompiler(map[string]*model.Model{m.Name: m})
	if err != nil {
		t.Fatal(err)
	}
	c, err := compiler.Compile(nil, source, expr.Scope{Model: m, Line: true}, &model.Field{Kind: kind, To: m})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return c
}

func exact(text string) decimal.Value {
	v, err := decimal.Parse(text)
	if err != nil {
		panic(err)
	}
	return v
}

func env() model.Env {
	line := func(n, rate int64) model.Record { return model.Record{"n": n, "rate": rate} }
	return model.Env{
		Record: model.Record{"id": "A", "n": int64(math.MaxInt64), "type": "private", "other": "B", "hours": exact("3"), "foreign": exact("3")},
		Lines:  []model.Record{line(2, 1900), line(2, 1900), line(50, 700)},
		Line:   line(3, 0),
		Ref:    func(*model.Field, string) (model.Record, error) { return model.Record{"rate": int64(7)}, nil },
		Now:    "2028-02-28T23:59:59.000Z",
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		source string
		kind   model.Kind
		want   any
	}{
		{"rate", model.Number, nil},
		{"unset.rate", model.Number, nil},
		{"rate + unset.rate + unset.other.rate", model.Number, int64(0)},
		{"other.rate", model.Number, int64(7)},
		{"other.rate * -line.n", model.Number, int64(-21)},
		{"has(n) && has(other) && has(other.rate) && !has(rate) && !has(unset) && !has(unset.rate) && !on", model.Bool, true},
		{"other != self && other == self.other", model.Bool, true},
		{"type + '!'", model.Text, "private!"},
		{"self", model.Ref, "A"},
		{"on ? other : unset", model.Ref, nil},
		{"null", model.Text, nil},
		{"add_days(today(), 2)", model.Date, "2028-03-01"},
		{"add_days(day, 2)", model.Date, nil},
		{"now()", model.Datetime, "2028-02-28T23:59:59.000Z"},
		{"sum(lines.filter(l, l.rate > 700).map(l, l.n))", model.Number, int64(4)},
		{"sum([n, n, -n])", model.Number, int64(math.MaxInt64)},
		{"[round_div(5, 2), round_div(-5, 2), round_div(5, -2), round_div(4, 3)] == [3, -3, -3, 1]", model.Bool, true},
		// 0.76 and 3.5 round to 1 and 4. By line, or in all, it would be 4.
		{tax, model.Money, int64(5)},

		{"0.1 + 0.2", model.Decimal, exact("0.3")},
		{"size('é') - .5 + -1.25e1", model.Decimal, exact("-12")},
		{"1234567890123456.0000000001", model.Decimal, exact("1234567890123456.0000000001")},
		{"hours", model.Number, int64(3)},
		{"other.rate", model.Decimal, exact("7")},
		{"foreign / 2", model.Decimal, exact("1.5")},
		{"hours / 2", model.Decimal, exact("1.5")},
		{"2.0 / 3", model.Decimal, exact("0.6666666667")},
		{"1.0 / 3 * 3 == 1 && 0.5 in [1, 0.50] && 1 < 1.5 && 1.5 <= 1.5 && -0.5 > -1 && 1.5 != 1 && 1 != 1.5", model.Bool, true},
		{"[round(2.5, 0), round(-0.125, 2), int(-1.9), 5.5 % 2, min(1, 0.5), max(1, 0.5)] == [3, -0.13, -1, 1.5, 0.5, 1]", model.Bool, true},
		{"string(1.50) + ' ' + string(hours)", model.Text, "1.5 3"},
		{"0.5 * 333", model.Money, int64(167)},
		{"-0.5 * 333", model.Money, int64(-167)},
		{"sum_per_rate([100000], [887.5])", model.Money, int64(8875)},
		{"sum_per_rate([5, 5], [887.5, 887.50])", model.Money, int64(1)},
		// These were written while the other module's field was a number.
		{"[foreign / 2, -foreign / 2, foreign % 2, -7 % 2, round_div(foreign, 2), sum([foreign, 1])] == [1, -1, 1, -1, 2, 4]", model.Bool, true},
		{"add_days(today(), foreign)", model.Date, "2028-03-02"},
	} {
		if got, err := compile(t, c.source, c.kind).Eval(env()); got != c.want || err != nil {
			t.Errorf("%s = %v, %v; want %v", c.source, got, err, c.want)
		}
	}
}

func TestErrorsRepeatNoValue(t *testing.T) {
	for source, want := range map[string]string{
		"n + 1":                        "too large",
		"0.5 * 3":                      "whole number",
		"n / rate + n % rate":          "divisor is zero",
		"size(add_days(today(), 0.5))": "whole days",
		"sum([n, 1])":                  "too large",
		"sum_per_rate([n], [10001])":   "too large",
		"sum_per_rate([n], [])":        "one rate for each",
		"round_div(n, rate)":           "divisor is zero",
		"int(type)":                    "can't be worked out",
		"{'a': 1}[type]":               "can't be worked out",
		"size(add_days(type, 1))":      "needs a date",
		"size(add_days(today(), n))":   "within the calendar",
		"size(" + strings.Repeat("[1,2,3,4,5,6,7,8,9].map(x, ", 7) + "x" + strings.Repeat(")", 8): "too many steps",
	} {
		_, err := compile(t, source, model.Number).Eval(env())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "private") || strings.Contains(err.Error(), "922") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestFailedLoadIsNeverDropped(t *testing.T) {
	down, e := errors.New("the store is down"), env()
	e.Ref = func(*model.Field, string) (model.Record, error) { return nil, down }
	for _, source := range []string{"other.on", "!has(other.rate)", "other.on || true"} {
		if holds, err := compile(t, source, model.Bool).True(e); holds || !errors.Is(err, down) {
			t.Errorf("%s = %v, %v", source, holds, err)
		}
	}
}

func TestTaxRoundsOncePerRateAndMirrors(t *testing.T) {
	c := compile(t, tax, model.Money)
	rapid.Check(t, func(t *rapid.T) {
		var lines, mirror model.Env
		byRate := map[int64]int64{}
		for _, n := range rapid.SliceOf(rapid.Int64Range(0, 1e9)).Draw(t, "amounts") {
			rate := rapid.SampledFrom([]int64{0, 550, 700, 1900}).Draw(t, "rate")
			byRate[rate] += n
			lines.Lines = append(lines.Lines, model.Record{"n": n, "rate": rate})
			mirror.Lines = append(mirror.Lines, model.Record{"n": -n, "rate": rate})
		}
		var want int64
		for rate, n := range byRate {
			want += (n*rate + 5000) / 10000
		}
		got, _ := c.Eval(lines)
		negated, _ := c.Eval(mirror)
		if got != want || negated != -want {
			t.Fatalf("got %v and %v, want %d", got, negated, want)
		}
	})
}

func BenchmarkTaxOf1000Lines(b *testing.B) {
	c, e := compile(b, tax, model.Money), env()
	for len(e.Lines) < 1000 {
		e.Lines = append(e.Lines, e.Lines[0])
	}
	for b.Loop() {
		if _, err := c.Eval(e); err != nil {
			b.Fatal(err)
		}
	}
}
