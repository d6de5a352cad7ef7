package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"
)

// cancelPollInterval is how late a call learns that another replica got its cancellation.
const cancelPollInterval = 500 * time.Millisecond

func (k callKey) signalName() string {
	return fmt.Sprintf("cancel/%x", sha256.Sum256([]byte(k.session+"/"+k.id)))
}

// cancel passes on what is not running here, but only within a session. Without
// one, the id could also be that of another client's call.
func (s *Server) cancel(ctx context.Context, key callKey) error {
	if s.running.cancel(key, s.Store.Now()) || key.session == "" {
		return nil
	}
	return s.Store.Signal(ctx, key.signalName())
}

// PollCancellations ends the calls that were cancelled at other replicas, until ctx ends.
func (s *Server) PollCancellations(ctx context.Context) {
	ticker := time.NewTicker(cancelPollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		keys := s.running.bySignalName()
		for names := range slices.Chunk(slices.Collect(maps.Keys(keys)), 500) {
			// If the store is down, the next tick asks again.
			sent, _ := s.Store.Signals(ctx, names)
			for name, at := range sent {
				s.running.cancel(keys[name], at)
			}
		}
	}
}

func (r *runningCalls) bySignalName() map[string]callKey {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := map[string]callKey{}
	for key := range r.calls {
		if key.session != "" {
			keys[key.signalName()] = key
		}
	}
	return keys
}
