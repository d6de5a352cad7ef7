// Package bouncertest puts PgBouncer in front of a test's database.
package bouncertest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Start returns the URL of a pooler in transaction mode, which stops when the
// test ends. Its clients share the backends, so whatever one of them leaves
// behind, another can see.
func Start(t testing.TB, url string, backends int) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("start PgBouncer (`.ci/need pgbouncer` installs it): %v", err)
		}
	}
	server, err := pgconn.ParseConfig(url)
	check(err)
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	port := free.Addr().(*net.TCPAddr).Port
	check(free.Close())
	settings := fmt.Sprintf("[databases]\napp = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = %d\n", target, port, backends)
	if os.Getuid() == 0 {
		// PgBouncer refuses to stay root.
		settings += "user = nobody\n"
	}
	ini := filepath.Join(t.TempDir(), "pgbouncer.ini")
	check(os.WriteFile(ini, []byte(settings), 0o600))

	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		// Debian leaves it off an ordinary user's PATH.
		program = "/usr/sbin/pgbouncer"
	}
	cmd := exec.CommandContext(t.Context(), program, ini)
	log, err := cmd.StderrPipe()
	check(err)
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed by then
	var said []string
	for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "process up"); said = append(said, lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("PgBouncer did not start:\n%s", strings.Join(said, "\n"))
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return fmt.Sprintf("postgres://any@127.0.0.1:%d/app?sslmode=disable", port)
}
