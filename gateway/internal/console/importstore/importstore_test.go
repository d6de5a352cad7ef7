package importstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var clock storetest.Clock
		cfg.Now = clock.Now
		ctx, im := t.Context(), Imports{storetest.Open(t, cfg), "ada", "party"}
		_, err := im.Store.Exec(ctx, `INSERT INTO users (name, group_names, password_hash, state, created_at) VALUES ('ada', '', '', 'active', 0)`)
		must(t, err)
		for _, id := range []string{"old", "new", "new"} {
			must(t, im.KeepFailure(ctx, id, records.FailedRows{Count: 1, CSV: []byte("name")}))
			clock.Advance(failureLifetime/3 + time.Hour)
		}
		must(t, Sweep(ctx, im.Store))
		var left string
		must(t, im.Store.QueryRow(ctx, `SELECT max(id) FROM import_failures`).Scan(&left))
		if left != "new" {
			t.Errorf("the sweep left %q", left)
		}

		for _, n := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 5} {
			must(t, im.Remember(ctx, records.Mapping{Columns: []records.Binding{{Header: fmt.Sprint(n)}}}))
		}
		all, err := im.Mappings(ctx)
		must(t, err)
		var headers string
		for _, m := range all {
			headers += " " + m.Columns[0].Header
		}
		if headers != " 5 10 9 8 7 6 4 3 2 1" {
			t.Errorf("the mappings are those of%s", headers)
		}
	})
}
