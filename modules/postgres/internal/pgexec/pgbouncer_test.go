//go:build pgbouncer

package pgexec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// startPgBouncer gives all its clients one backend, in transaction mode.
func startPgBouncer(t *testing.T, url string) string {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := free.Addr().(*net.TCPAddr).Port
	_ = free.Close()
	server := connect(t, url).Config()
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	ini := filepath.Join(t.TempDir(), "pgbouncer.ini")
	settings := fmt.Sprintf("[databases]\napp = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n", target, port)
	if os.Getuid() == 0 {
		settings += "user = nobody\n"
	}
	if err := os.WriteFile(ini, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "pgbouncer", ini)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "process up"); {
		if !lines.Scan() {
			t.Fatal("pgbouncer did not start")
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return fmt.Sprintf("postgres://any@127.0.0.1:%d/app?sslmode=disable", port)
}

func TestThroughPgBouncer(t *testing.T) {
	direct := newDatabase(t, `CREATE TABLE t (n int);`+awkwardDefaults)
	url := startPgBouncer(t, direct)
	p := open(t, url)
	checkPinnedSettings(t, p)
	_, err := p.Read(t.Context(), session("a"), statement(`SELECT 1/0`))
	equal(t, sqlState(err), "22012")
	if _, err := p.Write(t.Context(), session("a"), statement(`INSERT INTO t SELECT unnest($1::int[])`, []any{"1", "2"})); err != nil {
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
