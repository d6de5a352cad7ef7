package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTheArchiveServesFromAnEmptyFolder(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	run := func(program string, args ...string) string {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, out)
		}
		return string(out)
	}
	// The linker warns of each function of glibc that would load a shared library.
	wantNoWords(t, run("make", "-C", repository, "dist", "VERSION=v1.2.3", "DIST="+dist), "in statically linked applications")

	release := "gatehouse-v1.2.3-" + runtime.GOOS + "-" + runtime.GOARCH
	archive := filepath.Join(dist, release+".tar.gz")
	packed, err := os.ReadFile(archive)
	must(t, err)
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	must(t, err)
	if want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(packed), release); string(sums) != want {
		t.Errorf("SHA256SUMS is %q, want %q", sums, want)
	}
	wantWords(t, run("tar", "-xvzf", archive, "-C", dist), "/README.md", "/docs/deploy.md", "/deploy/systemd/gatehouse.service")

	s := newSite(t)
	s.addShop()
	binary := filepath.Join(dist, release, "gatehouse")
	log, err := os.Create(filepath.Join(dist, "log"))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), binary, "serve", "--addr", "localhost:0")
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, log
	must(t, cmd.Start())
	must(t, log.Close())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	srv := &server{site: s, logPath: log.Name(), client: &http.Client{Timeout: patience}}
	eventually(t, "the server listens", func() bool { return listening.MatchString(srv.log()) })
	srv.url = "http://" + listening.FindStringSubmatch(srv.log())[1]

	// Pages, styles and modules must all be inside the binary.
	wantWords(t, srv.log(), "version=v1.2.3", "/setup?token=")
	assets := captures(`"(/static/[^"]+)"`, srv.send("GET /signin", "").is(200).body)
	if len(assets) == 0 {
		t.Error("the sign-in page has no style sheet")
	}
	for _, asset := range assets {
		srv.send("GET "+asset, "").is(200)
	}
	token := s.member("clerk", "base.user,sql.read")
	agent := srv.session(token)
	agent.call("party__list", object{}).want("result.structuredContent.status", "ok")

	// The parser recurses in C, on a stack whose size the C library chooses.
	agent.query("SELECT 1"+strings.Repeat("+1", 990)+" AS n FROM products").want("rows.0.n", 991)
	agent.denied("parse_error", "SELECT 1"+strings.Repeat("+1", 50_000))

	checkStaticBinary(t, binary, srv, token)
}
