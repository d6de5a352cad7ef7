package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/toolsearch"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	findSchema = `{"type":"object","required":["text"],"additionalProperties":false,"properties":{
		"text":{"type":"string","maxLength":1000,"description":"One thing that you want to do, in a few English words, or a tool's name."}}}`

	// An answer has up to maxFound tools. Past the first, their descriptions and schemas
	// stay within maxFoundBytes. Then it names up to maxMore others.
	maxFound      = 5
	maxFoundBytes = 7_000
	maxMore       = 10

	// maxSubjects bounds the answer to a text that matches nothing.
	maxSubjects = 100
)

// A finder is find_tools for one view.
type finder struct {
	tools  []*Entry
	writes bool

	// deferred are the instructions for which the handshake had no room.
	deferred []providerText

	index func() *toolsearch.Index
}

type foundTool struct {
	Name        string          `json:"name"`
	CallWith    string          `json:"call_with"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type findAnswer struct {
	Tools        []foundTool `json:"tools"`
	More         []string    `json:"more,omitempty"`
	Subjects     []string    `json:"subjects,omitempty"`
	Instructions []string    `json:"instructions,omitempty"`
	Note         string      `json:"note,omitempty"`
}

func newFinder(v *View, deferred []providerText) *finder {
	f := &finder{tools: slices.SortedFunc(slices.Values(v.Tools), byName), writes: v.Writes(), deferred: deferred}
	f.index = sync.OnceValue(func() *toolsearch.Index {
		described := make([]toolsearch.Tool, len(f.tools))
		for i, e := range f.tools {
			described[i] = toolsearch.Tool{Name: e.Name, Title: e.Title, Description: e.Description, Schema: e.ListedSchema, Reads: e.Access.Kind == tool.Read}
		}
		return toolsearch.NewIndex(described)
	})
	return f
}

// tool has no Facts, so the audit log doesn't get the text, which may name a person.
func (f *finder) tool() *tool.Tool {
	return &tool.Tool{
		Name: FindTools, Title: "Find tools", Input: json.RawMessage(findSchema), Access: tool.Access{Kind: tool.Read},
		Description: "Find your tools that are not listed. It gives the best few, each with its inputSchema, " +
			"and in call_with the tool that runs it. `more` names further matches: send such a name to get its schema.",
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
				answer, err := contract.Object(f.find(call.Text("text")))
				return tool.Result{JSON: answer}, err
			}}, nil
		},
	}
}

func (f *finder) find(text string) findAnswer {
	answer := findAnswer{Tools: []foundTool{}}
	room, providers := maxFoundBytes, map[string]bool{}
	for rank, i := range f.index().Search(text, maxFound+maxMore) {
		e := f.tools[i]
		room -= len(e.Description) + len(e.Schema.JSON)
		if rank >= maxFound || rank > 0 && room < 0 {
			answer.More = append(answer.More, e.Name)
			continue
		}
		found := foundTool{Name: e.Name, CallWith: CallWrite, Description: e.Description, InputSchema: e.Schema.JSON}
		if e.Access.Kind == tool.Read {
			found.CallWith = CallRead
		}
		answer.Tools, providers[e.Provider] = append(answer.Tools, found), true
	}
	for _, p := range f.deferred {
		if providers[p.provider] {
			answer.Instructions = append(answer.Instructions, p.text)
		}
	}
	if len(answer.Tools) == 0 {
		answer.Subjects, answer.Note = f.noMatch()
	}
	if !f.writes {
		answer.Note = strings.TrimSpace(answer.Note + " This credential has no tool that changes data.")
	}
	return answer
}

// noMatch tells what there are tools for: the parts of their names before "__".
func (f *finder) noMatch() (subjects []string, note string) {
	for _, e := range f.tools {
		subject, _, _ := strings.Cut(e.Name, "__")
		subjects = append(subjects, subject)
	}
	slices.Sort(subjects)
	if subjects = slices.Compact(subjects); len(subjects) == 0 {
		return nil, "You have no tools: ask the person you work for to give this credential a group."
	}
	note = "No tool of yours matches. Try again with one of the subjects and a verb. If none fits, tell the person you work for."
	if len(subjects) > maxSubjects {
		note += fmt.Sprintf(" There are %d more subjects.", len(subjects)-maxSubjects)
	}
	return subjects[:min(len(subjects), maxSubjects)], note
}
