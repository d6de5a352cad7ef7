package rights

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
)

func (r *queryReader) filters(ctx context.Context) (all []query.Filter) {
	for i, item := range list(r.Args["filter"]) {
		path, args, read := fmt.Sprint("filter.", i), object(item), r.filter
		if len(list(args["any_of"])) > 0 || args["any_of"] != nil && blank(args["field"]) {
			read = r.anyOf
		}
		if filter, ok := read(ctx, path, args); ok {
			all = append(all, filter)
		}
	}
	return all
}

func (r *queryReader) anyOf(ctx context.Context, path string, args map[string]any) (either query.Filter, ok bool) {
	before, items := len(r.problems), list(args["any_of"])
	switch {
	case !blank(args["field"]) || !blank(args["op"]) || !blank(args["value"]):
		r.refuse(path, "must have either any_of, or field, op and value: make them two filters")
	case len(items) == 0:
		r.refuse(path+".any_of", "needs at least one filter")
	}
	for i, item := range items {
		at := fmt.Sprint(path, ".any_of.", i)
		for _, name := range slices.Sorted(maps.Keys(object(item))) {
			if name != "field" && name != "op" && name != "value" && !blank(object(item)[name]) {
				r.refuse(at, fmt.Sprintf("has %q, and takes only field, op and value", model.Truncate(name, model.ShownName)))
				break
			}
		}
		filter, _ := r.filter(ctx, at, object(item))
		either.AnyOf = append(either.AnyOf, filter)
	}
	return either, len(r.problems) == before
}

func (r *queryReader) filter(ctx context.Context, path string, args map[string]any) (query.Filter, bool) {
	name, _ := args["op"].(string)
	p, op, value := r.path(path+".field", args["field"]), query.Op(name), args["value"]
	if p == nil {
		return query.Filter{}, false
	}
	f := p.Field()
	if text, quoted := value.(string); quoted && op == query.In {
		value = unquotedList(text)
	} else if op == query.IsNull {
		value = unquotedBool(value)
	}
	before := len(r.problems)
	filter := query.Filter{Path: p, Op: op}
	_, given := args["value"]
	_, isBool := value.(bool)
	_, isList := value.([]any)
	day, isDay := wholeDay(f, op, value)
	switch visibility := VisibilityOf(r.Caller, f); {
	case visibility == recordapi.Withheld:
		r.refuse(path+".field", fmt.Sprintf("can't be %s, which is withheld from you", p))
	case !slices.Contains(query.Ops(), name):
		r.refuse(path+".op", "must be one of "+strings.Join(query.Ops(), ", "))
	case op == query.IsNull && !blank(value) && !isBool:
		r.refuse(path+".value", "must be true or false for is_null")
	case op == query.IsNull:
		filter.Values = []any{value != false}
	case visibility == recordapi.Masked && op != query.Eq && op != query.In:
		r.refuse(path+".op", fmt.Sprintf("must be eq, in or is_null, as %s is masked for you", p))
	case !given:
		r.refuse(path+".value", "is required, but for is_null")
	case isList != (op == query.In):
		r.refuse(path+".value", "must be an array for in, and one value for the other ops")
	case len(list(value)) > MaxLimit:
		r.refuse(path+".value", fmt.Sprintf("takes at most %d values: split the call", MaxLimit))
	case isList:
		for i, item := range list(value) {
			r.operand(ctx, fmt.Sprint(path, ".value.", i), &filter, item)
		}
	case isDay:
		filter.Values = []any{day}
	default:
		r.operand(ctx, path+".value", &filter, value)
	}
	return filter, len(r.problems) == before
}

// unquotedList reads the JSON text that some clients send for a list. One that the
// tool's schema would refuse for its length stays text.
func unquotedList(text string) any {
	var items []any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&items) != nil || items == nil || len(items) > MaxLimit {
		return text
	}
	return items
}

// wholeDay reads a date that bounds a range of times.
func wholeDay(f *model.Field, op query.Op, v any) (query.Day, bool) {
	text, _ := v.(string)
	date, err := time.Parse(time.DateOnly, text)
	isRange := op == query.Gt || op == query.Gte || op == query.Lt || op == query.Lte
	return query.Day(date), err == nil && date.Year() > 0 && isRange && f.Kind == model.Datetime
}

// operand adds a value to the filter.
func (r *queryReader) operand(ctx context.Context, path string, filter *query.Filter, v any) {
	f := filter.Path.Field()
	a, ok := r.restore(ctx, path, v)
	switch isLiteral := len(a.tokens) == 0; {
	case !ok:
		return
	case isLiteral && !MayCompare(r.Caller, f):
		r.refuse(path, fmt.Sprintf("must be a mask token that you were given, as %s is masked for you", filter.Path))
		return
	case isLiteral:
		filter.Fold = f.Lookup && f.Folded() && (filter.Op == query.Eq || filter.Op == query.In)
	case VisibilityOf(r.Caller, f) == recordapi.Unmasked:
		r.refuse(path, fmt.Sprintf("can't hold a mask token, as you read %s in clear", filter.Path))
		return
	case !a.whole:
		r.refuse(path, "must be one mask token with nothing around it")
		return
	}
	value, _ := r.parse(path, f, a)
	filter.Values = append(filter.Values, value)
}
