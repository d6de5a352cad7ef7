package store_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func record(t *testing.T, s *store.Store, events ...*store.Event) error {
	t.Helper()
	return s.Write(t.Context(), func(tx *store.Tx) error { tx.Audit(events...); return nil })
}

// appendEvents commits n events together, and returns their ids.
func appendEvents(t *testing.T, s *store.Store, n int) []string {
	t.Helper()
	events := make([]*store.Event, n)
	for i := range events {
		events[i] = store.NewEvent(store.Security, "user", map[string]int{"n": i})
	}
	must(t, record(t, s, events...))
	return idsOf(events)
}

func idsOf(events []*store.Event) (ids []string) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

func wantSound(t *testing.T, s *store.Store, rows int) {
	t.Helper()
	if sound, err := s.VerifyChain(t.Context(), nil); err != nil || sound != int64(rows) {
		t.Fatalf("%d rows verify, %v; want %d", sound, err, rows)
	}
}

func TestEventAsCollectorsReadIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.Now = new(storetest.Clock).Now
		s := storetest.Open(t, cfg)
		e := &store.Event{
			Type: store.Decided, User: "user", Credential: "token", Tool: "query", Database: "app",
			AgentName: "a\x00b", Intent: "c\xffd", Payload: json.RawMessage(`{"n":9007199254740993}`),
		}
		must(t, record(t, s, e))
		read, err := s.EventsSince(t.Context(), "0", 10)
		must(t, err)
		got, err := json.Marshal(read)
		must(t, err)
		want := fmt.Sprintf(`[{"id":%[1]q,"query_id":%[1]q,"tenant_id":null,"database":"app","agent_name":"a�b","agent_version":null,`+
			`"agent_intent":"c�d","mcp_token_id":"token","ts":1767225600000,"event_type":"DECIDED","payload":{"n":9007199254740993},`+
			`"schema_version":1,"user":"user","tool":"query","hash":%[2]q}]`, e.ID, hex.EncodeToString(e.Hash))
		if string(got) != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		wantSound(t, s, 1)
	})
}

// Rows of many callers share a commit, so no caller's bytes may fail it.
func TestPayloadWithInvalidUTF8IsRecorded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		must(t, record(t, s, store.NewEvent(store.Attempted, "user", json.RawMessage("{\"sql\":\"a\xffb\"}"))))
		read, err := s.LastEvents(t.Context(), 1)
		must(t, err)
		if got := string(read[0].Payload); got != `{"sql":"a�b"}` {
			t.Errorf("the payload is %q", got)
		}
		wantSound(t, s, 1)
	})
}

func TestCollectorMissesNoRowUnderWritersAndABackwardClock(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		const writers, commits = 8, 15
		var clock storetest.Clock
		cfg.Now = clock.Now
		s := storetest.Open(t, cfg)

		var collected []string
		written, done := make(chan struct{}), make(chan error)
		go func() {
			for cursor, last := "0", false; ; {
				page, err := s.EventsSince(t.Context(), cursor, 7)
				if err != nil || last && len(page) == 0 {
					done <- err
					return
				}
				for _, e := range page {
					collected, cursor = append(collected, e.ID), e.ID
				}
				select {
				case <-written:
					last = true
				default:
				}
			}
		}()
		together(t, cfg, writers, func(s *store.Store) error {
			for i := range commits {
				clock.Advance([]time.Duration{time.Second, 0, -3 * time.Second, 2 * time.Second}[i%4])
				if err := record(t, s, store.NewEvent(store.Attempted, "", i), store.NewEvent(store.Decided, "", i)); err != nil {
					return err
				}
			}
			return nil
		})
		close(written)
		must(t, <-done)

		inCommitOrder, err := s.LastEvents(t.Context(), 1000)
		must(t, err)
		if !slices.Equal(collected, idsOf(inCommitOrder)) {
			t.Errorf("collected %d rows of %d, or in another order", len(collected), len(inCommitOrder))
		}
		wantSound(t, s, writers*commits*2)
	})
}

func TestLargeRowsEndAPageEarly(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		for range 4 {
			must(t, record(t, s, store.NewEvent(store.Attempted, "", strings.Repeat("x", 3<<20))))
		}
		page, err := s.EventsSince(t.Context(), "0", 1000)
		if err != nil || len(page) != 3 {
			t.Errorf("the page has %d rows, %v; want 3", len(page), err)
		}
		wantSound(t, s, 4)
	})
}

func TestChainVerifiesAfterDeletes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		ids := appendEvents(t, s, 2500)
		for _, step := range []struct {
			cursor        string
			deleted, left int
		}{
			{"0", 0, 2500},
			{ids[0], 1, 2499},
			{ids[2199], 2199, 300},
			{ids[2199], 0, 300},
			{strings.Repeat("Z", 26), 300, 0},
		} {
			if deleted, err := s.DeleteEvents(t.Context(), step.cursor); err != nil || deleted != int64(step.deleted) {
				t.Fatalf("up to %s: deleted %d, %v; want %d", step.cursor, deleted, err, step.deleted)
			}
			wantSound(t, s, step.left)
		}
		if next := appendEvents(t, s, 1)[0]; next <= ids[2499] {
			t.Errorf("the id %s follows %s", next, ids[2499])
		}
		wantSound(t, s, 1)
	})
}
