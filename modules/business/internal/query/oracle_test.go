package query_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
)

// An oracle answers queries over items by looking at each of them.
type oracle struct {
	items []model.Record
	byID  map[any]model.Record
	zone  *time.Location
	now   time.Time
}

// owner is the record that has the path's field, or nil.
func (o oracle) owner(r model.Record, p query.Path) model.Record {
	for _, ref := range p[:len(p)-1] {
		r = o.byID[r[ref.Name]]
	}
	return r
}

func (o oracle) value(r model.Record, p query.Path) any { return o.owner(r, p)[p[len(p)-1].Name] }

func rat(v any) *big.Rat {
	r, _ := new(big.Rat).SetString(fmt.Sprint(v))
	return r
}

func compare(x, y any, desc bool) int {
	if x == nil || y == nil {
		return cmp.Compare(fmt.Sprint(x == nil), fmt.Sprint(y == nil))
	}
	if desc {
		x, y = y, x
	}
	switch x.(type) {
	case string, bool:
		return cmp.Compare(fmt.Sprint(x), fmt.Sprint(y))
	}
	return rat(x).Cmp(rat(y))
}

func folded(v any) any {
	if text, ok := v.(string); ok {
		return model.Fold(text)
	}
	return v
}

// date is midnight in UTC of the local day of a date or a time.
func (o oracle) date(v any) time.Time {
	text := v.(string)
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		text = t.In(o.zone).Format(time.DateOnly)
	}
	date, _ := time.Parse(time.DateOnly, text)
	return date
}

func (o oracle) holds(r model.Record, f query.Filter) bool {
	if f.AnyOf != nil {
		return slices.ContainsFunc(f.AnyOf, func(one query.Filter) bool { return o.holds(r, one) })
	}
	v := o.value(r, f.Path)
	switch {
	case f.Op == query.Eq, f.Op == query.In:
		return slices.ContainsFunc(f.Values, func(want any) bool { return v == want || f.Fold && folded(v) == folded(want) })
	case f.Op == query.Ne:
		return v != f.Values[0]
	case f.Op == query.IsNull:
		return f.Values[0] == (v == nil)
	case v == nil:
		return false
	case f.Op == query.Contains:
		return strings.Contains(folded(v).(string), folded(f.Values[0]).(string))
	case f.Op == query.StartsWith:
		return strings.HasPrefix(folded(v).(string), folded(f.Values[0]).(string))
	}
	var c int
	if day, ok := f.Values[0].(query.Day); ok {
		c = o.date(v).Compare(time.Time(day))
	} else {
		c = compare(v, f.Values[0], false)
	}
	return map[query.Op]bool{query.Gt: c > 0, query.Gte: c >= 0, query.Lt: c < 0, query.Lte: c <= 0}[f.Op]
}

func (o oracle) matches(q query.Query) []model.Record {
	filters := slices.Clone(q.Filters)
	for word := range strings.FieldsSeq(q.Text) {
		var anywhere query.Filter
		for _, p := range q.TextIn {
			anywhere.AnyOf = append(anywhere.AnyOf, query.Filter{Path: p, Op: query.Contains, Values: []any{word}})
		}
		filters = append(filters, anywhere)
	}
	return slices.DeleteFunc(slices.Clone(o.items), func(r model.Record) bool {
		return slices.ContainsFunc(filters, func(f query.Filter) bool { return !o.holds(r, f) })
	})
}

func pageOf[T any](all []T, q query.Query) (_ []T, more bool) {
	if all = all[min(q.Offset, len(all)):]; q.Limit > 0 && len(all) > q.Limit {
		return all[:q.Limit], true
	}
	return all, false
}

func (o oracle) list(q query.Query) []model.Record {
	prefix := slices.IndexFunc(q.Filters, func(f query.Filter) bool { return f.Op == query.StartsWith })
	found, _ := pageOf(slices.SortedFunc(slices.Values(o.matches(q)), func(x, y model.Record) (c int) {
		desc := false
		for _, by := range q.Order {
			c, desc = cmp.Or(c, compare(o.value(x, by.Path), o.value(y, by.Path), by.Desc)), by.Desc
		}
		if len(q.Order) == 0 && prefix >= 0 {
			c = compare(folded(o.value(x, q.Filters[prefix].Path)), folded(o.value(y, q.Filters[prefix].Path)), false)
		}
		return cmp.Or(c, compare(x["id"], y["id"], desc))
	}), q)
	return found
}

// key gives an age with its place in front, so that it sorts.
func (o oracle) key(r model.Record, k query.Key) any {
	v := o.value(r, k.Path)
	if v == nil || k.Bucket == "" {
		return v
	}
	date := o.date(v)
	year, week := date.ISOWeek()
	days := int(o.date(o.now.Format(time.RFC3339)).Sub(date).Hours() / 24)
	return map[query.Bucket]string{
		"day": date.Format(time.DateOnly), "week": fmt.Sprintf("%d-W%02d", year, week), "month": date.Format("2006-01"),
		"quarter": fmt.Sprintf("%d-Q%d", date.Year(), (date.Month()-1)/3+1), "year": date.Format("2006"),
		"age": []string{"0:not due", "1:1-30", "2:31-60", "3:61-90", "4:over 90"}[min(max(days+29, 0)/30, 4)],
	}[k.Bucket]
}

// number is a result that sorts as a number.
type number string

func (o oracle) measure(records []model.Record, m query.Measure) any {
	if m.Path == nil {
		return len(records)
	}
	byOwner := map[any]any{}
	for _, r := range records {
		if v := o.value(r, m.Path); v != nil {
			byOwner[o.owner(r, m.Path)["id"]] = v
		}
	}
	values := slices.SortedFunc(maps.Values(byOwner), func(x, y any) int { return compare(x, y, m.Op == "max") })
	switch {
	case m.Op == "count":
		return len(values)
	case m.Op != "sum" && len(values) == 0:
		return nil
	case m.Op == "min", m.Op == "max":
		return values[0]
	}
	total, places := new(big.Rat), 6
	for _, v := range values {
		total.Add(total, rat(v))
	}
	if m.Op == "avg" {
		total.Quo(total, rat(len(values)))
	}
	if m.Path.Field().Kind == model.Decimal {
		places = 10
	}
	return number(strings.TrimSuffix(strings.TrimRight(rat(total.FloatString(places)).FloatString(places), "0"), "."))
}

func (o oracle) totals(q query.Query, by query.Grouping) (t query.Totals) {
	hasAmounts := slices.ContainsFunc(by.Measures, func(m query.Measure) bool {
		return m.Op != "count" && m.Path.Field().Kind == model.Money
	})
	groups, members, currencies := map[string]query.Group{}, map[string][]model.Record{}, map[string]bool{}
	for _, r := range o.matches(q) {
		var g query.Group
		for _, k := range by.By {
			g.Key = append(g.Key, o.key(r, k))
		}
		if hasAmounts {
			g.Currency = cmp.Or[any](o.byID[r["sale_id"]]["currency"], "EUR").(string)
		}
		id := fmt.Sprintf("%#v", g)
		groups[id], members[id], currencies[g.Currency] = g, append(members[id], r), true
	}
	if len(groups) == 0 && len(by.By) == 0 {
		groups[""] = query.Group{}
	}
	for id, g := range groups {
		for _, m := range by.Measures {
			g.Measures = append(g.Measures, o.measure(members[id], m))
		}
		t.Groups = append(t.Groups, g)
	}
	slices.SortFunc(t.Groups, func(x, y query.Group) (c int) {
		for _, order := range by.Order {
			c = cmp.Or(c, compare(slices.Concat(x.Key, x.Measures)[order.Column], slices.Concat(y.Key, y.Measures)[order.Column], order.Desc))
		}
		return cmp.Or(c, slices.CompareFunc(x.Key, y.Key, func(x, y any) int { return compare(x, y, false) }), cmp.Compare(x.Currency, y.Currency))
	})
	t.Groups, t.More = pageOf(t.Groups, q)
	t.Mixed = len(currencies) > 1 && len(t.Groups) > 0
	for _, g := range t.Groups {
		for i, k := range by.By {
			if k.Bucket == query.ByAge && g.Key[i] != nil {
				g.Key[i] = g.Key[i].(string)[2:]
			}
		}
	}
	return t
}
