package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const noRateLimit = "GATEHOUSE_RATE_PER_MINUTE=1000000"

func TestTwentyKillsUnderLoadLoseNothing(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		l := newLedger(s.with(noRateLimit))
		srv := l.serve()
		a := srv.session(l.token)
		for range 20 {
			failures := l.load(a.on(srv))
			srv.kill()
			for _, r := range failures() {
				if r.err == nil {
					t.Errorf("a write failed before the kill: %d %s", r.status, r.body)
				}
			}
			srv = l.serve()
		}
		l.balance()
	})
}

// A storeFault begins, and returns the function that ends it.
type storeFault func(*server) (end func())

// surviveUnderLoad brings the fault on while writes are under way.
func surviveUnderLoad(s *site, begin storeFault) {
	l := newLedger(s.with(noRateLimit))
	srv := l.serve()
	a := srv.session(l.token)
	failures := l.load(a)
	end := begin(srv)
	// Were these to wait in turn, the last would outlast the test's patience.
	crowd := a.crowd(s.t.Context(), 40, queryRequest(1, addOrder))
	srv.awaitReady(503)
	srv.send("GET /health", "").is(200)
	for _, r := range append(crowd(), failures()...) {
		wantStoreUnavailable(r)
	}
	l.db.wantRows("orders WHERE note = 'new'", 0)
	end()
	l.wantRecovery(a)
}

// surviveAtRest brings the fault on between calls. The next is a credential's
// first, which fails at its rate limit, before it comes to the audit log.
func surviveAtRest(s *site, begin storeFault) {
	l := newLedger(s)
	srv := l.serve()
	a := srv.session(l.token)
	idle := srv.agent(s.token("clerk", ledgerGroups))
	end := begin(srv)
	wantStoreUnavailable(idle.post(initialize(sessionRevision)))
	srv.awaitReady(503)

	// It stays unready with no call to remind it.
	failedTwice := regexp.MustCompile(`(?m)^gatehouse_audit_commit_errors_total ([2-9]|\d\d+)$`)
	eventually(s.t, "the server has tried the store again", func() bool { return failedTwice.MatchString(srv.send("GET /metrics", "").body) })
	srv.send("GET /ready", "").is(503)
	end()
	l.wantRecovery(a)
}

func wantStoreUnavailable(r reply) {
	r.t.Helper()
	wantWords(r.t, r.is(503).json().text("error.message"), "store is unavailable", "try again")
	if r.header.Get("Retry-After") == "" {
		r.t.Error("a 503 has no Retry-After")
	}
}

func (l *ledger) wantRecovery(a agent) {
	l.t.Helper()
	a.server.awaitReady(200)
	content(l.order(a).is(200).json(), false)
	content(l.party(a).is(200).json(), false)
	l.balance()
}

// endCommits lets the commits that are under way end, and keeps new ones from starting until
// release. One that a fault cuts has another answer, and its own tests.
func endCommits(t *testing.T, storeURL string) (release func()) {
	holder, watcher := shop{t, storeURL}.connect(), shop{t, storeURL}.connect()
	_, err := holder.Exec(t.Context(), "BEGIN; LOCK gatehouse.chain")
	must(t, err)
	eventually(t, "the store has answered them", func() (answered bool) {
		must(t, watcher.QueryRow(t.Context(), `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
			AND application_name = 'gatehouse store' AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Lock')`).Scan(&answered))
		return answered
	})
	return func() {
		_, err := holder.Exec(t.Context(), "ROLLBACK")
		must(t, err)
	}
}

func TestTheStoreRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t)
	surviveUnderLoad(newSite(t, "GATEHOUSE_DB="+cluster.URL, "GATEHOUSE_SECRET_KEY="+strings.Repeat("7", 64)), func(*server) func() {
		endCommits(t, cluster.URL)
		cluster.Stop()
		return cluster.Start
	})
}

func TestTheStoresDiskFills(t *testing.T) {
	t.Parallel()
	for name, survive := range map[string]func(*site, storeFault){"under load": surviveUnderLoad, "at rest": surviveAtRest} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachStore(t, func(_ *testing.T, s *site) {
				if s.onSQLite() {
					survive(s, limitFileSize)
				} else {
					survive(s, raiseDiskFull)
				}
			})
		})
	}
}

// limitFileSize fails every write of the server to a file, its log's too.
func limitFileSize(srv *server) (end func()) {
	limit := func(bytes string) {
		out, err := exec.Command("prlimit", fmt.Sprint("--pid=", srv.process.Process.Pid), "--fsize="+bytes+":").CombinedOutput()
		if err != nil {
			srv.t.Fatalf("prlimit, from util-linux: %v: %s", err, out)
		}
	}
	limit("0")
	return func() { limit("unlimited") }
}

// raiseDiskFull stands in for a full disk under Postgres: each write gets its error.
func raiseDiskFull(srv *server) (end func()) {
	conn := shop{srv.t, srv.setting("GATEHOUSE_DB")}.connect()
	run := func(statements string) {
		_, err := conn.Exec(srv.t.Context(), statements)
		must(srv.t, err)
	}
	define := func(body string) {
		run(`CREATE OR REPLACE FUNCTION disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ` + body + `; END'`)
	}
	define("RAISE disk_full")
	for _, table := range []string{"chain", "counters"} {
		run(`CREATE TRIGGER disk BEFORE INSERT OR UPDATE ON gatehouse.` + table + ` EXECUTE FUNCTION disk()`)
	}
	return func() { define("RETURN NULL") }
}

// holdWriteLock keeps a transaction open, in another process than the server.
func holdWriteLock(srv *server) (end func()) {
	other := storetest.Open(srv.t, srv.storeConfig())
	ctx, release := context.WithTimeout(srv.t.Context(), 2*patience)
	held := make(chan struct{})
	var holder sync.WaitGroup
	holder.Go(func() {
		// SQLite's lock is not fair, so under load this can take several tries.
		for ctx.Err() == nil {
			_ = other.Write(ctx, func(*store.Tx) error {
				close(held)
				<-ctx.Done()
				return nil
			})
		}
	})
	select {
	case <-held:
	case <-time.After(patience):
		srv.t.Fatal("gave up waiting for the write lock")
	}
	return func() {
		release()
		holder.Wait()
	}
}

func postgresStoreHangs(t *testing.T) {
	s := newTeamSite(t)
	proxy := newFreezer(t, s.setting("GATEHOUSE_DB"))
	surviveUnderLoad(s.with("GATEHOUSE_DB="+proxy.url), func(*server) func() {
		release := endCommits(t, s.setting("GATEHOUSE_DB"))
		defer release()
		return proxy.freeze(t)
	})
}
