package identity

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// A oneTimeKind is a kind of short-lived secret that works once. The table
// sign_in_tickets has their hashes.
type oneTimeKind string

const (
	pendingSignIn     oneTimeKind = "pending" // a sign-in that waits for its second step
	setUpLink         oneTimeKind = "set-up"  // a link for choosing a password
	answeredChallenge oneTimeKind = "spent"   // a passkey challenge that was answered
)

// newOneTimeSecret keeps the user's newest secrets of this kind, most in all. The
// caller holds the lock on users.
func (s *Service) newOneTimeSecret(ctx context.Context, tx *store.Tx, kind oneTimeKind, user string, lifetime time.Duration, most int) (secret string, err error) {
	_, err = tx.Exec(ctx, `DELETE FROM sign_in_tickets WHERE user_name = $1 AND kind = $2 AND hash NOT IN
		(SELECT hash FROM sign_in_tickets WHERE user_name = $1 AND kind = $2 ORDER BY expires_at DESC LIMIT $3)`, user, string(kind), most-1)
	if err != nil {
		return "", err
	}
	secret = strings.ToLower(rand.Text() + rand.Text())
	return secret, s.addOneTimeSecret(ctx, tx, kind, DigestOf(secret), user, lifetime)
}

func (s *Service) addOneTimeSecret(ctx context.Context, tx *store.Tx, kind oneTimeKind, secret Digest, user string, lifetime time.Duration) error {
	_, err := tx.Exec(ctx, `INSERT INTO sign_in_tickets (hash, kind, user_name, expires_at) VALUES ($1, $2, $3, $4)`,
		secret[:], string(kind), user, s.store.Now().Add(lifetime).UnixMilli())
	return err
}

// oneTimeSecretOwner returns store.ErrNotFound for a secret that is used or expired.
func (s *Service) oneTimeSecretOwner(ctx context.Context, r store.Reader, kind oneTimeKind, secret Digest) (user string, err error) {
	err = r.QueryRow(ctx, `SELECT user_name FROM sign_in_tickets WHERE hash = $1 AND kind = $2 AND expires_at > $3`,
		secret[:], string(kind), s.store.Now().UnixMilli()).Scan(&user)
	return user, err
}

func deleteOneTimeSecret(ctx context.Context, tx *store.Tx, secret Digest) error {
	_, err := tx.Exec(ctx, `DELETE FROM sign_in_tickets WHERE hash = $1`, secret[:])
	return err
}

func deleteOneTimeSecrets(ctx context.Context, tx *store.Tx, user string, kinds ...oneTimeKind) error {
	for _, kind := range kinds {
		if _, err := tx.Exec(ctx, `DELETE FROM sign_in_tickets WHERE user_name = $1 AND kind = $2`, user, string(kind)); err != nil {
			return err
		}
	}
	return nil
}
