package commands

import "github.com/gatehouse/gatehouse/gateway/tool"

// queryFacts is facts for list and search.
func (c modelTools) queryFacts(call tool.Call) tool.Facts {
	attempt := without(call.Args, "intent")
	if attempt["text"] != nil {
		attempt["text"] = removed
	}
	if given, ok := attempt["filter"].([]any); ok {
		filters := make([]any, len(given))
		for i, item := range given {
			filter := without(item.(map[string]any))
			filter["value"] = loggable(c.model.Field(filter["field"].(string)), filter["value"])
			filters[i] = filter
		}
		attempt["filter"] = filters
	}
	return tool.Facts{Attempt: attempt, Intent: call.Text("intent"), Tables: []string{c.model.Name}}
}
