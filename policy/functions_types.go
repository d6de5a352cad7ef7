package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// heldTypes are the database's own types that a statement can get a value of.
// An operator or a cast of another type can't be picked. Nil holds every type.
type heldTypes struct {
	catalog *Catalog
	names   map[string]bool
	// rows says that it makes anonymous rows, which convert to any row type.
	rows bool
	// assigned has the types that a write may store, which only a cast's result has.
	assigned map[string]bool
}

func (c *Catalog) heldBy(u *usage.Usage, accesses []access) *heldTypes {
	held := &heldTypes{catalog: c, names: map[string]bool{}, rows: u.MakesRows, assigned: map[string]bool{}}
	used := map[string]bool{}
	for _, m := range u.Mentions {
		used[m.Column] = used[m.Column] || !m.Shown
	}
	every := u.AnyColumn || u.MakesRows || u.ChangesSchema || used[""]
	for _, a := range accesses {
		if a.relation == nil {
			continue
		}
		if u.MakesRows {
			held.add(a.name.String())
		}
		for i, printed := range a.relation.Types {
			if every || used[a.relation.Columns[i]] {
				held.add(typeOfColumn(printed))
			}
			if a.change.Inserts || slices.Contains(a.change.Sets, a.relation.Columns[i]) {
				c.addTypes(held.assigned, []string{typeOfColumn(printed)})
			}
		}
	}
	return held
}

func (h *heldTypes) add(types ...string) {
	if h != nil {
		h.catalog.addTypes(h.names, types)
	}
}

// has reports whether a value can have the type.
func (h *heldTypes) has(name string) bool {
	return h == nil || h.names[name] || splitType(name).Schema == builtin.Catalog
}

// takes reports whether a value can be passed as the type, with no cast. What takes
// an anonymous row for one adds that type.
func (h *heldTypes) takes(name string) bool {
	return h.has(name) || h.rows && (h.catalog.routines.types[name].Row || h.catalog.relation(splitType(name)) != nil)
}

// wants reports whether a value may be converted to a type unasked.
func (h *heldTypes) wants(name string) bool { return h.takes(name) || h.assigned[name] }

// lacks counts the types that no value has, or converts to by itself.
func (h *heldTypes) lacks(types []string) (count int) {
	for _, name := range types {
		converts := func(c Cast) bool { return c.Implicit && c.Target == name && h.has(c.Source) }
		if !h.takes(name) && !slices.ContainsFunc(h.catalog.routines.casts, converts) {
			count++
		}
	}
	return count
}

// addTypes puts types in a set, with all that their values contain.
func (c *Catalog) addTypes(set map[string]bool, types []string) {
	for _, name := range types {
		if set[name] {
			continue
		}
		set[name] = true
		if c.routines != nil {
			c.addTypes(set, c.routines.types[name].Contains)
		}
		if relation := c.relation(splitType(name)); relation != nil {
			for _, printed := range relation.Types {
				c.addTypes(set, []string{typeOfColumn(printed)})
			}
		}
	}
}

// ownTypes returns those of the database's own types that a name can mean.
func (q *functionCheck) ownTypes(written usage.TypeName) (types []string) {
	if q.catalog == nil {
		return nil
	}
	schemas := q.catalog.searchPath
	if written.Schema != "" {
		schemas = []string{written.Schema}
	}
	for _, schema := range schemas {
		// An array's own name is its element's, after one or more underscores.
		for bare, more := written.Name, true; more; bare, more = strings.CutPrefix(bare, "_") {
			name := Name{schema, bare}
			if _, found := q.types[name.String()]; found || q.catalog.relation(name) != nil {
				types = append(types, name.String())
			}
		}
	}
	return types
}

// conversions looks at the casts and domain checks of a statement. named has the
// types that it may cast to.
func (q *functionCheck) conversions(u *usage.Usage, named []string) *denial {
	if q.catalog == nil {
		return nil
	}
	q.held.add(named...)
	if denied := q.domainChecks(named); denied != nil || len(q.casts) == 0 {
		return denied
	}
	targets := map[string]bool{}
	q.catalog.addTypes(targets, named)
	isBuiltin := func(name string) bool { return splitType(name).Schema == builtin.Catalog }
	// A cast to a domain uses the cast to its base, and to_json uses a cast to json.
	toOwn := slices.ContainsFunc(named, func(name string) bool { return !isBuiltin(name) })
	toJSON := u.MakesJSON || slices.ContainsFunc(u.Functions, func(f usage.Call) bool { return strings.Contains(f.Name, "json") })
	for _, c := range q.casts {
		asked := targets[c.Target] || targets[builtin.Catalog+"._"+splitType(c.Target).Name] ||
			isBuiltin(c.Target) && (toOwn || toJSON && strings.Contains(c.Target, "json"))
		// Only a superuser adds a cast between built-in types, for every statement.
		unasked := (c.Implicit || c.Assignment && q.writes) && (!isBuiltin(c.Source) || !isBuiltin(c.Target) && q.held.wants(c.Target))
		if !q.held.has(c.Source) || !asked && !unasked {
			continue
		}
		q.held.add(c.Target)
		if denied := q.calledBy(c.Calls, "the cast from `"+c.Source+"` to `"+c.Target+"`"); denied != nil {
			return denied
		}
	}
	return nil
}

// mayUseJSON reports whether to_json, which uses a type's cast to json, calls only what passes.
func (q *functionCheck) mayUseJSON() bool {
	q.inView = false
	return !slices.ContainsFunc(q.casts, func(c Cast) bool { return c.Target == builtin.Catalog+".json" && q.calledBy(c.Calls, "") != nil })
}

// domainChecks looks at the checks that making a value of any of the types runs.
func (q *functionCheck) domainChecks(types []string) *denial {
	if len(types) == 0 || len(q.types) == 0 {
		return nil
	}
	all := map[string]bool{}
	q.catalog.addTypes(all, types)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t, own := q.types[name]
		if !own {
			continue
		}
		q.typeNames = append(q.typeNames, splitType(name).Name)
		if denied := q.calledBy(t.Calls, "a check of the domain `"+name+"`"); denied != nil {
			return denied
		}
	}
	return nil
}
