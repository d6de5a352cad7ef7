package search

import (
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/joins"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
)

// reuse gives the builder the postings of each table of x that would get the same as it
// has in before, and says by their places in x which those are. before may be nil.
func (b builder) reuse(x, before *Index) (reused []bool) {
	reused = make([]bool, len(x.tables))
	if before == nil {
		return reused
	}
	const gone = -1
	byOID := make(map[uint32]int32, len(x.tables))
	for i, t := range x.tables {
		byOID[t.OID] = int32(i)
	}
	moved := make([]int32, len(before.tables))
	for i, old := range before.tables {
		moved[i] = gone
		if place, stays := byOID[old.OID]; stays && haveSameWords(old, x.tables[place]) && before.prefixes[old.Schema] == x.prefixes[old.Schema] &&
			slices.EqualFunc(before.joinsOf[old], x.joinsOf[x.tables[place]], func(a, b joins.Join) bool { return slices.Equal(a.Columns, b.Columns) }) {
			moved[i], reused[place] = place, true
		}
	}
	for _, old := range before.terms {
		kept := &term{word: old.word, stem: old.stem, postings: make([]posting, 0, len(old.postings))}
		for _, p := range old.postings {
			if moved[p.table] != gone {
				kept.add(moved[p.table], float64(p.weight), p.named)
			}
		}
		if len(kept.postings) > 0 {
			b.byWord[kept.word] = kept
		}
	}
	return reused
}

// haveSameWords must compare all that builder.addTable reads of a table.
func haveSameWords(a, b *visible.Table) bool {
	return a.Name == b.Name && a.Comment == b.Comment && a.Note == b.Note && slices.EqualFunc(a.Columns, b.Columns, func(a, b visible.Column) bool {
		return a.Name == b.Name && a.Withheld == b.Withheld && a.Comment == b.Comment && a.Note == b.Note && slices.Equal(a.Enum, b.Enum)
	})
}
