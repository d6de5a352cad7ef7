package rights

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// The bounds of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// A Search is a query, and what to total if Measures is not empty.
type Search struct {
	record.Query
	GroupBy  []*model.Field
	Measures []record.Measure
}

// Query reads the arguments of list and search. It passes over what has the
// wrong shape or an unknown name, which the tool's schema refuses.
func Query(ctx context.Context, call tool.Call, m *model.Model) (Search, []tool.Problem, error) {
	r := &argumentReader{Call: call}
	s := Search{Query: record.Query{Limit: DefaultLimit, Offset: int(Integer(call.Args["offset"]))}}
	for i, item := range list(call.Args["filter"]) {
		if filter, ok := r.filter(ctx, fmt.Sprint("filter.", i), m, object(item)); ok {
			s.Filters = append(s.Filters, filter)
		}
	}
	for i, item := range list(call.Args["order"]) {
		order := object(item)
		if f := r.unmaskedField(fmt.Sprint("order.", i, ".field"), m, order["field"]); f != nil {
			s.Order = append(s.Order, record.Order{Field: f, Desc: order["dir"] == "desc"})
		}
	}
	if s.Text = strings.TrimSpace(call.Text("text")); s.Text != "" {
		s.TextIn = Searchable(call.Caller, m)
		r.checkText(ctx, s)
	}
	if aggregate := object(call.Args["aggregate"]); aggregate != nil {
		r.aggregate(&s, m, aggregate)
		s.Limit = MaxLimit
	}
	if limit := Integer(call.Args["limit"]); limit > 0 {
		s.Limit = int(limit)
	}
	return s, r.problems, r.fault
}

// Searchable lists the fields in which `text` looks.
func Searchable(c tool.Caller, m *model.Model) []*model.Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(f *model.Field) bool { return !f.Folded() || VisibilityOf(c, f) != recordapi.Unmasked })
}

func (r *argumentReader) checkText(ctx context.Context, s Search) {
	switch a, _ := r.restore(ctx, "text", s.Text); {
	case len(a.tokens) > 0:
		r.refuse("text", "can't hold a mask token, as it looks only in clear fields: use a filter with eq")
	case len(s.TextIn) == 0:
		r.refuse("text", "has no clear text field to look in: use a filter")
	case strings.ContainsRune(s.Text, 0):
		r.refuse("text", "must not hold a NUL character")
	}
}

func (r *argumentReader) aggregate(s *Search, m *model.Model, args map[string]any) {
	names := list(args["group_by"])
	if one, ok := args["group_by"].(string); ok {
		names = []any{one}
	}
	for i, name := range names {
		if f := r.unmaskedField(fmt.Sprint("aggregate.group_by.", i), m, name); f != nil && !slices.Contains(s.GroupBy, f) {
			s.GroupBy = append(s.GroupBy, f)
		}
	}
	for i, item := range list(args["measures"]) {
		path, args := fmt.Sprint("aggregate.measures.", i, ".field"), object(item)
		op, _ := args["op"].(string)
		f := r.unmaskedField(path, m, args["field"])
		switch measure := (record.Measure{Op: op, Field: f}); {
		case args["field"] == nil && op != "count":
			r.refuse(path, "is required, but for count")
		case f != nil && (op == "sum" || op == "avg") && f.Kind != model.Number && f.Kind != model.Money:
			r.refuse(path, "must be a number or money field for "+op)
		case !slices.Contains(s.Measures, measure):
			s.Measures = append(s.Measures, measure)
		}
	}
	if slices.ContainsFunc(s.Order, func(o record.Order) bool { return !slices.Contains(s.GroupBy, o.Field) }) {
		r.refuse("order", "sorts groups, so it can name only fields of group_by")
	}
	if len(s.Measures) == 0 {
		s.Measures = []record.Measure{{Op: "count"}}
	}
}

// unmaskedField finds a field by which the caller may sort, group or total.
func (r *argumentReader) unmaskedField(path string, m *model.Model, name any) *model.Field {
	f := field(m, name)
	if f != nil && VisibilityOf(r.Caller, f) != recordapi.Unmasked {
		r.refuse(path, fmt.Sprintf("can't be %s, which is %s for you: choose a field that you read in clear", f.Name, VisibilityOf(r.Caller, f)))
		return nil
	}
	return f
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
