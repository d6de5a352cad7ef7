package toolsearch

import (
	"maps"
	"slices"
	"strings"
)

const (
	// maxTerms bounds the work of one search.
	maxTerms = 40

	// laterVerbWeight is for a common verb after the first: "new" in "show new leads".
	laterVerbWeight = 0.4

	// linkedWeight is for the words after a subject and a preposition: "task" in "log hours on a task".
	linkedWeight = 0.65

	// stateWeight is for a participle, which mostly describes the subject: "reverse a posted invoice".
	stateWeight = 0.5

	// tableNameWeight is for a table's name, which is no tool's subject: "the orders table", but not "a SQL table".
	tableNameWeight = 0.2

	// minSlipLength keeps short words from being taken for slips of each other.
	minSlipLength = 5
)

// A request is a text, taken apart.
type request struct {
	terms []term

	// asks is the kind of its first word, if that is a common verb.
	asks verbKind

	// names are its words as they were written, in lower case: one may be a tool's name.
	names []string
}

// A term is one word of a request.
type term struct {
	// meanings weighs the stems that count for it.
	meanings map[string]float64

	// isVerb is set for a common verb, which says little about the subject.
	isVerb bool
}

func (x *Index) parse(text string) request {
	r := request{names: strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})}
	seen := map[string]bool{}
	var first string
	var hasVerb, hasSubject, linked, makes, plural bool
	words := x.thesaurus.rephrase(split(text))
	for i, word := range words {
		if len(r.terms) == 1 && hasSubject && !linked && (word == "a" || word == "an") {
			makes, linked = true, true
		}
		linked = linked || hasSubject && x.thesaurus.links[word]
		s := stem(word)
		if x.thesaurus.skipped[word] || seen[s] || len(r.terms) == maxTerms {
			continue
		}
		verb, weight := x.thesaurus.verbs[s], 1.0
		switch {
		case len(r.terms) == 0:
			first, r.asks = word, verb
		case verb != 0 && (hasVerb || linked):
			weight = laterVerbWeight
		case verb == 0 && i+1 < len(words) && words[i+1] == "table" && x.thesaurus.related[stem("table")][s] == 0:
			weight = tableNameWeight
		case strings.HasSuffix(word, "ed") && first != "mark" && first != "set":
			weight = stateWeight
		case linked:
			weight = linkedWeight
		}
		r.terms, seen[s] = append(r.terms, x.termOf(s, weight)), true
		hasVerb, hasSubject = hasVerb || verb != 0, hasSubject || verb == 0
		plural = plural || verb == 0 && !linked && isPlural(word)
	}
	switch {
	case hasSubject && !hasVerb:
		r.terms = append(r.terms, impliedVerb(makes))
	case r.asks == reading && plural && r.terms[0].meanings["get"] > nearWeight:
		r.terms[0].meanings["list"] = 1.1 // "show invoices" wants more than one
	}
	return r
}

// impliedVerb stands in for a common verb that a request lacks, so that the first few tools
// for "invoices" do different things. makes is for the likes of "bill a client".
func impliedVerb(makes bool) term {
	t := term{isVerb: true, meanings: map[string]float64{"search": 0.25, stem("create"): 0.15, stem("update"): 0.1, "list": 0.05}}
	if makes {
		t.meanings[stem("create")] = 0.3
	}
	return t
}

func (x *Index) termOf(s string, weight float64) term {
	t := term{meanings: map[string]float64{}, isVerb: x.thesaurus.verbs[s] != 0}
	add := func(s string, weight float64) {
		t.meanings[s] = max(t.meanings[s], weight)
		for other, closeness := range x.thesaurus.related[s] {
			t.meanings[other] = max(t.meanings[other], weight*closeness)
		}
	}
	add(s, weight)
	if _, known := x.rarity[s]; known || len(t.meanings) > 1 || len(s) < minSlipLength {
		return t
	}
	for _, word := range slices.AppendSeq(slices.Collect(maps.Keys(x.rarity)), maps.Keys(x.thesaurus.related)) {
		if word[0] == s[0] && oneSlipApart(s, word) {
			add(word, weight*slipWeight)
		}
	}
	return t
}
