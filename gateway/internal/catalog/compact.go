package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// The gateway's own tools. Only a compact caller has the first three.
const (
	FindTools = "find_tools"
	CallRead  = "call_read"
	CallWrite = "call_write"
	PlanTool  = "plan__get"
)

const (
	// ownProvider labels the metrics of find_tools, and of a wrapper that names no tool.
	ownProvider = "gateway"

	// maxListedBytes leaves room for the JSON-RPC envelope in a compact list of under 10 kB.
	maxListedBytes = 9_600

	// definitionBytes is no less than the names of a definition's members, and its hints.
	definitionBytes = 170

	// maxInstructionBytes bounds what the providers add to a compact caller's instructions.
	maxInstructionBytes = 3_000

	wrapperSchema = `{"type":"object","required":["tool"],"additionalProperties":false,"properties":{
		"tool":{"type":"string","minLength":1,"description":"A name from find_tools."},
		"arguments":{"type":"object","additionalProperties":true,"description":"As that tool's inputSchema describes them."}}}`
)

// makeCompact lists the gateway's own tools, and the Core tools and instructions that fit
// beside them. find_tools gives the rest. v.Tools must still be in the providers' order,
// as the first have the first claim.
func (c *Catalog) makeCompact(v *View, caller tool.Caller, instructions []providerText) {
	var given, deferred []providerText
	room := maxInstructionBytes
	for _, p := range instructions {
		if len(p.text) > room {
			deferred = append(deferred, p)
			continue
		}
		given, room = append(given, p), room-len(p.text)
	}
	v.Instructions = joinInstructions(opening(caller, v), given)

	own := []*tool.Tool{newFinder(v, deferred).tool(), readWrapper(v)}
	if v.Writes() {
		own = append(own, writeWrapper(v))
	}
	for _, t := range own {
		entry, _ := c.newEntry(t) // the schemas are constants
		entry.Provider, entry.Wraps, entry.Access.Groups = ownProvider, t.Name != FindTools, caller.Groups
		v.byName[t.Name], v.Listed = entry, append(v.Listed, entry)
	}
	if plans := v.Find(PlanTool); plans != nil {
		v.Listed = append(v.Listed, plans)
	}

	room = maxListedBytes
	for _, e := range v.Listed {
		room -= listedBytes(e)
	}
	for _, e := range v.Tools {
		if !e.Core || e.Name == PlanTool {
			continue
		}
		if size := listedBytes(e); size <= room {
			v.Listed, room = append(v.Listed, e), room-size
		} else {
			c.log.Warn("a Core tool does not fit a compact list, so only find_tools shows it", "provider", e.Provider, "tool", e.Name, "bytes", size)
		}
	}
	slices.SortFunc(v.Listed, byName)
}

// listedBytes is no less than what a tool takes in tools/list, which may have its title twice.
func listedBytes(e *Entry) int {
	encoded, _ := json.Marshal([]any{e.Name, e.Title, e.Title, e.Description, e.ListedSchema}) // the schema has compiled
	return len(encoded) + definitionBytes
}

func readWrapper(v *View) *tool.Tool {
	return &tool.Tool{
		Name: CallRead, Title: "Run a tool that reads", Input: json.RawMessage(wrapperSchema), Prepare: refuseWrapper,
		Description: "Run a tool from find_tools that only reads, and get its answer. It refuses any that changes data.",
		Access:      tool.Access{Kind: tool.Read},
		OpenWorld:   slices.ContainsFunc(v.Tools, func(e *Entry) bool { return e.OpenWorld && e.Access.Kind == tool.Read }),
	}
}

// writeWrapper claims to do what the worst of the caller's tools does.
func writeWrapper(v *View) *tool.Tool {
	t := &tool.Tool{
		Name: CallWrite, Title: "Run a tool that changes data", Input: json.RawMessage(wrapperSchema), Prepare: refuseWrapper,
		Description: "Run a tool from find_tools that changes data, and get its answer. The change may wait for a person's approval.",
	}
	for _, e := range v.Tools {
		t.Access.Kind, t.OpenWorld = max(t.Access.Kind, e.Access.Kind), t.OpenWorld || e.OpenWorld
	}
	return t
}

// refuseWrapper fails closed: the dispatcher prepares the tool that a wrapper names, in its place.
func refuseWrapper(context.Context, tool.Call) (tool.Step, error) {
	return tool.Step{}, errors.New("a wrapper was prepared as a tool of its own")
}
