package manifest

import (
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// RuleAttribute denies a caller that lacks the attribute of a parameter.
const RuleAttribute = "attribute_missing"

// Bound is what one call gives a statement.
type Bound struct {
	// Params are decoded JSON values, for $1 and so on.
	Params []any
	// Attributes are those of the caller's that are among them.
	Attributes map[string]string
	// Free says of each whether the agent made it up. An attribute, a default and an enum's value are not.
	Free []bool
}

// Bind takes arguments that satisfy Input, and the caller's attributes.
func (t Tool) Bind(args map[string]any, attributes map[string]string) (Bound, *tool.Denial) {
	b := Bound{Params: make([]any, len(t.Parameters)), Free: make([]bool, len(t.Parameters)), Attributes: map[string]string{}}
	var faults []string
	for i, p := range t.Parameters {
		if p.Attribute != "" {
			value := attributes[p.Attribute]
			if value == "" {
				return Bound{}, &tool.Denial{Rule: RuleAttribute, Reason: fmt.Sprintf("This tool needs the attribute `%s`, which you don't have. "+
					"An administrator sets it, with `gatehouse user set-attributes NAME %[1]s=VALUE`.", p.Attribute)}
			}
			b.Params[i], b.Attributes[p.Attribute] = value, value
			continue
		}
		value := args[p.Name]
		if b.Free[i] = value != nil && p.Enum == nil; value == nil && p.Default != nil {
			value = asArgument(p.Default)
		}
		var err error
		if b.Params[i], err = p.spell(value); err != nil {
			faults = append(faults, fmt.Sprintf("`%s` %v", p.Name, err))
		}
	}
	if faults != nil {
		return Bound{}, &tool.Denial{Rule: tool.RuleInvalidArguments, Reason: "invalid arguments: " + strings.Join(faults, "; ")}
	}
	return b, nil
}

func (p Parameter) spell(value any) (_ any, err error) {
	if value == nil {
		return nil, nil
	}
	items, isList := value.([]any)
	if !isList {
		return p.Type.spell(value)
	}
	spelled := make([]any, len(items))
	for i, item := range items {
		if spelled[i], err = p.Type.spell(item); err != nil {
			return nil, fmt.Errorf("has an item that %w", err)
		}
	}
	return spelled, nil
}
