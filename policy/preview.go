package policy

// Preview says that a write's rows can't be shown by a read.
//
// Deprecated: No SELECT shows what a write does. Run the write, and roll it back.
type Preview struct {
	// Plan has Postgres plan the write without running it, and takes its parameters.
	// It is empty for a statement that can't be planned.
	Plan string
	// Unknown is a sentence on why the rows can't be shown. The fields below are empty.
	Unknown string

	Rows      string
	Columns   []string
	Untouched string
}

// Table describes a write's target to Policy.Preview, which doesn't look at it.
//
// Deprecated: See Preview.
type Table struct {
	Schema, Name string
	Columns      []previewColumn
	Key          []string
	Uniques      []previewUnique
	Stored       bool
	Volatile     []string
	Shown        func(table, column string) string `json:"-"`
}

type previewColumn struct {
	Name, Type, Default string
	Generated           bool
}

type previewUnique struct {
	Name, Predicate string
	Expressions     []string
	NullsEqual      bool
}

// Preview takes the verdict on an allowed write.
//
// Deprecated: See the type Preview.
func (p *Policy) Preview(v Verdict, _ Table) (Preview, error) {
	preview := Preview{Unknown: "Only running it shows which rows it changes. Read the statement."}
	if !v.ChangesSchema && v.StatementType != "EXPLAIN" {
		preview.Plan = "EXPLAIN " + v.SQL
	}
	return preview, nil
}
