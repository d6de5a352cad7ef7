package query

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Grouping says what to total. Without a Key, all matches are one group.
type Grouping struct {
	By       []Key
	Measures []Measure

	// Order comes before the order of the keys.
	Order []GroupOrder
}

// A GroupOrder sorts by one of By and then Measures, counted from 0. Empty values come last.
type GroupOrder struct {
	Column int
	Desc   bool
}

// A Group has a value for each Key, and for each Measure.
type Group struct {
	Key, Measures []any

	// Currency is that of the amounts among Measures, or "" without any.
	Currency string
}

// Totals are a page of groups.
type Totals struct {
	Groups []Group

	// Mixed says that the matches, also those of other pages, have several currencies.
	// Groups are then split by currency.
	Mixed bool

	// More says that more groups follow.
	More bool
}

// Aggregate measures the records that match q, whose Limit and Offset count groups,
// and whose Order it ignores. Ages count from now.
func Aggregate(ctx context.Context, r Reader, m *model.Model, q Query, g Grouping, now time.Time) (Totals, error) {
	if err := g.Check(); err != nil {
		return Totals{}, err
	}
	a := &aggregation{statement: &statement{reader: r, model: m}, Grouping: g, q: q}
	if a.byMeasure() {
		a.ranking.order = g.Order
	}
	if q.Limit > 0 {
		a.ranking.keep = q.Offset + q.Limit + 1
	}
	sql, err := a.build(ctx, now)
	if err != nil {
		return Totals{}, err
	}
	counted := 0
	err = a.run(ctx, sql, len(a.outer), func(cells []any) error {
		// A ranking drops most groups, unless the offset is large.
		if err := a.add(cells); err != nil || len(a.ranking.groups) <= counted {
			return err
		}
		counted++
		return q.Meter.count(cells)
	})
	if err != nil {
		return Totals{}, err
	}
	return a.finish(), nil
}

// Check refuses a grouping that is too large, or that can't apply to its fields.
func (g Grouping) Check() error {
	if n := len(g.By) + len(g.Measures); n == 0 || n > maxTerms {
		return refuse("aggregate", "takes from 1 to %d fields and measures", maxTerms)
	}
	first, _ := g.FirstAmount()
	for _, m := range g.Measures {
		if err := m.check(); err != nil {
			return err
		}
		if m.isAmount() && !slices.Equal(m.Currency(), first.Currency()) {
			return refuse("aggregate.measures", "has %s and %s, whose currencies may differ: ask for each in a call of its own", first.Name(), m.Name())
		}
	}
	return nil
}

// FirstAmount finds a measure whose value is money. All those have the same Currency.
func (g Grouping) FirstAmount() (_ Measure, found bool) {
	if i := slices.IndexFunc(g.Measures, Measure.isAmount); i >= 0 {
		return g.Measures[i], true
	}
	return Measure{}, false
}

// An aggregation is one SELECT around another. The inner one gives each match's keys
// and values, or subtotals of them, and the outer one groups them.
type aggregation struct {
	*statement
	Grouping
	q Query

	// outer has the keys, the currency if it can vary, and each measure's columns from its start.
	inner, outer []string
	starts       []int

	// currency is the company's, for amounts that name none.
	currency       string
	currencyVaries bool

	ranking ranking
	mixed   bool
}

// pass adds an expression to the inner SELECT, and gives its name in the outer one.
func (a *aggregation) pass(expression string) string {
	name := "c" + strconv.Itoa(len(a.inner))
	a.inner = append(a.inner, expression+" AS "+name)
	return name
}

func (a *aggregation) build(ctx context.Context, now time.Time) (string, error) {
	where, err := a.where(ctx, a.q)
	if err != nil {
		return "", err
	}
	keys, err := a.keys(ctx, now)
	if err != nil {
		return "", err
	}
	for _, key := range keys {
		a.outer = append(a.outer, a.pass(key))
	}
	var grouped string
	if len(keys) > 0 {
		grouped = " GROUP BY " + strings.Join(a.outer, ",") + a.orderAndPage()
	} else if !a.byMeasure() {
		grouped = page(0, a.q.Offset)
	}
	ref := a.sharedRef()
	if ref != nil {
		where += " GROUP BY " + a.table(ref) + ".id"
	}
	for _, m := range a.Measures {
		a.starts = append(a.starts, len(a.outer))
		if ref == nil {
			a.outer = append(a.outer, m.columns(a.pass(a.measured(m, keys)))...)
			continue
		}
		for _, subtotal := range m.columns(a.measured(m, keys)) {
			a.outer = append(a.outer, m.ofSubtotals(a.pass(subtotal)))
		}
	}
	if a.currencyVaries {
		currency := a.outer[len(a.By)]
		a.outer = append(a.outer, fmt.Sprintf("CASE WHEN MIN(%s) OVER () <> MAX(%[1]s) OVER () THEN 1 END", currency))
	}
	return "SELECT " + strings.Join(a.outer, ",") + " FROM (SELECT " + strings.Join(a.inner, ",") + a.from() + where + ") AS matches" + grouped, nil
}

// sharedRef is the ref behind which every key lies, if the inner SELECT is to total the
// matches of each record there. SQLite sorts all that it groups, and so has less to sort.
func (a *aggregation) sharedRef() Path {
	if len(a.By) == 0 || a.reader.Dialect() != store.SQLite {
		return nil
	}
	ref := a.By[0].Path[:1:1]
	behind := func(p Path) bool { return len(p) > 1 && p[0] == ref[0] }
	if slices.ContainsFunc(a.By, func(k Key) bool { return !behind(k.Path) }) ||
		slices.ContainsFunc(a.Measures, func(m Measure) bool { return len(m.Path) > 1 || m.Currency() != nil && !behind(m.Currency()) }) {
		return nil
	}
	return ref
}

// keys ends with the currency if that can vary.
func (a *aggregation) keys(ctx context.Context, now time.Time) (keys []string, err error) {
	for _, k := range a.By {
		key, err := a.key(ctx, a.q, k, now)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	amount, found := a.FirstAmount()
	if !found {
		return keys, nil
	}
	locale, err := a.readLocale(ctx)
	if a.currency, a.currencyVaries = locale.Currency, amount.Currency() != nil; a.currencyVaries {
		keys = append(keys, "COALESCE(NULLIF("+a.column(amount.Currency())+", ''), "+a.bind(a.currency)+")")
	}
	return keys, err
}

// measured is the value that a match gives to a measure. Of the matches in a group
// that lead to the same record, only one gives that record's value.
func (a *aggregation) measured(m Measure, keys []string) string {
	switch {
	case m.Path == nil:
		return "1"
	case len(m.Path) == 1 || m.Op == Min || m.Op == Max:
		return a.column(m.Path)
	}
	same := append(slices.Clip(keys), a.column(m.Path.Refs()))
	return "CASE WHEN ROW_NUMBER() OVER (PARTITION BY " + strings.Join(same, ",") + ") = 1 THEN " + a.column(m.Path) + " END"
}

// byMeasure reports whether the groups are sorted and paged here, as the stores
// have a sum only in parts.
func (a *aggregation) byMeasure() bool {
	return slices.ContainsFunc(a.Order, func(o GroupOrder) bool { return o.Column >= len(a.By) })
}

// orderAndPage is called while outer has only the keys.
func (a *aggregation) orderAndPage() string {
	var order []GroupOrder
	if !a.byMeasure() {
		order = slices.Clone(a.Order)
	}
	for i := range a.outer {
		if !slices.ContainsFunc(order, func(o GroupOrder) bool { return o.Column == i }) {
			order = append(order, GroupOrder{Column: i})
		}
	}
	terms := make([]string, len(order))
	for i, o := range order {
		if terms[i] = a.outer[o.Column]; o.Column < len(a.By) {
			terms[i] += Order{a.By[o.Column].Path, o.Desc}.direction()
		}
	}
	clause := " ORDER BY " + strings.Join(terms, ",")
	switch {
	case a.byMeasure():
		return clause
	case a.q.Limit == 0:
		return clause + page(0, a.q.Offset)
	}
	return clause + page(a.q.Limit+1, a.q.Offset) // one more tells a full page from a cut one
}

func (a *aggregation) add(cells []any) (err error) {
	g := Group{Key: make([]any, len(a.By)), Measures: make([]any, len(a.Measures)), Currency: a.currency}
	for i, k := range a.By {
		g.Key[i] = k.Path.Field().FromColumn(cells[i])
	}
	for i, m := range a.Measures {
		if g.Measures[i], err = m.value(cells[a.starts[i]:]); err != nil {
			return err
		}
	}
	if a.currencyVaries {
		g.Currency, _ = cells[len(a.By)].(string)
		a.mixed = cells[len(cells)-1] != nil
	}
	a.ranking.add(g)
	return nil
}

func (a *aggregation) finish() Totals {
	t := Totals{Groups: a.ranking.sorted()}
	if a.byMeasure() {
		t.Groups = t.Groups[min(a.q.Offset, len(t.Groups)):]
	}
	t.Mixed = a.mixed && len(t.Groups) > 0
	if t.More = a.q.Limit > 0 && len(t.Groups) > a.q.Limit; t.More {
		t.Groups = t.Groups[:a.q.Limit]
	}
	if len(t.Groups) == 0 && len(a.By) == 0 && a.q.Offset == 0 { // there was no currency to group by
		none := Group{}
		for _, m := range a.Measures {
			none.Measures = append(none.Measures, m.ofNothing())
		}
		t.Groups = []Group{none}
	}
	for i, k := range a.By {
		for _, g := range t.Groups {
			if place, known := g.Key[i].(int64); known && k.Bucket == ByAge {
				g.Key[i] = ages()[place]
			}
		}
	}
	return t
}
