package floods

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
	"github.com/prometheus/procfs"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	groups = "sql.write,helpdesk.agent,files.reader"

	schema = `CREATE TABLE notes (id int PRIMARY KEY, body text, seen int NOT NULL DEFAULT 0, part int GENERATED ALWAYS AS (id / 10000) STORED);
		INSERT INTO notes SELECT n, repeat(md5(n::text), 90) FROM generate_series(0, 39999) n`

	policy = `table_access: {default: read, tables: {notes: read_write}}`

	manifest = `module = {id = "files", version = "1.0.0", provider = "mcp", name = "Files"}
upstream = {url = %q}
tool = [{name = "text", group = "files.reader", writes = false}, {name = "objects", group = "files.reader", writes = false}]`
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A site has a SQLite store with the helpdesk, a database and an upstream server.
type site struct {
	binary, dir string
	env         []string
}

func newSite(b *testing.B) *site {
	s := &site{binary: os.Getenv("GATEHOUSE_TEST_BINARY"), dir: b.TempDir()}
	if s.binary == "" {
		s.binary = filepath.Join(s.dir, "gatehouse")
		if out, err := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s", "-o", s.binary, "../..").CombinedOutput(); err != nil {
			b.Fatalf("build the binary: %v\n%s", err, out)
		}
	}
	url := storetest.Database(b)
	conn, err := pgx.Connect(b.Context(), url)
	must(b, err)
	_, err = conn.Exec(b.Context(), schema)
	must(b, err)
	must(b, conn.Close(b.Context()))
	must(b, os.WriteFile(filepath.Join(s.dir, "policy.yaml"), []byte(policy), 0o600))
	must(b, os.WriteFile(filepath.Join(s.dir, "files.toml"), fmt.Appendf(nil, manifest, serveUpstream(b)), 0o600))
	s.env = []string{"GATEHOUSE_SQL_URL=" + url, "GATEHOUSE_POLICY_FILE=policy.yaml", "GATEHOUSE_RATE_PER_MINUTE=1000000"}
	s.run(b, "module", "install", "helpdesk")
	s.run(b, "module", "install", "files.toml")
	s.run(b, "user", "add", "ada", "--groups", groups)
	return s
}

// serveUpstream splices its answers in, so that making them takes no CPU from the gateway.
func serveUpstream(b *testing.B) (url string) {
	results := map[string]string{
		"text":    `{"content":[{"type":"text","text":"` + strings.Repeat("lorem ipsum. ", 300_000) + `"}]}`,
		"objects": `{"content":[],"structuredContent":{"all":[` + strings.Repeat(`{"a":0},`, 487_000) + `{}]}}`,
	}
	tools := mcpserver.NewMCPServer("files", "1")
	for name := range results {
		tools.AddTool(mcp.NewTool(name, mcp.WithDescription("Answers with 3.9 MB.")), nil)
	}
	library := mcpserver.NewStreamableHTTPServer(tools, mcpserver.WithStateLess(true))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the library refuses what is broken
		var call struct {
			ID     json.RawMessage
			Params struct{ Name string }
		}
		if json.Unmarshal(body, &call) != nil || results[call.Params.Name] == "" {
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			library.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, results[call.Params.Name])
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *site) run(b *testing.B, args ...string) {
	b.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %v\n%s", args, err, out)
	}
}

func (s *site) token(b *testing.B) string {
	cmd := s.command("token", "create", "ada", "--scopes", groups, "--label", "flood")
	out, err := cmd.Output()
	must(b, err)
	return strings.TrimSpace(string(out))
}

type server struct {
	url     string
	process procfs.Proc
}

var listening = regexp.MustCompile(`msg=listening addr=(\S+)\s`)

// serve starts a new process, whose peak memory is that of one flood.
func (s *site) serve(b *testing.B) (_ server, stop func()) {
	cmd := s.command("serve", "--addr", "127.0.0.1:0")
	log, err := cmd.StderrPipe()
	must(b, err)
	must(b, cmd.Start())
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait reports one that has died
		if err := cmd.Wait(); err != nil {
			b.Error("the server ended with", err)
		}
	}
	process, err := procfs.NewProc(cmd.Process.Pid)
	must(b, err)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return server{"http://" + match[1], process}, stop
		}
	}
	stop()
	b.Fatal("the server did not start")
	return server{}, nil
}
