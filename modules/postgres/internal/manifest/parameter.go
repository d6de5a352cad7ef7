package manifest

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// The arguments that a tool has beside its parameters.
const (
	intentArgument = "intent"
	repeatArgument = "idempotency_key"
)

var (
	parameterName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	attributeName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)
)

// A Parameter is one value that a statement binds. Its values of type any are as TOML has them.
type Parameter struct {
	Name        string `toml:"name"`
	Type        Type   `toml:"type"`
	List        bool   `toml:"list,omitempty"`
	Description string `toml:"description,omitempty"`

	// Attribute names the one of the caller's that gives the value, in place of an argument.
	Attribute string `toml:"attribute,omitempty"`

	// Optional makes it NULL if it is left out and has no Default.
	Optional bool `toml:"optional,omitempty"`
	Default  any  `toml:"default,omitempty,inline"`

	// In a list, all but MaxItems bound each item.
	Enum      []any  `toml:"enum,omitempty"`
	Min       any    `toml:"min,omitempty"`
	Max       any    `toml:"max,omitempty"`
	Pattern   string `toml:"pattern,omitempty"`
	MaxLength *int   `toml:"max_length,omitempty"`
	MaxItems  *int   `toml:"max_items,omitempty"`
}

// TypeName is the type in words.
func (p Parameter) TypeName() string {
	if p.List {
		return "list of " + string(p.Type)
	}
	return string(p.Type)
}

// TextBound is the key of a bound on its text, or empty if it has none.
func (p Parameter) TextBound() string {
	switch {
	case p.Pattern != "":
		return "pattern"
	case p.MaxLength != nil:
		return "max_length"
	}
	return ""
}

// IsReserved reports whether an argument of this name is the gateway's.
func IsReserved(name string) bool { return name == intentArgument || name == repeatArgument }

func (c *Checker) checkParameters(tool string, parameters []Parameter) {
	for i, p := range parameters {
		at := fmt.Sprint(tool, ".parameter.", i)
		switch {
		case !parameterName.MatchString(p.Name):
			c.Add(at+".name", "%q is no name for a parameter: use up to 64 letters, digits, _ and -, starting with a letter", p.Name)
		case IsReserved(p.Name):
			c.Add(at+".name", "the argument `%s` is the gateway's own; choose another name", p.Name)
		case slices.ContainsFunc(parameters[:i], func(other Parameter) bool { return other.Name == p.Name }):
			c.Add(at+".name", "two parameters are named `%s`; a statement can use one $n several times", p.Name)
		}
		switch {
		case p.Type.schema().Type == "":
			c.Add(at+".type", "%q is no type; use %s, and `list = true` for several", p.Type, typeNames)
		case p.Attribute != "":
			c.checkAttribute(at, p)
		default:
			c.checkArgument(at, p)
		}
	}
}

func (c *Checker) checkAttribute(at string, p Parameter) {
	if !attributeName.MatchString(p.Attribute) {
		c.Add(at+".attribute", "%q is no name of an attribute: use up to 63 letters, digits and _, not starting with a digit", p.Attribute)
	}
	if p.Optional || p.Default != nil || p.Enum != nil || p.Min != nil || p.Max != nil || p.Pattern != "" || p.MaxLength != nil || p.MaxItems != nil {
		c.Add(at+".attribute", "`%s` comes from an attribute, which every caller must have, so it takes no `optional`, `default` or bound", p.Name)
	}
}

func (c *Checker) checkArgument(at string, p Parameter) {
	if strings.TrimSpace(p.Description) == "" {
		c.Add(at+".description", "the parameter `%s` needs a `description`, by which an agent fills it in", p.Name)
	}
	if key, fault := p.faultOfBounds(); fault != "" {
		c.Add(at+"."+key, "`%s` %s", key, fault)
		return
	}
	item := p
	item.List, item.Enum, item.MaxItems = false, nil, nil
	for _, option := range p.Enum {
		if !item.accepts(option) {
			c.Add(at+".enum", "`enum` has %s, which is no %s within the parameter's bounds", encode(option), p.Type)
		}
	}
	if p.Default != nil && !p.accepts(p.Default) {
		c.Add(at+".default", "`default` is %s, which is no %s within the parameter's bounds", encode(p.Default), p.TypeName())
	}
}

func (p Parameter) faultOfBounds() (key, fault string) {
	const onlyNumbers, onlyText = "takes a number, and is only for an integer or a number", "is only for a text"
	numeric := p.Type == Integer || p.Type == Number
	least, hasLeast := new(big.Rat).SetString(encode(p.Min))
	most, hasMost := new(big.Rat).SetString(encode(p.Max))
	_, badPattern := regexp.Compile(p.Pattern)
	switch {
	case p.Min != nil && (!numeric || !hasLeast):
		return "min", onlyNumbers
	case p.Max != nil && (!numeric || !hasMost):
		return "max", onlyNumbers
	case hasLeast && hasMost && least.Cmp(most) > 0:
		return "min", "is above `max`"
	case p.Pattern != "" && p.Type != Text:
		return "pattern", onlyText
	case badPattern != nil:
		return "pattern", "can't be read: " + badPattern.Error()
	case p.MaxLength != nil && (p.Type != Text || *p.MaxLength < 1):
		return "max_length", "must be at least 1, and " + onlyText
	case p.MaxItems != nil && (!p.List || *p.MaxItems < 1):
		return "max_items", "must be at least 1, and is only for a list"
	case p.Enum != nil && (len(p.Enum) == 0 || !numeric && p.Type != Text):
		return "enum", "needs at least one value, and is only for a text, an integer or a number"
	}
	return "", ""
}
