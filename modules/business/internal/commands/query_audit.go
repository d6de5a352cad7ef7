package commands

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// queryFacts is facts for list and search.
func (c modelTools) queryFacts(call tool.Call, s rights.Search) tool.Facts {
	attempt := without(call.Args, "intent")
	if attempt["text"] != nil {
		attempt["text"] = removed
	}
	if given, ok := attempt["filter"].([]any); ok {
		attempt["filter"] = c.redactFilters(given)
	}
	tables := []string{c.model.Name}
	for _, p := range s.Paths {
		tables = withTargets(tables, p.Refs())
	}
	return tool.Facts{Attempt: attempt, Intent: call.Text("intent"), Tables: withTargets(tables, c.namedIn(s))}
}

// redactFilters keeps only what it knows, as no schema has seen the items of any_of.
func (c modelTools) redactFilters(given []any) []any {
	filters := make([]any, len(given))
	for i, item := range given {
		filter, _ := item.(map[string]any)
		if either, _ := filter["any_of"].([]any); len(either) > 0 {
			filters[i] = map[string]any{"any_of": c.redactFilters(either)}
			continue
		}
		path, _ := filter["field"].(string)
		op, _ := filter["op"].(string)
		value := filter["value"]
		if text, isText := value.(string); value != nil && !rights.PathLoggable(c.model, path) {
			value = removed
		} else if isText {
			value = model.Truncate(text, model.ShownValue)
		}
		filters[i] = map[string]any{"field": model.Truncate(path, maxPath), "op": model.Truncate(op, model.ShownName), "value": value}
	}
	return filters
}

// withTargets adds the models that refs lead to.
func withTargets(tables []string, refs []*model.Field) []string {
	for _, f := range refs {
		if !slices.Contains(tables, f.To.Name) {
			tables = append(tables, f.To.Name)
		}
	}
	return tables
}
