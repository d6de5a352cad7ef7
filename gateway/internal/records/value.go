package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

// A record is as a command gives it, with its numbers as json.Number.
type record map[string]any

// text is a value as JSON spells it, and "" for an empty one.
func (r record) text(field string) string {
	if r[field] == nil {
		return ""
	}
	return fmt.Sprint(r[field])
}

func (r record) id() string { return r.text("id") }

func (r record) lines() (lines []record) {
	items, _ := r["lines"].([]any)
	for _, item := range items {
		line, _ := item.(map[string]any)
		lines = append(lines, line)
	}
	return lines
}

// show spells a value for reading.
func (f *Field) show(r record) string {
	switch v := r[f.Name].(type) {
	case json.Number:
		return f.withUnit(f.figure(v, f.currency(r)), f.currency(r))
	case bool:
		if v {
			return "Yes"
		}
		return "No"
	case string:
		if t, err := time.Parse(time.DateOnly, v); err == nil && f.Kind == recordapi.Date {
			return t.Format("2 Jan 2006")
		}
		if t, err := time.Parse(time.RFC3339, v); err == nil && f.Kind == recordapi.Datetime {
			return t.Format("2 Jan 2006, 15:04 UTC")
		}
		if f.Kind == recordapi.Select {
			return optionLabel(v)
		}
	}
	return r.text(f.Name)
}

func optionLabel(option string) string { return strings.ReplaceAll(option, "_", " ") }

// formValue gives a value as it stands in a form.
func (f *Field) formValue(r record) string {
	switch {
	case f.Numeric():
		return f.bareFigure(r)
	case f.Kind == recordapi.Date, f.Kind == recordapi.Datetime:
		return f.show(r)
	default:
		return plainLineEnds(r.text(f.Name))
	}
}

// plainLineEnds undoes what a browser does to the line ends in a form.
func plainLineEnds(typed string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(typed)
}

// parse turns what was typed, and is not blank, into an argument.
func (f *Field) parse(typed, currency string) (any, error) {
	calendar := written.Calendar{Advice: "as 25 Dec 2026"}
	trimmed := strings.TrimSpace(typed)
	switch {
	case f.Numeric():
		return f.parseNumber(trimmed, currency)
	case f.Kind == recordapi.Date:
		return calendar.Date(trimmed)
	case f.Kind == recordapi.Datetime:
		return calendar.Datetime(trimmed)
	case f.Kind == recordapi.Bool && trimmed != "true" && trimmed != "false",
		f.Kind == recordapi.Select && !slices.Contains(f.Options, trimmed):
		return nil, errors.New("has a value that is no longer an option: choose another")
	case f.Kind == recordapi.Bool:
		return trimmed == "true", nil
	case f.Kind == recordapi.Ref:
		return refID(typed), nil
	case f.holdsCurrency && f.Kind == recordapi.Text && len(trimmed) == len("EUR"):
		return strings.ToUpper(trimmed), nil
	case f.Kind == recordapi.Longtext, f.Secret():
		return typed, nil
	default:
		return trimmed, nil
	}
}

// Example shows how a value is typed, where that is not plain.
func (f *Field) Example() string {
	if f.Percent {
		return "7.5%"
	}
	return map[recordapi.Kind]string{recordapi.Decimal: "1.5", recordapi.Money: "18.00", recordapi.Date: "31 Dec 2026", recordapi.Datetime: "31 Dec 2026, 14:30 UTC"}[f.Kind]
}
