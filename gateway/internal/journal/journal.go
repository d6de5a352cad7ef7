package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// retention is how long after its write an entry without images is kept.
	retention = 30 * 24 * time.Hour

	// sweepBatch keeps each transaction of a sweep short, as calls wait behind it.
	sweepBatch = 500
)

// dropImages leaves an entry for the rest of its retention.
var dropImages = fmt.Sprintf(`images = NULL, expires_at = written_at + %d`, retention.Milliseconds())

// A Journal is safe for concurrent use. Its reads see all that this process has entered.
type Journal struct {
	store   *store.Store
	log     *slog.Logger
	undoers map[string]tool.Undoer
	writer  *writer
}

// New returns the journal kept in the store. It must be closed.
func New(s *store.Store, providers []tool.Provider, log *slog.Logger) *Journal {
	j := &Journal{store: s, log: log, undoers: map[string]tool.Undoer{}, writer: newWriter(s, log)}
	for _, p := range providers {
		if undoer, ok := p.(tool.Undoer); ok && j.undoers[p.Name()] == nil {
			j.undoers[p.Name()] = undoer
		}
	}
	return j
}

// Close writes what is queued.
func (j *Journal) Close() error { return j.writer.close() }

// Undoer returns nil if the provider is none, or is not part of this gateway.
func (j *Journal) Undoer(e *Entry) tool.Undoer { return j.undoers[e.Provider] }

func (j *Journal) now() int64 { return j.store.Now().UnixMilli() }

func (j *Journal) list(ctx context.Context, clauses string, args ...any) ([]*Entry, error) {
	if err := j.writer.flush(); err != nil {
		return nil, err
	}
	return store.Collect(ctx, j.store, j.scan, selectEntries+clauses, append([]any{j.now()}, args...)...)
}

// Find returns the entry with this audit id or plan id, settled if it can be, or
// ErrNoWrite. Of a plan's tries, only the last can have committed.
func (j *Journal) Find(ctx context.Context, id string) (*Entry, error) {
	entries, err := j.list(ctx, `WHERE seq IN (SELECT seq FROM journal WHERE audit_id = $2
		UNION ALL SELECT seq FROM journal WHERE plan_id = $2 AND plan_id <> '') ORDER BY seq DESC LIMIT 1`, id)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, ErrNoWrite
	}
	return j.settled(ctx, entries[0])
}

// Images returns what a write kept, or ErrOvertaken if that has gone since e was read.
func (j *Journal) Images(ctx context.Context, e *Entry) ([]byte, error) {
	var sealed []byte
	err := j.store.QueryRow(ctx, `SELECT images FROM journal WHERE `+hasImages+` AND seq = $2`, j.now(), e.Seq).Scan(&sealed)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrOvertaken
	} else if err != nil {
		return nil, err
	}
	return j.store.Unseal(sealed, place(e, "images"))
}

// Sweep drops the images that have expired, and old entries without any.
func (j *Journal) Sweep(ctx context.Context) error {
	due := func(which string) string {
		return ` WHERE seq IN (SELECT seq FROM journal WHERE expires_at > 0 AND expires_at <= $1 AND ` + which + ` LIMIT $2` + j.store.Dialect().SkipLocked() + `)`
	}
	sweep := func(statement string) error {
		for {
			if swept, err := j.store.Exec(ctx, statement, j.now(), sweepBatch); err != nil || swept < sweepBatch {
				return err
			}
		}
	}
	if err := sweep(`UPDATE journal SET ` + dropImages + due(`images IS NOT NULL`)); err != nil {
		return err
	}
	return sweep(`DELETE FROM journal` + due(`images IS NULL`))
}

func place(e *Entry, part string) string { return "journal/" + e.ID + "/" + part }

func (j *Journal) sealBrief(e *Entry) []byte {
	plain, _ := json.Marshal(e.Brief) // it has only text
	return j.store.Seal(plain, place(e, "brief"))
}

func (j *Journal) unsealBrief(sealed []byte, e *Entry) error {
	plain, err := j.store.Unseal(sealed, place(e, "brief"))
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, &e.Brief)
}
