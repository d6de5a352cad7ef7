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

func (c modelTools) redactFilters(given []any) []any {
	filters := make([]any, len(given))
	for i, item := range given {
		filter := without(item.(map[string]any))
		path, _ := filter["field"].(string)
		if text, isText := filter["value"].(string); filter["value"] != nil && !rights.PathReadableByAll(c.model, path) {
			filter["value"] = removed
		} else if isText {
			filter["value"] = model.Truncate(text, model.ShownValue)
		}
		if either, ok := filter["any_of"].([]any); ok {
			filter["any_of"] = c.redactFilters(either)
		}
		filters[i] = filter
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
