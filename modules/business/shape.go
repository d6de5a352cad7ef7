package business

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

const (
	// maxSchemaBytes is the size from which the gateway leaves a tool out.
	maxSchemaBytes = 16_000

	maxClauses = 50
	maxText    = 500
)

// A shape is a JSON Schema.
type shape struct {
	Type        string   `json:"type,omitempty"`
	Description string   `json:"description,omitempty"`
	Format      string   `json:"format,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	AnyOf       []*shape `json:"anyOf,omitempty"`

	Minimum   *int `json:"minimum,omitempty"`
	Maximum   int  `json:"maximum,omitempty"`
	MinLength int  `json:"minLength,omitempty"`
	MaxLength int  `json:"maxLength,omitempty"`
	MaxItems  int  `json:"maxItems,omitempty"`

	Items                *shape   `json:"items,omitempty"`
	Properties           members  `json:"properties,omitempty"`
	Required             []string `json:"required,omitempty"`
	AdditionalProperties *bool    `json:"additionalProperties,omitempty"`
}

type members map[string]*shape

func objectOf(properties members, required ...string) *shape {
	return &shape{Type: "object", Properties: properties, Required: required, AdditionalProperties: new(false)}
}

func arrayOf(items *shape, description string) *shape {
	return &shape{Type: "array", Items: items, MaxItems: maxClauses, Description: description}
}

func oneOf(options ...string) *shape { return &shape{Type: "string", Enum: options} }

// forRead and forWrite add what every such tool takes, and give the JSON.
func (s *shape) forRead() json.RawMessage {
	s.Properties["intent"] = &shape{Type: "string", MaxLength: maxText, Description: "Why you make this call, for the audit log and an approver. No personal data."}
	encoded, _ := json.Marshal(s) // a shape always encodes
	if len(encoded) >= maxSchemaBytes {
		s.dropDescriptions() // obop__meta still has them
		encoded, _ = json.Marshal(s)
	}
	return encoded
}

func (s *shape) forWrite() json.RawMessage {
	s.Properties["idempotency_key"] = &shape{Type: "string", MinLength: 1, MaxLength: 200, Description: "A retry with the same key and arguments gives the first answer, and changes nothing."}
	return s.forRead()
}

func (s *shape) dropDescriptions() {
	if s == nil {
		return
	}
	s.Description = ""
	for _, child := range slices.AppendSeq([]*shape{s.Items}, maps.Values(s.Properties)) {
		child.dropDescriptions()
	}
}

func jsonType(f *model.Field) string {
	switch f.Kind {
	case model.Number, model.Money:
		return "integer"
	case model.Bool:
		return "boolean"
	default:
		return "string"
	}
}

func (c command) fieldShape(f *model.Field, nullable bool) *shape {
	plain := &shape{Type: jsonType(f), Enum: f.Options}
	notes := []string{f.Description}
	switch f.Kind {
	case model.Date:
		plain.Format = "date"
	case model.Datetime:
		plain.Format = "date-time"
	case model.Money:
		notes = append(notes, "In minor units: 1250 is 12.50.")
	case model.Ref:
		notes = append(notes, "The id of a record of "+f.To.Name+".")
	}
	forms := []*shape{plain}
	switch rights.See(c.caller, f) {
	case rights.Masked:
		notes = append(notes, "Takes a clear value or a mask token.")
		if !rights.Prose(f) {
			forms = append(forms, &shape{Type: "string"})
		}
	case rights.Withheld:
		notes = append(notes, "You can write it, but not read it back.")
	}
	if nullable {
		forms = append(forms, &shape{Type: "null"})
	}
	if len(forms) > 1 {
		plain = &shape{AnyOf: forms}
	}
	plain.Description = strings.Join(notes, " ")
	return plain
}

// recordShape has the fields that the caller may write, but for skip. In an
// update nothing is required, and null clears what may be empty.
func (c command) recordShape(m *model.Model, update bool, skip *model.Field) *shape {
	s := objectOf(members{})
	for _, f := range rights.Writable(c.caller, m) {
		if f == skip {
			continue
		}
		s.Properties[f.Name] = c.fieldShape(f, update && !f.Required)
		if !update && mustBeGiven(f) {
			s.Required = append(s.Required, f.Name)
		}
	}
	if rights.WritesLines(c.caller, m) {
		line, description := c.recordShape(m.Lines, update, m.Lines.Parent), "Its lines."
		if update {
			line.Properties[model.ID] = &shape{Type: "string"}
			description = "All of its lines: one with an id is changed, and one without is added. Those left out are deleted, which needs approval. Omit `lines` to keep them."
		}
		s.Properties[rights.Lines] = &shape{Type: "array", Items: line, Description: description}
	}
	return s
}

func mustBeGiven(f *model.Field) bool {
	setByRule := slices.ContainsFunc(f.Model.OnCreate.Set, func(a model.Assignment) bool { return a.Field == f })
	return (f.Required || f == f.Model.Parent) && f.Default == nil && !setByRule
}

func (c command) withID(s *shape) *shape {
	s.Properties[model.ID] = &shape{Type: "string", MinLength: 1, MaxLength: 100, Description: "The id of the " + noun(c.model) + "."}
	s.Required = []string{model.ID}
	return s
}

func (c command) withVersion(s *shape) *shape {
	s.Properties[model.Version] = &shape{
		Type: "integer", Minimum: new(1), Maximum: math.MaxInt32,
		Description: "The version that you read. If the record has changed since, nothing is written.",
	}
	return c.withID(s)
}

func (c command) listShape() *shape {
	value := &shape{AnyOf: []*shape{{Type: "string"}, {Type: "integer"}, {Type: "boolean"}}}
	filter := objectOf(members{
		"field": oneOf(rights.Names(rights.Seen(c.caller, c.model, rights.Clear, rights.Masked))...),
		"op":    oneOf("eq", "ne", "contains", "starts_with", "in", "gt", "gte", "lt", "lte", "is_null"),
		"value": {
			AnyOf:       append(slices.Clone(value.AnyOf), &shape{Type: "array", Items: value, MaxItems: rights.MaxLimit}, &shape{Type: "null"}),
			Description: "An array for in; true (the default) or false for is_null.",
		},
	}, "field", "op")
	return objectOf(members{
		"filter": arrayOf(filter, "Conditions that must all hold."),
		"order":  arrayOf(objectOf(members{"field": c.clearName(), "dir": oneOf("asc", "desc")}, "field"), ""),
		"limit":  {Type: "integer", Minimum: new(1), Maximum: rights.MaxLimit, Description: "50 by default."},
		"offset": {Type: "integer", Minimum: new(0), Maximum: math.MaxInt32},
	})
}

func (c command) searchShape() *shape {
	s := c.listShape()
	s.Properties["text"] = &shape{Type: "string", MaxLength: maxText, Description: "Text to find, in any case."}
	s.Properties["total"] = &shape{Type: "boolean", Description: "false saves counting the matches."}
	s.Properties["aggregate"] = objectOf(members{
		"group_by": {AnyOf: []*shape{arrayOf(c.clearName(), ""), c.clearName()}},
		"measures": arrayOf(objectOf(members{"op": oneOf("count", "sum", "avg", "min", "max"), "field": c.clearName()}, "op"), "A count by default."),
	})
	return s
}

func (c command) clearName() *shape {
	return oneOf(rights.Names(rights.Seen(c.caller, c.model, rights.Clear))...)
}
