package policy

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// Tokens says what a statement needs for the mask `token`. This package knows no token: its
// caller restores those among the Operands, and makes those of the result.
type Tokens struct {
	// Operands meet the real values of such a column, and can't be read back.
	Operands []Operand

	taken  mask.Operands
	others []string
	sealed []mask.Sealed
}

// An Operand is a constant or a parameter. Its Setting must hold its Texts for the length of
// the statement, as an array if it is a List. Stored is the column that it is written to, if it is.
type Operand = mask.Operand

// tokens gives Verdict.Tokens.
func (d *decision) tokens() *Tokens {
	if !slices.ContainsFunc(d.policy.rules.Masks, func(m policyfile.ColumnMask) bool { return m.Transform.Kind == mask.Token }) {
		return nil
	}
	operands := d.rewritten.Operands
	return &Tokens{Operands: operands.List, taken: operands, others: operands.Others(d.statement), sealed: d.rewritten.Sealed}
}

// Others has the constants and the parameters that are no Operand, and may hold a token. It
// is only text there.
func (t *Tokens) Others(params []any) (values []any) {
	for _, text := range t.others {
		values = append(values, text)
	}
	for i, param := range params {
		if !t.taken.HasParam(i + 1) {
			values = append(values, param)
		}
	}
	return values
}

// Seals reports whether values of the result may need Unseal. It takes nil.
func (t *Tokens) Seals() bool { return t != nil && len(t.sealed) > 0 }

// Unseal takes a value of a result column, and what MaskKeySetting held. For one that is to
// become a token, it returns its consistent-hash, its real text and its table's name for the column.
func (t *Tokens) Unseal(key, result string, sealed []byte) (hash []byte, value, column string, ok bool) {
	hash, value, ok = mask.Unseal(key, sealed)
	if i := slices.IndexFunc(t.sealed, func(s mask.Sealed) bool { return s.Result == result }); i >= 0 {
		column = t.sealed[i].Column
	}
	return hash, value, cmp.Or(column, result), ok
}

// takesTokens reports whether a column has the mask `token` in every table that a row may be written to.
func (s *shaper) takesTokens(family [][]Name, c mask.Column) bool {
	return c.Transform.Kind == mask.Token && !slices.ContainsFunc(family, func(line []Name) bool {
		own, _ := s.transform([][]Name{line}, c)
		return own.Kind != mask.Token
	})
}
