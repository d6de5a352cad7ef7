package model

import "encoding/json"

// A Report is a named grouping of records.
type Report struct {
	Name, Description string

	// Search has the arguments of the model's search, with aggregate among them.
	Search json.RawMessage
}

// Label names the report for people: "Tax by period" for tax_by_period.
func (r Report) Label() string { return label(r.Name) }
