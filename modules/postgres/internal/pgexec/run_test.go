package pgexec

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func newDatabase(t testing.TB, setUp string) string {
	t.Helper()
	url := storetest.Database(t)
	execute(t, url, setUp)
	return url
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	c, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

func execute(t testing.TB, url, sql string) {
	t.Helper()
	if _, err := connect(t, url).Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func withOption(url, option string) string {
	if strings.Contains(url, "?") {
		return url + "&" + option
	}
	return url + "?" + option
}

func open(t testing.TB, url string) *Pool {
	t.Helper()
	p, err := Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func session(owner string) Session {
	return Session{Owner: owner, Settings: Settings{SearchPath: "public", StatementTimeout: time.Minute, LockTimeout: time.Minute}}
}

func statement(sql string, params ...any) Statement {
	return Statement{SQL: sql, Params: params, MaxRows: 1000, MaxBytes: 100_000}
}

func mustRead(t testing.TB, p *Pool, sql string, params ...any) string {
	t.Helper()
	result, err := p.Read(t.Context(), session("a"), statement(sql, params...))
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return string(result.Rows)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func sqlState(err error) string {
	if e, ok := errors.AsType[*ServerError](err); ok {
		return e.SQLState
	}
	return ""
}

// awaitSleepers returns once exactly n statements are in pg_sleep.
func awaitSleepers(t *testing.T, url string, n int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	c := connect(t, url)
	for got := -1; got != n; {
		err := c.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`).Scan(&got)
		if err != nil {
			t.Fatalf("%d statements sleep, not %d: %v", got, n, err)
		}
	}
}

func TestCaps(t *testing.T) {
	p := open(t, newDatabase(t, ""))
	for _, c := range []struct {
		sql       string
		rows      int64
		truncated bool
	}{
		{`SELECT generate_series(1, 1000)`, 1000, false},
		{`SELECT generate_series(1, 1001)`, 1000, true},
		{`SELECT generate_series(1, 1e12::int8)`, 1000, true},
		{`SELECT repeat('x', 99990) v`, 1, false},
		{`SELECT repeat('x', 99991) v`, 0, true},
		{`SELECT repeat('x', 30000) FROM generate_series(1, 9)`, 3, true},
		{`SELECT repeat('x', n) FROM unnest('{1,30000000,1}'::int[]) n`, 1, true},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result, err := p.Read(t.Context(), session("a"), statement(c.sql))
		runtime.ReadMemStats(&after)
		if err != nil || result.Returned != c.rows || result.Truncated != c.truncated || len(result.Rows) > 100_000 {
			t.Errorf("%s: %d rows, %d bytes, truncated %t, %v", c.sql, result.Returned, len(result.Rows), result.Truncated, err)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
			t.Errorf("%s: allocated %d bytes", c.sql, used)
		}
	}
}

func TestAWriteCountsRowsThatWereCut(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE TABLE t (n int)`))
	result, err := write(t, p, statement(`INSERT INTO t SELECT generate_series(1, 5000) RETURNING repeat('x', CASE n WHEN 3 THEN 5000000 ELSE 1 END)`))
	if err != nil || result.Affected != 5000 || result.Returned != 2 || !result.Truncated {
		t.Fatalf("%+v, %v", result, err)
	}
	equal(t, mustRead(t, p, `SELECT count(*) FROM t`), `[{"count":5000}]`)
}

func TestAnErrorLeavesTheConnectionClean(t *testing.T) {
	p := open(t, withOption(newDatabase(t, `CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)`), "pool_max_conns=1"))
	backend := mustRead(t, p, `SELECT pg_backend_pid()`)
	hurried := session("a")
	hurried.Settings.StatementTimeout = 100 * time.Millisecond
	writeOne := func(_ context.Context, _ Session, st Statement) (Result, error) { return write(t, p, st) }
	for _, c := range []struct {
		run        func(context.Context, Session, Statement) (Result, error)
		session    Session
		sql, state string
	}{
		{p.Read, session("a"), `SELECT 1/0`, "22012"},
		{p.Read, session("a"), `SELECT $1::int`, "08P01"},
		{p.Read, session("a"), `SELECT repeat('é', 1000000)::int`, "22P02"},
		{p.Read, session("a"), `INSERT INTO t VALUES (1)`, "25006"},
		{p.Read, hurried, `SELECT pg_sleep(60)`, "57014"},
		{writeOne, session("a"), `INSERT INTO t VALUES (1), (1)`, "23505"},
		{writeOne, session("a"), `INSERT INTO t SELECT 1/n FROM generate_series(-1, 0) n`, "22012"},
	} {
		_, err := c.run(t.Context(), c.session, statement(c.sql))
		if sqlState(err) != c.state || len(err.Error()) > 3000 {
			t.Errorf("%s: %.200v", c.sql, err)
		}
		equal(t, mustRead(t, p, `SELECT pg_backend_pid() WHERE NOT EXISTS (TABLE t)`), backend)
	}
}

func TestALargeStatementWithManyNotices(t *testing.T) {
	p := open(t, newDatabase(t, ""))
	sql := `SELECT length($1) n WHERE 1 IN (` + strings.Repeat("(SELECT 1 "+strings.Repeat("a", 70)+"),", 500) + `1)`
	equal(t, mustRead(t, p, sql, strings.Repeat("x", 900_000)), `[{"n":900000}]`)
}

func TestSlowStatementsLeaveRoomAndCanBeCancelled(t *testing.T) {
	url := newDatabase(t, "")
	p := open(t, withOption(url, "pool_max_conns=4"))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for range 8 {
		running.Go(func() {
			if _, err := p.Read(ctx, session("slow"), statement(`SELECT pg_sleep(60)`)); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
	awaitSleepers(t, url, 3)
	equal(t, mustRead(t, p, `SELECT 1 n`), `[{"n":1}]`)
	cancel()
	running.Wait()
	awaitSleepers(t, url, 0)
	equal(t, len(p.limits.owners), 0)
}

func TestManyFastClientsOfOneOwnerAreServed(t *testing.T) {
	p := open(t, withOption(newDatabase(t, ""), "pool_max_conns=4"))
	var running sync.WaitGroup
	for i := range 16 {
		running.Go(func() {
			for range 20 {
				want := strings.Repeat("x", i)
				result, err := p.Read(t.Context(), session("a"), statement(`SELECT $1 v`, want))
				if err != nil || string(result.Rows) != `[{"v":"`+want+`"}]` {
					t.Errorf("%s, %v", result.Rows, err)
				}
			}
		})
	}
	running.Wait()
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE SEQUENCE tries; CREATE TABLE t (n int);
		CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';
		CREATE CONSTRAINT TRIGGER die AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()`))
	_, err := write(t, p, statement(`SELECT nextval('tries'), pg_terminate_backend(pg_backend_pid()), pg_sleep(60)`))
	if _, lost := errors.AsType[*ConnectionError](err); !lost {
		t.Errorf("lost in the statement: %v", err)
	}
	if _, err = write(t, p, statement(`INSERT INTO t VALUES (nextval('tries'))`)); !errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("lost in COMMIT: %v", err)
	}
	equal(t, mustRead(t, p, `SELECT last_value FROM tries`), `[{"last_value":2}]`)
}

// BenchmarkPointRead shows what the transaction and its settings cost, against
// the statement alone.
func BenchmarkPointRead(b *testing.B) {
	const sql = `SELECT id, name FROM t WHERE id = 500`
	url := withOption(newDatabase(b, `CREATE TABLE t AS SELECT id, md5(id::text) AS name FROM generate_series(1, 1000) id; ALTER TABLE t ADD PRIMARY KEY (id); ANALYZE t`), "pool_max_conns=1")
	p := open(b, url)
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			err := p.use(b.Context(), session("a"), func(c *conn) error {
				r := new(reply)
				r.reset(statement(sql), true)
				c.queueInto(r, sql)
				return c.exchange(r)
			})
			if err != nil {
				b.Fatal(err)
			}
		}
	})
	read := func(b *testing.B) {
		for b.Loop() {
			if _, err := p.Read(b.Context(), session("a"), statement(sql)); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.Run("direct", read)
	actAsIfPooled(b, p)
	b.Run("pooled", read)
}

func write(t *testing.T, p *Pool, st Statement) (result Result, err error) {
	err = p.Write(t.Context(), session("a"), func(tx *Tx) (err error) {
		result, err = tx.Run(st, Check{})
		return err
	})
	return result, err
}

func TestOurOwnColumnComesFromTheRowsPastTheCaps(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE TABLE t (n int)`))
	for returning, want := range map[string]string{"": "[]", ", n, NULL AS none": `[{"n":1,"none":null},{"n":2,"none":null}]`} {
		st := statement(`INSERT INTO t SELECT generate_series(1, 4) RETURNING ROW(n)::text` + returning)
		st.MaxRows, st.LeadsWithOwn = 2, true
		result, err := write(t, p, st)
		if err != nil || string(result.Rows) != want || strings.Join(result.Leading, "") != "(1)(2)(3)(4)" || result.Truncated != (returning != "") {
			t.Errorf("%q: %s, %v, %v", returning, result.Rows, result, err)
		}
	}
}
