package rights

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// The bounds of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// A Search is a query, and what to total if Grouping has measures.
type Search struct {
	query.Query
	Grouping query.Grouping

	// Names asks for the name of the record behind each ref that is Named.
	Names bool

	// CurrencyHidden says that the caller may not read the currency of the measured amounts.
	CurrencyHidden bool

	// Paths has all that the search reads, but for the fields of the records in its answer.
	Paths []query.Path
}

// A queryReader reads the arguments of one list or search.
type queryReader struct {
	*argumentReader
	model *model.Model

	// joins has the refs that the caller's paths go through.
	joins []query.Path
}

// Query reads the arguments of list and search. It passes over what has the
// wrong shape, which the tool's schema refuses.
func Query(ctx context.Context, call tool.Call, m *model.Model) (Search, []tool.Problem, error) {
	r := &queryReader{argumentReader: &argumentReader{Call: call}, model: m}
	s := Search{Query: query.Query{Limit: DefaultLimit, Offset: int(Integer(call.Args["offset"]))}, Names: call.Args["names"] == true}
	s.Filters = r.filters(ctx)
	if s.Text = strings.TrimSpace(call.Text("text")); s.Text != "" {
		s.TextIn = Searchable(call.Caller, m)
		r.checkText(ctx, s)
	}
	aggregate := object(call.Args["aggregate"])
	if aggregate == nil {
		s.Order = r.order()
	} else {
		s.Grouping, s.Limit = r.grouping(aggregate), MaxLimit
		amount, _ := s.Grouping.FirstAmount()
		s.CurrencyHidden = amount.Currency() != nil && !readsInClear(call.Caller, amount.Currency())
	}
	if limit := Integer(call.Args["limit"]); limit > 0 {
		s.Limit = int(limit)
	}
	if aggregate != nil && len(s.Grouping.By) == 0 { // a total has no pages
		s.Limit, s.Offset = MaxLimit, 0
	}
	s.Paths = r.paths(s)
	return s, r.problems, r.fault
}

// Check finds what package query would refuse, whatever the records.
func (s Search) Check() []tool.Problem {
	err := s.Query.Check()
	if err == nil && len(s.Grouping.Measures) > 0 {
		err = s.Grouping.Check()
	}
	if refusal, refused := errors.AsType[*record.Refusal](err); refused {
		return refusal.Problems
	}
	return nil
}

func (r *queryReader) order() (all []query.Order) {
	for i, item := range list(r.Args["order"]) {
		if p := r.clearPath(fmt.Sprint("order.", i, ".field"), object(item)["field"]); p != nil {
			all = append(all, query.Order{Path: p, Desc: object(item)["dir"] == "desc"})
		}
	}
	return all
}

func (r *queryReader) checkText(ctx context.Context, s Search) {
	switch a, _ := r.restore(ctx, "text", s.Text); {
	case len(a.tokens) > 0:
		r.refuse("text", "can't hold a mask token, as it looks only in clear fields: use a filter with eq")
	case len(s.TextIn) == 0:
		r.refuse("text", "has no clear text field to look in: use a filter")
	case strings.ContainsRune(s.Text, 0):
		r.refuse("text", "must not hold a NUL character")
	}
}

func (r *queryReader) paths(s Search) []query.Path {
	all := slices.Clone(s.TextIn)
	for _, f := range s.Conditions() {
		all = append(all, f.Path)
	}
	for _, o := range s.Order {
		all = append(all, o.Path)
	}
	for _, k := range s.Grouping.By {
		all = append(all, k.Path)
	}
	for _, m := range s.Grouping.Measures {
		all = append(all, m.Path, m.Currency())
	}
	return slices.DeleteFunc(all, func(p query.Path) bool { return p == nil })
}

// Integer is the value of a JSON integer however it is spelled, or else 0.
func Integer(v any) int64 {
	text, _ := v.(json.Number)
	if n, ok := new(big.Rat).SetString(string(text)); ok && n.IsInt() && n.Num().IsInt64() {
		return n.Num().Int64()
	}
	return 0
}

func field(m *model.Model, name any) *model.Field {
	text, _ := name.(string)
	return m.Field(text)
}

func list(v any) []any {
	items, _ := v.([]any)
	return items
}

func object(v any) map[string]any {
	members, _ := v.(map[string]any)
	return members
}
