package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A View is the catalog as callers with one set of rights see it.
type View struct {
	// Tools are the providers' tools that these callers may use, sorted by name.
	Tools []*Entry

	// Listed is what tools/list has, sorted by name. It is Tools, unless the callers are compact.
	Listed []*Entry

	Instructions string

	// Faults say why tools that these callers should have are left out.
	Faults []error

	byName map[string]*Entry
}

// An Entry is a tool that passed the checks.
type Entry struct {
	*tool.Tool
	Provider string
	Schema   *arguments.Schema

	// ListedSchema is the schema in tools/list.
	ListedSchema json.RawMessage

	// Wraps is set for call_read and call_write, whose arguments name the tool to call.
	Wraps bool
}

// Find returns nil for a hidden tool and an unknown one alike.
func (v *View) Find(name string) *Entry { return v.byName[name] }

// Writes reports whether any of the tools can change data.
func (v *View) Writes() bool {
	return slices.ContainsFunc(v.Tools, func(e *Entry) bool { return e.Access.Kind != tool.Read })
}

// hasEgress reports whether outsiders see the arguments of any of the tools.
func (v *View) hasEgress() bool {
	return slices.ContainsFunc(v.Tools, func(e *Entry) bool { return e.Egress })
}

// View returns what a caller may use.
func (c *Catalog) View(caller tool.Caller) *View {
	rights := fmt.Sprint(caller.IsAgent(), caller.ReadOnly, caller.Compact, caller.Groups)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.views[rights] == nil {
		c.views[rights] = c.buildView(caller)
	}
	return c.views[rights]
}

func (c *Catalog) buildView(caller tool.Caller) *View {
	v := &View{byName: map[string]*Entry{}}
	leaveOut := func(p part, name string, err error) {
		// One bad tool makes real clients drop all the others.
		c.log.Error("a tool is left out", "provider", p.provider, "tool", name, "error", err)
		v.Faults = append(v.Faults, fmt.Errorf("the tool %q is left out: %w", name, err))
	}
	var instructions []providerText
	for _, p := range c.parts {
		before := len(v.Tools)
		for _, listed := range p.Tools {
			if listed == nil {
				leaveOut(p, "", errors.New("it is nil"))
				continue
			}
			entry, err := c.entryFor(caller, listed)
			switch {
			case err != nil:
				leaveOut(p, listed.Name, err)
			case entry == nil:
			case caller.Compact && slices.Contains([]string{FindTools, CallRead, CallWrite}, entry.Name):
				leaveOut(p, entry.Name, errors.New("a compact credential has the gateway's tool of this name"))
			case v.byName[entry.Name] != nil:
				leaveOut(p, entry.Name, fmt.Errorf("%s already has a tool of this name", v.byName[entry.Name].Provider))
			default:
				entry.Provider, v.byName[entry.Name] = p.provider, entry
				v.Tools = append(v.Tools, entry)
			}
		}
		if len(v.Tools) > before {
			if text := c.instructionsOf(p, caller); text != "" {
				instructions = append(instructions, providerText{p.provider, text})
			}
		}
	}
	if caller.ReadOnly && !v.hasEgress() { // none of its calls is ever held
		delete(v.byName, PlanTool)
		v.Tools = slices.DeleteFunc(v.Tools, func(e *Entry) bool { return e.Name == PlanTool })
	}
	if caller.Compact {
		c.makeCompact(v, caller, instructions)
	} else {
		v.Listed, v.Instructions = v.Tools, joinInstructions(opening(caller, v), instructions)
	}
	slices.SortFunc(v.Tools, byName)
	return v
}

func byName(a, b *Entry) int { return strings.Compare(a.Name, b.Name) }

// entryFor returns nil for a tool that the caller does not have.
func (c *Catalog) entryFor(caller tool.Caller, t *tool.Tool) (_ *Entry, err error) {
	if tailor := t.Tailor; tailor != nil {
		if t, err = contract.Guard(func() (*tool.Tool, error) { return tailor(caller), nil }); err != nil {
			return nil, err
		}
	}
	if t == nil || !caller.Holds(t.Access.Groups...) || caller.ReadOnly && t.Access.Kind != tool.Read {
		return nil, nil
	}
	if err := check(t); err != nil {
		return nil, err
	}
	return c.newEntry(t)
}

func (c *Catalog) newEntry(t *tool.Tool) (*Entry, error) {
	schema, err := c.compile(t.Input)
	if err != nil {
		return nil, err
	}
	listed := schema
	if t.ListedInput != nil {
		if listed, err = c.compile(t.ListedInput); err != nil {
			return nil, fmt.Errorf("in ListedInput, %w", err)
		}
		if !slices.Equal(listed.Names(), schema.Names()) {
			return nil, errors.New("its ListedInput must have the same arguments as its Input")
		}
	}
	return &Entry{Tool: t, Schema: schema, ListedSchema: listed.JSON}, nil
}

func (c *Catalog) compile(text json.RawMessage) (_ *arguments.Schema, err error) {
	if c.schemas[string(text)] == nil {
		c.schemas[string(text)], err = arguments.Compile(text)
	}
	return c.schemas[string(text)], err
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func check(t *tool.Tool) error {
	switch {
	case !toolName.MatchString(t.Name):
		return fmt.Errorf("its name must match %s", toolName)
	case t.Title == "" || t.Description == "":
		return errors.New("it needs a title and a description")
	case t.Access.Kind < tool.Read || t.Access.Kind > tool.Destructive:
		return errors.New("it must say whether it reads, writes or destroys")
	case t.Prepare == nil:
		return errors.New("it has no Prepare")
	default:
		return nil
	}
}
