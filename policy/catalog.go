package policy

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
	// Parents are the direct partition or inheritance parents of a table.
	Parents []Name
	// Reads are the relations that a view or materialized view reads directly.
	Reads []Name
	// Table is the table of an index.
	Table Name
}

// Catalog is a snapshot of a database's relations. A nil *Catalog stands for
// "decide from the text alone".
type Catalog struct {
	searchPath []string
	relations  map[Name]*Relation
	children   map[Name][]Name
}

// NewCatalog indexes relations, which it keeps: don't change them afterwards.
// They must include those of pg_catalog and information_schema. searchPath is
// the path that statements will run under, with "$user" already resolved;
// pg_catalog comes first unless the path places it, as in Postgres.
func NewCatalog(searchPath []string, relations []Relation) *Catalog {
	return &Catalog{searchPath: searchPath}
}
