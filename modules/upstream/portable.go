package upstream

import "regexp"

// makePortable respells, in place, what strict clients refuse in a tool's schema.
func makePortable(root map[string]any) {
	if _, single := root["type"].(string); !single {
		root["type"] = "object" // as arguments always are
	}
	portable(root, true)
}

// portable keeps what a schema accepts. The one exception is a pattern that Go
// can't compile, which is left for the server to check where mayWiden is set.
func portable(node any, mayWiden bool) any {
	switch node {
	case true:
		return map[string]any{}
	case false:
		return map[string]any{"not": map[string]any{}}
	}
	if list, ok := node.([]any); ok {
		for i := range list {
			list[i] = portable(list[i], mayWiden)
		}
	}
	schema, _ := node.(map[string]any)
	for keyword, value := range schema {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named, _ := value.(map[string]any)
			for name := range named {
				named[name] = portable(named[name], mayWiden)
			}
		case "anyOf", "allOf", "prefixItems", "items", "then", "else":
			schema[keyword] = portable(value, mayWiden)
		case "oneOf", "not", "if", "contains":
			schema[keyword] = portable(value, false)
		case "additionalProperties":
			portable(value, mayWiden) // every client takes a boolean here
		case "pattern":
			text, _ := value.(string)
			if _, err := regexp.Compile(text); err != nil && mayWiden {
				delete(schema, keyword)
			}
		}
	}
	if types, ok := schema["type"].([]any); ok {
		splitTypes(schema, types)
	}
	return node
}

func splitTypes(schema map[string]any, types []any) {
	delete(schema, "type")
	branches := make([]any, len(types))
	for i, name := range types {
		branch := map[string]any{"type": name}
		// Some clients want these beside their type.
		var own []string
		switch name {
		case "array":
			own = []string{"items", "prefixItems", "additionalItems"}
		case "object":
			own = []string{"properties", "patternProperties", "additionalProperties", "required"}
		}
		for _, keyword := range own {
			if value, ok := schema[keyword]; ok {
				branch[keyword] = value
				delete(schema, keyword)
			}
		}
		branches[i] = branch
	}
	if schema["anyOf"] == nil {
		schema["anyOf"] = branches
		return
	}
	all, _ := schema["allOf"].([]any)
	schema["allOf"] = append(all, map[string]any{"anyOf": branches})
}
