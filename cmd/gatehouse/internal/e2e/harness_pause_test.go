package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A stop is a row change at which a trigger keeps a transaction from going on.
type stop struct {
	event, table, when string

	// atCommit stops it inside its COMMIT. Only Postgres can.
	atCommit bool
}

// A pause is a stop that is in place.
type pause struct {
	// reached reports whether a transaction is at the stop.
	reached func() bool

	// lift removes the stop, and returns once that transaction has ended.
	lift func()
}

// pausePostgres makes the trigger wait for a lock that the test holds.
func pausePostgres(t *testing.T, url string, at stop) pause {
	t.Helper()
	conn := shop{t, url}.connect()
	exec := func(statements string) {
		t.Helper()
		_, err := conn.Exec(t.Context(), statements)
		must(t, err)
	}
	wait := "PERFORM pg_advisory_xact_lock(7, 7)"
	if at.atCommit {
		// COMMIT runs the query of such a cursor. A deferred trigger won't do, as capture fires it sooner.
		wait = "EXECUTE format('DECLARE %I CURSOR WITH HOLD FOR SELECT pg_advisory_xact_lock(7, 7)', gen_random_uuid())"
	}
	exec(fmt.Sprintf(`SET search_path = public, gatehouse;
		CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s; RETURN NULL; END$$;
		CREATE TRIGGER pause AFTER %s ON %s FOR EACH ROW WHEN (%s) EXECUTE FUNCTION pause();
		SELECT pg_advisory_lock(7, 7)`, wait, at.event, at.table, at.when))
	return pause{
		reached: func() (waits bool) {
			must(t, conn.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
				WHERE datname = current_database() AND locktype = 'advisory' AND classid = 7 AND objid = 7 AND NOT granted)`).Scan(&waits))
			return waits
		},
		// Dropping the trigger waits for every transaction that wrote to its table.
		lift: func() { exec(`SELECT pg_advisory_unlock(7, 7); DROP FUNCTION pause CASCADE`) },
	}
}

// pauseSQLite has no lock to wait for. Its trigger writes more than the page
// cache holds, which shows in the size of the log, and then counts for minutes.
func (s *site) pauseSQLite(at stop) pause {
	s.t.Helper()
	logSize := func() int64 {
		info, err := os.Stat(strings.TrimPrefix(s.setting("GATEHOUSE_DB"), "sqlite://") + "-wal")
		must(s.t, err)
		return info.Size()
	}
	const mib = 1 << 20
	s.tamper(`CREATE TABLE ballast (bytes BLOB)`)
	before := logSize()
	s.tamper(fmt.Sprintf(`CREATE TRIGGER pause AFTER %s ON %s WHEN %s BEGIN
		INSERT INTO ballast VALUES (zeroblob(%d));
		SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e9) SELECT i FROM n);
		END`, at.event, at.table, at.when, before+4*mib))
	return pause{
		reached: func() bool { return logSize() > before+mib },
		lift:    func() { s.tamper(`DROP TRIGGER pause; DROP TABLE ballast`) },
	}
}

func (s *site) onSQLite() bool { return strings.HasPrefix(s.setting("GATEHOUSE_DB"), "sqlite://") }

func (s *site) pauseStore(at stop) pause {
	s.t.Helper()
	if s.onSQLite() {
		return s.pauseSQLite(at)
	}
	return pausePostgres(s.t, s.setting("GATEHOUSE_DB"), at)
}
