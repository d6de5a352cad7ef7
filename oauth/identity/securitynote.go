package identity

import "github.com/gatehouse/gatehouse/store"

// A SecurityNote is the payload of a SECURITY row in a person's security log.
type SecurityNote struct {
	Action   string   `json:"action"`
	By       string   `json:"by,omitempty"`
	Method   string   `json:"method,omitempty"`
	Address  string   `json:"address,omitempty"`
	Label    string   `json:"label,omitempty"`
	Source   string   `json:"source,omitempty"`
	Groups   []string `json:"groups,omitzero"`
	Previous []string `json:"previous_groups,omitzero"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Compact  bool     `json:"compact,omitempty"`
	Client   string   `json:"client_id,omitempty"`

	Attributes         map[string]string `json:"attributes,omitzero"`
	PreviousAttributes map[string]string `json:"previous_attributes,omitzero"`

	// SecretTable is one that contains a credential, as the untrusted text in Source does.
	SecretTable string `json:"secret_table,omitempty"`

	// Detail is shown to the person as the gateway's own advice, so it never
	// holds an application's words.
	Detail string `json:"detail,omitempty"`
}

// Event returns the note as a row about user and, unless it is empty, about
// the credential with that id.
func (n SecurityNote) Event(user, credential string) *store.Event {
	event := store.NewEvent(store.Security, user, n)
	event.Credential = credential
	return event
}

func record(tx *store.Tx, user, credential string, note SecurityNote) {
	tx.Audit(note.Event(user, credential))
}
