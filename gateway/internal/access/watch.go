package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// watchInterval is how late a call learns that its credential has ended, in
// this process or any other. It leaves most of a second for the call to stop.
const watchInterval = 200 * time.Millisecond

// A watchedCall was last known to have a live credential on its basis. Every
// end but that by the clock changes that.
type watchedCall struct {
	credential string
	basis      store.Basis
	expires    time.Time
	cancel     context.CancelCauseFunc
}

type watchedCalls struct {
	mu  sync.Mutex
	set map[*watchedCall]struct{}
}

// Watch returns a context that ends when the principal's credential does, or its
// owner is disabled. Ended then reports true. The caller must call stop.
// The context also keeps the call to its credential's share of the store's connections.
func (a *Authority) Watch(ctx context.Context, p Principal) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(store.OnBehalfOf(ctx, p.Credential.ID))
	call := &watchedCall{p.Credential.ID, p.Basis(), p.Credential.ExpiresAt, cancel}
	a.watched.mu.Lock()
	defer a.watched.mu.Unlock()
	a.watched.set[call] = struct{}{}
	return ctx, func() {
		cancel(nil)
		a.watched.mu.Lock()
		defer a.watched.mu.Unlock()
		delete(a.watched.set, call)
	}
}

// Ended reports whether a context from Watch has ended with its credential.
func Ended(ctx context.Context) bool {
	return ctx.Err() != nil && errors.Is(context.Cause(ctx), errEnded)
}

// errEnded is a context.Canceled, as some libraries return a context's cause in
// place of its error.
var errEnded = fmt.Errorf("%w: the credential has ended", context.Canceled)

// cancelEnded reads nothing while no call runs, and one row while nothing changes.
// If the store is down, the next round asks again.
func (a *Authority) cancelEnded(ctx context.Context) {
	a.watched.mu.Lock()
	calls := slices.Collect(maps.Keys(a.watched.set))
	a.watched.mu.Unlock()
	if len(calls) == 0 {
		return
	}
	ctx = store.Urgent(ctx) // the calls themselves may have taken every other connection
	at, err := a.store.CurrentVersion(ctx)
	if err != nil {
		return
	}
	doubted := map[string][]*watchedCall{}
	for _, call := range calls {
		if a.store.Changed(call.basis) || !a.store.Now().Before(call.expires) {
			doubted[call.credential] = append(doubted[call.credential], call)
		}
	}
	for credential, calls := range doubted {
		b, err := a.identity.Lookup(ctx, credential)
		for _, call := range calls {
			if err == nil {
				call.basis.Generation, call.expires = at.Generation, b.Credential.ExpiresAt
			} else if errors.Is(err, identity.ErrUnauthenticated) {
				call.cancel(errEnded)
			}
		}
	}
}
