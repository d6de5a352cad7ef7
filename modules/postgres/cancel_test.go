package postgres

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	neturl "net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// The database's timeouts outlast the test, so only a cancellation ends a wait.
const (
	slowPolicy = "table_access: {default: read_write}\nlimits: {statement_timeout_ms: 3600000, lock_timeout_ms: 3600000}"

	slowSchema = `CREATE TABLE t (id serial, n int); CREATE TABLE kept AS SELECT 1 AS n; CREATE TABLE late (n int);
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()`

	slowRead = "SELECT pg_sleep(3600)"

	sleepers = "(SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep')"
)

// A watchedContext tells when a call first gets ready to wait on it.
type watchedContext struct {
	context.Context
	watched func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.watched()
	return c.Context.Done()
}

// A backgroundCall is a statement whose Run has begun.
type backgroundCall struct {
	cancel  context.CancelCauseFunc
	waiting chan struct{}
	ended   chan error
}

func prepareAs(t *testing.T, p *Provider, credential, sql string) tool.Step {
	t.Helper()
	c := writer()
	c.Credential = credential
	step, err := prepare(t, find(t, p, c, "query"), c, encode(t, map[string]string{"sql": sql, "intent": "test"}))
	if err != nil || step.Denial != nil {
		t.Fatalf("%s: %v %v", sql, err, step.Denial)
	}
	return step
}

func runInBackground(t *testing.T, step tool.Step) backgroundCall {
	ctx, cancel := context.WithCancelCause(t.Context())
	c := backgroundCall{cancel, make(chan struct{}), make(chan error, 1)}
	go func() {
		_, err := step.Run(watchedContext{ctx, sync.OnceFunc(func() { close(c.waiting) })}, tool.Scope{})
		c.ended <- err
	}()
	return c
}

// stop cancels with a cause, as the gateway does when a credential ends.
func (c backgroundCall) stop(t *testing.T) {
	t.Helper()
	c.cancel(errors.New("the credential has ended"))
	if err := <-c.ended; classOf(err) != tool.ClassCancelled || !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
}

// await returns once a condition in SQL holds.
func await(t *testing.T, conn *pgx.Conn, condition string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for holds := false; !holds; {
		if err := conn.QueryRow(ctx, "SELECT "+condition).Scan(&holds); err != nil {
			t.Fatalf("waiting for %s: %v", condition, err)
		}
	}
}

func expectTrue(t *testing.T, conn *pgx.Conn, condition string) {
	t.Helper()
	var holds bool
	if err := conn.QueryRow(t.Context(), "SELECT "+condition).Scan(&holds); err != nil || !holds {
		t.Errorf("not %s: %v", condition, err)
	}
}

// awaitQueued returns once a client of PgBouncer waits for a backend.
func awaitQueued(t *testing.T, pooled string) {
	t.Helper()
	console := connectPlainly(t, strings.Replace(pooled, "/app?", "/pgbouncer?", 1)).PgConn()
	for {
		results, err := console.Exec(t.Context(), "SHOW CLIENTS").ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		state := slices.IndexFunc(results[0].FieldDescriptions, func(f pgconn.FieldDescription) bool { return f.Name == "state" })
		if slices.ContainsFunc(results[0].Rows, func(row [][]byte) bool { return string(row[state]) == "waiting" }) {
			return
		}
	}
}

func TestACancelledCallThatWaitsNeverStarts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, option, credential string
		pooled                   bool
	}{
		{name: "for its credential's share", option: "pool_max_conns=2", credential: "first"},
		{name: "for the pool", option: "pool_max_conns=1", credential: "second"},
		{name: "in PgBouncer", option: "pgbouncer=true", credential: "second", pooled: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			url := execute(t, storetest.Database(t), slowSchema)
			observer := connectPlainly(t, url)
			if c.pooled {
				url = bouncertest.Start(t, url, 1)
			}
			p := start(t, newStore(t), Config{URL: withQuery(url, c.option), PolicyFile: policyFile(t, slowPolicy)})
			for _, sql := range []string{"INSERT INTO t (n) VALUES (1)", slowRead, slowRead + " /*" + strings.Repeat(" long", 4000) + "*/"} {
				step := prepareAs(t, p, c.credential, sql)
				first := runInBackground(t, prepareAs(t, p, "first", slowRead))
				await(t, observer, sleepers+" = 1")
				second := runInBackground(t, step)
				if <-second.waiting; c.pooled {
					awaitQueued(t, url)
				}
				second.stop(t)
				first.stop(t)

				// This call is behind the cancelled one in every queue.
				has(t, query(t, p, writer(), "TABLE t").body, `"rowCount":0`)
				expectTrue(t, observer, sleepers+" = 0 AND NOT is_called FROM t_id_seq")
			}
		})
	}
}

func TestCancellingStopsARunningStatement(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "pooled"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			url := execute(t, storetest.Database(t), slowSchema)
			observer := connectPlainly(t, url)
			if route == "pooled" {
				url = bouncertest.Start(t, url, 1)
			}
			p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, slowPolicy)})
			for _, sql := range []string{
				slowRead,
				"UPDATE kept SET n = 2 WHERE n = 1 RETURNING pg_sleep(3600)",
				"INSERT INTO late VALUES (1)", // sleeps in COMMIT
			} {
				running := runInBackground(t, prepareAs(t, p, "agent", sql))
				await(t, observer, sleepers+" = 1")
				running.stop(t)
				expectTrue(t, observer, sleepers+" = 0")
				await(t, observer, "NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND backend_xid IS NOT NULL)")
				expectTrue(t, observer, "n = 1 AND NOT EXISTS (TABLE late) FROM kept")
				has(t, query(t, p, writer(), "TABLE kept").body, `"n":1`)
			}
		})
	}
}

// loseCommitAnswers returns a URL that leads through a proxy. Once Postgres has
// answered a COMMIT, the proxy calls committed and hangs up instead of passing that on.
func loseCommitAnswers(t *testing.T, url string, committed func()) string {
	t.Helper()
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial(network, address)
			if err != nil {
				_ = client.Close()
				continue
			}
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			go func() {
				defer func() { _ = client.Close() }()
				for answers := make([]byte, 1<<16); ; {
					n, err := server.Read(answers)
					if bytes.Contains(answers[:n], []byte("COMMIT\x00")) {
						committed()
						return
					}
					if _, lost := client.Write(answers[:n]); err != nil || lost != nil {
						return
					}
				}
			}()
		}
	}()
	proxied := neturl.URL{
		Scheme: "postgres", User: neturl.UserPassword(config.User, config.Password), Host: listener.Addr().String(),
		Path: config.Database, RawQuery: "sslmode=disable",
	}
	return proxied.String()
}

func TestAWriteWhoseCommitIsNotAnsweredIsUncertain(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "pooled", "direct and cancelled", "pooled and cancelled"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			direct := execute(t, storetest.Database(t), slowSchema)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			url := loseCommitAnswers(t, direct, func() {
				if strings.HasSuffix(route, "cancelled") {
					cancel()
				}
			})
			if strings.HasPrefix(route, "pooled") {
				url = bouncertest.Start(t, url, 1)
			}
			p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, slowPolicy)})
			if _, err := prepareStep(t, p, "INSERT INTO t (n) VALUES (1)").Run(ctx, tool.Scope{}); classOf(err) != tool.ClassUncertain {
				t.Errorf("got %s: %v", classOf(err), err)
			}
			expectTrue(t, connectPlainly(t, direct), "count(*) = 1 FROM t")
		})
	}
}

// A pooler may answer for a server that it has lost, and keep its client. A
// trigger stands in for one here.
func TestAnErrorAtCommitIsUncertainOnlyIfItSaysSo(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE t (state text);
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE USING errcode = NEW.state; END';
		CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()`)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, slowPolicy)})
	for state, want := range map[string]string{"08006": tool.ClassUncertain, "40003": tool.ClassUncertain, "23514": "23514", "40001": "40001"} {
		if _, err := prepareStep(t, p, "INSERT INTO t VALUES ($1)", state).Run(t.Context(), tool.Scope{}); classOf(err) != want {
			t.Errorf("%s: got %s, want %s", state, classOf(err), want)
		}
	}
}
