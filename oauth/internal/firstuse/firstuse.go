// Package firstuse tells every replica whether a new access token has been
// presented yet. Package oauth watches the token that a refresh issues, and
// package identity reports it when it checks the token.
//
// A watch is a row of the store's counters, which are swept once they end. Its
// count is the time of the first use, or 0.
package firstuse

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

func counter(hash []byte) string { return "token-uses/" + hex.EncodeToString(hash) }

// Watch watches the token with that hash until the given time.
func Watch(ctx context.Context, tx *store.Tx, hash []byte, until time.Time) error {
	_, err := tx.Exec(ctx, `INSERT INTO counters (name, used, ends_at) VALUES ($1, 0, $2)`, counter(hash), until.UnixMilli())
	return err
}

// UnusedAt reports whether a token is being watched, and had not been presented
// by the given time.
func UnusedAt(ctx context.Context, s *store.Store, hash []byte, at time.Time) (unused bool, err error) {
	err = s.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM counters WHERE name = $1 AND (used = 0 OR used > $2) AND ends_at > $2)`,
		counter(hash), at.UnixMilli()).Scan(&unused)
	return unused, err
}

// Report records that a token was presented. It writes only at the first use
// of a watched token.
func Report(ctx context.Context, s *store.Store, hash []byte) error {
	now := s.Now()
	unused, err := UnusedAt(ctx, s, hash, now)
	if unused {
		_, err = s.Exec(ctx, `UPDATE counters SET used = $1 WHERE name = $2 AND used = 0`, now.UnixMilli(), counter(hash))
	}
	return err
}
