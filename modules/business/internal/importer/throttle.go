package importer

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// longestPoll is how long SQLite sleeps at most between tries for the lock.
const longestPoll = 100 * time.Millisecond

// A throttle leaves SQLite's lock free for as long as it last held it. Taking
// turns alone would give a server one commit for each batch, and a call needs
// several.
type throttle struct {
	store *store.Store
	next  time.Time
}

func (t *throttle) write(ctx context.Context, fn func(*store.Tx) error) error {
	time.Sleep(time.Until(t.next))
	start := time.Now()
	err := t.store.Write(ctx, fn)
	if t.store.Dialect() == store.SQLite {
		t.next = time.Now().Add(min(time.Since(start), longestPoll) + 2*time.Millisecond)
	}
	return err
}
