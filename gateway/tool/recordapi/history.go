package recordapi

// A Write begins an entry of a record's history: who changed it, how and when.
type Write struct {
	// Version is the one that the write gave the record, or the record of a line.
	Version int64 `json:"version"`

	// Verb is create, update or delete.
	Verb string `json:"verb"`
	At   string `json:"at"`

	// Credential is set if the User's agent wrote, and Approver if it had to wait.
	User       string `json:"user"`
	Credential string `json:"credential_id,omitempty"`
	Approver   string `json:"approved_by,omitempty"`

	// Command is the name of a tool, "import" or "undo".
	Command string `json:"command"`
	AuditID string `json:"auditId"`

	// Undoable leaves open whether later work is in the way.
	Undoable bool `json:"undoable"`
	Undone   bool `json:"undone,omitempty"`

	// Undoes is the AuditID of the write that an undo took back.
	Undoes string `json:"undoes,omitempty"`

	// Erased says that the entry's values are gone.
	Erased bool `json:"erased,omitempty"`
}
