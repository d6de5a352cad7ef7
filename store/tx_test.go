package store_test

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// together runs work on n goroutines, which alternate between two handles on
// one store, as two replicas would.
func together(t *testing.T, cfg store.Config, n int, work func(*store.Store) error) {
	t.Helper()
	handles := []*store.Store{storetest.Open(t, cfg), storetest.Open(t, cfg)}
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			if err := work(handles[i%2]); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestRollbackLeavesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, ctx := storetest.Open(t, cfg), t.Context()
		before, err := s.Generation(ctx)
		must(t, err)
		refusal := errors.New("refused")
		err = s.Write(ctx, func(tx *store.Tx) error {
			tx.Audit(store.NewEvent(store.Security, "user", struct{}{}))
			tx.Invalidate()
			must(t, tx.SetSetting(ctx, "name", []byte("value")))
			return refusal
		})
		if !errors.Is(err, refusal) {
			t.Fatalf("got %v, want the function's error", err)
		}
		if _, err := s.Setting(ctx, "name"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("the setting: %v", err)
		}
		if after, err := s.Generation(ctx); err != nil || after != before {
			t.Errorf("the generation went from %d to %d, %v", before, after, err)
		}
		wantSound(t, s, 0)
		appendEvents(t, s, 1)
		wantSound(t, s, 1)
	})
}

func TestOnlyInvalidateMovesTheGeneration(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		before, err := s.Generation(t.Context())
		must(t, err)
		appendEvents(t, s, 2)
		together(t, cfg, 8, func(s *store.Store) error {
			return s.Write(t.Context(), func(tx *store.Tx) error { tx.Invalidate(); return nil })
		})
		if after, err := s.Generation(t.Context()); err != nil || after != before+8 {
			t.Errorf("the generation went from %d to %d, %v; want 8 steps", before, after, err)
		}
	})
}

func TestSettingsAreSealedAndChangeInTurn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		ctx := t.Context()
		together(t, cfg, 12, func(s *store.Store) error {
			return s.Write(ctx, func(tx *store.Tx) error {
				value, err := tx.Setting(ctx, "tally")
				if err != nil && !errors.Is(err, store.ErrNotFound) {
					return err
				}
				return tx.SetSetting(ctx, "tally", append(value, 'x'))
			})
		})
		s := storetest.Open(t, cfg)
		value, err := s.Setting(ctx, "tally")
		if err != nil || len(value) != 12 {
			t.Fatalf("12 changes give %q, %v", value, err)
		}
		var stored []byte
		must(t, s.QueryRow(ctx, `SELECT value FROM settings`).Scan(&stored))
		if bytes.Contains(stored, value) {
			t.Error("the value is stored in the clear")
		}
		exec(t, s, `UPDATE settings SET name = 'moved'`)
		if _, err := s.Setting(ctx, "moved"); err == nil {
			t.Error("a value opens under another name")
		}
	})
}

func TestCounters(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var clock storetest.Clock
		cfg.Now = clock.Now
		s, start := storetest.Open(t, cfg), clock.Now()
		count := func(name string, want int64, wantEnd time.Duration) {
			t.Helper()
			used, ends, err := s.Count(t.Context(), name, 1, time.Minute)
			if err != nil || used != want || ends.Sub(start) != wantEnd {
				t.Errorf("%s is %d until %v, %v; want %d until %v", name, used, ends.Sub(start), err, want, wantEnd)
			}
		}
		together(t, cfg, 10, func(s *store.Store) error {
			_, _, err := s.Count(t.Context(), "a", 3, time.Minute)
			return err
		})
		clock.Advance(time.Minute - time.Millisecond)
		count("a", 31, time.Minute)
		count("b", 1, 2*time.Minute-time.Millisecond)
		clock.Advance(time.Millisecond)
		count("a", 1, 2*time.Minute)

		clock.Advance(time.Minute - time.Millisecond)
		must(t, s.SweepCounters(t.Context()))
		if n := number(t, s, `SELECT count(*) FROM counters WHERE name <> 'clock'`); n != 1 {
			t.Errorf("the sweep left %d counters, want 1", n)
		}
		count("a", 2, 2*time.Minute)
	})
}

func TestQueriesMeanTheSameOnBothEngines(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, ctx := storetest.Open(t, cfg), t.Context()
		const insert = `INSERT INTO counters (used, name, ends_at) VALUES ($2, $1, $2)`
		exec(t, s, insert, "a", int64(1)<<40)
		exec(t, s, insert, "B", 2)
		if _, err := s.Exec(ctx, insert, "a", 3); !errors.Is(err, store.ErrDuplicate) {
			t.Errorf("a repeated key gives %v", err)
		}
		if err := s.QueryRow(ctx, `SELECT used FROM counters WHERE name = 'A'`).Scan(new(int64)); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("no row gives %v", err)
		}
		used, err := store.Collect(ctx, s, func(row store.Row) (n int64, err error) {
			err = row.Scan(&n)
			return n, err
		}, `SELECT used FROM counters ORDER BY name`)
		if err != nil || len(used) != 2 || used[0] != 2 || used[1] != 1<<40 {
			t.Errorf("got %v, %v; want the rows in byte order", used, err)
		}

		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		if _, err := s.Generation(cancelled); !errors.Is(err, context.Canceled) || errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a cancelled read gives %v", err)
		}
	})
}

func TestOutageIsUnavailableAndPasses(t *testing.T) {
	cluster, ctx := storetest.NewCluster(t), t.Context()
	s := storetest.Open(t, store.Config{URL: cluster.URL, SecretKey: string(bytes.Repeat([]byte("7"), 64))})
	appendEvents(t, s, 3)

	cluster.Stop()
	for name, use := range map[string]func() error{
		"Generation":   func() error { _, err := s.Generation(ctx); return err },
		"Setting":      func() error { _, err := s.Setting(ctx, "name"); return err },
		"EventsSince":  func() error { _, err := s.EventsSince(ctx, "0", 1); return err },
		"DeleteEvents": func() error { _, err := s.DeleteEvents(ctx, "Z"); return err },
		"VerifyChain":  func() error { _, err := s.VerifyChain(ctx, nil); return err },
		"Count":        func() error { _, _, err := s.Count(ctx, "name", 1, time.Minute); return err },
		"Write":        func() error { return s.Write(ctx, func(tx *store.Tx) error { tx.Invalidate(); return nil }) },
	} {
		if err := use(); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("%s gives %v", name, err)
		}
	}

	cluster.Start()
	appendEvents(t, s, 1)
	wantSound(t, s, 4)
}

func TestConnectionsThatTheServerEndedFailNoCall(t *testing.T) {
	cfg := store.Config{URL: storetest.Database(t), SecretKey: string(bytes.Repeat([]byte("7"), 64))}
	s := storetest.Open(t, cfg)
	admin, err := pgx.Connect(t.Context(), cfg.URL)
	must(t, err)
	defer func() { _ = admin.Close(t.Context()) }()
	for _, use := range []func() error{
		func() error { _, err := s.Generation(t.Context()); return err },
		func() error { _, err := s.LastEvents(t.Context(), 1); return err },
		func() error { return record(t, s, store.NewEvent(store.Security, "", 1)) },
	} {
		// The driver checks a connection when it is first used again.
		must(t, errors.Join(use(), use()))
		_, err := admin.Exec(t.Context(), `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'gatehouse store'`)
		must(t, err)
		must(t, use())
	}
	wantSound(t, s, 3)
}
