package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A callKey names a running call. A request id alone is the client's choice,
// so it would let one caller cancel another's work.
type callKey struct{ credential, session, id string }

func (from sender) callKey(id jsontext.Value) callKey {
	return callKey{from.credential, from.auth.Session, string(id)}
}

// handleCancellable is handle under a context that a notification can end.
func (s *Server) handleCancellable(ctx context.Context, from sender, m *message) (reply, error) {
	ctx, done := s.running.start(ctx, from.callKey(m.ID), s.Store.Now())
	defer done()
	return s.handle(ctx, from, m)
}

type runningCall struct {
	started time.Time
	cancel  context.CancelFunc
}

type runningCalls struct {
	mu sync.Mutex

	// Clients that share a token and have no session may share an id.
	calls map[callKey][]*runningCall
}

// start returns a context that cancel ends, until done is called.
func (r *runningCalls) start(ctx context.Context, key callKey, now time.Time) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[callKey][]*runningCall{}
	}
	call := &runningCall{now, cancel}
	r.calls[key] = append(r.calls[key], call)
	return ctx, func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.calls[key] = slices.DeleteFunc(r.calls[key], func(c *runningCall) bool { return c == call }); len(r.calls[key]) == 0 {
			delete(r.calls, key)
		}
	}
}

// cancel leaves calls alone when it can't tell which of them is meant, and also
// one that took up the id after the cancellation was sent.
func (r *runningCalls) cancel(key callKey, sent time.Time) (found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls[key]
	if len(calls) == 1 && !calls[0].started.After(sent) {
		calls[0].cancel()
	}
	return len(calls) > 0
}
