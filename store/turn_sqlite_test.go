package store_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// waysToWrite each commit one audit row for a user.
var waysToWrite = map[string]func(ctx context.Context, s *store.Store, user string) error{
	"Write": func(ctx context.Context, s *store.Store, user string) error {
		return s.Write(ctx, func(tx *store.Tx) error {
			tx.Audit(store.NewEvent(store.Security, user, struct{}{}))
			return nil
		})
	},
	"Append": func(ctx context.Context, s *store.Store, user string) error {
		return s.Append(ctx, func(int64) []*store.Event {
			return []*store.Event{store.NewEvent(store.Security, user, struct{}{})}
		})
	},
}

// takeTurn acts as another process that waits to write, until release is called.
func takeTurn(t *testing.T, path string) (release func(), taken bool) {
	t.Helper()
	wal, err := os.Open(path + "-wal")
	must(t, err)
	err = syscall.Flock(int(wal.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		must(t, err)
	}
	return func() { must(t, wal.Close()) }, err == nil
}

func TestAWaitingProcessWritesBeforeTheBusyOneAgain(t *testing.T) {
	for name, write := range waysToWrite {
		t.Run(name, func(t *testing.T) {
			ctx, path, link := t.Context(), filepath.Join(t.TempDir(), "g.db"), filepath.Join(t.TempDir(), "link.db")
			server := storetest.Open(t, store.Config{URL: "sqlite://" + path})
			must(t, os.Symlink(path, link))
			must(t, os.Symlink(path+".key", link+".key"))
			command := storetest.Open(t, store.Config{URL: "sqlite://" + link})

			result := make(chan error, 1)
			must(t, server.Write(ctx, func(tx *store.Tx) error {
				tx.Audit(store.NewEvent(store.Security, "server", struct{}{}))
				go func() { result <- waysToWrite["Write"](ctx, command, "command") }()
				for free := true; free && len(result) == 0; runtime.Gosched() {
					var release func()
					release, free = takeTurn(t, path)
					release()
				}
				return nil
			}))
			must(t, write(ctx, server, "server again"))
			must(t, <-result)

			events, err := server.LastEvents(ctx, 3)
			must(t, err)
			var order []string
			for _, e := range events {
				order = append(order, e.User)
			}
			if want := []string{"server", "command", "server again"}; !slices.Equal(order, want) {
				t.Errorf("the writes came as %q, want %q", order, want)
			}
		})
	}
}

func TestATurnThatNeverComesFailsTheWrite(t *testing.T) {
	for name, write := range waysToWrite {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, path := t.Context(), filepath.Join(t.TempDir(), "g.db")
			s := storetest.Open(t, store.Config{URL: "sqlite://" + path})
			must(t, write(ctx, s, "before"))
			release, _ := takeTurn(t, path)
			if err := write(ctx, s, "meanwhile"); !errors.Is(err, store.ErrUnavailable) {
				t.Errorf("beside a process that keeps the turn: %v", err)
			}
			release()
			must(t, write(ctx, s, "after"))
			wantSound(t, s, 2)
		})
	}
}
