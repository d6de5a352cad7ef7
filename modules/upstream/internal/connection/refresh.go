package connection

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// lease outlasts the request for new tokens and the attempts to store them. Only after a
	// crash does it lapse, and another process send the same refresh token.
	lease       = signin.RequestTimeout + saveTimeout + 10*time.Second
	saveTimeout = 20 * time.Second

	pollInterval = 50 * time.Millisecond

	// margin has a token renewed before a call would outlive it.
	margin = time.Minute
)

// ErrEnded is a connection whose person has to sign in again.
var ErrEnded = signin.ErrEnded

// Fresh returns a person's connection with an access token that should work.
func (t Table) Fresh(ctx context.Context, user string) (Connection, error) {
	c, err := t.Find(ctx, user)
	switch {
	case err != nil:
		return c, err
	case c.Ended:
		return c, ErrEnded
	case c.Grant.Lifetime == 0:
		return c, nil
	}
	left := c.IssuedAt.Add(c.Grant.Lifetime).Sub(t.Store.Now())
	if left > min(margin, c.Grant.Lifetime/2) || left > 0 && c.Grant.RefreshToken == "" {
		return c, nil
	}
	renewed, err := t.Renew(ctx, c)
	if _, passing := errors.AsType[*RefreshError](err); passing && left > 0 {
		return c, nil
	}
	return renewed, err
}

// A RefreshError is a refresh that may work later. The connection is as it was.
type RefreshError struct{ error }

// Renew returns the successor of a connection's tokens. Servers end a grant whose
// refresh token is used twice, so one process gets a lease, and the others wait for it.
func (t Table) Renew(ctx context.Context, stale Connection) (Connection, error) {
	for {
		c, err := t.Find(ctx, stale.User)
		switch now := t.Store.Now(); {
		case err != nil:
			return c, err
		case c.Ended:
			return c, ErrEnded
		case c.ID != stale.ID || c.version != stale.version:
			return c, nil
		case !now.Before(c.leasedUntil):
			won, err := t.Store.Exec(ctx, `UPDATE upstream_connections SET leased_until = $1
				WHERE user_name = $2 AND module = $3 AND id = $4 AND version = $5 AND leased_until <= $6`,
				now.Add(lease).UnixMilli(), c.User, t.Module, c.ID, c.version, now.UnixMilli())
			if err != nil {
				return c, err
			}
			if won == 1 {
				// A caller who leaves must not lose the tokens that the server has already swapped.
				if err := t.refresh(context.WithoutCancel(ctx), c); err != nil {
					return c, err
				}
				continue
			}
		}
		select {
		case <-ctx.Done():
			return c, &RefreshError{errors.New("another call was still refreshing the sign-in")}
		case <-time.After(pollInterval):
		}
	}
}

// refresh holds the lease, and gives it back.
func (t Table) refresh(ctx context.Context, c Connection) error {
	asked := t.Store.Now()
	grant, failure := t.Client.Refresh(ctx, c.Grant)
	sealed, version := t.seal(tokensKind, c.User, Tokens{grant, asked, c.Seen}), c.version+1
	switch {
	case errors.Is(failure, ErrEnded):
		sealed = []byte{}
	case failure != nil:
		sealed, version, failure = t.seal(tokensKind, c.User, c.Tokens), c.version, &RefreshError{failure}
	}

	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	var saved int64
	save := func(tx *store.Tx) (err error) {
		saved, err = tx.Exec(ctx, `UPDATE upstream_connections SET tokens = $1, version = $2, leased_until = 0
			WHERE user_name = $3 AND module = $4 AND id = $5 AND version = $6`, sealed, version, c.User, t.Module, c.ID, c.version)
		if saved == 1 && len(sealed) == 0 {
			tx.Audit(t.event(c.User, "server_sign_in_ended"))
		}
		return err
	}
	err := t.Store.Write(ctx, save)
	for errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
		time.Sleep(time.Second)
		err = t.Store.Write(ctx, save)
	}
	if err == nil && saved == 0 && failure == nil {
		// The person may have disconnected meanwhile, and revoked only the tokens before these.
		if _, err := t.Find(ctx, c.User); errors.Is(err, ErrNone) {
			_ = t.Client.Revoke(ctx, grant) // nobody holds them any more
		}
	}
	return errors.Join(err, failure)
}
