package policyfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// Claims say how attributes become JSON: all under their own names, one, or some
// under the names of an object's members. The zero value passes nothing.
type Claims struct {
	All       bool
	Attribute string
	Members   map[string]Claims
}

// Passed reports whether there are any.
func (c Claims) Passed() bool { return c.All || len(c.Members) > 0 }

// Attributes has those that are named, which a person must have.
func (c Claims) Attributes() (names []string) {
	if c.Attribute != "" {
		return []string{c.Attribute}
	}
	for _, member := range c.Members {
		names = append(names, member.Attributes()...)
	}
	return names
}

// Of is the object for one person.
func (c Claims) Of(attributes map[string]string) map[string]any {
	object := map[string]any{}
	if c.All {
		for name, value := range attributes {
			object[name] = value
		}
	}
	for name, member := range c.Members {
		if member.Attribute == "" {
			object[name] = member.Of(attributes)
		} else if value, ok := attributes[member.Attribute]; ok {
			object[name] = value
		}
	}
	return object
}

// Spelled reads as the file does, and is empty if there are none.
func (c Claims) Spelled() string {
	if c.All {
		return "true"
	} else if len(c.Members) == 0 {
		return c.Attribute
	}
	var members []string
	for _, name := range slices.Sorted(maps.Keys(c.Members)) {
		members = append(members, name+": "+c.Members[name].Spelled())
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (d *decoder) claims(n yamltree.Node) Claims {
	c := Claims{Members: map[string]Claims{}}
	switch value := n.Value.(type) {
	case nil:
	case bool:
		c.All = value
	case yamltree.List:
		for _, item := range value {
			member := d.claim(item)
			c.Members[member.Attribute] = member
		}
	case yamltree.Mapping:
		for _, entry := range value {
			if _, isName := entry.Value.(string); isName {
				c.Members[entry.Key] = d.claim(entry)
			} else {
				c.Members[entry.Key] = d.claims(entry)
			}
		}
	default:
		d.fail(n, "`%s` must be true for all of a person's attributes, a list of some, or a mapping of claims to attributes, such as {store_id: store}", n.Key)
	}
	return c
}

func (d *decoder) claim(n yamltree.Node) Claims {
	name, _ := n.Value.(string)
	if !rowfilter.IsAttributeName(name) {
		d.fail(n, "a claim takes the bare name of an attribute, of letters, digits and `_`, such as store")
	}
	return Claims{Attribute: name}
}
