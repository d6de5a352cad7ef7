package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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
	run("make", "-C", "../../../..", "dist", "VERSION=v1.2.3", "DIST="+dist)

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
	log, err := os.Create(filepath.Join(dist, "log"))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dist, release, "gatehouse"), "serve", "--addr", "127.0.0.1:0")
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
	srv.session(s.member("clerk", "base.user")).call("party__list", object{}).want("result.structuredContent.status", "ok")
}
