package catalog

import (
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
	// Tools is sorted by name.
	Tools        []*Entry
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
}

// Find returns nil for a hidden tool and an unknown one alike.
func (v *View) Find(name string) *Entry { return v.byName[name] }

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
	var instructions []string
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
			case v.byName[entry.Name] != nil:
				leaveOut(p, entry.Name, fmt.Errorf("%s already has a tool of this name", v.byName[entry.Name].Provider))
			default:
				entry.Provider, v.byName[entry.Name] = p.provider, entry
				v.Tools = append(v.Tools, entry)
			}
		}
		if len(v.Tools) > before {
			if text := c.instructionsOf(p, caller); text != "" {
				instructions = append(instructions, text)
			}
		}
	}
	slices.SortFunc(v.Tools, func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
	v.Instructions = strings.Join(instructions, "\n\n")
	return v
}

func (c *Catalog) instructionsOf(p part, caller tool.Caller) string {
	if p.InstructionsFor == nil {
		return p.Instructions
	}
	text, err := contract.Guard(func() (string, error) { return p.InstructionsFor(caller), nil })
	if err != nil {
		c.log.Error("a provider's instructions are left out", "provider", p.provider, "error", err)
	}
	return text
}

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
	if c.schemas[string(t.Input)] == nil {
		if c.schemas[string(t.Input)], err = arguments.Compile(t.Input); err != nil {
			return nil, err
		}
	}
	return &Entry{Tool: t, Schema: c.schemas[string(t.Input)]}, nil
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
