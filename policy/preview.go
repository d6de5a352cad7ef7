package policy

import (
	"github.com/gatehouse/gatehouse/policy/internal/preview"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

type (
	// Preview has the reads that show what a write would do.
	Preview = preview.Preview
	// Table describes a write's target, in more detail than a Catalog keeps.
	Table = preview.Table
)

// Preview takes the verdict on an allowed write, and a description of its
// Target if it has one.
func (p *Policy) Preview(v Verdict, target Table) (Preview, error) {
	defer p.waitIfLarge(v.SQL)()
	statement, err := syntax.Parse(v.SQL)
	if err != nil {
		return Preview{}, err
	}
	if v.target != nil {
		target.Shown = v.target.Stored
	}
	return preview.Of(statement, target), nil
}
