package policy

import (
	"iter"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// Tokens says what a statement needs for the mask `token`. This package knows no token: its
// caller restores those among the Operands, and makes those of the result.
type Tokens struct {
	// Operands meet the real values of such a column, and can't be read back.
	Operands []Operand

	// Hashed is a result column that gets no tokens, for another use that the statement has of it.
	Hashed string

	texts  []string
	params []int
	sealed []mask.Sealed
}

// An Operand is a constant or a parameter. Its Setting must hold its Texts for the length of
// the statement, as an array if it is a List. Param is 0 for a constant.
// Stored is the column that it is written to, if it is.
type Operand = mask.Operand

// HasTokens reports whether any column has the mask `token`.
func (p *Policy) HasTokens() bool {
	return slices.ContainsFunc(p.rules.Masks, func(m policyfile.ColumnMask) bool { return m.Transform.Kind == mask.Token })
}

// tokens gives Verdict.Tokens.
func (d *decision) tokens() *Tokens {
	if !d.policy.HasTokens() {
		return nil
	}
	t := &Tokens{Operands: d.rewritten.Operands.List, Hashed: d.rewritten.Unsealed, sealed: d.rewritten.Sealed}
	t.texts, t.params = d.rewritten.Operands.Others(d.statement)
	return t
}

// Others yields the values that the statement uses as no Operand, and that may hold a token. It is
// only text there. Each comes with its parameter's number, or with 0 if it is a constant.
func (t *Tokens) Others(params []any) iter.Seq2[int, any] {
	return func(yield func(int, any) bool) {
		for _, text := range t.texts {
			if !yield(0, text) {
				return
			}
		}
		for _, number := range t.params {
			if number >= 1 && number <= len(params) && !yield(number, params[number-1]) {
				return
			}
		}
	}
}

// Seals reports whether values of the result may need Unseal. It takes nil.
func (t *Tokens) Seals() bool { return t != nil && len(t.sealed) > 0 }

// Unseal takes what MaskKeySetting held, and a value of the result. For one that is sealed, it returns
// its consistent-hash, and the real text for the caller to make a token of. That is nil if it can't be opened.
func (t *Tokens) Unseal(key string, sealed []byte) (hash []byte, value *string) {
	return mask.Unseal(key, sealed)
}

// Source returns the name that a sealed result column has in its table.
func (t *Tokens) Source(result string) string {
	if i := slices.IndexFunc(t.sealed, func(s mask.Sealed) bool { return s.Result == result }); i >= 0 {
		return t.sealed[i].Column
	}
	return result
}

// takesTokens reports whether a column has the mask `token` in every table that a row may be written to.
func (s *shaper) takesTokens(family [][]Name, c mask.Column) bool {
	return c.Transform.Kind == mask.Token && !slices.ContainsFunc(family, func(line []Name) bool {
		own, _ := s.transform([][]Name{line}, c)
		return own.Kind != mask.Token
	})
}
