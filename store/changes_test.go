package store_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// An entry must be stale exactly if a change after its generation concerns it, whether
// or not its own process has heard of that change.
func TestOnlyAChangeOfItsBasisMakesAnEntryStale(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		ctx, ours, theirs := t.Context(), storetest.Open(t, cfg), storetest.Open(t, cfg)
		random := rand.New(rand.NewPCG(20, 1))
		subject := func() string { return fmt.Sprint("subject", random.IntN(12)) }
		written := 0
		for range 40 {
			at, err := ours.CurrentVersion(ctx)
			must(t, err)
			var changed []string
			everything := random.IntN(8) == 0
			for range random.IntN(3) {
				changed = append(changed, subject(), subject())
				must(t, theirs.Write(ctx, func(tx *store.Tx) error {
					tx.InvalidateFor(changed[len(changed)-1])
					tx.InvalidateFor(changed[len(changed)-2])
					return nil
				}))
				if random.IntN(3) == 0 {
					_, err := ours.CurrentVersion(ctx)
					must(t, err)
				}
			}
			if everything {
				must(t, theirs.Write(ctx, func(tx *store.Tx) error { tx.Invalidate(); return nil }))
			}
			entries := make([]store.Entry, 4)
			for i := range entries {
				entries[i].Events = []*store.Event{store.NewEvent(store.Decided, "", i)}
				if i > 0 {
					entries[i].Basis = store.Basis{Generation: at.Generation, Subjects: [3]string{subject(), subject()}}
				}
			}
			_, err = ours.AppendEntries(ctx, nil, entries)
			must(t, err)
			for i, e := range entries {
				concerned := slices.ContainsFunc(e.Basis.Subjects[:], func(s string) bool { return slices.Contains(changed, s) })
				if want := i > 0 && (everything || concerned); e.Stale != want {
					t.Fatalf("%v after changes of %v, and of everything: %t: stale is %t", e.Basis, changed, everything, e.Stale)
				}
				if !e.Stale {
					written++
				}
			}
			if newEra := ours.KnownVersion().Era != at.Era; newEra != everything {
				t.Fatalf("a new era: %t, want %t", newEra, everything)
			}
		}
		wantSound(t, ours, written)
	})
}

func TestNoDecisionFollowsTheChangeThatItMissed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		ctx, ours, theirs := t.Context(), storetest.Open(t, cfg), storetest.Open(t, cfg)
		for range 30 {
			at, err := ours.CurrentVersion(ctx)
			must(t, err)
			revocation, revoked := store.NewEvent(store.Security, "", 1), make(chan error)
			go func() {
				revoked <- theirs.Write(ctx, func(tx *store.Tx) error {
					tx.InvalidateFor("token")
					tx.Audit(revocation)
					return nil
				})
			}()
			var last string
			for entries := make([]store.Entry, 1); !entries[0].Stale; {
				decision := store.NewEvent(store.Decided, "", 1)
				entries[0] = store.Entry{Events: []*store.Event{decision}, Basis: store.Basis{Generation: at.Generation, Subjects: [3]string{"token"}}}
				_, err := ours.AppendEntries(ctx, nil, entries)
				if must(t, err); !entries[0].Stale {
					last = decision.ID
				}
			}
			if must(t, <-revoked); last > revocation.ID {
				t.Fatalf("the decision %s follows the revocation %s", last, revocation.ID)
			}
		}
	})
}

func TestAStoreThatWasPutBackBeginsANewEra(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		exec(t, s, `UPDATE chain SET generation = 9`)
		before, err := s.CurrentVersion(t.Context())
		must(t, err)
		exec(t, s, `UPDATE chain SET generation = 5`)
		after, err := s.CurrentVersion(t.Context())
		if err != nil || after.Generation != 5 || after.Era == before.Era || !s.Changed(store.Basis{Generation: 9}) {
			t.Errorf("from %v to %v, %v", before, after, err)
		}
	})
}
