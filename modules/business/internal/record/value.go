package record

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Storable is false for text that Postgres answers with an error.
func Storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// fits reports whether both stores take v for the field's column.
func fits(f *model.Field, v any) bool {
	switch v := v.(type) {
	case int64:
		return f.Kind == model.Number || f.Kind == model.Money
	case decimal.Value:
		return f.Kind == model.Decimal
	case bool:
		return f.Kind == model.Bool
	case string:
		return !f.Numeric() && f.Kind != model.Bool && Storable(v)
	}
	return v == nil
}

func invalidValue(f *model.Field) string { return "must be a valid " + string(f.Kind) + " value" }

func fold(v any) any {
	if text, ok := v.(string); ok {
		return model.Fold(text)
	}
	return v
}

func allFields(m *model.Model) []*model.Field { return slices.Concat(m.System, m.Fields, m.Kept) }

func idOf(r model.Record) string {
	id, _ := r[model.ID].(string)
	return id
}

// batchParams keeps a statement far below either store's limit on parameters.
// SQLite takes quadratic time to prepare one with many.
const batchParams = 1000

// params are the arguments of one statement.
type params []any

// add returns the placeholders of the values, with commas between them.
func (p *params) add(values ...any) string {
	var text []byte
	for i, v := range values {
		if i > 0 {
			text = append(text, ',')
		}
		*p = append(*p, v)
		text = strconv.AppendInt(append(text, '$'), int64(len(*p)), 10)
	}
	return string(text)
}
