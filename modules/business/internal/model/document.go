package model

// A Document says how a record is printed. Its expressions read only what every
// person who reads the record may read.
type Document struct {
	// Title and Mark give text. Mark may be nil.
	Title, Mark *Expr

	// Number has at most one item. Columns start at a line, and the others at the record.
	Number, Sender, Recipient, Facts, Columns, Totals, Notes []Item

	// Tax may be nil.
	Tax *TaxByRate
}

// An Item is one printed value: a fixed Text, or the field at the end of Path.
type Item struct {
	Label, Text string

	// Path leads through refs. If Single is set, it starts at that model's record.
	Path   []*Field
	Single *Model

	// When, if set, must be true of the record.
	When *Expr

	// Optional says that the document is complete without the item, for a person who
	// may not read it. HideZero makes zero count as empty.
	Optional, HideZero, Bold bool
}

// TaxByRate splits two computed fields of a record by the Rate of its lines.
type TaxByRate struct{ Rate, Net, Tax *Field }

// Document is nil for a model that is not printed.
func (m *Model) Document() *Document {
	if len(m.Documents) == 0 {
		return nil
	}
	return &m.Documents[0]
}
