package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A functionCheck looks at every function that a statement may call. Postgres picks
// an overload by types, which are not worked out here, so each one that could
// be picked must pass.
type functionCheck struct {
	policy  *Policy
	catalog *Catalog
	*routines

	// listed says why a function written in the database needs `functions.allow`.
	// If it is empty, only SECURITY DEFINER does.
	listed string
	writes bool
	// held has the database's own types that the statement can get a value of.
	// If it is nil, all are assumed.
	held *heldTypes
	// inView lets through a function that is seen to read nothing.
	inView  bool
	visited map[*function]bool

	// functionNames and typeNames are what was looked up, and unknown says that
	// a function was missing.
	functionNames, typeNames []string
	unknown                  bool
	// volatile says that one of the database's own functions that it met is.
	volatile bool
}

func (d *decision) functions() *denial {
	catalog := d.resolver.catalog
	q := &d.calls
	*q = functionCheck{policy: d.policy, catalog: catalog, routines: &routines{}, writes: d.usage.Writes()}
	if catalog != nil && catalog.routines != nil {
		q.routines = catalog.routines
	}
	if q.writes {
		q.listed = "a write"
	} else if d.resolver.strict {
		q.listed = "a policy that denies, masks or labels anything"
	}
	denied := q.statement(d.usage)
	if denied != nil && catalog != nil {
		// Only now is it worth ruling out overloads by type.
		q.held = catalog.heldBy(d.usage, d.accesses)
		for count := -1; count != len(q.held.names); {
			count, q.visited = len(q.held.names), nil
			denied = q.statement(d.usage)
		}
	}
	if denied != nil {
		return denied
	}
	q.held, q.inView = nil, true
	seen := map[viewStep]bool{}
	for _, a := range d.accesses {
		if denied := q.view(viewStep{name: a.name}, seen); denied != nil {
			return denied
		}
	}
	return nil
}

func (q *functionCheck) statement(u *usage.Usage) *denial {
	var named []string
	for _, call := range u.Functions {
		if denied := q.call(call); denied != nil {
			return denied
		}
		// Postgres takes name(x) for a cast if no function fits.
		missing := len(q.functions[call.Name]) == 0 && !q.builtinFunctions[call.Name]
		types := q.ownTypes(usage.TypeName{Schema: call.Schema, Name: call.Name})
		if named = append(named, types...); missing || len(types) > 0 {
			q.typeNames = append(q.typeNames, call.Name)
		}
		q.unknown = q.unknown || missing && len(types) == 0 && q.builtinFunctions != nil
		named = append(named, builtin.Catalog+"."+call.Name)
	}
	if i := slices.IndexFunc(u.Functions, func(c usage.Call) bool { return strings.HasPrefix(c.Name, "pg_input_") }); i >= 0 {
		// These take a type in a string, so it may be any.
		named, q.typeNames = slices.AppendSeq(named, maps.Keys(q.types)), append(q.typeNames, u.Functions[i].Name)
	}
	for _, field := range u.Fields {
		if denied := q.field(field); denied != nil {
			return denied
		}
		if field.Scalar {
			named = append(append(named, q.ownTypes(usage.TypeName{Name: field.Name})...), builtin.Catalog+"."+field.Name)
		}
	}
	for _, call := range u.Operators {
		if denied := q.operator(call); denied != nil {
			return denied
		}
	}
	for _, name := range u.Types {
		named = append(append(named, q.ownTypes(name)...), builtin.Catalog+"."+name.Name)
		if name.Schema != builtin.Catalog {
			q.typeNames = append(q.typeNames, name.Name)
		}
	}
	return q.conversions(u, named)
}

func (q *functionCheck) call(call usage.Call) *denial {
	if denied := forbidden(Name{call.Schema, call.Name}, call.Arguments, ""); denied != nil && !q.policy.opensCall(call) {
		return denied
	}
	q.functionNames = append(q.functionNames, call.Name)
	shadows := q.builtinFunctions[call.Name]
	for _, f := range q.functions[call.Name] {
		if !q.catalog.finds(call.Schema, f.Schema) || !f.accepts(call.Arguments) ||
			shadows && !call.Untyped && q.held.lacks(f.Takes) > 0 {
			continue
		}
		q.held.add(f.Uses...)
		if denied := q.overload(f, ""); denied != nil {
			if shadows && call.Schema == "" {
				denied.reason += fmt.Sprintf(". To call the built-in one, write `pg_catalog.%s`", call.Name)
			}
			return denied
		}
	}
	return nil
}

func (q *functionCheck) field(field usage.Field) *denial {
	if q.catalog.isColumn(field) {
		return nil
	}
	// No restricted built-in takes a row.
	if denied := forbidden(Name{Name: field.Name}, 1, ""); denied != nil && field.Scalar {
		return denied
	}
	q.functionNames = append(q.functionNames, field.Name)
	for _, f := range q.functions[field.Name] {
		if q.catalog.finds("", f.Schema) && f.accepts(1) && (field.Scalar || f.TakesRow) {
			q.held.add(f.Uses...)
			if denied := q.overload(f, fmt.Sprintf("`.%s`, if it is not a column,", field.Name)); denied != nil {
				return denied
			}
		}
	}
	return nil
}

func (q *functionCheck) operator(call usage.Call) *denial {
	for _, o := range q.operators[call.Name] {
		if !q.catalog.finds(call.Schema, o.Schema) || o.Prefix != (call.Arguments == 1) {
			continue
		}
		// Between two literals, Postgres prefers its own operator or gives up.
		if lacking := q.held.lacks(o.Takes); q.builtinOperators[call.Name] && (lacking == 2 || lacking == 1 && !call.Untyped) {
			continue
		}
		q.held.add(o.Uses...)
		if denied := q.calledBy(o.Calls, "the operator `"+call.Name+"`"); denied != nil {
			return denied
		}
	}
	return nil
}

// calledBy checks the functions that an object calls. via names the object.
func (q *functionCheck) calledBy(calls []Name, via string) *denial {
	for _, name := range calls {
		if denied := forbidden(name, 0, via); denied != nil {
			return denied
		}
		for _, f := range q.functions[name.Name] {
			if f.Schema != name.Schema {
				continue
			}
			if !f.trusted() {
				q.functionNames = append(q.functionNames, name.Name)
			}
			if denied := q.overload(f, via); denied != nil {
				return denied
			}
		}
	}
	return nil
}

func (q *functionCheck) overload(f *function, via string) *denial {
	name := Name{f.Schema, f.Name}
	q.volatile = q.volatile || f.Volatile && !f.trusted()
	var fault string
	switch {
	case q.policy.allowsFunction(name), f.trusted() && !f.SecurityDefiner:
		return nil
	case f.SecurityDefiner:
		fault = "runs with its owner's rights (SECURITY DEFINER)"
	case q.listed == "":
		return q.calledBy(f.Calls, "the aggregate `"+name.String()+"`")
	case q.inView && q.readsNothing(f):
		return nil
	default:
		fault = "is neither built in nor of a common extension, so " + q.listed + " can't tell what it does"
	}
	return dangerous("%s %s. To allow it, add `%s` to `functions.allow`", subject(name.String(), via), fault, name)
}

func (p *Policy) allowsFunction(name Name) bool {
	return slices.Contains(p.rules.Functions, name.String()) || slices.Contains(p.rules.Functions, name.Name)
}

func forbidden(name Name, arguments int, via string) *denial {
	if name.Schema == ownSchema {
		return dangerous("%s belongs to the gateway. No policy allows it", subject(name.String(), via))
	}
	if how := builtin.Reaches(name.Name, arguments); how != "" {
		return dangerous("%s %s. No policy allows it; %s", subject(name.Name, via), how, builtin.Instead(name.Name))
	}
	return nil
}

func subject(function, via string) string {
	if via == "" {
		return "the function `" + function + "`"
	}
	return via + " calls the function `" + function + "`, which"
}

// finds reports whether a name written with the schema written, or none, can
// mean an object in schema.
func (c *Catalog) finds(written, schema string) bool {
	return written == schema || written == "" && slices.Contains(c.searchPath, schema)
}
