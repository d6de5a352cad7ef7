// Package commands makes the tools of business models: get, list, search, create,
// bulk_create, update, delete, pdf, the actions, and obop__meta. It also makes the steps that undo them.
//
// It builds each tool's schema for its caller, decides about calls with package
// rights, and marks what the gateway must mask. Package record does the reading
// and writing.
package commands

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/installed"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// modules are the installed ones, with the store of their records.
type modules struct {
	store     *store.Store
	installed *installed.Cache

	// set is what a tool or a step was made from. It may have been replaced since.
	set *model.Set
}

func (ms modules) history() history.Log { return history.Log{Store: ms.store, Set: ms.set} }

// modelTools are the tools of one model, as one caller sees them.
type modelTools struct {
	modules
	model  *model.Model
	caller tool.Caller
}

// Catalog has the tools of set, which came from cache.
func Catalog(s *store.Store, cache *installed.Cache, set *model.Set) *tool.Catalog {
	catalog := &tool.Catalog{InstructionsFor: func(c tool.Caller) string { return instructions(c, set) }, Groups: []tool.Group{{
		Name: tool.UnmaskedGroup, Description: "Read names, contact details and other personal data in clear", Sensitive: true,
	}}}
	for _, module := range set.Modules {
		catalog.Groups = append(catalog.Groups, module.Groups...)
	}
	for _, m := range set.Models() {
		for _, cmd := range commandsOf(m) {
			tailor := func(c tool.Caller) *tool.Tool {
				if !cmd.openTo(c) {
					return nil
				}
				t := cmd.build(modelTools{modules{s, cache, set}, m, c})
				t.Name, t.Access = m.Name+"__"+cmd.name, cmd.access
				traceRuns(t, s.Dialect(), cmd.name, m.Name)
				return t
			}
			catalog.Tools = append(catalog.Tools, &tool.Tool{Name: m.Name + "__" + cmd.name, Access: cmd.access, Tailor: tailor})
		}
	}
	catalog.Tools = append(catalog.Tools, metaTool(s, set))
	return catalog
}

// A command is one command of a model. build leaves Name and Access to it.
type command struct {
	name   string
	access tool.Access
	build  func(modelTools) *tool.Tool
}

func (cmd command) openTo(c tool.Caller) bool {
	return c.Holds(cmd.access.Groups...) && (!c.ReadOnly || cmd.access.Kind == tool.Read)
}

func commandsOf(m *model.Model) []command {
	read := tool.Access{Groups: []string{m.ReadGroup, m.WriteGroup}, Kind: tool.Read}
	write := tool.Access{Groups: []string{m.WriteGroup}, Kind: tool.Write}
	destroy := tool.Access{Groups: write.Groups, Kind: tool.Destructive}
	all := []command{
		{"get", read, modelTools.getTool},
		{"list", read, modelTools.listTool},
		{"search", read, modelTools.searchTool},
		{"create", write, modelTools.createTool},
		{bulkCommand, write, modelTools.bulkTool},
		{"update", write, modelTools.updateTool},
		{"delete", destroy, modelTools.deleteTool},
	}
	if m.Single {
		all = slices.DeleteFunc(all, func(cmd command) bool { return cmd.name != "get" && cmd.name != "list" && cmd.name != "update" })
	}
	if m.Document() != nil {
		all = append(all, command{recordapi.DocumentCommand, read, modelTools.documentTool})
	}
	for _, a := range m.Actions {
		access := tool.Access{Groups: []string{a.Group}, Kind: tool.Write}
		if a.Destructive {
			access.Kind = tool.Destructive
		}
		all = append(all, command{a.Name, access, func(c modelTools) *tool.Tool { return c.actionTool(a) }})
	}
	return all
}
