package policydiff

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestACallThatTheLogHasCutIsSkipped(t *testing.T) {
	log := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db")})
	err := log.Write(t.Context(), func(tx *store.Tx) error {
		for _, payload := range []string{`{"sql_raw":"SELECT 1"}`, `{"sql_raw":"SELECT 2","_cut":{"sql_raw":{"bytes":5000}}}`} {
			tx.Audit(&store.Event{Type: store.Attempted, Tool: "query", User: "ann", Database: "main", Payload: []byte(payload)})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	var calls []call
	for c, err := range callsSince(t.Context(), log, time.Time{}) {
		if calls = append(calls, c); err != nil {
			t.Fatal(err)
		}
	}
	if len(calls) != 2 || len(calls[1].statements) != 1 {
		t.Fatalf("got %+v", calls)
	}
	var report Report
	r := newReplay(&report, []pair{{after: &Database{Name: "main"}}}, []sender{{Who: Who{User: "ann"}}}, "")
	if r.add(calls[0]); report.Skipped != 1 || report.Replayed != 0 {
		t.Errorf("got %+v", report)
	}
}
