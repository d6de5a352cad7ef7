package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A View is the catalog as callers with one set of rights see it.
type View struct {
	// Tools is sorted by name.
	Tools        []*Entry
	Instructions string

	byName map[string]*Entry
}

// An Entry is a tool that passed the checks.
type Entry struct {
	*tool.Tool
	Provider string
	Schema   *Schema
}

// Find returns nil for a hidden tool and an unknown one alike.
func (v *View) Find(name string) *Entry { return v.byName[name] }

// View returns what a caller may use.
func (c *Catalog) View(caller tool.Caller) *View {
	rights := fmt.Sprint(caller.IsAgent(), caller.ReadOnly, caller.Groups)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.views[rights] == nil {
		c.views[rights] = c.buildView(caller)
	}
	return c.views[rights]
}

func (c *Catalog) buildView(caller tool.Caller) *View {
	v := &View{byName: map[string]*Entry{}}
	var instructions []string
	for _, p := range c.parts {
		before := len(v.Tools)
		for _, t := range p.Tools {
			if t.Tailor != nil {
				t = t.Tailor(caller)
			}
			if t == nil || !caller.Holds(t.Access.Groups...) || caller.ReadOnly && t.Access.Kind != tool.Read {
				continue
			}
			schema, err := c.check(t)
			if err == nil && v.byName[t.Name] != nil {
				err = fmt.Errorf("%s already has a tool of this name", v.byName[t.Name].Provider)
			}
			if err != nil {
				// One bad tool makes real clients drop all the others.
				c.log.Error("a tool is left out", "provider", p.provider, "tool", t.Name, "error", err)
				continue
			}
			v.byName[t.Name] = &Entry{Tool: t, Provider: p.provider, Schema: schema}
			v.Tools = append(v.Tools, v.byName[t.Name])
		}
		if len(v.Tools) > before && p.Instructions != "" {
			instructions = append(instructions, p.Instructions)
		}
	}
	slices.SortFunc(v.Tools, func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
	v.Instructions = strings.Join(instructions, "\n\n")
	return v
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (c *Catalog) check(t *tool.Tool) (*Schema, error) {
	switch {
	case !toolName.MatchString(t.Name):
		return nil, fmt.Errorf("its name must match %s", toolName)
	case t.Title == "" || t.Description == "":
		return nil, errors.New("it needs a title and a description")
	case t.Access.Kind < tool.Read || t.Access.Kind > tool.Destructive:
		return nil, errors.New("it must say whether it reads, writes or destroys")
	case t.Prepare == nil:
		return nil, errors.New("it has no Prepare")
	}
	if c.schemas[string(t.Input)] == nil {
		schema, err := CompileSchema(t.Input)
		if err != nil {
			return nil, err
		}
		c.schemas[string(t.Input)] = schema
	}
	return c.schemas[string(t.Input)], nil
}
