package e2e

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// A server is a running `gatehouse serve`.
type server struct {
	*site
	url     string
	process *exec.Cmd
	logPath string
	exited  chan struct{}
	killed  bool
	client  *http.Client
}

var listening = regexp.MustCompile(`msg=listening addr=(\S+)\s`)

// serve starts a server on a free port, and stops it when the test ends.
func (s *site) serve(flags ...string) *server {
	s.t.Helper()
	srv := s.launch(flags...)
	srv.awaitListening()
	return srv
}

func (s *site) launch(flags ...string) *server {
	s.t.Helper()
	log, err := os.CreateTemp(s.t.TempDir(), "log")
	must(s.t, err)
	srv := &server{
		site: s, logPath: log.Name(), exited: make(chan struct{}),
		process: s.command(append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...),
		client:  &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 32}},
	}
	srv.process.Stdout, srv.process.Stderr = log, log
	must(s.t, srv.process.Start())
	must(s.t, log.Close())
	go func() {
		_ = srv.process.Wait() // stop reads the exit code
		close(srv.exited)
	}()
	s.t.Cleanup(func() {
		srv.stop()
		if s.t.Failed() {
			s.t.Logf("the server's log:\n%.3000s", srv.log())
		}
	})
	return srv
}

func (s *server) awaitListening() {
	s.t.Helper()
	eventually(s.t, "the server listens", func() bool {
		select {
		case <-s.exited:
			s.t.Fatal("the server did not start")
		default:
		}
		return listening.MatchString(s.log())
	})
	s.url = "http://" + listening.FindStringSubmatch(s.log())[1]
}

func (s *server) log() string {
	text, err := os.ReadFile(s.logPath)
	must(s.t, err)
	return string(text)
}

// stop wants a clean exit, so every test also checks that the process lived.
func (s *server) stop() {
	s.t.Helper()
	s.client.CloseIdleConnections()
	_ = s.process.Process.Signal(syscall.SIGTERM) // it may have stopped already
	<-s.exited
	if !s.killed && !s.process.ProcessState.Success() {
		s.t.Errorf("the server ended with %v", s.process.ProcessState)
	}
}

// kill is kill -9.
func (s *server) kill() {
	s.killed = true
	_ = s.process.Process.Kill() // it may be dead already
	<-s.exited
}

// A reply is an HTTP answer, or the error in its place.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
	err    error
}

// send takes a route such as "GET /health", and headers such as "Accept: */*".
// The last of a name wins, and an empty one is left out. It never fails the
// test, so any goroutine may call it.
func (s *server) send(route, body string, headers ...string) reply {
	return s.sendUntil(s.t.Context(), route, body, headers...)
}

func (s *server) sendUntil(ctx context.Context, route, body string, headers ...string) reply {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return reply{t: s.t, err: err}
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		if request.Header.Del(name); value != "" {
			request.Header.Set(name, strings.TrimSpace(value))
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		return reply{t: s.t, err: err}
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return reply{s.t, response.StatusCode, response.Header, string(text), err}
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.err != nil || r.status != status {
		r.t.Fatalf("got status %d, want %d: %.500s (%v)", r.status, status, r.body, r.err)
	}
	return r
}

func (r reply) json() doc {
	r.t.Helper()
	must(r.t, r.err)
	if kind := r.header.Get("Content-Type"); !strings.HasPrefix(kind, "application/") || !strings.Contains(kind, "json") {
		r.t.Errorf("the Content-Type is %q", kind)
	}
	return parse(r.t, r.body)
}

// auditLog reads the whole log, as a collector does.
func (s *server) auditLog() doc {
	s.t.Helper()
	var rows []any
	for cursor := "0"; cursor != ""; {
		page := s.send("GET /audit/since/"+cursor+"?limit=1000", "", bearer(indexerToken)).is(200).json()
		for _, row := range page.at("rows").items() {
			rows = append(rows, row.value)
		}
		cursor = page.text("next_cursor")
	}
	return doc{s.t, rows}
}
