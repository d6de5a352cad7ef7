package commands

import (
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// removed stands in the audit log for a value that it must not hold.
const removed = "[removed]"

func (c modelTools) facts(call tool.Call, fields map[string]any) tool.Facts {
	return c.factsOf(call, c.model, fields)
}

// factsOf relies on the tool's schema for the shape of the arguments. It logs the
// fields as they take effect, so that a null in an update always is one that clears.
// They are those of m.
func (c modelTools) factsOf(call tool.Call, m *model.Model, fields map[string]any) tool.Facts {
	attempt, lists := redact(m, fields), rights.ListArgumentsBeside(m)
	for _, name := range []string{model.ID, model.Version, lists.IDs, lists.Versions} {
		if v, ok := call.Args[name]; ok {
			attempt[name] = v
		}
	}
	facts := tool.Facts{Attempt: attempt, Intent: call.Text("intent"), Tables: []string{c.model.Name}}
	if call.Args[rights.Lines] != nil && c.model.Lines != nil {
		facts.Tables = append(facts.Tables, c.model.Lines.Name)
	}
	return facts
}

// logged has the write's fields, less the inputs that its action puts where an erase reaches.
func (w write) logged() map[string]any {
	if w.action == nil {
		return w.fields
	}
	fields, sets := maps.Clone(w.fields), w.action.Set
	for _, e := range w.action.Effects {
		sets = slices.Concat(sets, e.Values, e.Lines)
	}
	for _, set := range sets {
		for _, f := range set.Value.Reads() {
			if f.Model == w.action.Inputs && fields[f.Name] != nil && set.Field.Erasable() {
				fields[f.Name] = removed
			}
		}
	}
	return fields
}

func redact(m *model.Model, values map[string]any) map[string]any {
	kept := make(map[string]any, len(values))
	for name, v := range values {
		if given, ok := v.([]any); ok && name == rights.Lines {
			lines := make([]any, len(given))
			for i, line := range given {
				lines[i] = redact(m.Lines, line.(map[string]any))
			}
			kept[name] = lines
		} else {
			kept[name] = loggable(m.Field(name), v)
		}
	}
	return kept
}

func loggable(f *model.Field, v any) any {
	if v != nil && !rights.Loggable(f) {
		return removed
	}
	if text, isText := v.(string); isText {
		return model.Truncate(text, model.ShownValue)
	}
	return v
}
