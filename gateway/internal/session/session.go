// Package session keeps MCP sessions in the store, so that any replica can
// serve any of them, and a restart ends none.
package session

import (
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	idleLifetime  = 2 * time.Hour
	perCredential = 25

	// cacheLifetime is also the most by which a stored time of use may lag,
	// so Sweep must be called more often than this.
	cacheLifetime = 5 * time.Minute
)

// ErrUnknown is a session that ended, or that belongs to another credential.
var ErrUnknown = errors.New("the session is unknown or has ended: send initialize to start a new one")

// A Session is what initialize agreed on.
type Session struct {
	ID, Credential            string
	Protocol                  string
	ClientName, ClientVersion string
}

type cached struct {
	Session
	seen    store.Version // before the session was read
	usedAt  time.Time
	unsaved bool
}

// A Table is safe for concurrent use.
type Table struct {
	store *store.Store

	mu    sync.Mutex
	cache map[string]*cached
}

// NewTable returns the sessions kept in s.
func NewTable(s *store.Store) *Table {
	return &Table{store: s, cache: map[string]*cached{}}
}

// Open stores a new session and returns its id. Past a credential's limit it
// ends the session that was used least recently.
func (t *Table) Open(ctx context.Context, s Session) (string, error) {
	s.ID = rand.Text()
	uses := t.unsavedUses(func(c *cached) bool { return c.Credential == s.Credential })
	ctx = store.OnBehalfOf(ctx, s.Credential)
	return s.ID, t.store.Write(ctx, func(tx *store.Tx) error {
		tx.QueueLock("sessions")
		saveUses(tx, uses)
		tx.Queue(`INSERT INTO mcp_sessions (id, credential_id, protocol, client_name, client_version, used_at_us)
			VALUES ($1, $2, $3, $4, $5, $6)`, s.ID, s.Credential, s.Protocol, s.ClientName, s.ClientVersion, t.store.Now().UnixMicro())
		return tx.Query(ctx, `DELETE FROM mcp_sessions WHERE credential_id = $1 AND id <> $2 AND id NOT IN (
			SELECT id FROM mcp_sessions WHERE credential_id = $1 AND id <> $2 ORDER BY used_at_us DESC LIMIT $3) RETURNING id`,
			[]any{s.Credential, s.ID, perCredential - 1}, func(row store.Row) error {
				var ended string
				err := row.Scan(&ended)
				tx.InvalidateFor(ended)
				return err
			})
	})
}

var wellFormed = regexp.MustCompile(`^[A-Z2-7]{26,64}$`)

// Use returns a live session of the credential, and restarts its idle time. It
// reads the store only if the session was not yet seen in this era, or has changed since.
func (t *Table) Use(ctx context.Context, id, credential string, at store.Version) (Session, error) {
	now := t.store.Now()
	t.mu.Lock()
	var usedHere time.Time
	if c := t.cache[id]; c != nil && c.Credential == credential {
		if c.seen.Era == at.Era && !t.store.Changed(store.Basis{Generation: c.seen.Generation, Subjects: [3]string{id}}) &&
			now.Sub(c.usedAt) < idleLifetime {
			c.usedAt, c.unsaved = now, true
			t.mu.Unlock()
			return c.Session, nil
		}
		usedHere = c.usedAt
	}
	t.mu.Unlock()

	if !wellFormed.MatchString(id) {
		return Session{}, ErrUnknown
	}
	s := Session{ID: id, Credential: credential}
	var used int64
	err := t.store.QueryRow(ctx, `SELECT protocol, client_name, client_version, used_at_us FROM mcp_sessions
		WHERE id = $1 AND credential_id = $2`, id, credential).Scan(&s.Protocol, &s.ClientName, &s.ClientVersion, &used)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Session{}, err
	}
	if err != nil || min(now.Sub(time.UnixMicro(used)), now.Sub(usedHere)) >= idleLifetime {
		return Session{}, ErrUnknown
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache[id] = &cached{Session: s, seen: at, usedAt: now, unsaved: true}
	return s, nil
}

// End ends a session on every replica.
func (t *Table) End(ctx context.Context, id string) error {
	return t.store.Write(ctx, func(tx *store.Tx) error {
		tx.InvalidateFor(id)
		tx.Queue(`DELETE FROM mcp_sessions WHERE id = $1`, id)
		return nil
	})
}

// Count returns the number of live sessions, on all replicas.
func (t *Table) Count(ctx context.Context) (n int64, err error) {
	err = t.store.QueryRow(ctx, `SELECT count(*) FROM mcp_sessions WHERE used_at_us > $1`,
		t.store.Now().Add(-idleLifetime).UnixMicro()).Scan(&n)
	return n, err
}
