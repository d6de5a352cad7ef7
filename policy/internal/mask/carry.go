package mask

import (
	"maps"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A column under the mask Token that reaches the result unchanged is sealed on its way
// there. Every other use of it cuts that back to the hash.

// sealable reports whether a mention can give a column sealed.
func (r *rewriter) sealable(read lineage.Read) bool {
	c := r.column(read)
	if c.Withheld != "" {
		return false
	} else if c.Origin != "" && r.isTarget(read.Mention) {
		// A write's target is not replaced by its query.
		return false
	}
	return c.Transform.Kind == Token || c.Transform.Kind == "" && c.sealsBeneath
}

// strands is empty unless the statement may name a column that is sealable.
func (r *rewriter) strands() []*lineage.Strand {
	for mention, shape := range r.shapes {
		if shape.hasTokens() && (r.touches(mention) || r.isTarget(mention)) {
			return lineage.Strands(r.statement.Tree, r.catalog.Lookup, r.sealable)
		}
	}
	return nil
}

// carry seals the results of an agent's statement, or those of a view's query that are asked for.
func (r *rewriter) carry(u *usage.Usage, own bool) error {
	if own && (u.Type == "EXPLAIN" || !r.statement.ReturnsRows()) || !own && len(r.asked.sealed) == 0 {
		return nil
	}
	for _, strand := range r.strands() {
		how := r.asked.sealed[strand.Results[0].Position]
		if strand.Tied {
			r.Unsealed = strand.Results[0].Name
			continue
		} else if !own && how == unsealed {
			continue
		} else if how = max(how, sealedAsIs); strand.Merges {
			how = sealedAlike
		}
		back := r.column(strand.Sources[0]).castOfText()
		for _, source := range strand.Sources {
			if r.column(source).castOfText() != back {
				back = ""
			}
			if err := r.sealColumn(source, how); err != nil {
				return err
			}
		}
		for _, ref := range strand.Uses {
			if r.matched[ref] == "" {
				r.insert(r.statement.NameEnd(ref.Location), hashOfSealed+back+" ")
			}
		}
		for _, result := range strand.Results {
			r.Sealed = append(r.Sealed, Sealed{Result: result.Name, Column: strand.Sources[0].Column})
		}
	}
	return nil
}

// Sealed is a result column whose values need Unseal, and the relation's column that they are of.
type Sealed struct{ Result, Column string }

func (r *rewriter) sealColumn(source lineage.Read, how sealing) error {
	next, i, err := r.reshape(use(source))
	if err != nil {
		return err
	} else if next.Columns[i].Transform.Kind == Token {
		next.Columns[i].sealing = how
		return nil
	}
	sealed := map[int]sealing{i: how}
	maps.Copy(sealed, next.asked.sealed)
	next.asked.sealed = sealed
	return next.Inline(next.definition, r.catalog)
}
