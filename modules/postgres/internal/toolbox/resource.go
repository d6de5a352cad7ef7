package toolbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const sections = "sources tools toolsets groups authServices authSources embeddingModels prompts"

// A resource is a source, a tool, a toolset or anything else that a file declares.
type resource struct {
	*node

	// kind is in the singular. variety is such as postgres-sql.
	kind, name, variety string
}

func (r resource) String() string { return readable(strings.TrimSpace(r.kind + " " + r.name)) }

func (r resource) isToolset() bool { return r.kind == "toolset" || r.kind == "group" }

// members names the tools of a toolset.
func (r resource) members() (names []string) {
	for _, member := range slices.Concat(r.list(), r.field("tools").list()) {
		names = append(names, member.String())
	}
	return names
}

// resourcesIn takes both forms: a map of names under each kind, and one document for each resource.
func resourcesIn(file string, documents []*node) (all []resource, err error) {
	// Releases differ in whether a document's kind is plural.
	singular := func(kind string) string { return strings.TrimSuffix(kind, "s") }
	for _, document := range documents {
		if document.fields == nil {
			return nil, fmt.Errorf("%s:%d: this is no file of MCP Toolbox, which has `tools:`, or documents with `kind: tool`", file, document.line)
		}
		if kind := document.field("kind").String(); kind != "" {
			all = append(all, resource{document, singular(kind), document.field("name").String(), document.field("type").String()})
			continue
		}
		for _, kind := range document.otherKeys("") {
			section := document.field(kind)
			if !slices.Contains(strings.Fields(sections), kind) || section.fields == nil {
				all = append(all, resource{node: section, kind: "section", name: kind})
				continue
			}
			for _, name := range section.keys {
				body := cmp.Or(section.field(name), &node{line: section.line})
				all = append(all, resource{body, singular(kind), name, cmp.Or(body.field("kind").String(), body.field("type").String())})
			}
		}
	}
	return all, nil
}
