package connection

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// lease outlasts the request for new tokens. It lapses after a crash, or if the store takes no write for all that time.
	lease = signin.RefreshTimeout + 15*time.Second

	// pause follows a refresh that failed. Calls get that failure meanwhile.
	pause = 5 * time.Second

	// longestLease is what a lease can have left where clocks differ. With more, the clock was set back.
	longestLease = lease + 5*time.Minute

	pollInterval = 25 * time.Millisecond

	// margin has a token renewed before a call would outlive it.
	margin = time.Minute

	// earlyWait is how long a call waits for a refresh that it can do without. It doesn't go
	// ahead at once, as some servers end the old token when they give a new one.
	earlyWait = 2 * time.Second
)

// ErrEnded is a connection whose person has to sign in again.
var ErrEnded = signin.ErrEnded

// A RefreshError is a refresh that may work later. The connection is as it was.
type RefreshError struct{ Reason string }

func (e *RefreshError) Error() string { return e.Reason }

// Fresh returns a person's connection with an access token that should work.
func (s *Sessions) Fresh(ctx context.Context, user string) (Connection, error) {
	c, err := s.Find(ctx, user)
	switch left := c.IssuedAt.Add(c.Grant.Lifetime).Sub(s.Store.Now()); {
	case err != nil:
		return c, err
	case c.Ended:
		return c, ErrEnded
	case c.Grant.Lifetime == 0, left > min(margin, c.Grant.Lifetime/2), left > 0 && c.Grant.RefreshToken == "":
		return c, nil
	case left <= 0:
		return s.Renew(ctx, c)
	}
	ctx, cancel := context.WithTimeout(ctx, earlyWait)
	defer cancel()
	renewed, err := s.Renew(ctx, c)
	if _, passing := errors.AsType[*RefreshError](err); passing {
		return c, nil
	}
	return renewed, err
}

// Renew returns the successor of a connection's tokens. Servers end a grant whose refresh
// token is used twice, so one process gets a lease, and all calls wait for what it stores.
func (s *Sessions) Renew(ctx context.Context, stale Connection) (Connection, error) {
	// A caller who leaves must neither strand a lease, nor lose tokens that the server has already swapped.
	lasting := context.WithoutCancel(ctx)
	for {
		c, err := s.Find(lasting, stale.User)
		switch now := s.Store.Now(); {
		case err != nil:
			return c, err
		case c.Ended:
			return c, ErrEnded
		case c.ID != stale.ID || c.version != stale.version:
			return c, nil
		case !now.Before(c.leasedUntil) || c.leasedUntil.Sub(now) > longestLease:
			won, err := s.Store.Exec(lasting, `UPDATE upstream_connections SET leased_until = $1, failure = ''
				WHERE user_name = $2 AND module = $3 AND id = $4 AND version = $5 AND leased_until = $6`,
				now.Add(lease).UnixMilli(), c.User, s.Module, c.ID, c.version, c.leasedUntil.UnixMilli())
			if err != nil {
				return c, err
			} else if won == 1 {
				s.Refreshing.Go(func() { s.refresh(lasting, c) })
			}
		case c.failure != "":
			return c, &RefreshError{c.failure}
		}
		select {
		case <-ctx.Done():
			return c, &RefreshError{"its refresh has not finished yet"}
		case <-time.After(pollInterval):
		}
	}
}

// refresh holds the lease, and gives it back.
func (s *Sessions) refresh(ctx context.Context, c Connection) {
	ctx, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	asked := s.Store.Now()
	grant, failure := s.Client.Refresh(ctx, c.Grant)
	sealed, version := s.seal(tokensTable, c.User, Tokens{grant, asked, c.Listing}), c.version+1
	var reason string
	var pausedUntil int64
	switch {
	case errors.Is(failure, ErrEnded):
		sealed = []byte{}
	case failure != nil:
		sealed, version = s.seal(tokensTable, c.User, c.Tokens), c.version
		reason, pausedUntil = failure.Error(), s.Store.Now().Add(pause).UnixMilli()
	}

	var saved int64
	save := func(tx *store.Tx) (err error) {
		saved, err = tx.Exec(ctx, `UPDATE upstream_connections SET tokens = $1, version = $2, leased_until = $3, failure = $4
			WHERE user_name = $5 AND module = $6 AND id = $7 AND version = $8`, sealed, version, pausedUntil, reason, c.User, s.Module, c.ID, c.version)
		if saved == 1 && len(sealed) == 0 {
			tx.Audit(s.event(c.User, "server_sign_in_ended"))
		}
		return err
	}
	err := s.Store.Write(ctx, save)
	for errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
		time.Sleep(time.Second)
		err = s.Store.Write(ctx, save)
	}
	if err != nil {
		s.Log.Error("the end of a refresh was not stored, so its person may have to connect again", "user", c.User, "error", err)
	} else if saved == 0 && failure == nil {
		// The person may have disconnected meanwhile, and revoked only the tokens before these.
		if _, err := s.Find(ctx, c.User); errors.Is(err, ErrNone) {
			_ = s.Client.Revoke(ctx, grant) // nobody holds them any more
		}
	}
}
