package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func postgresConfig(t *testing.T) store.Config {
	return store.Config{URL: storetest.Database(t), SecretKey: strings.Repeat("7", 64)}
}

// appendEntry commits n events as the audit writer does.
func appendEntry(t *testing.T, s *store.Store, n int) []*store.Event {
	t.Helper()
	entries := make([]store.Entry, 1)
	for i := range n {
		entries[0].Events = append(entries[0].Events, store.NewEvent(store.Decided, "user", map[string]int{"n": i}))
	}
	if _, err := s.AppendEntries(t.Context(), nil, entries); err != nil {
		t.Error(err)
	}
	return entries[0].Events
}

// withoutSeal keeps every process from sealing while work runs.
func withoutSeal(t *testing.T, s *store.Store, work func()) {
	t.Helper()
	must(t, s.Write(t.Context(), func(tx *store.Tx) error {
		err := tx.Lock(t.Context(), "seal")
		work()
		return err
	}))
}

func TestAReturnedIDShowsAtOnceWithItsFinalHash(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		const writers, commits = 6, 10
		collector := storetest.Open(t, cfg)
		seen := make(chan *store.Event, writers*commits)
		together(t, cfg, writers, func(s *store.Store) error {
			for range commits {
				events := appendEntry(t, s, 2)
				page, err := collector.EventsSince(t.Context(), events[0].ID, 1)
				if err != nil || len(page) != 1 || page[0].ID != events[1].ID || page[0].QueryID != events[1].QueryID {
					return fmt.Errorf("after %s came %v, want %s: %w", events[0].ID, idsOf(page), events[1].ID, err)
				}
				seen <- page[0]
			}
			return nil
		})
		close(seen)
		wantSound(t, collector, writers*commits*2)
		final, err := collector.LastEvents(t.Context(), 1000)
		must(t, err)
		if !slices.IsSorted(idsOf(final)) {
			t.Error("the ids don't rise in commit order")
		}
		for e := range seen {
			if !slices.ContainsFunc(final, func(f *store.Event) bool { return f.ID == e.ID && slices.Equal(f.Hash, e.Hash) }) {
				t.Errorf("the hash of %s changed after a collector had it", e.ID)
			}
		}
	})
}

func TestTheSealHidesNoTampering(t *testing.T) {
	const copyOfRow = `INSERT INTO audit SELECT 5, 'Z' || substr(id, 2), query_id, ts, event_type, 'forged', mcp_token_id, tool, tenant_id,
		database_name, agent_name, agent_version, agent_intent, payload, schema_version, hash FROM audit WHERE seq = 4`
	for _, c := range []struct{ tamper, words string }{
		{`UPDATE audit SET payload = '{}' WHERE seq = 2`, "was edited"},
		{`UPDATE audit SET user_name = 'other' WHERE seq = 4`, "was edited"},
		{`UPDATE audit SET ts = 1, trace_id = 'a' WHERE seq = 1`, "was edited"},
		{`UPDATE audit SET query_id = 'other' WHERE seq = 3`, "was edited"},
		{`UPDATE audit SET id = substr(id, 1, 12) || repeat('Z', 14) WHERE seq = 4`, "was edited"},
		{`UPDATE audit SET id = '7' || substr(id, 2), query_id = '7' || substr(id, 2)`, "was edited"},
		{`UPDATE audit SET id = lower(id), query_id = lower(id) WHERE seq = 1`, "was edited"},
		{`UPDATE audit SET seq = 9 WHERE seq = 2; UPDATE audit SET seq = 2 WHERE seq = 3; UPDATE audit SET seq = 3 WHERE seq = 9`, "was edited"},
		{`DELETE FROM audit WHERE seq = 2`, "1 row is missing"},
		{`DELETE FROM audit WHERE seq >= 3`, "2 rows are missing"},
		{copyOfRow + `; UPDATE chain SET last_seq = 5`, "was edited"},
	} {
		t.Run(c.words, func(t *testing.T) {
			s := storetest.Open(t, postgresConfig(t))
			withoutSeal(t, s, func() {
				appendEntry(t, s, 4)
				if n, err := s.UnsealedEvents(t.Context()); n != 4 {
					t.Errorf("%d rows are unsealed, want 4: %v", n, err)
				}
				exec(t, s, c.tamper)
			})
			for range 2 { // the log goes on, and the sign stays
				_, err := s.VerifyChain(t.Context(), nil)
				if broken, ok := errors.AsType[*store.BrokenChainError](err); !ok || !strings.Contains(broken.Problem, c.words) {
					t.Errorf("after %s\n got %v\nwant %s", c.tamper, err, c.words)
				}
				appendEntry(t, s, 1)
			}
		})
	}
}

func TestAProcessSealsItsRowsAsItCloses(t *testing.T) {
	cfg := postgresConfig(t)
	s, err := store.Open(t.Context(), cfg)
	must(t, err)
	appendEntry(t, s, 3)
	must(t, s.Close())
	if n, err := storetest.Open(t, cfg).UnsealedEvents(t.Context()); n != 0 || err != nil {
		t.Errorf("%d rows are unsealed: %v", n, err)
	}
}

func TestAnEditedHeadStopsDecisions(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		appendEvents(t, s, 2)
		exec(t, s, `UPDATE chain SET head = base`)
		for range 3 {
			_, err := s.AppendEntries(t.Context(), nil, []store.Entry{{Events: []*store.Event{store.NewEvent(store.Decided, "", 1)}}})
			if !errors.Is(err, store.ErrUnavailable) {
				t.Errorf("got %v, want ErrUnavailable", err)
			}
		}
		err := s.Write(store.OnBehalfOf(t.Context(), "login"), func(tx *store.Tx) error {
			tx.Audit(store.NewEvent(store.Security, "", 1))
			return tx.SetSetting(t.Context(), "name", nil)
		})
		// On Postgres, the first append is how the process learns of the edit.
		if rows := number(t, s, `SELECT count(*) FROM audit`); !errors.Is(err, store.ErrUnavailable) || rows > 3 {
			t.Errorf("a person's change gives %v, and the log has %d rows", err, rows)
		}
	})
}

func TestAReplicaOfAnEarlierFormatCannotSpoilTheLog(t *testing.T) {
	cfg := postgresConfig(t)
	old, current := storetest.Open(t, cfg), storetest.Open(t, cfg)
	old.ActAsFormat20()
	if err := record(t, old, store.NewEvent(store.Security, "", 1)); err == nil {
		t.Error("the earlier format wrote a row")
	}
	appendEntry(t, current, 2)
	wantSound(t, current, 2)
}

func TestTalliesAloneLeaveTheNextRowSound(t *testing.T) {
	cfg := postgresConfig(t)
	cfg.Now = new(storetest.Clock).Now
	s := storetest.Open(t, cfg)
	appendEntry(t, s, 1)
	_, err := s.AppendEntries(t.Context(), []store.Tally{{User: "user", Rows: 1}}, nil)
	must(t, err)
	appendEntry(t, s, 1)
	wantSound(t, s, 2)
}
