package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const (
	smallDisk = 2 << 20
	lastID    = "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"
)

// limitDisk lets a SQLite store's files, or a Postgres store's audit rows, grow to smallDisk.
func limitDisk(srv *server) {
	if srv.onSQLite() {
		setFileLimit(srv, smallDisk)
		return
	}
	// As on a real disk, a row's room comes back only once its deletion has committed.
	_, err := shop{srv.t, srv.setting("GATEHOUSE_DB")}.connect().Exec(srv.t.Context(), fmt.Sprintf(`
		CREATE FUNCTION disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
			IF TG_OP = ''DELETE'' THEN
				PERFORM set_config(''disk.deleting'', ''yes'', true);
			ELSIF current_setting(''disk.deleting'', true) = ''yes'' OR (SELECT sum(octet_length(payload)) FROM gatehouse.audit) > %d THEN
				RAISE disk_full;
			END IF;
			RETURN NULL;
		END';
		CREATE TRIGGER disk BEFORE INSERT OR DELETE ON gatehouse.audit EXECUTE FUNCTION disk()`, smallDisk))
	must(srv.t, err)
}

func setFileLimit(srv *server, bytes int64) {
	out, err := exec.Command("prlimit", fmt.Sprint("--pid=", srv.process.Process.Pid), fmt.Sprintf("--fsize=%d:", bytes)).CombinedOutput()
	if err != nil {
		srv.t.Fatalf("prlimit, from util-linux: %v: %s", err, out)
	}
}

// bulkyRead adds about size bytes to the audit log.
func bulkyRead(a agent, size int) reply {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return a.post(queryRequest(1, "SELECT 1 FROM orders WHERE note = '"+text.String()+"'"))
}

// fillDisk calls until not even a small call runs.
func fillDisk(a agent) {
	t := a.server.t
	t.Helper()
	for _, size := range []int{50_000, 2_000} {
		r := bulkyRead(a, size)
		for calls := 0; r.ran(); calls++ {
			if calls > 500 {
				t.Fatal("the disk does not fill")
			}
			r = bulkyRead(a, size)
		}
		wantStoreUnavailable(r)
	}
}

// wantMended deletes the whole log.
func (l *ledger) wantMended(a agent) {
	l.t.Helper()
	srv := a.server
	if answer := srv.send("DELETE /audit/before/"+lastID, "", bearer(indexerToken)).is(200).json(); answer.text("deleted") == "0" {
		l.t.Fatalf("nothing was deleted: %s", answer)
	}
	if l.onSQLite() {
		if size := l.fileSize("") + l.fileSize("-wal"); size > smallDisk/2 {
			l.t.Errorf("the store still has %d bytes", size)
		}
	}
	content(bulkyRead(a, 100_000).is(200).json(), false)
	srv.awaitReady(200)
	srv.auditLog().find("payload.action", "audit_deleted").want("payload.by", "(collector)")
	l.run("audit", "verify")
}

func (s *site) fileSize(suffix string) int64 {
	info, err := os.Stat(strings.TrimPrefix(s.setting("GATEHOUSE_DB"), "sqlite://") + suffix)
	must(s.t, err)
	return info.Size()
}

func TestADeletionMendsAFullDisk(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		l := newLedger(s.with(noRateLimit))
		srv := l.serve()
		a := srv.session(l.token)
		limitDisk(srv)
		for range 2 {
			fillDisk(a)
			l.wantMended(a)
		}
	})
}

// No checkpoint can succeed then, until the deletion has moved pages down.
func TestADeletionMendsAStoreThatHasOutgrownItsFile(t *testing.T) {
	t.Parallel()
	l := newLedger(keyedSite(t).with(noRateLimit))
	srv := l.serve()
	a := srv.session(l.token)
	for l.fileSize("") < 6<<20 {
		content(bulkyRead(a, 200_000).is(200).json(), false)
	}
	for range 4 {
		content(bulkyRead(a, 200_000).is(200).json(), false)
	}
	setFileLimit(srv, l.fileSize(""))
	wantStoreUnavailable(bulkyRead(a, 10))
	l.wantMended(a)
}
