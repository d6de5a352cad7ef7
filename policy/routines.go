package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// Routines are the functions that a database has added to Postgres's own, and
// the objects through which a statement can call them. A type is spelled
// "schema.name" without quotes, and an array as its element.
type Routines struct {
	// BuiltinFunctions and BuiltinOperators are the names that come with Postgres.
	BuiltinFunctions, BuiltinOperators []string

	Functions []Function
	Operators []Operator
	Casts     []Cast
	Types     []Type
	// Ungroupable are the types of columns that GROUP BY doesn't take, as format_type
	// prints them. Postgres's own, such as json, may be left out.
	Ungroupable []string
}

// Function is one overload of a function or an aggregate.
type Function struct {
	Schema, Name string
	// Extension is the one that it belongs to, if any.
	Extension string
	// Generated says that Postgres made it, as it does a range's constructor.
	Generated       bool
	SecurityDefiner bool
	Volatile        bool
	// Required and Optional count its arguments.
	Required, Optional int
	Variadic           bool
	// TakesRow says that a whole row can be its first argument.
	TakesRow bool
	// Takes are the database's own types among its required arguments, bar
	// domains. Uses has all of its own types that go in or come out.
	Takes, Uses []string
	// Calls are the functions that make up an aggregate.
	Calls []Name
	// Body is set for a function in SQL that has no settings or defaults. One that
	// is not quoted is as pg_get_function_sqlbody prints it.
	Body string
}

// Operator is one overload of an operator. Takes and Uses are as for a Function.
type Operator struct {
	Schema, Name string
	Prefix       bool
	Takes, Uses  []string
	// Calls has its function, and those of the operators that the planner may
	// put in its place.
	Calls []Name
}

// Cast converts between two types, with a function or without.
type Cast struct {
	Source, Target       string
	Implicit, Assignment bool
	Calls                []Name
}

// Type is one of the database's own, other than a relation's row.
type Type struct {
	Name string
	// Row is set for a composite type.
	Row bool
	// Contains has the types of its base, its fields or its bounds.
	Contains []string
	// Calls are the functions in a domain's checks.
	Calls []Name
}

// routines indexes Routines by bare name, and types by full name.
type routines struct {
	builtinFunctions, builtinOperators map[string]bool

	functions map[string][]*function
	operators map[string][]*Operator
	casts     []Cast
	types     map[string]Type

	ungroupable map[string]bool
}

type function struct {
	Function
	once sync.Once
	used *usage.Usage
}

// WithRoutines returns a catalog that knows functions too, and keeps r. Without
// them, a function is checked by its name alone.
func (c *Catalog) WithRoutines(r Routines) *Catalog {
	index := &routines{
		builtinFunctions: setOf(r.BuiltinFunctions), builtinOperators: setOf(r.BuiltinOperators),
		functions: map[string][]*function{}, operators: map[string][]*Operator{}, casts: r.Casts, types: map[string]Type{},
		ungroupable: setOf(r.Ungroupable),
	}
	for _, f := range r.Functions {
		index.functions[f.Name] = append(index.functions[f.Name], &function{Function: f})
	}
	for i, o := range r.Operators {
		index.operators[o.Name] = append(index.operators[o.Name], &r.Operators[i])
	}
	for _, t := range r.Types {
		index.types[t.Name] = t
	}
	with := *c
	with.routines = index
	return &with
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// body is nil unless the function is one SELECT that names no relation.
func (f *function) body(c *Catalog) *usage.Usage {
	f.once.Do(func() {
		text := f.Body
		if inner, atomic := strings.CutPrefix(text, "BEGIN ATOMIC"); atomic {
			text = strings.TrimSpace(strings.TrimSuffix(inner, "END"))
		}
		if value, returns := strings.CutPrefix(text, "RETURN "); returns {
			text = "SELECT " + value
		}
		statement, err := c.parse(text)
		if err != nil {
			return
		}
		if u := usage.Of(statement); u.Type == "SELECT" && u.Refusal == "" && !u.Writes() && len(u.Relations) == 0 {
			f.used = u
		}
	})
	return f.used
}

func (c *Catalog) ungroupable(printed string) bool {
	return c.routines != nil && c.routines.ungroupable[printed] ||
		slices.Contains([]string{"json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"}, strings.TrimSuffix(printed, "[]"))
}

func (f *function) trusted() bool { return f.Generated || builtin.Trusted(f.Extension) }

func (f *function) accepts(arguments int) bool {
	return arguments >= f.Required && (f.Variadic || arguments <= f.Required+f.Optional)
}

// typeOfColumn respells what format_type printed.
func typeOfColumn(printed string) string {
	printed = strings.TrimSuffix(printed, "[]")
	if modifier := strings.LastIndexByte(printed, '('); modifier > 0 && strings.HasSuffix(printed, ")") {
		printed = printed[:modifier]
	}
	const quote = "\x00"
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(printed, `""`, quote), `"`, ""), quote, `"`)
}

func splitType(name string) Name {
	schema, bare, _ := strings.Cut(name, ".")
	return Name{schema, bare}
}
