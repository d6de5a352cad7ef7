package policy

import (
	"crypto/sha256"
	"fmt"
)

// A Protection is what a policy keeps back of one relation, in a form that can be
// compared with another policy's. Its JSON is stored with plans.
type Protection struct {
	Denied bool `json:",omitempty"`
	// Masks has the columns whose real values don't show. Two that are masked alike have the same text.
	Masks   map[string]string `json:",omitempty"`
	Filters []RowFilter       `json:",omitempty"`
	// Tenant is the column by which it is scoped.
	Tenant string `json:",omitempty"`
}

// Protection takes a relation as Name.String gives it. One that the catalog lacks may
// have been anything, so a strict policy denies it.
func (p *Policy) Protection(catalog *Catalog, relation string) Protection {
	r := p.resolverFor(catalog)
	name, found := catalog.parseName(relation)
	if !found {
		return Protection{Denied: r.strict}
	}
	shape := r.shape(name)
	protection := Protection{
		Denied:  r.effective(name).level == Deny || shape != nil && shape.Refusal != "",
		Filters: p.RowFilters(catalog, name), Tenant: p.TenantColumn(catalog, name), Masks: map[string]string{},
	}
	if shape == nil {
		return protection
	}
	// A view's query has the masks of its tables.
	query := sha256.Sum256([]byte(shape.Query.SQL))
	for _, c := range shape.Columns {
		if c.Hidden() || shape.Filter != "" {
			protection.Masks[c.Name] = fmt.Sprintf("%v %t %x", c.Transform, c.Withheld != "", query[:8])
		}
	}
	return protection
}

// parseName finds the one relation that reads so. A schema and a name may both have dots.
func (c *Catalog) parseName(dotted string) (name Name, found bool) {
	fits := 0
	for i, character := range dotted {
		if character != '.' {
			continue
		} else if candidate := (Name{dotted[:i], dotted[i+1:]}); c.relation(candidate) != nil {
			name, fits = candidate, fits+1
		}
	}
	return name, fits == 1
}

// ReadsAttributes reports whether the rows that the policy allows depend on the person.
func (p *Policy) ReadsAttributes() bool { return len(p.attributes) > 0 || p.rules.Claims.Passed() }
