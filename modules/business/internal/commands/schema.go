package commands

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

const (
	// maxSchemaBytes is the size from which the gateway leaves a tool out.
	maxSchemaBytes = 16_000

	maxClauses = 50
	maxCleared = 100
	maxText    = 500

	minorUnits  = "In minor units: 1250 is 12.50 EUR or 1250 JPY."
	basisPoints = "In basis points: 1900 is 19%."
)

// A jsonSchema is a JSON Schema.
type jsonSchema struct {
	// listed says what the short form in tools/list has of it.
	listed listing

	Type        string        `json:"type,omitempty"`
	Description string        `json:"description,omitempty"`
	Format      string        `json:"format,omitempty"`
	Enum        []string      `json:"enum,omitempty"`
	AnyOf       []*jsonSchema `json:"anyOf,omitempty"`

	Minimum   *int `json:"minimum,omitempty"`
	Maximum   int  `json:"maximum,omitempty"`
	MinLength int  `json:"minLength,omitempty"`
	MaxLength *int `json:"maxLength,omitempty"`
	MaxItems  int  `json:"maxItems,omitempty"`

	Items                *jsonSchema `json:"items,omitempty"`
	Properties           properties  `json:"properties,omitempty"`
	Required             []string    `json:"required,omitempty"`
	AdditionalProperties *bool       `json:"additionalProperties,omitempty"`
}

type properties map[string]*jsonSchema

func objectOf(props properties, required ...string) *jsonSchema {
	return &jsonSchema{Type: "object", Properties: props, Required: required, AdditionalProperties: new(false)}
}

func arrayOf(items *jsonSchema, description string) *jsonSchema {
	return &jsonSchema{Type: "array", Items: items, MaxItems: maxClauses, Description: description}
}

func oneOf(options ...string) *jsonSchema { return &jsonSchema{Type: "string", Enum: options} }

// forRead and forWrite add what every such tool takes, and give t the schema in both forms.
func (s *jsonSchema) forRead(t *tool.Tool) *tool.Tool {
	return s.attach(t, `{"type":"string"}`)
}

func (s *jsonSchema) forWrite(t *tool.Tool) *tool.Tool {
	s.Properties["idempotency_key"] = &jsonSchema{Type: "string", MinLength: 1, MaxLength: new(200), Description: "A retry with the same key and arguments gives the first answer, and changes nothing."}
	return s.attach(t, `{"type":"string","description":"No personal data."}`)
}

func (s *jsonSchema) attach(t *tool.Tool, listedIntent string) *tool.Tool {
	t.ListedInput, t.Input = s.short().encode(listedIntent), s.encode(tool.IntentSchema)
	return t
}

func (s *jsonSchema) encode(intentSchema string) json.RawMessage {
	all := map[string]any{"intent": json.RawMessage(intentSchema)}
	for name, property := range s.Properties {
		all[name] = property
	}
	root := struct {
		*jsonSchema
		Properties map[string]any `json:"properties"`
	}{s, all}
	encoded, _ := json.Marshal(root) // it always encodes
	if len(encoded) >= maxSchemaBytes {
		s.dropDescriptions() // obop__meta still has them
		encoded, _ = json.Marshal(root)
	}
	return encoded
}

func (s *jsonSchema) dropDescriptions() {
	if s == nil {
		return
	}
	s.Description = ""
	for _, child := range slices.AppendSeq([]*jsonSchema{s.Items}, maps.Values(s.Properties)) {
		child.dropDescriptions()
	}
}

func jsonType(f *model.Field) string {
	switch f.Kind {
	case model.Number, model.Money:
		return "integer"
	case model.Decimal:
		return "number"
	case model.Bool:
		return "boolean"
	default:
		return "string"
	}
}

// fieldSchema lists a field's description only for a create, to which an update refers.
func (c modelTools) fieldSchema(f *model.Field, update bool) *jsonSchema {
	plain := &jsonSchema{Type: jsonType(f), Enum: f.Options}
	notes, listed := []string{f.Description}, []string{f.Description}
	switch f.Kind {
	case model.Date:
		plain.Format = "date"
	case model.Datetime:
		plain.Format = "date-time"
	case model.Money:
		if !strings.Contains(f.Description, "minor units") {
			notes, listed = append(notes, minorUnits), append(listed, minorUnits)
		}
	case model.Number, model.Decimal:
		if f.Percent() && !strings.Contains(f.Description, "basis points") {
			notes, listed = append(notes, basisPoints), append(listed, basisPoints)
		}
	case model.Ref:
		notes = append(notes, "The id of a record of "+f.To.Name+".")
		if f.Name != f.To.Name+"_id" {
			listed = append(listed, "The "+f.To.Name+"'s id.")
		}
	}
	forms := []*jsonSchema{plain}
	switch rights.VisibilityOf(c.caller, f) {
	case recordapi.Masked:
		notes, listed = append(notes, "Takes a clear value or a mask token."), append(listed, "Masked.")
		if !rights.IsFreeText(f) {
			forms = append(forms, &jsonSchema{Type: "string"})
		}
	case recordapi.Withheld:
		notes, listed = append(notes, "You can write it, but not read it back."), append(listed, "Write-only.")
	}
	if update {
		forms = append(forms, &jsonSchema{Type: "null"})
	}
	if len(forms) > 1 {
		plain = &jsonSchema{AnyOf: forms}
	}
	plain.Description = strings.Join(notes, " ")
	if !update {
		plain.listed.description = strings.TrimSpace(strings.Join(listed, " "))
	} else if f.Kind == model.Money && !strings.HasSuffix(f.Name, "_minor") {
		plain.listed.description = minorUnits
	}
	return plain
}

// recordSchema has the fields that the caller may write, but for skip. In an
// update nothing is required, and every field takes null. The gateway would drop
// a null that the schema refuses, and so hide an attempt to clear a required field.
func (c modelTools) recordSchema(m *model.Model, update bool, skip *model.Field) *jsonSchema {
	s := objectOf(properties{})
	for _, f := range rights.Writable(c.caller, m) {
		if f == skip {
			continue
		}
		s.Properties[f.Name] = c.fieldSchema(f, update)
		if !update && f.MustBeGiven() {
			s.Required = append(s.Required, f.Name)
		}
	}
	if update {
		s.Properties[rights.ClearArgument(m)] = clearSchema()
	}
	if rights.WritesLines(c.caller, m) {
		lines := &jsonSchema{Type: "array", Items: c.recordSchema(m.Lines, update, m.Lines.Parent), Description: "Its lines."}
		if update {
			lines.Items.Properties[model.ID] = &jsonSchema{Type: "string"}
			lines.Description = "All of its lines: one with an id is changed, and one without is added. Those left out are deleted, which needs approval. Omit `lines` to keep them."
			lines.listed.description = "All its lines: one without an id is added, and those left out are deleted. Omit to keep them."
		}
		s.Properties[rights.Lines] = lines
	}
	return s
}

// clearSchema takes null and "" as an empty list. Were they refused, the gateway
// would drop the argument, and the call's other nulls would erase their fields.
func clearSchema() *jsonSchema {
	names := &jsonSchema{Type: "array", Items: &jsonSchema{Type: "string"}, MaxItems: maxCleared}
	return &jsonSchema{
		AnyOf:       []*jsonSchema{names, {Type: "null"}, {Type: "string", MaxLength: new(0)}},
		Description: `The names of the fields to empty. If this is sent, even as [] or null, null and "" leave a field as it is.`,
	}
}

func idSchema() *jsonSchema { return &jsonSchema{Type: "string", MinLength: 1, MaxLength: new(100)} }

func versionSchema() *jsonSchema {
	return &jsonSchema{Type: "integer", Minimum: new(1), Maximum: math.MaxInt32}
}

// withID requires the id, unless the model has only one record.
func (c modelTools) withID(s *jsonSchema) *jsonSchema {
	s.Properties[model.ID] = idSchema()
	s.Properties[model.ID].Description = "The id of the " + c.model.Noun() + "."
	if c.model.Single {
		s.Properties[model.ID].Description += " It can be left out, as there is only one."
	} else {
		s.Required = append(s.Required, model.ID)
	}
	return s
}

// withTargets adds the arguments that rights.ListArguments.Targets reads. That sees to it
// that there is an id or a list, as clients drop a tool whose schema has a choice at its root.
func (c modelTools) withTargets(s *jsonSchema, lists rights.ListArguments) *jsonSchema {
	required := s.Required
	c.withID(s).Required = required
	s.Properties[model.Version] = versionSchema()
	s.Properties[model.Version].Description = "The version that you read. If the record has changed since, nothing is written."
	if c.model.Single {
		return s
	}
	s.Properties[lists.IDs] = &jsonSchema{Type: "array", Items: idSchema(), MaxItems: maxIDs, Description: fmt.Sprintf(
		"Instead of id: up to %d records, done in this order, all or none, with one approval. `value` is then an array.", maxIDs)}
	s.Properties[lists.Versions] = &jsonSchema{Type: "array", Items: versionSchema(), MaxItems: maxIDs, Description: fmt.Sprintf(
		"With %s: the version that you read of each, in the same order.", lists.IDs)}
	return s
}
