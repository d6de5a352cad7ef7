package policy

// DefaultDatabase names the one database of a file without `databases:`.
const DefaultDatabase = "__default__"

// Database is one target database and its rules.
type Database struct {
	Name string
	// URL has its ${NAME} references expanded, so it may hold a password. It is
	// empty for the single shape, whose URL comes from the settings.
	URL    string
	Policy *Policy
}

// File is a loaded policy file.
type File struct {
	// Databases has at least one entry, in the order of the file.
	Databases []Database
	// Text is YAML that Parse turns into this File again, with ${NAME} left
	// unexpanded. It is what the store keeps.
	Text []byte
	// Hash identifies the rules. Comments, layout and key order don't change it.
	Hash string
}

// Default is the policy without a file: one database, every table readable.
func Default() *File {
	return &File{Databases: []Database{{Name: DefaultDatabase, Policy: defaultPolicy()}}}
}

// Parse loads a policy file. getenv expands ${NAME} in a database's url. An
// error lists every fault, one a line, each starting with "line N:".
func Parse(text []byte, getenv func(string) string) (*File, error) {
	return nil, errUnfinished
}

// Merge returns the policy that results from posting text over f. In the
// single shape, table_access is required and each other omitted section keeps
// its value; a `databases:` list replaces the whole file. It refuses a change
// from one shape to the other.
func (f *File) Merge(text []byte, getenv func(string) string) (*File, error) {
	return nil, errUnfinished
}
