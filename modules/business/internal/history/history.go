// Package history keeps what each write did to records, in the write's transaction.
// It is what `get` shows of a record's past, and all that an undo restores from, so
// erasing it leaves an undo nothing to bring back.
//
// A record and its lines share one entry for each write. Who may see what is its
// caller's concern.
package history

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// State says whether a write can be undone.
type State string

// The states. Only an Undoable write ever moves to another.
const (
	Undoable State = "undoable"
	Undone   State = "undone"
	Erased   State = "erased"
	Final    State = "final"
)

// The commands that are no tools.
const (
	Import = "import"
	Undo   = "undo"
)

// A Write is who ran which command, and when.
type Write struct {
	ID, AuditID string

	// Credential is empty for a person. Approver is empty unless the write was held.
	User, Credential, Approver string

	// Model is empty for an Import and an Undo, which no module's action can then pass for.
	Model, Command string

	// Undoes is the AuditID of the write that this one takes back.
	Undoes string

	State State
	At    time.Time

	// layout is the Serial of the modules that it ran on.
	layout int
}

// NewID names a write. Ids of one time lie together in an index.
func NewID(now time.Time) string { return ulid.MustNew(ulid.Timestamp(now), rand.Reader).String() }

// ImportID names the write that publishes a stage. Its records have no entries: as
// each keeps its stage, Page can tell how it was made.
func ImportID(stage int64) string { return "import-" + strconv.FormatInt(stage, 10) }

// A Log is the history of a store, in the terms of the modules that it has now.
type Log struct {
	Store *store.Store
	Set   *model.Set
}

const writeColumns = `w.id, w.audit_id, w.user_name, w.credential_id, w.approver, w.model, w.command, w.undoes, w.state, w.layout, w.created_at`

// scanWrite reads writeColumns, and then more.
func scanWrite(row store.Row, more ...any) (w Write, err error) {
	var at int64
	err = row.Scan(append([]any{&w.ID, &w.AuditID, &w.User, &w.Credential, &w.Approver, &w.Model, &w.Command, &w.Undoes, &w.State, &w.layout, &at}, more...)...)
	w.At = time.UnixMilli(at).UTC()
	return w, err
}

// Find gives store.ErrNotFound for an unknown id.
func Find(ctx context.Context, r store.Reader, id string) (Write, error) {
	return scanWrite(r.QueryRow(ctx, `SELECT `+writeColumns+` FROM business_writes w WHERE w.id = $1`, id))
}

// Add stores a write with its Outcome.
func (l Log) Add(ctx context.Context, tx *store.Tx, w Write, changes []record.Change) error {
	tx.Queue(`INSERT INTO business_writes (id, audit_id, user_name, credential_id, approver, model, command, undoes, state, layout, created_at)
		VALUES `+store.Placeholders(1, 11), w.ID, w.AuditID, w.User, w.Credential, w.Approver, w.Model, w.Command, w.Undoes, string(w.State), l.Set.Serial, w.At.UnixMilli())
	lines := map[string][]record.Change{}
	var owners []record.Change
	for _, c := range changes {
		if c.Model.Parent != nil {
			lines[c.OwnerID()] = append(lines[c.OwnerID()], c)
		} else {
			owners = append(owners, c)
		}
	}
	const columns, rows = 7, 100
	for batch := range slices.Chunk(owners, rows) {
		args := make([]any, 0, len(batch)*columns)
		for _, c := range batch {
			version := c.Latest()[model.Version].(int64)
			if c.After == nil {
				version++
			}
			args = append(args, c.ID(), version, c.Model.Name, w.ID, string(c.Verb()), l.Store.Seal(encode(c, lines[c.ID()]), place(c.ID(), version)),
				replaces(c) || slices.ContainsFunc(lines[c.ID()], replaces))
		}
		query := `INSERT INTO business_history (record_id, version, model, write_id, verb, images, replaces) VALUES ` + store.Placeholders(len(batch), columns)
		// Only the last batch waits in memory.
		if len(batch) < rows {
			tx.Queue(query, args...)
		} else if _, err := tx.Exec(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}

func place(id string, version int64) string {
	return "business_history/" + id + "/" + strconv.FormatInt(version, 10)
}

// WritesOf is a query for the ids of the writes that changed the record $1.
const WritesOf = `SELECT write_id FROM business_history WHERE record_id = $1`

// RecordIDs has those of the records that a write changed, but not those of their lines.
func RecordIDs(ctx context.Context, r store.Reader, write string) ([]string, error) {
	return store.Collect(ctx, r, scanText, `SELECT record_id FROM business_history WHERE write_id = $1 ORDER BY record_id`, write)
}

func scanText(row store.Row) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}

// MarkUndone keeps a write from being undone twice.
func MarkUndone(ctx context.Context, tx *store.Tx, id string) error {
	_, err := tx.Exec(ctx, `UPDATE business_writes SET state = 'undone' WHERE id = $1`, id)
	return err
}

// An Entry is what one write did to a record and its lines.
type Entry struct {
	Write

	// Version is the one that the write gave the record.
	Version int64
	Verb    tool.Verb

	// Changes has that of the record, and then those of its lines. It is empty once
	// it is erased. Its records lack the fields that were added since, and updated_at.
	Changes []record.Change

	// size is that of the stored images.
	size int
}

// entries reads those that match, in the order that where ends with.
func (l Log) entries(ctx context.Context, r store.Reader, where string, args []any, each func(Entry) error) error {
	query := `SELECT ` + writeColumns + `, h.record_id, h.model, h.version, h.verb, h.images
		FROM business_history h JOIN business_writes w ON w.id = h.write_id WHERE ` + where
	return r.Query(ctx, query, args, func(row store.Row) (err error) {
		var e Entry
		var id, modelName string
		var sealed []byte
		if e.Write, err = scanWrite(row, &id, &modelName, &e.Version, &e.Verb, &sealed); err != nil {
			return err
		}
		if e.size = len(sealed); e.size > 0 {
			plain, err := l.Store.Unseal(sealed, place(id, e.Version))
			if err != nil {
				return err
			}
			if e.Changes, err = decode(plain, l.Set.Model(modelName), e.layout); err != nil {
				return err
			}
		}
		return each(e)
	})
}
