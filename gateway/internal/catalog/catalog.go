// Package catalog merges what the providers offer, checks it, and works out
// which groups and tools each caller has. For a compact caller, it adds
// find_tools, call_read and call_write.
package catalog

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Catalog is everything on offer at one moment. It never changes.
type Catalog struct {
	parts    []part
	complete bool
	groups   map[string]tool.Group
	log      *slog.Logger

	mu      sync.Mutex
	views   map[string]*View
	schemas map[string]*arguments.Schema // by their text, as views mostly share them
}

type part struct {
	provider string
	*tool.Catalog
}

// Of returns the catalog of one provider by itself, which logs nothing.
func Of(provider string, offered *tool.Catalog) *Catalog {
	return merge([]part{{provider, offered}}, true, slog.New(slog.DiscardHandler))
}

func merge(parts []part, complete bool, log *slog.Logger) *Catalog {
	c := &Catalog{parts: parts, complete: complete, log: log, views: map[string]*View{}, schemas: map[string]*arguments.Schema{}}
	c.groups = map[string]tool.Group{tool.AdminGroup: {
		Name: tool.AdminGroup, Description: "Administer Gatehouse and its accounts", Sensitive: true,
	}}
	for _, p := range parts {
		for _, g := range p.Groups {
			if _, taken := c.groups[g.Name]; !taken {
				c.groups[g.Name] = g
			}
		}
	}
	return c
}

// ProviderOf is empty if no provider offers the tool.
func (c *Catalog) ProviderOf(toolName string) string {
	for _, p := range c.parts {
		if slices.ContainsFunc(p.Tools, func(t *tool.Tool) bool { return t != nil && t.Name == toolName }) {
			return p.provider
		}
	}
	return ""
}

// Complete is false if a provider is left out.
func (c *Catalog) Complete() bool { return c.complete }
