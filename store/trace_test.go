package store_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

func TestATraceIDIsKeptAndChained(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		pair := func(int64) []*store.Event {
			traced := store.NewEvent(store.Decided, "user", struct{}{})
			traced.TraceID = traceID
			return []*store.Event{store.NewEvent(store.Security, "user", struct{}{}), traced}
		}
		// The first append takes a transaction, and the others the short way.
		must(t, s.Append(t.Context(), pair))
		must(t, s.Append(t.Context(), pair))
		must(t, s.AppendTallied(t.Context(), []store.Tally{{User: "user", Rows: 1}}, pair))
		wantSound(t, s, 6)

		events, err := s.EventsSince(t.Context(), "0", 10)
		must(t, err)
		var ids []string
		for _, e := range events {
			ids = append(ids, e.TraceID)
			encoded, err := json.Marshal(e)
			must(t, err)
			if strings.Contains(string(encoded), "trace_id") != (e.TraceID != "") {
				t.Errorf("trace %q is shown as %s", e.TraceID, encoded)
			}
		}
		if want := slices.Repeat([]string{"", traceID}, 3); !slices.Equal(ids, want) {
			t.Errorf("got %q, want %q", ids, want)
		}

		for _, edited := range []string{"", strings.Repeat("a", 32)} {
			exec(t, s, `UPDATE audit SET trace_id = '`+edited+`' WHERE seq = 4`)
			_, err := s.VerifyChain(t.Context(), nil)
			if broken, ok := errors.AsType[*store.BrokenChainError](err); !ok || !strings.Contains(broken.Problem, events[3].ID) {
				t.Errorf("with the trace id %q: %v", edited, err)
			}
		}
	})
}

func TestAStoreFromBeforeTraceIDsIsCheckedAndBackedUpAsItIs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		appendEvents(t, s, 3)
		exec(t, s, `ALTER TABLE audit DROP COLUMN trace_id`)
		exec(t, s, `DROP TABLE changes`)
		if s.Dialect() == store.Postgres {
			exec(t, s, `ALTER TABLE chain DROP COLUMN last_seq, DROP COLUMN last_tick`)
		}
		exec(t, s, `DELETE FROM goose_db_version WHERE version_id >= 19`)

		old, err := store.OpenExisting(t.Context(), cfg)
		must(t, err)
		must(t, old.Backup(t.Context(), t.TempDir()+"/backup", "operator"))
		wantSound(t, old, 4)
		must(t, old.Close())
	})
}
