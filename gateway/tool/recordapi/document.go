package recordapi

// DocumentCommand gives a record as a PDF, unless the model has an action of that name.
const DocumentCommand = "pdf"

// ClassNoRecord is the class of that command's error for an unknown id.
const ClassNoRecord = "no_record"

// A Document is the value of its answer.
type Document struct {
	// URL is where a person signs in and gets the file. An agent gets only this, and a Note.
	URL  string `json:"url"`
	Note string `json:"note,omitempty"`

	// Name is for people, as in "Invoice INV-2026-00001". PDF is the file.
	Name string `json:"name,omitempty"`
	PDF  []byte `json:"pdf,omitempty"`
}
