package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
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

// Ops lists the operations.
func Ops() []string {
	return strings.Fields("eq ne contains starts_with in gt gte lt lte is_null")
}

// A Filter has one value, but for In. Values are those of a Record, a bool for
// IsNull, or a Day to bound a range of times.
type Filter struct {
	Path   Path
	Op     Op
	Values []any

	// Fold ignores case.
	Fold bool

	// AnyOf, if it is not empty, stands for all else: one of these must hold.
	// They have no AnyOf of their own.
	AnyOf []Filter
}

// The limits keep a query within what both stores can prepare.
const (
	maxTerms       = 100
	maxValues      = 10_000
	maxNeedleBytes = 4096
)

func (f Filter) alternatives() []Filter {
	if len(f.AnyOf) > 0 {
		return f.AnyOf
	}
	return []Filter{f}
}

// Conditions lists the filters, with the members of each AnyOf in its place.
func (q Query) Conditions() (all []Filter) {
	for _, f := range q.Filters {
		all = append(all, f.alternatives()...)
	}
	return all
}

// Check refuses a query that is too large, or has a filter that can't apply to its field.
func (q Query) Check() error {
	conditions, values := q.Conditions(), 0
	var problems []tool.Problem
	for _, f := range conditions {
		values += len(f.Values)
		if err := f.check(); err != nil {
			problems = append(problems, tool.Problem{Field: f.Path.String(), Label: f.Path.Field().Label(), Message: err.Error()})
		}
	}
	switch {
	case len(conditions) > maxTerms || values > maxValues:
		return refuse("filter", "takes at most %d conditions and %d values: split the query", maxTerms, maxValues)
	case len(strings.Fields(q.Text)) > maxTerms || len(q.Text) > maxNeedleBytes || !record.Storable(q.Text):
		return refuse("text", "must be plain text of at most %d words and %d bytes", maxTerms, maxNeedleBytes)
	case q.Limit < 0 || q.Offset < 0:
		return refuse("", "`limit` and `offset` can't be negative")
	case len(problems) > 0:
		return &record.Refusal{Problems: problems}
	}
	return nil
}

func (f Filter) check() error {
	unstorable := func(v any) bool {
		text, _ := v.(string)
		return !record.Storable(text)
	}
	switch {
	case !slices.Contains(Ops(), string(f.Op)):
		return errors.New("needs one of the ops " + strings.Join(Ops(), ", "))
	case slices.ContainsFunc(f.Values, unstorable):
		return errors.New("must be UTF-8 text with no NUL character")
	case f.Op == In:
		return nil
	case len(f.Values) != 1:
		return fmt.Errorf("needs one value for `%s`", f.Op)
	}
	switch text, isText := f.Values[0].(string); {
	case f.Values[0] == nil && f.Op != Eq && f.Op != Ne:
		return fmt.Errorf("needs a value for `%s`: use `is_null` to find empty fields", f.Op)
	case f.Op == StartsWith && (!isText || !f.Path.Field().Folded()):
		return errors.New("can't be searched with `starts_with`, which takes a text field: use `eq`")
	case f.Op == Contains && (!isText || len(text) > maxNeedleBytes):
		return fmt.Errorf("can't be searched with `contains`, which takes a text field and at most %d bytes: use `eq`", maxNeedleBytes)
	}
	return nil
}

// prefixed is the path of the first StartsWith that every match meets, or nil.
func (q Query) prefixed() Path {
	if i := slices.IndexFunc(q.Filters, func(f Filter) bool { return f.Op == StartsWith }); i >= 0 {
		return q.Filters[i].Path
	}
	return nil
}

func (s *statement) where(ctx context.Context, q Query) (string, error) {
	if err := q.Check(); err != nil {
		return "", err
	}
	all := []string{published("t0")}
	for _, filter := range q.Filters {
		var either []string
		for _, f := range filter.alternatives() {
			f, err := s.withTimeForDay(ctx, f)
			if err != nil {
				return "", err
			}
			condition := s.condition(f)
			// SQLite would take the index of the select, and read every record in that state.
			if f.Path.Field().Kind == model.Select && (q.inOrder || q.prefixed() != nil) {
				condition = "(" + condition + ") IS TRUE"
			}
			either = append(either, condition)
		}
		all = append(all, anyOf(either))
	}
	for word := range strings.FieldsSeq(q.Text) {
		all = append(all, s.hasWord(q.TextIn, word))
	}
	return " WHERE " + strings.Join(all, " AND "), nil
}

// condition takes a filter that passed its check.
func (s *statement) condition(f Filter) string {
	column := s.column(f.Path)
	values := slices.DeleteFunc(slices.Clone(f.Values), func(v any) bool { return v == nil })
	if f.Fold {
		for i, v := range values {
			if text, ok := v.(string); ok {
				column, values[i] = s.foldedColumn(f.Path), model.Fold(text)
			}
		}
	}
	switch {
	case f.Op == Eq || f.Op == In:
		var either []string
		if len(values) > 0 {
			either = append(either, column+" IN ("+s.bind(values...)+")")
		}
		if len(values) < len(f.Values) {
			either = append(either, column+" IS NULL")
		}
		return anyOf(either)
	case f.Op == IsNull && values[0] == true:
		return column + " IS NULL"
	case f.Op == IsNull, f.Op == Ne && len(values) == 0:
		return column + " IS NOT NULL"
	case f.Op == StartsWith:
		// A range can use an index on both stores, and LIKE can't.
		column, prefix := s.foldedColumn(f.Path), model.Fold(values[0].(string))
		return column + " >= " + s.bind(prefix) + " AND " + column + " < " + s.bind(prefix+string(unicode.MaxRune))
	case f.Op == Contains:
		return s.foldedColumn(f.Path) + s.like(values[0].(string))
	}
	return column + map[Op]string{Ne: " IS DISTINCT FROM ", Gt: " > ", Gte: " >= ", Lt: " < ", Lte: " <= "}[f.Op] + s.bind(values[0])
}

func (s *statement) like(needle string) string {
	escaped := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(model.Fold(needle))
	return " LIKE " + s.bind("%"+escaped+"%") + " ESCAPE '!'"
}

func (s *statement) hasWord(paths []Path, word string) string {
	if len(paths) == 0 {
		return anyOf(nil) // Postgres refuses a parameter that nothing uses
	}
	like := s.like(word)
	either := make([]string, len(paths))
	for i, p := range paths {
		// SQLite would look up the referenced record of every row for a join. Postgres
		// would search a long list of ids from its start for every row.
		if len(p) > 1 && s.reader.Dialect() == store.SQLite {
			other := statement{model: p.Field().Model}
			either[i] = s.column(p.Refs()) + " IN (SELECT t0.id" + other.from() + " WHERE " + published("t0") + " AND " + other.foldedColumn(p[1:]) + like + ")"
		} else {
			either[i] = s.foldedColumn(p) + like
		}
	}
	return anyOf(either)
}

func anyOf(conditions []string) string {
	if len(conditions) == 0 {
		return "FALSE"
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}
