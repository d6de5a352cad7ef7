package store_test

import (
	"crypto/rand"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// appendBulk adds about 8 MB that don't compress, and returns the rows.
func appendBulk(t *testing.T, s *store.Store) []*store.Event {
	t.Helper()
	events, noise := make([]*store.Event, 1500), make([]byte, 4000)
	for i := range events {
		_, _ = rand.Read(noise) // never fails
		events[i] = store.NewEvent(store.Attempted, "ann", map[string]any{"noise": noise})
	}
	must(t, record(t, s, events...))
	return events
}

func storeBytes(t *testing.T, s *store.Store, cfg store.Config) (size int64) {
	t.Helper()
	path, isFile := strings.CutPrefix(cfg.URL, "sqlite://")
	if !isFile {
		must(t, s.QueryRow(t.Context(), `SELECT pg_total_relation_size('audit')`).Scan(&size))
		return size
	}
	for _, file := range []string{path, path + "-wal"} {
		info, err := os.Stat(file)
		must(t, err)
		size += info.Size()
	}
	return size
}

func wantShrinking(t *testing.T, s *store.Store, cfg store.Config, events []*store.Event) {
	t.Helper()
	const kept = 50
	before := storeBytes(t, s, cfg)
	note := store.NewEvent(store.Security, "", map[string]string{"action": "audit_deleted"})
	if deleted, err := s.DeleteEventsOnRecord(t.Context(), events[len(events)-1-kept].ID, note); err != nil || int(deleted) != len(events)-kept {
		t.Fatalf("deleted %d, %v", deleted, err)
	}
	if after := storeBytes(t, s, cfg); after > 1<<20 || before < 8<<20 {
		t.Errorf("the store went from %d to %d bytes", before, after)
	}
	wantSound(t, s, kept+1)
}

func TestALargeDeletionGivesItsRoomBack(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		wantShrinking(t, s, cfg, appendBulk(t, s))
	})
}

func TestAStoreOfAnEarlierReleaseShrinksToo(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "g.db")
	cfg := store.Config{URL: "sqlite://" + path}
	s := storetest.Open(t, cfg)
	makeOld := func() {
		db, err := sql.Open("sqlite3", path)
		must(t, err)
		_, err = db.ExecContext(t.Context(), `PRAGMA auto_vacuum = NONE; VACUUM`)
		must(t, err)
		must(t, db.Close())
	}
	wantMode := func(want string) {
		t.Helper()
		if got := texts(t, s, `SELECT auto_vacuum FROM pragma_page_count, pragma_auto_vacuum`); got[0] != want {
			t.Fatalf("auto_vacuum is %s, want %s", got[0], want)
		}
	}
	wantMode("2")
	makeOld()
	events := appendBulk(t, s)
	wantMode("0")
	wantShrinking(t, s, cfg, events)
	wantMode("2")

	makeOld()
	wantMode("0")
	wantSound(t, storetest.Open(t, cfg), 51)
	wantMode("2")
}

// Until the trigger goes, Postgres takes no new row in any of these tables.
func TestAFullPostgresStoreOwesItsRecords(t *testing.T) {
	t.Parallel()
	cfg, ctx := store.Config{URL: storetest.Database(t), SecretKey: strings.Repeat("7", 64)}, t.Context()
	s := storetest.Open(t, cfg)
	call := store.NewEvent(store.Decided, "ann", struct{}{})
	call.Credential = "token"
	must(t, record(t, s, call))
	ids := appendEvents(t, s, 3)
	must(t, s.ExpireEvents(ctx, 0))
	exec(t, s, `DELETE FROM audit WHERE id = $1`, ids[0])
	exec(t, s, `INSERT INTO audit_cursor VALUES (1, '0', '', 0)`)
	exec(t, s, `CREATE FUNCTION disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`)
	for _, table := range []string{"audit", "settings", "deleted_callers"} {
		exec(t, s, `CREATE TRIGGER disk BEFORE INSERT ON `+table+` EXECUTE FUNCTION disk()`)
	}

	wantReserve := func(want string) {
		t.Helper()
		if got := texts(t, s, `SELECT count(*) FROM pg_class WHERE relname = 'disk_reserve' AND pg_relation_size(oid) > 1e6`); got[0] != want {
			t.Errorf("there are %s reserves, want %s", got[0], want)
		}
	}
	wantReserve("1")

	must(t, s.DropExportCursor(ctx, "tester"))
	note := store.NewEvent(store.Security, "", map[string]string{"action": "audit_deleted"})
	if deleted, err := s.DeleteEventsOnRecord(ctx, ids[1], note); err != nil || deleted != 2 {
		t.Fatalf("deleted %d, %v", deleted, err)
	}
	wantError(t, s.ExpireEvents(ctx, 0), "53100")
	wantSound(t, s, 1)
	wantReserve("0")

	exec(t, s, `DROP FUNCTION disk CASCADE`)
	replica := storetest.Open(t, cfg)
	must(t, replica.ExpireEvents(ctx, 0))
	must(t, s.ExpireEvents(ctx, 0))
	wantSound(t, s, 4)
	wantReserve("1")
	rows := texts(t, s, `SELECT payload FROM audit ORDER BY seq`)[1:]
	for i, action := range []string{"audit_cursor_dropped", "audit_deleted", "broken_chain_deleted"} {
		if !strings.Contains(rows[i], action) {
			t.Errorf("the row %s is no %s", rows[i], action)
		}
	}
	if got := texts(t, s, `SELECT user_name FROM deleted_callers`); len(got) != 1 || got[0] != "ann" {
		t.Errorf("the deleted callers are %q", got)
	}
}
