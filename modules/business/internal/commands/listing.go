package commands

// A listing is what a schema's short form keeps beyond its shape and enums. The zero
// value keeps no description and no bound: the instructions have the hints that all models
// share, and a refusal names a bound or an unknown argument.
type listing struct {
	description string
	maximum     bool
}

// short returns the schema for tools/list. It only leaves constraints out, so a client
// that checks a call against it refuses nothing that the tool accepts.
func (s *jsonSchema) short() *jsonSchema {
	if s == nil {
		return nil
	}
	short := &jsonSchema{
		Type: s.Type, Format: s.Format, Enum: s.Enum, Description: s.listed.description, Items: s.Items.short(),
		Properties: properties{}, Required: s.Required,
	}
	if s.listed.maximum {
		short.Maximum = s.Maximum
	}
	for _, branch := range s.AnyOf {
		short.AnyOf = append(short.AnyOf, branch.short())
	}
	for name, property := range s.Properties {
		short.Properties[name] = property.short()
	}
	return short
}
