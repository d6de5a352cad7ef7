package store

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// EventType is the kind of an audit row.
type EventType string

// A call writes Attempted and Decided, and then Executed or Failed if it ran.
const (
	Attempted      EventType = "ATTEMPTED"
	Decided        EventType = "DECIDED"
	Executed       EventType = "EXECUTED"
	Failed         EventType = "FAILED"
	PolicyReloaded EventType = "POLICY_RELOADED"
	Approval       EventType = "APPROVAL"
	Module         EventType = "MODULE"
	Security       EventType = "SECURITY"
)

// eventSchemaVersion is the version of the row's fields and payloads.
const eventSchemaVersion = 1

// An Event is one row of the audit log.
type Event struct {
	// ID, Time, SchemaVersion and Hash are set when the row is written. On Postgres, Hash
	// stays unset where the writer does not wait for the seal: see OnBehalfOf and AppendEntries.
	ID            string
	Time          int64
	SchemaVersion int64
	Hash          []byte

	Type EventType

	// QueryID is shared by the rows of one call. It defaults to ID.
	QueryID string

	User, Credential, Tool          string
	Tenant, Database                string
	AgentName, AgentVersion, Intent string

	// TraceID is the OpenTelemetry trace of the row's call, in hex. It is empty with tracing off.
	TraceID string

	// Payload is a JSON object.
	Payload json.RawMessage

	seq int64
}

// NewEvent returns an event about a user, with payload encoded as JSON. It
// panics if payload has no encoding, which is a fault in the program.
func NewEvent(t EventType, user string, payload any) *Event {
	encoded, err := json.Marshal(payload)
	if err != nil {
		panic(err)
	}
	return &Event{Type: t, User: user, Payload: encoded}
}

// MarshalJSON gives the row as collectors read it. What is unknown is null,
// but a row without a trace has no trace_id.
func (e *Event) MarshalJSON() ([]byte, error) {
	orNull := func(s string) *string {
		if s == "" {
			return nil
		}
		return &s
	}
	return json.Marshal(struct {
		ID            string          `json:"id"`
		QueryID       string          `json:"query_id"`
		Tenant        *string         `json:"tenant_id"`
		Database      *string         `json:"database"`
		AgentName     *string         `json:"agent_name"`
		AgentVersion  *string         `json:"agent_version"`
		Intent        *string         `json:"agent_intent"`
		Credential    *string         `json:"mcp_token_id"`
		Time          int64           `json:"ts"`
		Type          EventType       `json:"event_type"`
		Payload       json.RawMessage `json:"payload"`
		SchemaVersion int64           `json:"schema_version"`
		User          *string         `json:"user"`
		Tool          *string         `json:"tool"`
		Hash          string          `json:"hash"`
		TraceID       string          `json:"trace_id,omitempty"`
	}{
		e.ID, e.QueryID, orNull(e.Tenant), orNull(e.Database), orNull(e.AgentName), orNull(e.AgentVersion),
		orNull(e.Intent), orNull(e.Credential), e.Time, e.Type, e.Payload, e.SchemaVersion,
		orNull(e.User), orNull(e.Tool), hex.EncodeToString(e.Hash), e.TraceID,
	})
}

// texts lists the text columns, in the order of eventColumns.
func (e *Event) texts() [11]*string {
	return [...]*string{&e.ID, &e.QueryID, (*string)(&e.Type), &e.User, &e.Credential, &e.Tool,
		&e.Tenant, &e.Database, &e.AgentName, &e.AgentVersion, &e.Intent}
}

// eventColumns are those of every store format. A row without a trace is written with
// these alone, so a backup can record itself in a store that is not migrated yet.
const eventColumns = `id, query_id, event_type, user_name, mcp_token_id, tool, tenant_id, database_name,
	agent_name, agent_version, agent_intent, payload, seq, ts, schema_version, hash`

// traceFormat is the store format that added trace_id.
const traceFormat = 19

// selectEvents starts a query for scanEvent.
func (s *Store) selectEvents() string {
	if s.lacksTraceID {
		return `SELECT ` + eventColumns + `, '' FROM audit `
	}
	return `SELECT ` + eventColumns + `, trace_id FROM audit `
}

const eventColumnCount = 17

// replaceInvalidText replaces what Postgres can't store as text. Rows of many callers share
// a commit, and one caller's bytes must not fail it.
func (e *Event) replaceInvalidText() {
	for _, text := range e.texts() {
		*text = validText(*text)
	}
	e.TraceID = validText(e.TraceID)
	// Valid JSON holds no bare NUL, but raw JSON may hold invalid UTF-8.
	if !utf8.Valid(e.Payload) {
		e.Payload = bytes.ToValidUTF8(e.Payload, []byte("\uFFFD"))
	}
}

func validText(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// insertSQLite returns the statement that writes the row, and its values. They take the place
// of another row's, if given. Most are the same, and to make one an interface allocates.
func (e *Event) insertSQLite(values []any) (string, []any) {
	if values == nil {
		values = make([]any, eventColumnCount)
	}
	values = values[:eventColumnCount]
	for i, text := range e.texts() {
		setIfChanged(&values[i], *text)
	}
	values[11], values[12], values[15] = string(e.Payload), e.seq, e.Hash
	setIfChanged(&values[13], e.Time)
	setIfChanged(&values[14], e.SchemaVersion)
	if e.TraceID == "" {
		return insertEvent, values[:eventColumnCount-1]
	}
	setIfChanged(&values[16], e.TraceID)
	return insertTracedEvent, values
}

func setIfChanged[T comparable](place *any, value T) {
	if old, ok := (*place).(T); !ok || old != value {
		*place = value
	}
}

func scanEvent(row Row) (*Event, error) {
	e := new(Event)
	dest := make([]any, 0, eventColumnCount)
	for _, text := range e.texts() {
		dest = append(dest, text)
	}
	return e, row.Scan(append(dest, (*[]byte)(&e.Payload), &e.seq, &e.Time, &e.SchemaVersion, &e.Hash, &e.TraceID)...)
}
