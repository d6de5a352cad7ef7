package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	binaryVariable = "GATEHOUSE_TEST_BINARY"
	version        = "0.0.0-e2e"
	indexerToken   = "indexer-token-for-these-tests-only"

	// fileLimitVariable is the most bytes that a site's processes may write to one file.
	fileLimitVariable = "TEST_FILE_LIMIT"

	// patience only turns a hang into a failure. No test depends on a speed.
	patience = time.Minute
)

// TestMain builds the binary, unless GATEHOUSE_TEST_BINARY names one.
func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		dir, err := os.MkdirTemp("", "gatehouse-e2e-")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		binary := filepath.Join(dir, "gatehouse")
		if out, err := exec.Command("go", "build", "-ldflags=-s -X main.version="+version, "-o", binary, "../..").CombinedOutput(); err != nil {
			panic(fmt.Sprintf("build the binary: %v\n%s", err, out))
		}
		if err := os.Setenv(binaryVariable, binary); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls for a state of another process that sends no signal.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick, end := time.Tick(5*time.Millisecond), time.After(patience)
	for !holds() {
		select {
		case <-tick:
		case <-end:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A site is one installation. Its processes see none of the test's environment.
type site struct {
	t   *testing.T
	dir string
	env []string
}

// newSite has the default store, and the given NAME=value settings.
func newSite(t *testing.T, env ...string) *site {
	// A binary built with -race must die of a race, as nothing else reads its report.
	common := []string{"GATEHOUSE_INDEXER_TOKEN=" + indexerToken, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	return &site{t: t, dir: t.TempDir(), env: append(common, env...)}
}

func sqliteSite(t *testing.T) *site {
	return newSite(t, "GATEHOUSE_DB=sqlite://"+filepath.Join(t.TempDir(), "gatehouse.db"))
}

// keyedSite has a store that the test can open beside the server.
func keyedSite(t *testing.T) *site {
	return sqliteSite(t).with("GATEHOUSE_SECRET_KEY=" + strings.Repeat("5a", 32))
}

// eachStore runs test on a site with each engine.
func eachStore(t *testing.T, test func(t *testing.T, s *site)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		test(t, newSite(t, "GATEHOUSE_DB="+cfg.URL, "GATEHOUSE_SECRET_KEY="+cfg.SecretKey))
	})
}

// with is the same site under further settings. The last of a name wins.
func (s *site) with(env ...string) *site {
	return &site{t: s.t, dir: s.dir, env: append(append([]string{}, s.env...), env...)}
}

func (s *site) setting(name string) (value string) {
	for _, entry := range s.env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

func (s *site) storeConfig() store.Config {
	return store.Config{URL: s.setting("GATEHOUSE_DB"), SecretKey: s.setting("GATEHOUSE_SECRET_KEY")}
}

// tamper changes the store behind the gateway's back.
func (s *site) tamper(statement string, args ...any) {
	s.t.Helper()
	_, err := storetest.Open(s.t, s.storeConfig()).Exec(s.t.Context(), statement, args...)
	must(s.t, err)
}

// emptyCaches has every server read again what a test has tampered with.
func (s *site) emptyCaches() { s.tamper(`UPDATE chain SET generation = generation + 1`) }

func (s *site) file(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.t.Context()), 3*patience)
	s.t.Cleanup(cancel)
	line := append([]string{os.Getenv(binaryVariable)}, args...)
	if limit := s.setting(fileLimitVariable); limit != "" {
		line = append([]string{"prlimit", "--fsize=" + limit + ":"}, line...)
	}
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// An outcome is how a command ended.
type outcome struct {
	code           int
	stdout, stderr string
}

func (s *site) try(stdin string, args ...string) outcome {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run returns the output of a command that must succeed.
func (s *site) run(args ...string) string {
	s.t.Helper()
	return s.feed("", args...)
}

func (s *site) feed(stdin string, args ...string) string {
	s.t.Helper()
	o := s.try(stdin, args...)
	if o.code != 0 {
		s.t.Fatalf("gatehouse %q exits %d: %s", args, o.code, o.stderr)
	}
	return o.stdout
}

// wantExit also checks that stderr explains it, with these words.
func (s *site) wantExit(code int, words string, args ...string) {
	s.t.Helper()
	if o := s.try("", args...); o.code != code || o.stderr == "" || !strings.Contains(o.stderr, words) {
		s.t.Errorf("gatehouse %q exits %d with %q; want %d and %q", args, o.code, o.stderr, code, words)
	}
}

// member adds a user, and returns a token with all of its groups.
func (s *site) member(name, groups string) string {
	s.t.Helper()
	s.run("user", "add", name, "--groups", groups)
	return s.token(name, groups)
}

func (s *site) token(user, scopes string, flags ...string) string {
	s.t.Helper()
	return strings.TrimSuffix(s.run(append([]string{"token", "create", user, "--scopes", scopes}, flags...)...), "\n")
}

// tokenID finds the id of the user's one token.
func (s *site) tokenID(user string) string {
	s.t.Helper()
	return parse(s.t, s.run("token", "list", "--json")).find("user", user).text("id")
}
