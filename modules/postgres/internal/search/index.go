// Package search ranks tables by a question in words. It goes by names, comments, notes
// and enum values, and by how the tables join. It reads no row.
package search

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/joins"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/words"
)

// What a word counts for, by where a table has it.
const (
	// inName is for a whole name, and a word of a longer one gets between this and inLongName.
	inName     = 3.0
	inLongName = 1.0
	inColumn   = 1.0
	// inJoinColumn is low, as such a column is named after another table.
	inJoinColumn = 0.6
	inTableText  = 1.0
	inEnum       = 0.9
	inColumnText = 0.7
	inSchemaName = 0.4
)

// An Index is safe for concurrent use.
type Index struct {
	tables  []*visible.Table
	joinsOf map[*visible.Table][]joins.Join
	// prefixes has what the names of each schema's tables start with.
	prefixes map[string]string
	// terms has each word that a table has.
	terms []*term
	// neighbours has, by their places in tables, those that each joins directly.
	neighbours [][]int32
	// referenced has those of them that it refers to.
	referenced [][]int32
}

type term struct {
	word, stem string
	// named says that it is part of a name, where words are run together or cut short.
	named    bool
	postings []posting
}

type posting struct {
	table  int32
	weight float32
	named  bool
}

// NewIndex leaves out partitions. Among equals, a search keeps the order of the tables.
// before is nil, or an earlier index of the database, which only makes this faster.
func NewIndex(tables []*visible.Table, joinsOf map[*visible.Table][]joins.Join, before *Index) *Index {
	x := &Index{joinsOf: joinsOf, prefixes: map[string]string{}, tables: slices.DeleteFunc(slices.Clone(tables), func(t *visible.Table) bool { return t.Partition })}
	x.neighbours, x.referenced = make([][]int32, len(x.tables)), make([][]int32, len(x.tables))
	places := make(map[*visible.Table]int32, len(x.tables))
	for i, t := range x.tables {
		places[t] = int32(i)
	}
	names := map[string][]string{}
	for _, t := range x.tables {
		names[t.Schema] = append(names[t.Schema], t.Name.Name)
	}
	for schema, all := range names {
		x.prefixes[schema] = words.SharedPrefix(all)
	}
	b := builder{byWord: map[string]*term{}, byText: map[string][]*term{}}
	reused := b.reuse(x, before)
	for i, t := range x.tables {
		from := int32(i)
		if !reused[from] {
			b.addTable(from, t, x.prefixes[t.Schema], joinsOf[t])
		}
		for _, join := range joinsOf[t] {
			if to, ok := places[join.To]; ok && to != from {
				x.neighbours[from], x.neighbours[to] = append(x.neighbours[from], to), append(x.neighbours[to], from)
				x.referenced[from] = append(x.referenced[from], to)
			}
		}
	}
	for i := range x.neighbours {
		slices.Sort(x.neighbours[i])
		x.neighbours[i] = slices.Compact(x.neighbours[i])
	}
	for _, t := range b.byWord {
		x.terms = append(x.terms, t)
	}
	return x
}

type builder struct {
	byWord map[string]*term
	// byText spares splitting the names and comments that recur.
	byText map[string][]*term
}

func (t *term) add(table int32, weight float64, named bool) {
	t.named = t.named || named
	if last := len(t.postings) - 1; last >= 0 && t.postings[last].table == table {
		t.postings[last].weight = max(t.postings[last].weight, float32(weight))
		t.postings[last].named = t.postings[last].named || named
	} else {
		t.postings = append(t.postings, posting{table, float32(weight), named})
	}
}

func (b builder) addTable(place int32, t *visible.Table, tablePrefix string, own []joins.Join) {
	add := func(text string, weight float64, named bool) {
		for _, term := range b.termsOf(text) {
			term.add(place, weight, named)
		}
	}
	add(t.Name.Name, inLongName, true)
	name := b.termsOf(strings.TrimPrefix(t.Name.Name, tablePrefix))
	for _, word := range name {
		word.add(place, inLongName+(inName-inLongName)/float64(len(name)), true)
	}
	add(t.Schema, inSchemaName, true)
	add(t.Comment, inTableText, false)
	add(t.Note, inTableText, false)

	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, c.Name)
	}
	prefix := words.SharedPrefix(columns)
	for _, c := range t.Columns {
		if c.Withheld {
			continue
		}
		weight := inColumn
		if slices.ContainsFunc(own, func(j joins.Join) bool { return slices.Contains(j.Columns, c.Name) }) {
			weight = inJoinColumn
		}
		if add(c.Name, weight, true); prefix != "" {
			add(c.Name[len(prefix):], weight, true)
		}
		add(c.Comment, inColumnText, false)
		add(c.Note, inColumnText, false)
		for _, value := range c.Enum {
			add(value, inEnum, false)
		}
	}
}

func (b builder) termsOf(text string) []*term {
	terms, known := b.byText[text]
	if known {
		return terms
	}
	for _, word := range words.Split(text) {
		if b.byWord[word] == nil {
			b.byWord[word] = &term{word: word, stem: words.Stem(word)}
		}
		terms = append(terms, b.byWord[word])
	}
	b.byText[text] = terms
	return terms
}
