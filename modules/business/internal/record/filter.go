package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// An Op compares a field with a Filter's values.
type Op string

// The operations. Eq, Ne and In take nil for an empty field, and Ne matches an
// empty field otherwise. Contains and StartsWith always ignore case.
const (
	Eq         Op = "eq"
	Ne         Op = "ne"
	Contains   Op = "contains"
	StartsWith Op = "starts_with"
	In         Op = "in"
	Gt         Op = "gt"
	Gte        Op = "gte"
	Lt         Op = "lt"
	Lte        Op = "lte"
	IsNull     Op = "is_null"
)

// A Filter has one value, but for In. That of IsNull is a bool.
type Filter struct {
	Field  *model.Field
	Op     Op
	Values []any

	// Fold ignores case.
	Fold bool
}

// The limits keep a query within what both stores can prepare.
const (
	maxTerms       = 100
	maxValues      = 10_000
	maxNeedleBytes = 4096
)

func (q Query) where() (string, params, error) {
	words := strings.Fields(q.Text)
	values := 0
	for _, f := range q.Filters {
		values += len(f.Values)
	}
	switch {
	case len(q.Filters) > maxTerms || values > maxValues:
		return "", nil, refuse("filter", "takes at most %d conditions and %d values: split the query", maxTerms, maxValues)
	case len(words) > maxTerms || len(q.Text) > maxNeedleBytes || !Storable(q.Text):
		return "", nil, refuse("text", "must be plain text of at most %d words and %d bytes", maxTerms, maxNeedleBytes)
	case q.Limit < 0 || q.Offset < 0:
		return "", nil, refuse("", "`limit` and `offset` can't be negative")
	}
	var args params
	var problems []tool.Problem
	conditions := []string{model.Published}
	for _, f := range q.Filters {
		condition, err := f.condition(&args)
		if err != nil {
			problems = append(problems, blame(f.Field, tool.Problem{Message: err.Error()}))
		}
		// SQLite would take the index of the select, and read every record in that state.
		if f.Field.Kind == model.Select && (q.inOrder || q.prefixed() != nil) {
			condition = "(" + condition + ") IS TRUE"
		}
		conditions = append(conditions, condition)
	}
	for _, word := range words {
		conditions = append(conditions, contains(q.TextIn, word, &args))
	}
	return strings.Join(conditions, " AND "), args, refusal(problems...)
}

// prefixed is the field of the first StartsWith, if there is one.
func (q Query) prefixed() *model.Field {
	if i := slices.IndexFunc(q.Filters, func(f Filter) bool { return f.Op == StartsWith }); i >= 0 {
		return q.Filters[i].Field
	}
	return nil
}

func (f Filter) condition(args *params) (string, error) {
	if f.Op != In && len(f.Values) != 1 {
		return "", fmt.Errorf("needs one value for `%s`", f.Op)
	}
	column := f.Field.Column()
	if f.Op == IsNull {
		if empty, ok := f.Values[0].(bool); !ok {
			return "", errors.New("needs true or false for `is_null`")
		} else if !empty {
			return column + " IS NOT NULL", nil
		}
		return column + " IS NULL", nil
	}
	var values []any
	for _, v := range f.Values {
		if !fits(f.Field, v) {
			return "", errors.New(invalidValue(f.Field))
		}
		if f.Fold {
			v = fold(v)
		}
		if v != nil {
			values = append(values, v)
		}
	}
	if f.Fold && textual(f.Field) {
		column = foldedColumn(f.Field)
	}
	switch {
	case f.Op == Eq || f.Op == In:
		var either []string
		if len(values) > 0 {
			either = append(either, column+" IN ("+args.add(values...)+")")
		}
		if slices.Contains(f.Values, nil) {
			either = append(either, column+" IS NULL")
		}
		return anyOf(either), nil
	case f.Op == Ne && len(values) == 0:
		return column + " IS NOT NULL", nil
	case len(values) == 0:
		return "", fmt.Errorf("needs a value for `%s`: use `is_null` to find empty fields", f.Op)
	case f.Op == StartsWith:
		prefix, ok := values[0].(string)
		if !ok || !f.Field.Folded() {
			return "", errors.New("can't be searched with `starts_with`, which takes a text field: use `eq`")
		}
		// A range can use an index on both stores, and LIKE can't.
		column, prefix = foldedColumn(f.Field), model.Fold(prefix)
		return column + " >= " + args.add(prefix) + " AND " + column + " < " + args.add(prefix+string(unicode.MaxRune)), nil
	case f.Op == Contains:
		needle, ok := values[0].(string)
		if !ok || len(needle) > maxNeedleBytes {
			return "", fmt.Errorf("can't be searched with `contains`, which takes a text field and at most %d bytes: use `eq`", maxNeedleBytes)
		}
		return contains([]*model.Field{f.Field}, needle, args), nil
	}
	operator, ok := map[Op]string{Ne: " IS DISTINCT FROM ", Gt: " > ", Gte: " >= ", Lt: " < ", Lte: " <= "}[f.Op]
	if !ok {
		return "", errors.New("needs one of the ops eq, ne, contains, starts_with, in, gt, gte, lt, lte, is_null")
	}
	return column + operator + args.add(values[0]), nil
}

func contains(fields []*model.Field, needle string, args *params) string {
	var either []string
	var pattern string
	for _, f := range fields {
		if !textual(f) {
			continue
		}
		if pattern == "" { // Postgres refuses a parameter that nothing uses
			pattern = args.add("%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(model.Fold(needle)) + "%")
		}
		either = append(either, foldedColumn(f)+" LIKE "+pattern+" ESCAPE '!'")
	}
	return anyOf(either)
}

func anyOf(conditions []string) string {
	if len(conditions) == 0 {
		return "FALSE"
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

func textual(f *model.Field) bool { return !f.Numeric() && f.Kind != model.Bool }

// foldedColumn falls back on lower, which changes only ASCII on both stores.
func foldedColumn(f *model.Field) string {
	if f.Folded() && !slices.Contains(f.Model.System, f) {
		return f.FoldedColumn()
	}
	return "lower(" + f.Column() + ")"
}
