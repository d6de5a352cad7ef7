// Package connection keeps each person's sign-in to an upstream server, sealed,
// and refreshes it once however many processes need it.
package connection

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
	"github.com/gatehouse/gatehouse/store"
)

var (
	// ErrNone is a person who has not connected, or has disconnected.
	ErrNone = errors.New("there is no connection")

	// ErrInactive is a person who was disabled or offboarded while they signed in.
	ErrInactive = errors.New("the account is no longer active")
)

// A Table has the connections to the server of one module.
type Table struct {
	Store       *store.Store
	Module, URL string
	Client      *signin.Client
}

// A Connection is one person's.
type Connection struct {
	// ID is new at each sign-in.
	ID, User string
	Since    time.Time

	// Ended says that the server refused a refresh, or that the row is damaged. Tokens is then empty.
	Ended bool
	Tokens

	version     int64
	leasedUntil time.Time
	failure     string
}

// Tokens is the sealed part of a connection.
type Tokens struct {
	Grant    signin.Grant `json:"grant"`
	IssuedAt time.Time    `json:"issued_at"`

	Listing
}

// A Listing has digests by tool, from the time when a person connected.
type Listing struct {
	// Seen is how the server described each tool to them, and Pinned how it was pinned.
	Seen   map[string]string `json:"seen"`
	Pinned map[string]string `json:"pinned"`
}

// DiffersFrom says that the person was described a tool otherwise than this pin, and not just before it was made.
func (l Listing) DiffersFrom(tool, pinned string) bool {
	seen, listed := l.Seen[tool]
	return listed && seen != pinned && (l.Pinned[tool] == pinned || l.Pinned[tool] == "")
}

// place binds a sealed value to its person, module and server.
func (t Table) place(table, user string) string {
	return table + "/" + user + "/" + t.Module + "/" + t.URL
}

func (t Table) seal(table, user string, value any) []byte {
	plain, _ := json.Marshal(value) // text and times always encode
	return t.Store.Seal(plain, t.place(table, user))
}

func (t Table) unseal(table, user string, sealed []byte, value any) error {
	plain, err := t.Store.Unseal(sealed, t.place(table, user))
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}

const tokensTable = "upstream_connections"

const selectConnections = `SELECT id, user_name, tokens, version, leased_until, failure, connected_at FROM upstream_connections
	WHERE module = $1 AND url = $2`

func (t Table) scan(row store.Row) (c Connection, err error) {
	var sealed []byte
	var since, leasedUntil int64
	if err := row.Scan(&c.ID, &c.User, &sealed, &c.version, &leasedUntil, &c.failure, &since); err != nil {
		return Connection{}, err
	}
	c.Since, c.leasedUntil = time.UnixMilli(since).UTC(), time.UnixMilli(leasedUntil)
	c.Ended = t.unseal(tokensTable, c.User, sealed, &c.Tokens) != nil
	return c, nil
}

// Find asks the store each time, so a disconnect binds the next call on every replica.
func (t Table) Find(ctx context.Context, user string) (Connection, error) {
	c, err := t.scan(t.Store.QueryRow(ctx, selectConnections+` AND user_name = $3`, t.Module, t.URL, user))
	if errors.Is(err, store.ErrNotFound) {
		err = ErrNone
	}
	return c, err
}

// Live lists the connections that have not ended.
func (t Table) Live(ctx context.Context) ([]Connection, error) {
	all, err := store.Collect(ctx, t.Store, t.scan, selectConnections, t.Module, t.URL)
	return slices.DeleteFunc(all, func(c Connection) bool { return c.Ended }), err
}

// Put replaces the person's connection.
func (t Table) Put(ctx context.Context, user string, tokens Tokens) error {
	return t.Store.Write(ctx, func(tx *store.Tx) error {
		// Offboarding holds this lock, so it either drops this row or is seen here.
		if err := tx.Lock(ctx, "users"); err != nil {
			return err
		}
		var state string
		if err := tx.QueryRow(ctx, `SELECT state FROM users WHERE name = $1`, user).Scan(&state); err != nil {
			return err
		} else if state != "active" {
			return ErrInactive
		}
		tx.Audit(t.event(user, "server_connected"))
		_, err := tx.Exec(ctx, `INSERT INTO upstream_connections (user_name, module, id, url, tokens, version, leased_until, failure, connected_at)
			VALUES ($1, $2, $3, $4, $5, 0, 0, '', $6) ON CONFLICT (user_name, module) DO UPDATE SET id = excluded.id, url = excluded.url,
			tokens = excluded.tokens, version = 0, leased_until = 0, failure = '', connected_at = excluded.connected_at`,
			user, t.Module, rand.Text(), t.URL, t.seal(tokensTable, user, tokens), t.Store.Now().UnixMilli())
		return err
	})
}

// Delete returns the tokens that it dropped, which are empty if there were none.
func (t Table) Delete(ctx context.Context, user string) (tokens Tokens, err error) {
	var sealed []byte
	err = t.Store.Write(ctx, func(tx *store.Tx) error {
		tx.Audit(t.event(user, "server_disconnected"))
		return tx.QueryRow(ctx, `DELETE FROM upstream_connections WHERE user_name = $1 AND module = $2 RETURNING tokens`, user, t.Module).Scan(&sealed)
	})
	if errors.Is(err, store.ErrNotFound) {
		return tokens, ErrNone
	}
	if err == nil {
		_ = t.unseal(tokensTable, user, sealed, &tokens) // what can't be read is gone all the same
	}
	return tokens, err
}

// event is a row of the person's security log.
func (t Table) event(user, action string) *store.Event {
	return store.NewEvent(store.Security, user, map[string]string{"action": action, "label": t.Module})
}

// Drop deletes a module's connections, and returns their number.
func Drop(ctx context.Context, tx *store.Tx, module string) (int64, error) {
	for _, table := range []string{attemptTable, clientTable} {
		if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE module = $1`, module); err != nil {
			return 0, err
		}
	}
	return tx.Exec(ctx, `DELETE FROM upstream_connections WHERE module = $1`, module)
}

// Sweep deletes the attempts and clients that have expired, and the connections of uninstalled modules.
func Sweep(ctx context.Context, s *store.Store) error {
	return s.Write(ctx, func(tx *store.Tx) error {
		for _, table := range []string{attemptTable, clientTable} {
			if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE expires_at <= $1`, s.Now().UnixMilli()); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `DELETE FROM upstream_connections WHERE module NOT IN (SELECT id FROM modules WHERE active)`)
		return err
	})
}
