// Package toolsearch ranks tools by how well they fit a request in English words,
// for find_tools. It goes by the tools' own names, descriptions and schemas, and
// by the synonyms in thesaurus.txt. It knows no tool, and does no I/O.
package toolsearch

import (
	"encoding/json"
	"math"
	"strings"
)

// What a word counts for in each part of a tool.
const (
	inName        = 10
	inTitle       = 7
	inDescription = 5
	inArguments   = 3

	// inSubject is for the descriptions of the tools with the same start, as in
	// lead__get and lead__create, since often only one of them says what a lead is.
	inSubject = 2.5
)

// A Tool is what the search knows of one.
type Tool struct {
	Name, Title, Description string
	Schema                   json.RawMessage
	Reads                    bool
}

// An Index never changes, and is safe for concurrent use.
type Index struct {
	thesaurus thesaurus
	tools     []indexed

	// rarity has every stem of the tools: near 1 if one tool has it, and near 0 if all do.
	rarity map[string]float64
}

type indexed struct {
	name  string
	reads bool

	nameStems []string
	// noun is the last of several words in its subject, which says what the subject is.
	noun string

	// textStems has the weight of each stem's best place outside the name.
	textStems map[string]float64

	// subjectStems is shared by the tools of one subject.
	subjectStems map[string]bool
}

// NewIndex indexes tools. Their order settles ties.
func NewIndex(tools []Tool) *Index {
	x := &Index{thesaurus: readThesaurus(), rarity: map[string]float64{}}
	subjects, toolsWith := map[string]map[string]bool{}, map[string]int{}
	for _, t := range tools {
		subject, _, _ := strings.Cut(t.Name, "__")
		if subjects[subject] == nil {
			subjects[subject] = map[string]bool{}
		}
		entry := indexed{
			name: t.Name, reads: t.Reads, nameStems: x.thesaurus.stems(split(t.Name)), textStems: map[string]float64{}, subjectStems: subjects[subject],
		}
		if stems := x.thesaurus.stems(split(subject)); len(stems) > 1 && subject != t.Name {
			entry.noun = stems[len(stems)-1]
		}
		add := func(text string, weight float64) {
			for _, s := range x.thesaurus.stems(split(text)) {
				entry.textStems[s] = max(entry.textStems[s], weight)
			}
		}
		add(t.Title, inTitle)
		add(t.Description, inDescription)
		add(argumentWords(t.Schema), inArguments)
		for _, s := range entry.nameStems {
			entry.textStems[s] = 0 // or a word of the name would count again in the text
		}
		for s, weight := range entry.textStems {
			toolsWith[s]++
			if weight == inDescription {
				entry.subjectStems[s] = true
			}
		}
		x.tools = append(x.tools, entry)
	}
	// The margin keeps a word that all of very few tools have from counting for nothing.
	all := float64(len(tools) + 5)
	for s, n := range toolsWith {
		x.rarity[s] = math.Log(all/float64(n)) / math.Log(all)
	}
	return x
}

// schemaText is the part of a JSON Schema that is written for a reader.
type schemaText struct {
	Description string                `json:"description"`
	Enum        []any                 `json:"enum"`
	Properties  map[string]schemaText `json:"properties"`
	Items       *schemaText           `json:"items"`
	AnyOf       []schemaText          `json:"anyOf"`
}

func argumentWords(schema json.RawMessage) string {
	var root schemaText
	_ = json.Unmarshal(schema, &root) // a keyword of another shape is just left out
	return strings.Join(root.appendTo(nil), " ")
}

func (s schemaText) appendTo(texts []string) []string {
	texts = append(texts, s.Description)
	for _, option := range s.Enum {
		if text, ok := option.(string); ok {
			texts = append(texts, text)
		}
	}
	for name, property := range s.Properties {
		texts = property.appendTo(append(texts, name))
	}
	for _, branch := range s.AnyOf {
		texts = branch.appendTo(texts)
	}
	if s.Items != nil {
		texts = s.Items.appendTo(texts)
	}
	return texts
}
