package rights

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Some clients send null or "" for every argument that they have no use for.
// This file takes such blanks out before Input reads the fields, which leaves a
// blank only where it is meant to clear. It may meet any shape of JSON.

// ClearArgument names the argument of an update that lists the fields to clear.
// A model's own field keeps the name "clear"; no field has two underscores.
func ClearArgument(m *model.Model) string {
	if m.Field("clear") != nil {
		return "clear__fields"
	}
	return "clear"
}

func blank(v any) bool { return v == nil || v == "" }

// ForCreate copies a new record's fields and lines, less the blanks. A "" for
// a field that must be given stays, for Input to refuse.
func ForCreate(m *model.Model, args map[string]any) map[string]any {
	fields := maps.Clone(args)
	maps.DeleteFunc(fields, func(name string, v any) bool {
		f := m.Field(name)
		return blank(v) && (name == Lines || f != nil && (v == nil || !f.MustBeGiven()))
	})
	replaceLines(m, fields, func(_ int, line map[string]any) map[string]any { return ForCreate(m.Lines, line) })
	return fields
}

// ForUpdate copies an update's fields and lines, with null for each field that a
// ClearArgument lists. Where that argument is present, whatever its value, the
// other blanks are left out: a record's covers its lines too.
func ForUpdate(m *model.Model, args map[string]any) (map[string]any, []tool.Problem) {
	_, onlyListed := args[ClearArgument(m)]
	fields, problems := applyClear(m, "", args, onlyListed)
	replaceLines(m, fields, func(i int, line map[string]any) map[string]any {
		_, hasOwn := line[ClearArgument(m.Lines)]
		isNew := blank(line[model.ID])
		line, found := applyClear(m.Lines, fmt.Sprint(Lines, ".", i, "."), line, onlyListed || hasOwn || isNew)
		problems = append(problems, found...)
		return line
	})
	return fields, problems
}

// applyClear leaves a listed field's group to Input, as for any null.
func applyClear(m *model.Model, prefix string, args map[string]any, onlyListed bool) (fields map[string]any, problems []tool.Problem) {
	argument := ClearArgument(m)
	fields = maps.Clone(args)
	delete(fields, argument)
	maps.DeleteFunc(fields, func(name string, v any) bool {
		return onlyListed && blank(v) || v == "" && !clearedByEmptyText(m.Field(name))
	})
	refuse := func(path, message string) {
		problems = append(problems, tool.Problem{Field: prefix + path, Message: message})
	}
	for i, name := range list(args[argument]) {
		switch f := field(m, name); {
		case f == nil:
			refuse(fmt.Sprint(argument, ".", i), "must be the name of a field of "+m.Name)
		case f.ReadOnly:
			refuse(f.Name, whyReadOnly(f))
		case f.Required:
			refuse(f.Name, "is required, so it can't be cleared")
		case fields[f.Name] != nil:
			refuse(f.Name, "has a value and is also in `"+argument+"`: do one or the other")
		default:
			fields[f.Name] = nil
		}
	}
	return fields, problems
}

// clearedByEmptyText is false for the kinds whose schema takes text only for the
// sake of a mask token.
func clearedByEmptyText(f *model.Field) bool {
	return f != nil && !f.Numeric() && f.Kind != model.Bool
}

// replaceLines gives fields a new list of lines, and leaves the old one as it is.
func replaceLines(m *model.Model, fields map[string]any, replace func(i int, line map[string]any) map[string]any) {
	lines := slices.Clone(list(fields[Lines]))
	if m.Lines == nil || len(lines) == 0 {
		return
	}
	for i, item := range lines {
		if line := object(item); line != nil {
			lines[i] = replace(i, line)
		}
	}
	fields[Lines] = lines
}
