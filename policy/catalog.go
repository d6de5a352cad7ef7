package policy

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// Name is a relation's schema and name, as the catalog spells them: no quotes,
// case kept.
type Name struct{ Schema, Name string }

// String returns "schema.name".
func (n Name) String() string { return n.Schema + "." + n.Name }

// Kind is pg_class.relkind.
type Kind byte

// The kinds of relation.
const (
	KindTable            Kind = 'r'
	KindPartitionedTable Kind = 'p'
	KindForeignTable     Kind = 'f'
	KindView             Kind = 'v'
	KindMaterializedView Kind = 'm'
	KindSequence         Kind = 'S'
	KindIndex            Kind = 'i'
	KindPartitionedIndex Kind = 'I'
)

// Relation is one row of pg_class, with what a decision needs to know of it.
type Relation struct {
	Schema, Name string
	Kind         Kind
	Columns      []string
	// Types has the type of each column as format_type prints it, and BaseTypes
	// the same with a domain replaced by the type beneath it.
	Types, BaseTypes []string
	PrimaryKey       []string
	// Constraints has the columns of each primary key, unique and exclusion constraint
	// that has no expression.
	Constraints map[string][]string
	// PartitionKey has the columns by which a partitioned table places its rows.
	PartitionKey []string
	// Parents are the direct partition or inheritance parents of a table.
	Parents []Name
	// Reads are the relations that a view or materialized view reads directly.
	Reads []Name
	// Definition is the query of such a view, as pg_get_viewdef prints it. Without
	// one, each of its columns is taken to show everything in Reads.
	Definition string
	// Barrier says that a view is a security barrier, and ReturnsSets that a function
	// among the results of its query, at any depth, makes rows.
	Barrier, ReturnsSets bool
	// HasRules says that a rule rewrites its writes, and HasTriggers that it has or had a trigger.
	HasRules, HasTriggers bool
	// Indexed has the columns that an index of a table starts with.
	Indexed []string
	// Calls are the functions in that query, behind operators and casts too, and
	// Casts the database's own types that it makes values of.
	Calls []Name
	Casts []string
	// Generated maps each generated column to those that it is computed from.
	Generated map[string][]string
	// Table is the table of an index.
	Table Name
}

// Catalog is a snapshot of a database's relations. A nil *Catalog stands for
// "decide from the text alone".
type Catalog struct {
	searchPath []string
	// home is where a table is created if its name has no schema.
	home      string
	relations map[Name]*Relation
	children  map[Name][]Name
	// tables has the database's own tables and views, by their names in lower case.
	tables   map[string][]Name
	names    nameIndex
	routines *routines // nil if they are not known
	server   Server
}

// Server is what a decision needs to know of the Postgres behind a Catalog.
type Server struct {
	// Version is the major one. Statements are read as it reads them.
	Version int
	// ReadOnly says why it takes no writes, as in "is a hot standby".
	ReadOnly string
	// Closed are the schemas that the role may not use.
	Closed []string
}

// WithServer returns a catalog that knows its server.
func (c *Catalog) WithServer(s Server) *Catalog {
	with := *c
	with.server = s
	return &with
}

func (c *Catalog) grammar() syntax.Grammar {
	if c == nil {
		return 0
	}
	return syntax.Grammar(c.server.Version)
}

func (c *Catalog) parse(text string) (*syntax.Statement, error) { return c.grammar().Parse(text) }

// NewCatalog indexes relations, which it keeps: don't change them afterwards.
// They must include those of pg_catalog and information_schema. searchPath is
// the path that statements will run under, with "$user" already resolved;
// pg_catalog comes first unless the path places it, as in Postgres.
func NewCatalog(searchPath []string, relations []Relation) *Catalog {
	c := &Catalog{
		searchPath: slices.Clone(searchPath),
		home:       defaultSchema,
		relations:  make(map[Name]*Relation, len(relations)),
		children:   map[Name][]Name{},
		tables:     map[string][]Name{},
	}
	if len(searchPath) > 0 {
		c.home = searchPath[0]
	}
	if !slices.Contains(searchPath, builtin.Catalog) {
		c.searchPath = slices.Insert(c.searchPath, 0, builtin.Catalog)
	}
	for i := range relations {
		relation := &relations[i]
		name := Name{relation.Schema, relation.Name}
		c.relations[name] = relation
		if !relation.isIndex() && relation.Kind != KindSequence && !isSystem(name) && name.Schema != ownSchema {
			lower := strings.ToLower(name.Name)
			c.tables[lower] = append(c.tables[lower], name)
		}
		for _, parent := range relation.Parents {
			c.children[parent] = append(c.children[parent], name)
		}
	}
	c.names = newNameIndex(c)
	return c
}

const defaultSchema = "public"

// relation returns nil for a name that the catalog lacks.
func (c *Catalog) relation(name Name) *Relation {
	if c == nil {
		return nil
	}
	return c.relations[name]
}

// resolve gives a name the schema that Postgres would find it in, or the most
// likely one if the catalog lacks it.
func (c *Catalog) resolve(name Name) Name {
	if name.Schema != "" {
		return name
	}
	if c != nil {
		for _, schema := range c.searchPath {
			if found := (Name{schema, name.Name}); c.relations[found] != nil {
				return found
			}
		}
	}
	if strings.HasPrefix(name.Name, "pg_") {
		return Name{builtin.Catalog, name.Name}
	}
	if c != nil {
		for _, schema := range c.searchPath {
			if schema != builtin.Catalog {
				return Name{schema, name.Name}
			}
		}
	}
	return Name{defaultSchema, name.Name}
}

// ambiguous reports whether a name without a schema, which was found in one, would
// mean another relation after a change to just one schema of the path.
func (c *Catalog) ambiguous(found Name) bool {
	return found.Schema != builtin.Catalog && (found.Schema != c.home || slices.ContainsFunc(c.searchPath, func(schema string) bool {
		return schema != found.Schema && c.relations[Name{schema, found.Name}] != nil
	}))
}

// place gives the name of a new table its schema.
func (c *Catalog) place(name Name) Name {
	switch {
	case name.Schema != "":
		return name
	case c == nil:
		return Name{defaultSchema, name.Name}
	}
	return Name{c.home, name.Name}
}

func (r *Relation) isView() bool {
	return r != nil && (r.Kind == KindView || r.Kind == KindMaterializedView)
}

func (r *Relation) isIndex() bool {
	return r != nil && (r.Kind == KindIndex || r.Kind == KindPartitionedIndex)
}
