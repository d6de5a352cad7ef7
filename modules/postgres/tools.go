package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// The most bytes that the names of the databases may take in a tool's schema.
const (
	// A compact list has room for them in each of its three SQL tools.
	maxCompactEnumBytes = 500

	// The gateway leaves out a tool whose schema has 16,000 bytes.
	maxEnumBytes = 14_000
)

type schema struct {
	Type                 string         `json:"type"`
	Properties           map[string]any `json:"properties"`
	Required             []string       `json:"required,omitempty"`
	AdditionalProperties bool           `json:"additionalProperties"`
}

type property struct {
	Type        string    `json:"type,omitempty"`
	Description string    `json:"description"`
	MinLength   int       `json:"minLength,omitempty"`
	MaxLength   int       `json:"maxLength,omitempty"`
	MinItems    int       `json:"minItems,omitempty"`
	MaxItems    int       `json:"maxItems,omitempty"`
	Items       *property `json:"items,omitempty"`
	Enum        []string  `json:"enum,omitempty"`

	Properties           map[string]property `json:"properties,omitempty"`
	Required             []string            `json:"required,omitempty"`
	AdditionalProperties *bool               `json:"additionalProperties,omitempty"`
}

func textProperty(maxLength int, description string) property {
	return property{Type: "string", MinLength: 1, MaxLength: maxLength, Description: description}
}

// intentProperty is tool.IntentSchema without the empty text, as Midplane has it.
func intentProperty() map[string]any {
	intent := map[string]any{"minLength": 1}
	_ = json.Unmarshal([]byte(tool.IntentSchema), &intent) // it is a constant
	return intent
}

// A definition is a tool before it is tailored to a caller.
type definition struct {
	name, title, description string

	// writing is added to the description for a caller that may write.
	writing string
	// writes says that it is only for such a caller, and for the databases that it may write to.
	writes bool

	// core keeps it in the list of a compact credential.
	core bool
	// compact, if set, is the tool as such a credential has it.
	compact *definition

	// arguments leaves out intent and database.
	arguments map[string]property
	required  []string

	// database describes that argument, for a tool that has it.
	database      string
	needsDatabase bool

	prepare func(context.Context, request) (tool.Step, error)
	// recall is set for a tool whose calls can be held. db is nil if the caller has lost it.
	recall func(ctx context.Context, db *database, call tool.Call, kept tool.Result) (tool.Result, error)
}

// A request is a call whose shared arguments have been checked.
type request struct {
	tool.Call

	// db is nil if the call is about every database.
	db    *database
	facts tool.Facts

	// saved is nil if the statement is the agent's own.
	saved *savedCall
}

// tailored is a tool as each caller sees it.
func (a *activePolicy) tailored(d definition) *tool.Tool {
	t := a.toolFor(d, a.everyProfile(), true, false)
	t.Tailor = func(c tool.Caller) *tool.Tool {
		d, databases := d, a.readable(c)
		if c.Compact && d.compact != nil {
			d = *d.compact
		}
		if d.writes {
			databases = slices.DeleteFunc(databases, func(db *database) bool { return !db.mayWrite(c) })
		}
		if len(databases) == 0 {
			return nil
		}
		return a.toolFor(d, databases, slices.ContainsFunc(databases, func(db *database) bool { return db.mayWrite(c) }), c.Compact)
	}
	return t
}

// toolFor builds a tool for someone who sees the given databases.
func (a *activePolicy) toolFor(d definition, databases []*database, mayWrite, compact bool) *tool.Tool {
	t := &tool.Tool{
		Name: d.name, Title: d.title, Description: d.description, Core: d.core,
		Access:  tool.Access{Kind: tool.Read},
		Refuse:  refusal,
		Prepare: func(ctx context.Context, call tool.Call) (tool.Step, error) { return a.prepare(ctx, d, call) },
	}
	if d.recall != nil {
		t.Recall = func(ctx context.Context, call tool.Call, kept tool.Result) (tool.Result, error) {
			return d.recall(ctx, a.database(call.Text("database")).under(call.Caller), call, kept)
		}
	}
	if mayWrite && d.writing != "" {
		t.Description += " " + d.writing
	}
	if mayWrite && d.writing != "" || d.writes {
		t.Access.Kind = tool.Destructive
	}
	var names []string
	for _, db := range databases {
		names = append(names, db.name)
		if d.writes {
			t.Access.Groups = append(t.Access.Groups, db.writers...)
		} else {
			t.Access.Groups = append(t.Access.Groups, db.readers...)
		}
	}
	slices.Sort(t.Access.Groups)
	t.Access.Groups = slices.Compact(t.Access.Groups)

	input := schema{Type: "object", Required: slices.Clone(d.required), Properties: map[string]any{"intent": intentProperty()}}
	for name, argument := range d.arguments {
		input.Properties[name] = argument
	}
	if len(a.databases) > 1 && d.database != "" {
		input.Properties["database"] = databaseProperty(d.database, slices.Compact(names), compact)
		if d.needsDatabase {
			input.Required = append(input.Required, "database")
		}
	}
	t.Input, _ = json.Marshal(input) // strings and integers always encode
	return t
}

// databaseProperty says where to get the names, if they are too many to list.
func databaseProperty(description string, names []string, compact bool) property {
	limit, source := maxEnumBytes, " list_databases gives the names."
	if compact {
		limit, source = maxCompactEnumBytes, " For the names, run list_databases with call_read."
	}
	if len(strings.Join(names, `","`)) > limit {
		return property{Type: "string", Description: description + source}
	}
	return property{Type: "string", Description: description, Enum: names}
}

func (a *activePolicy) prepare(ctx context.Context, d definition, call tool.Call) (tool.Step, error) {
	name := call.Text("database")
	base := a.database(name)
	r := request{Call: call, db: base.under(call.Caller)}
	r.facts = tool.Facts{Intent: cleanIntent(call.Text("intent")), Tenant: a.tenant}
	if r.db != nil {
		r.facts.Database, r.facts.Profile = r.db.name, r.db.policy.Profile()
	} else if base != nil || name != "" || d.needsDatabase {
		return r.deny(tool.RuleInvalidArguments, fmt.Sprintf("There is no database %.200q that you may use. Call list_databases for their names.", name)), nil
	}
	return d.prepare(ctx, r)
}

func (r request) deny(rule, reason string) tool.Step {
	return tool.Step{Denial: &tool.Denial{Rule: rule, Reason: reason}, Facts: r.facts}
}

// cleanIntent drops control characters, but keeps apart the words that a line
// break or a tab separated.
func cleanIntent(intent string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r) && unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		default:
			return r
		}
	}, intent))
}

func refusal(d tool.Denial, auditID string) any {
	body := struct {
		Allowed bool   `json:"allowed"`
		Rule    string `json:"policy_rule"`
		Reason  string `json:"reason"`
		Hint    string `json:"hint,omitempty"`
		Error   string `json:"error,omitempty"`
		AuditID string `json:"auditId"`
	}{Rule: d.Rule, Reason: d.Reason, Hint: d.Hint, AuditID: auditID}
	if d.Rule == tool.RuleInvalidArguments {
		body.Error = d.Reason
	}
	return body
}

// answer encodes the result of a tool that describes rather than queries.
func answer(body any, rows int) (tool.Result, error) {
	encoded, err := json.Marshal(body)
	return tool.Result{JSON: encoded, RowsReturned: int64(rows)}, err
}
