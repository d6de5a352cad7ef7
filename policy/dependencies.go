package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// rewrites reports whether the policy hides columns or filters rows.
func (p *Policy) rewrites() bool { return p.hidesColumns() || len(p.rules.RowFilters) > 0 }

// strict reports whether the policy denies, masks, filters or labels anything, or passes claims.
func (p *Policy) strict() bool {
	return p.rules.DefaultLevel == Deny || p.rewrites() || p.rules.Claims.Passed() || len(p.rules.Untrusted) > 0 || p.NamesSecrets() ||
		slices.Contains(slices.Collect(maps.Values(p.rules.Tables)), Deny)
}

// Dependencies lists the parts of a catalog that a verdict rests on. Unless the
// policy is strict, it has at most Missing, for a write.
type Dependencies struct {
	// Relations are those that the statement reads or writes, through views too.
	// Their names, parents, children, columns and queries count.
	Relations []Name
	// Relatives are their ancestors and descendants, whose columns don't count.
	Relatives []Name
	// Missing are the names of relations that count in any schema: those that the
	// catalog lacks, those that another schema of the search path could take, and
	// the index of a constraint.
	Missing []string
	// Functions are names whose every overload counts, in any schema.
	Functions []string
	// Types are such names of types. With any, the checks of all domains count.
	Types []string
	// Operators says that the database's own operators and casts count.
	Operators bool

	// Redefines says that the statement itself may change any of these, and
	// Altered has the tables that it is aimed at.
	Redefines bool
	Altered   []Name
}

// Reliance is the former name of Dependencies.
//
// Deprecated: Use Dependencies.
type Reliance = Dependencies

func (d *decision) dependencies() (r Dependencies) {
	resolver := d.resolver
	if resolver.catalog == nil || !resolver.strict && !d.usage.Writes() {
		return r
	}
	for _, a := range d.accesses {
		if a.ambiguous {
			r.Missing = append(r.Missing, a.name.Name)
		}
		if a.change.Constraint != "" && d.policy.hidesColumns() {
			r.Missing = append(r.Missing, a.change.Constraint)
		}
	}
	r.Missing, r.Redefines = distinct(r.Missing), d.redefines(r.Missing)
	if !resolver.strict {
		return r
	}
	seen := map[Name]bool{}
	for _, a := range d.accesses {
		if a.unknown {
			r.Missing = append(r.Missing, a.name.Name)
		} else if a.use != usage.Create && a.use != usage.CreateChild {
			r.Relations = resolver.catalog.appendShown(r.Relations, a.name, seen)
			for _, read := range resolver.filters.behind(a.name).reads {
				r.Relations = resolver.catalog.appendShown(r.Relations, read, seen)
			}
		}
		if a.use == usage.Alter && a.relation != nil {
			r.Altered = append(r.Altered, cmp.Or(a.relation.Table, a.name))
		}
	}
	r.Relatives = resolver.catalog.relatives(r.Relations, seen)
	r.Missing, r.Functions, r.Types = distinct(r.Missing), distinct(d.calls.functionNames), distinct(d.calls.typeNames)
	r.Operators = d.calls.routines != nil
	return r
}

func (d *decision) redefines(ambiguous []string) bool {
	return d.statement.Tree.GetCreateStmt() != nil || slices.ContainsFunc(d.accesses, func(a access) bool {
		return a.use == usage.Alter && a.relation != nil || a.use == usage.Create && slices.Contains(ambiguous, a.name.Name)
	})
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// appendShown adds a relation and, at any depth, those that it is a view of.
func (c *Catalog) appendShown(names []Name, name Name, seen map[Name]bool) []Name {
	relation := c.relation(name)
	if relation == nil || seen[name] {
		return names
	}
	seen[name] = true
	names = append(names, name)
	if relation.isIndex() {
		return c.appendShown(names, relation.Table, seen)
	}
	if !isSystem(name) {
		for _, read := range relation.Reads {
			names = c.appendShown(names, read, seen)
		}
	}
	return names
}

// relatives returns the descendants of names, and the ancestors of both.
func (c *Catalog) relatives(names []Name, seen map[Name]bool) []Name {
	all := slices.Clone(names)
	for _, next := range []func(Name) []Name{
		func(name Name) []Name { return c.children[name] },
		func(name Name) []Name { return c.relations[name].Parents },
	} {
		for i := 0; i < len(all); i++ {
			for _, relative := range next(all[i]) {
				if !seen[relative] && c.relations[relative] != nil {
					seen[relative], all = true, append(all, relative)
				}
			}
		}
	}
	return all[len(names):]
}
