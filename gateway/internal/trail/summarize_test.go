package trail

import (
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/store"
)

// Stores hold summaries that earlier versions wrote, so a change of form needs a
// migration that empties them.
func TestTheSummaryKeepsItsStoredForm(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		event := func(eventType store.EventType, call string, payload map[string]any) *store.Event {
			e := store.NewEvent(eventType, "ada", payload)
			e.QueryID, e.Credential, e.Tool = call, "token", "query"
			return e
		}
		f.write(
			event(store.Attempted, "first", nil),
			event(store.Decided, "first", map[string]any{"decision": Held, "tables_touched": []string{"b", "", "a", "b"}}),
			store.NewEvent(store.Security, "bob", struct{}{}),
		)
		f.catchUp()
		denied := map[string]any{"decision": Denied}
		f.write(
			event(store.Approval, "first", map[string]any{"by": "bob"}),
			event(store.Executed, "first", nil),
			event(store.Attempted, "second", nil),
			event(store.Decided, "second", denied),
			event(store.Attempted, "third", nil),
			event(store.Decided, "third", denied),
		)
		f.catchUp()

		want := func(query string, want ...string) {
			t.Helper()
			got, err := store.Collect(t.Context(), f.store, scanOne[string], query)
			slices.Sort(got)
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s\ngot %q, %v\nwant %q", query, got, err, want)
			}
		}
		const hoursOff = `(hour - (SELECT min(ts) FROM audit) / 3600000)`
		want(`SELECT block || ' ' || last_seq || ' ' || calls || ' ' || denials || ' ' || `+hoursOff+` FROM audit_blocks`,
			"1 3 1 0 0", "4 9 2 2 0")
		want(`SELECT block || ' ' || seq || ' ' || query_id FROM audit_strays`,
			"4 4 first", "4 5 first")
		want(`SELECT block || ' ' || kind || ' ' || user_name || ' ' || credential_id || ' ' || tool || ' ' || `+hoursOff+` || ' ' || table_name FROM audit_groups`,
			"1 HOLD ada token query 0 ", "1 HOLD ada token query 0 a", "1 HOLD ada token query 0 b", "1 SECURITY bob   0 ",
			"4 APPROVAL ada token query 0 ", "4 DECIDER bob token query 0 ", "4 DENY ada token query 0 ")
		want(`SELECT members FROM audit_groups WHERE kind = 'DENY'`, "\x03\x05")
	})
}
