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
	// Fixed has the texts among them that an agent can't make up: attributes, defaults and an enum's.
	Fixed []string
}

// Bind takes arguments that satisfy Input, and the caller's attributes.
func (t Tool) Bind(args map[string]any, attributes map[string]string) (Bound, *tool.Denial) {
	b := Bound{Params: make([]any, len(t.Parameters)), Attributes: map[string]string{}}
	var faults []string
	for i, p := range t.Parameters {
		if p.Attribute != "" {
			value := attributes[p.Attribute]
			if value == "" {
				return Bound{}, &tool.Denial{Rule: RuleAttribute, Reason: fmt.Sprintf("This tool needs the attribute `%s`, which you don't have. "+
					"An administrator sets it, with `gatehouse user set-attributes NAME %[1]s=VALUE`.", p.Attribute)}
			}
			b.Params[i], b.Attributes[p.Attribute], b.Fixed = value, value, append(b.Fixed, value)
			continue
		}
		value, fixed := args[p.Name], p.Enum != nil
		if value == nil && p.Default != nil {
			value, fixed = asArgument(p.Default), true
		}
		if fixed {
			b.Fixed = append(b.Fixed, textsIn(value)...)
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

func textsIn(value any) (texts []string) {
	items, _ := value.([]any)
	for _, item := range append([]any{value}, items...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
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
