package store_test

import (
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAppendGoesByWhatAnotherProcessDid(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		ctx, ours, theirs := t.Context(), storetest.Open(t, cfg), storetest.Open(t, cfg)
		changes := []func(*store.Tx){
			func(*store.Tx) {},
			func(*store.Tx) {},
			func(tx *store.Tx) { tx.Audit(store.NewEvent(store.Security, "them", struct{}{})) },
			(*store.Tx).Invalidate,
			func(*store.Tx) {},
		}
		for i, change := range changes {
			if err := theirs.Write(ctx, func(tx *store.Tx) error { change(tx); return nil }); err != nil {
				t.Fatal(err)
			}
			var seen int64
			event := store.NewEvent(store.Security, `a "name", {with} \ NULL`, struct{}{})
			err := ours.Append(ctx, func(generation int64) []*store.Event {
				seen = generation
				return []*store.Event{event}
			})
			if want, _ := theirs.Generation(ctx); err != nil || seen != want {
				t.Fatalf("append %d went by generation %d, want %d: %v", i, seen, want, err)
			}
			last, err := theirs.LastEvents(ctx, 1)
			if err != nil || last[0].ID != event.ID || last[0].QueryID != event.ID || last[0].User != event.User {
				t.Fatalf("append %d stored %+v, want %+v: %v", i, last, event, err)
			}
		}
		if rows, err := ours.VerifyChain(ctx, func(_, _ int64) {}); err != nil || rows != int64(len(changes))+1 {
			t.Fatalf("the chain has %d rows: %v", rows, err)
		}
	})
}
