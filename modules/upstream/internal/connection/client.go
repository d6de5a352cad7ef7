package connection

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
	"github.com/gatehouse/gatehouse/store"
)

const (
	clientTable = "upstream_clients"

	// clientReuse gets a team past a server's limit on registrations. It is short, as
	// servers let clients and their secrets expire, and a client's grants end with it.
	clientReuse = 24 * time.Hour
)

// KnownClient is one that a sign-in has recently worked with, or else zero. A server that has
// forgotten it shows an error page, which the gateway never sees. So a person whose last
// attempt is unfinished gets none, and registers a new one.
func (t Table) KnownClient(ctx context.Context, user string) (r signin.Registration, err error) {
	var sealed []byte
	err = t.Store.QueryRow(ctx, `SELECT registration FROM upstream_clients WHERE module = $1 AND expires_at > $2
		AND NOT EXISTS (SELECT 1 FROM upstream_sign_ins WHERE module = $1 AND user_name = $3 AND expires_at > $2)`, t.Module, t.Store.Now().UnixMilli(), user).Scan(&sealed)
	if errors.Is(err, store.ErrNotFound) {
		return r, nil
	} else if err == nil {
		_ = t.unseal(clientTable, "", sealed, &r) // one for another address stays zero
	}
	return r, err
}

// KeepClient takes a client that was registered for a sign-in that has worked.
func (t Table) KeepClient(ctx context.Context, r signin.Registration) error {
	_, err := t.Store.Exec(ctx, `INSERT INTO upstream_clients (module, registration, expires_at) VALUES ($1, $2, $3)
		ON CONFLICT (module) DO UPDATE SET registration = excluded.registration, expires_at = excluded.expires_at`,
		t.Module, t.seal(clientTable, "", r), t.Store.Now().Add(clientReuse).UnixMilli())
	return err
}

// ForgetClient has the next person register a new one.
func (t Table) ForgetClient(ctx context.Context) error {
	_, err := t.Store.Exec(ctx, `DELETE FROM upstream_clients WHERE module = $1`, t.Module)
	return err
}
