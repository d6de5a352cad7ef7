package oauth

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/oauth/internal/firstuse"
	"github.com/gatehouse/gatehouse/store"
)

// defaultGrace covers the sessions of one client that refresh at the same
// moment. It lasts only while the new tokens are unused.
const defaultGrace = 10 * time.Second

// A successor is the answer to a refresh token's first use. It is stored as
// sealed JSON, so its fields keep their names.
type successor struct {
	issued
	WhileUnused bool

	// Grace is zero in an answer that an earlier release stored.
	Grace time.Duration
}

func successorPlace(hash []byte) string { return "oauth_refresh_tokens/" + hex.EncodeToString(hash) }

// A repeatedRefresh is a second use that gets the first answer again.
type repeatedRefresh struct{ answer issued }

func (*repeatedRefresh) Error() string { return "the refresh token is in its grace" }

// startGrace keeps the answer to a refresh token for a repeat of the request.
func (s *Server) startGrace(ctx context.Context, tx *store.Tx, token string, answer issued) error {
	grace, kept := s.cfg.RefreshGrace, successor{issued: answer}
	if grace < 0 {
		return nil
	}
	if grace == 0 {
		grace, kept.WhileUnused = defaultGrace, true
	}
	kept.Grace = grace
	until := s.cfg.Store.Now().Add(grace)
	if kept.WhileUnused {
		if err := firstuse.Watch(ctx, tx, hashOf(answer.Access), until); err != nil {
			return err
		}
	}
	plain, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	hash := hashOf(token)
	_, err = tx.Exec(ctx, `UPDATE oauth_refresh_tokens SET successor = $1, grace_until = $2 WHERE hash = $3`,
		s.cfg.Store.Seal(plain, successorPlace(hash)), until.UnixMilli(), hash)
	return err
}

// checkGrace returns a *repeatedRefresh for a used token in its grace, and nil
// if this use ends the grant.
func (s *Server) checkGrace(ctx context.Context, token refreshToken) error {
	if token.graceUntil <= s.cfg.Store.Now().UnixMilli() || token.grant.Client.GetID() != accessRequestOf(ctx).GetClient().GetID() {
		return nil
	}
	plain, err := s.cfg.Store.Unseal(token.successor, successorPlace(token.hash))
	if err != nil {
		return err
	}
	var kept successor
	if err := json.Unmarshal(plain, &kept); err != nil {
		return err
	}
	if kept.Grace > 0 && token.graceUntil > s.latestEnd(kept.Grace) {
		return nil
	}
	// A request that lost a race came before the new tokens, however soon the
	// winner used them.
	if kept.WhileUnused && !callOf(ctx).raced {
		if unused, err := s.unused(ctx, kept.issued); err != nil || !unused {
			return err
		}
	}
	if sessionOf(token.grant).owner != identity.Active {
		return errInvalidGrant()
	}
	return &repeatedRefresh{kept.issued}
}

func (s *Server) unused(ctx context.Context, tokens issued) (unused bool, err error) {
	err = s.cfg.Store.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM oauth_refresh_tokens WHERE hash = $1 AND NOT used)`, hashOf(tokens.Refresh)).Scan(&unused)
	if err != nil || !unused {
		return false, err
	}
	return firstuse.UnusedAt(ctx, s.cfg.Store, hashOf(tokens.Access), callOf(ctx).arrived)
}
