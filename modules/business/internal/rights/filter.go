package rights

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

func (r *argumentReader) filter(ctx context.Context, path string, m *model.Model, args map[string]any) (record.Filter, bool) {
	name, _ := args["op"].(string)
	f, op, value := field(m, args["field"]), record.Op(name), args["value"]
	if f == nil {
		return record.Filter{}, false
	}
	if text, quoted := value.(string); quoted && op == record.In {
		value = unquotedList(text)
	} else if op == record.IsNull {
		value = unquotedBool(value)
	}
	before := len(r.problems)
	filter := record.Filter{Field: f, Op: op}
	_, given := args["value"]
	_, isBool := value.(bool)
	_, isList := value.([]any)
	switch visibility := VisibilityOf(r.Caller, f); {
	case visibility == recordapi.Withheld:
		r.refuse(path+".field", fmt.Sprintf("can't be %s, which is withheld from you", f.Name))
	case op == record.IsNull && !blank(value) && !isBool:
		r.refuse(path+".value", "must be true or false for is_null")
	case op == record.IsNull:
		filter.Values = []any{value != false}
	case visibility == recordapi.Masked && op != record.Eq && op != record.In:
		r.refuse(path+".op", fmt.Sprintf("must be eq, in or is_null, as %s is masked for you", f.Name))
	case !given:
		r.refuse(path+".value", "is required, but for is_null")
	case isList != (op == record.In):
		r.refuse(path+".value", "must be an array for in, and one value for the other ops")
	case isList:
		for i, item := range list(value) {
			r.operand(ctx, fmt.Sprint(path, ".value.", i), &filter, item)
		}
	default:
		r.operand(ctx, path+".value", &filter, wholeDay(f, op, value))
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

// wholeDay lets a date bound a range of times: it stands for all of that day in UTC.
func wholeDay(f *model.Field, op record.Op, v any) any {
	text, _ := v.(string)
	if _, err := time.Parse(time.DateOnly, text); err != nil || f.Kind != model.Datetime {
		return v
	}
	switch op {
	case record.Gte, record.Lt:
		return text + "T00:00:00Z"
	case record.Gt, record.Lte:
		return text + "T23:59:59.999Z"
	default:
		return v
	}
}

// operand adds a value to the filter.
func (r *argumentReader) operand(ctx context.Context, path string, filter *record.Filter, v any) {
	f := filter.Field
	a, ok := r.restore(ctx, path, v)
	switch isLiteral := len(a.tokens) == 0; {
	case !ok:
		return
	case isLiteral && !MayCompare(r.Caller, f):
		r.refuse(path, fmt.Sprintf("must be a mask token that you were given, as %s is masked for you", f.Name))
		return
	case isLiteral:
		filter.Fold = f.Lookup && f.Folded() && (filter.Op == record.Eq || filter.Op == record.In)
	case VisibilityOf(r.Caller, f) == recordapi.Unmasked:
		r.refuse(path, fmt.Sprintf("can't hold a mask token, as you read %s in clear", f.Name))
		return
	case !a.whole:
		r.refuse(path, "must be one mask token with nothing around it")
		return
	}
	value, _ := r.parse(path, f, a)
	filter.Values = append(filter.Values, value)
}
