package identity

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// A ticketKind is a kind of short-lived secret that works once.
type ticketKind string

const (
	pendingTicket ticketKind = "pending" // a sign-in that waits for its second step
	setUpTicket   ticketKind = "set-up"  // a link for choosing a password
	spentTicket   ticketKind = "spent"   // a passkey challenge that was answered
)

// newTicket keeps the user's newest tickets of this kind, most in all. The
// caller holds the lock on users.
func (s *Service) newTicket(ctx context.Context, tx *store.Tx, kind ticketKind, user string, lifetime time.Duration, most int) (secret string, err error) {
	_, err = tx.Exec(ctx, `DELETE FROM sign_in_tickets WHERE user_name = $1 AND kind = $2 AND hash NOT IN
		(SELECT hash FROM sign_in_tickets WHERE user_name = $1 AND kind = $2 ORDER BY expires_at DESC LIMIT $3)`, user, string(kind), most-1)
	if err != nil {
		return "", err
	}
	secret = strings.ToLower(rand.Text() + rand.Text())
	return secret, s.addTicket(ctx, tx, kind, DigestOf(secret), user, lifetime)
}

func (s *Service) addTicket(ctx context.Context, tx *store.Tx, kind ticketKind, ticket Digest, user string, lifetime time.Duration) error {
	_, err := tx.Exec(ctx, `INSERT INTO sign_in_tickets (hash, kind, user_name, expires_at) VALUES ($1, $2, $3, $4)`,
		ticket[:], string(kind), user, s.store.Now().Add(lifetime).UnixMilli())
	return err
}

// ticketHolder returns store.ErrNotFound for a ticket that is dead.
func (s *Service) ticketHolder(ctx context.Context, r store.Reader, kind ticketKind, ticket Digest) (user string, err error) {
	err = r.QueryRow(ctx, `SELECT user_name FROM sign_in_tickets WHERE hash = $1 AND kind = $2 AND expires_at > $3`,
		ticket[:], string(kind), s.store.Now().UnixMilli()).Scan(&user)
	return user, err
}

func dropTicket(ctx context.Context, tx *store.Tx, ticket Digest) error {
	_, err := tx.Exec(ctx, `DELETE FROM sign_in_tickets WHERE hash = $1`, ticket[:])
	return err
}

func dropTickets(ctx context.Context, tx *store.Tx, user string, kinds ...ticketKind) error {
	for _, kind := range kinds {
		if _, err := tx.Exec(ctx, `DELETE FROM sign_in_tickets WHERE user_name = $1 AND kind = $2`, user, string(kind)); err != nil {
			return err
		}
	}
	return nil
}

// An envelope is state that the browser keeps, so that starting something
// costs the store nothing.
type envelope struct {
	Value     any   `json:"v"`
	ExpiresAt int64 `json:"e"`
}

func (s *Service) sealState(value any, place string, lifetime time.Duration) (string, error) {
	plain, err := json.Marshal(envelope{Value: value, ExpiresAt: s.store.Now().Add(lifetime).UnixMilli()})
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(s.store.Seal(plain, place)), nil
}

// openState fills value, and reports whether state is genuine and unexpired.
func (s *Service) openState(state, place string, value any) bool {
	sealed, err := base64.RawURLEncoding.DecodeString(state)
	if err != nil {
		return false
	}
	plain, err := s.store.Unseal(sealed, place)
	e := envelope{Value: value}
	return err == nil && json.Unmarshal(plain, &e) == nil && e.ExpiresAt > s.store.Now().UnixMilli()
}
