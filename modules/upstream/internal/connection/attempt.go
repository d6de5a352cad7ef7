package connection

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
	"github.com/gatehouse/gatehouse/store"
)

const (
	attemptTable    = "upstream_sign_ins"
	attemptLifetime = 15 * time.Minute
)

// ErrNoAttempt is a browser that comes back with a state that is not its person's, or not any more.
var ErrNoAttempt = errors.New("that sign-in was not begun here by you, is already finished, or took more than 15 minutes")

// KeepAttempt lets any replica finish it.
func (t Table) KeepAttempt(ctx context.Context, user string, a signin.Attempt) error {
	state := sha256.Sum256([]byte(a.State))
	_, err := t.Store.Exec(ctx, `INSERT INTO upstream_sign_ins (user_name, module, state, attempt, expires_at) VALUES ($1, $2, $3, $4, $5)`,
		user, t.Module, state[:], t.seal(attemptTable, user, a), t.Store.Now().Add(attemptLifetime).UnixMilli())
	return err
}

// TakeAttempt gives one once, and only to the person who began it, for the same module.
func (t Table) TakeAttempt(ctx context.Context, user, state string) (a signin.Attempt, err error) {
	hash := sha256.Sum256([]byte(state))
	var sealed []byte
	err = t.Store.Write(ctx, func(tx *store.Tx) error {
		return tx.QueryRow(ctx, `DELETE FROM upstream_sign_ins WHERE state = $1 AND user_name = $2 AND module = $3 AND expires_at > $4 RETURNING attempt`,
			hash[:], user, t.Module, t.Store.Now().UnixMilli()).Scan(&sealed)
	})
	if errors.Is(err, store.ErrNotFound) || err == nil && t.unseal(attemptTable, user, sealed, &a) != nil {
		return a, ErrNoAttempt
	}
	return a, err
}
