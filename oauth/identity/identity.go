// Package identity knows the people who use the gateway, and the credentials
// that act for them.
//
// A change takes the caller's transaction and adds its audit row to it, so
// nothing changes without a record. A change that can take a right away also
// invalidates every cache, and so binds the next call on every replica.
package identity

import (
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/store"
)

// A Service is safe for concurrent use.
type Service struct {
	store    *store.Store
	counters *store.Counters
	hasher   *hasher
}

// New returns the identities kept in s.
func New(s *store.Store) *Service {
	return &Service{store: s, counters: store.NewCounters(s), hasher: newHasher()}
}

// Operator is the actor of a change made with direct access to the store. No
// user can have this name.
const Operator = "(operator)"

// ErrUnauthenticated is a bearer secret that is unknown, expired or revoked,
// or whose owner is not active.
var ErrUnauthenticated = errors.New("the token is unknown, expired or revoked")

// A RefusedError is a request that is wrong, in words meant for its sender.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

func refuse(format string, args ...any) error {
	return &RefusedError{Reason: fmt.Sprintf(format, args...)}
}
