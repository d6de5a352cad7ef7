package policy

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// A nameIndex finds the relations that a rule names, or nearly names, without going through
// the catalog for each rule. Each half is built when it is first needed.
type nameIndex struct {
	// exact has every relation, by its name without the schema.
	exact   func() map[string][]Name
	similar func() *typoIndex
}

func newNameIndex(c *Catalog) nameIndex {
	return nameIndex{
		exact: sync.OnceValue(func() map[string][]Name {
			exact := make(map[string][]Name, len(c.relations))
			for name := range c.relations {
				exact[name.Name] = append(exact[name.Name], name)
			}
			return exact
		}),
		similar: sync.OnceValue(func() *typoIndex { return newTypoIndex(c.tables) }),
	}
}

// covered has the relations of which a key names a column, whether they have it or not.
func (c *Catalog) covered(key policyfile.ColumnKey) []Name {
	if key.Schema == "" {
		return c.names.exact()[key.Table]
	} else if name := (Name{key.Schema, key.Table}); c.relation(name) != nil {
		return []Name{name}
	}
	return nil
}

// relationsNamed takes `table` or `schema.table`. A schema and a name may both have dots.
func (c *Catalog) relationsNamed(key string) []Name {
	names := slices.Clip(c.names.exact()[key])
	for i, character := range key {
		if character != '.' {
			continue
		} else if name := (Name{key[:i], key[i+1:]}); c.relation(name) != nil {
			names = append(names, name)
		}
	}
	return names
}

// tablesLike has the database's own tables and views whose names are similarTo one, in no order.
func (c *Catalog) tablesLike(table string) (names []Name) {
	like := similarTo(table)
	lower := strings.ToLower(table)
	for _, candidate := range distinct(append(c.names.similar().near(lower), plurals(lower)...)) {
		if like(candidate) {
			names = append(names, c.tables[candidate]...)
		}
	}
	return names
}

// A typoIndex files each word under itself, and under what is left of it without any one letter.
// Two words that are one typo apart have such a form in common.
type typoIndex struct {
	seed  maphash.Seed
	words []string
	forms []typoForm // sorted by hash
}

type typoForm struct{ hash, word uint32 }

func newTypoIndex(tables map[string][]Name) *typoIndex {
	x := &typoIndex{seed: maphash.MakeSeed()}
	for word := range tables {
		x.eachForm(word, func(hash uint32) { x.forms = append(x.forms, typoForm{hash, uint32(len(x.words))}) })
		x.words = append(x.words, word)
	}
	slices.SortFunc(x.forms, func(a, b typoForm) int { return cmp.Compare(a.hash, b.hash) })
	return x
}

func (x *typoIndex) eachForm(word string, visit func(hash uint32)) {
	visit(uint32(maphash.String(x.seed, word)))
	var form []byte
	start := 0
	for end := range word + " " {
		if end > 0 {
			form = append(append(form[:0], word[:start]...), word[end:]...)
			visit(uint32(maphash.Bytes(x.seed, form)))
		}
		start = end
	}
}

// near has every word that is at most one typo away, and maybe others.
func (x *typoIndex) near(word string) (words []string) {
	x.eachForm(word, func(hash uint32) {
		i, _ := slices.BinarySearchFunc(x.forms, hash, func(f typoForm, hash uint32) int { return cmp.Compare(f.hash, hash) })
		for ; i < len(x.forms) && x.forms[i].hash == hash; i++ {
			words = append(words, x.words[x.forms[i].word])
		}
	})
	return words
}

// markedColumns has the keys of rules by their Table, each table's in their order.
type markedColumns map[string][]policyfile.ColumnKey

func (m markedColumns) add(keys ...policyfile.ColumnKey) {
	for _, key := range keys {
		m[key.Table] = append(m[key.Table], key)
	}
}

// masksByTable keeps the order of each table's masks, so the first match still wins.
func masksByTable(masks []policyfile.ColumnMask) map[string][]policyfile.ColumnMask {
	byTable := map[string][]policyfile.ColumnMask{}
	for _, m := range masks {
		byTable[m.Table] = append(byTable[m.Table], m)
	}
	return byTable
}
