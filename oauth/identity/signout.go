package identity

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/store"
)

// SignOut ends the credential of that kind that a secret stands for, even while its
// owner is disabled. If there is none, or it has ended, nothing changes.
func (s *Service) SignOut(ctx context.Context, kind Kind, secret Digest) error {
	return s.endBySecret(ctx, kind, secret, "revoked")
}

// EndReplacedSession is SignOut for the session of a browser that has signed in again.
func (s *Service) EndReplacedSession(ctx context.Context, secret Digest) error {
	return s.endBySecret(ctx, BrowserSession, secret, "replaced")
}

func (s *Service) endBySecret(ctx context.Context, kind Kind, secret Digest, how string) error {
	var id, user string
	err := s.store.QueryRow(ctx, `SELECT c.id, c.user_name FROM bearers b JOIN credentials c ON c.id = b.credential_id
		WHERE b.hash = $1 AND c.kind = $2 AND c.revoked_at = 0 AND c.expires_at > $3`, secret[:], string(kind), s.store.Now().UnixMilli()).Scan(&id, &user)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error { return s.end(ctx, tx, user, id, how) })
}
