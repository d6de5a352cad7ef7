package pgexec

import (
	"context"
	"errors"
	"testing"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
)

func TestThroughPgBouncer(t *testing.T) {
	direct := newDatabase(t, `CREATE TABLE t (n int);`+awkwardDefaults)
	url := bouncertest.Start(t, direct, 1)
	p := open(t, url)
	checkPinnedSettings(t, p)
	_, err := p.Read(t.Context(), session("a"), statement(`SELECT 1/0`))
	equal(t, sqlState(err), "22012")
	if _, err := write(t, p, statement(`INSERT INTO t SELECT unnest($1::int[])`, []any{"1", "2"})); err != nil {
		t.Fatal(err)
	}
	equal(t, mustRead(t, p, `SELECT t FROM t`), `[{"t":{"n":1}},{"t":{"n":2}}]`)

	other := connect(t, url).PgConn()
	seen := other.ExecParams(t.Context(), `SELECT concat_ws(' ', current_setting('search_path'), current_setting('statement_timeout'), current_setting('bytea_output'))`, nil, nil, nil, nil).Read()
	if seen.Err != nil {
		t.Fatal(seen.Err)
	}
	equal(t, string(seen.Rows[0][0]), "information_schema 0 escape")

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := p.Read(ctx, session("a"), statement(`SELECT pg_sleep(60)`))
		done <- err
	}()
	awaitSleepers(t, direct, 1)
	cancel()
	equal(t, errors.Is(<-done, context.Canceled), true)
	awaitSleepers(t, direct, 0)

	mustRead(t, p, `SELECT generate_series(1, 1e12::int8)`)
	checkPinnedSettings(t, p)
}
