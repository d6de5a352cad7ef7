package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// checkTool makes the checks that need no example of a call.
func (c *checker) checkTool(ctx context.Context, agent tool.Caller, entry *catalog.Entry) {
	if entry.Refuse != nil {
		_, err := contract.Guard(func() (json.RawMessage, error) {
			return contract.Object(entry.Refuse(tool.Denial{Rule: tool.RuleInvalidArguments, Reason: "a reason"}, "an id"))
		})
		if err != nil {
			c.report("%s: Refuse fails: %v", entry.Name, err)
		}
	}
	schema := outlineOf(entry)
	if entry.Advise != nil {
		for _, value := range []any{nil, "text", json.Number("1"), true, []any{nil, "text", []any{}}, map[string]any{"a": nil}} {
			call := tool.Call{Caller: agent, Args: schema.filled(nil, value), Vault: vault.Snapshot(nil)}
			if _, err := contract.Guard(func() ([]string, error) { return entry.Advise(call), nil }); err != nil {
				c.report("%s: Advise fails: %v", entry.Name, err)
			}
		}
	}
	// Made-up arguments may well be refused, but must cause no fault.
	if args, err := entry.Schema.Accept(schema.example().(map[string]any), entry.NullIsAbsent); err == nil {
		_, _ = c.prepare(ctx, agent, entry, args)
	}
}

// prepare reports what is wrong with a step, and returns why the call can't go on.
func (c *checker) prepare(ctx context.Context, agent tool.Caller, entry *catalog.Entry, args map[string]any) (tool.Step, error) {
	sent, _ := contract.Object(args) // they were decoded from JSON
	args, _ = arguments.Decode(sent)
	step, err := contract.Guard(func() (tool.Step, error) {
		return entry.Prepare(ctx, tool.Call{Caller: agent, Args: args, Vault: vault.Snapshot(nil)})
	})
	if after, _ := contract.Object(args); !slices.Equal(sent, after) {
		c.report("%s: Prepare modifies the arguments", entry.Name)
	}
	if step.Facts.Attempt != nil {
		if _, err := contract.Object(step.Facts.Attempt); err != nil {
			c.report("%s: Facts.Attempt can't be logged: %v", entry.Name, err)
		}
	}
	if _, told := errors.AsType[*tool.Error](err); err != nil && !told {
		c.report("%s: Prepare fails, where it should deny or return a *tool.Error: %v", entry.Name, err)
	}
	if err != nil {
		return step, err
	}
	if denial := step.Denial; denial != nil {
		if denial.Rule == "" || denial.Reason == "" {
			c.report("%s: a Denial needs a rule and a reason", entry.Name)
		}
		return step, errors.New(denial.Reason)
	}

	if step, err = contract.Step(step); err != nil {
		c.report("%s: %v", entry.Name, err)
	}
	if step.Writes && entry.Access.Kind == tool.Read {
		c.report("%s: it writes, but its kind is Read, so clients run it without asking", entry.Name)
	}
	if step.Writes && step.Preview == nil && step.Trial == nil {
		c.report("%s: a write needs a Preview or a Trial, as any may be held", entry.Name)
	}
	if step.Hold != nil && (step.Hold.Rule == "" || step.Hold.Reason == "") {
		c.report("%s: a Hold needs a rule and a reason", entry.Name)
	}
	if intent, _ := args["intent"].(string); entry.Schema.HasIntent && intent != "" && step.Facts.Intent == "" {
		c.report("%s: the argument intent is not passed on as Facts.Intent", entry.Name)
	}
	return step, err
}

// An outline is as much of a JSON Schema as it takes to make up a value.
type outline struct {
	Type       string
	Enum       []any
	AnyOf      []outline
	Properties map[string]outline
	Required   []string
	Items      *outline
	Minimum    json.Number
	MinLength  int
	MinItems   int
}

func outlineOf(entry *catalog.Entry) (root outline) {
	decoder := json.NewDecoder(strings.NewReader(string(entry.Schema.JSON)))
	decoder.UseNumber()
	_ = decoder.Decode(&root) // a keyword of another shape is passed over
	return root
}

// example has only what is required, and the intent.
func (o outline) example() any {
	switch {
	case o.Type == "object":
		members := map[string]any{}
		for name, member := range o.Properties {
			if name == "intent" || slices.Contains(o.Required, name) {
				members[name] = member.example()
			}
		}
		return members
	case len(o.Enum) > 0:
		return o.Enum[0]
	case len(o.AnyOf) > 0:
		return o.AnyOf[0].example()
	case o.Type == "array" && o.Items != nil:
		return slices.Repeat([]any{o.Items.example()}, o.MinItems)
	case o.Type == "array":
		return []any{}
	case o.Type == "boolean":
		return true
	case o.Minimum != "":
		return o.Minimum
	case o.Type == "integer", o.Type == "number":
		return json.Number("1")
	default:
		return strings.Repeat("a", max(1, o.MinLength))
	}
}

// filled returns args with a value for every argument that they lack.
func (o outline) filled(args map[string]any, value any) map[string]any {
	all := map[string]any{}
	for name := range o.Properties {
		all[name] = value
	}
	maps.Copy(all, args)
	return all
}
