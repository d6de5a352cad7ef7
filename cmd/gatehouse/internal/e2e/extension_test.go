package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// newOwnSite runs a program of app/testdata, built as a module of its own. That
// can reach nothing internal, and gets this checkout in place of a download.
// The test can't be parallel, as every site runs that binary meanwhile.
func newOwnSite(t *testing.T, program string) *site {
	const module = "github.com/gatehouse/gatehouse"
	root, err := filepath.Abs("../../../..")
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("../../app/testdata", program))))
	// With our versions and sums, the build needs no network, and finds its cache warm.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/team", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"build", "-ldflags=-s", "-o", "gatehouse"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %q: %v\n%s", args, err, out)
		}
	}
	t.Setenv(binaryVariable, filepath.Join(dir, "gatehouse"))
	return newSite(t)
}

func TestATeamBuildsABinaryWithItsOwnProvider(t *testing.T) {
	s := newOwnSite(t, "example")
	wantWords(t, s.run("version"), "gatehouse 1.0.0")
	s.wantExit(2, "--help", "no-such-command")
	s.person("ada", "greeter.user,crm.user")
	token := s.token("ada", "greeter.user,crm.user")
	srv := s.serve()

	for _, transport := range []mcp.Transport{srv.httpTransport(token), s.stdioTransport(token)} {
		client := s.officialClient(transport, sessionRevision)
		call := func(name string, arguments object) doc {
			result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
			must(t, err)
			return content(parse(t, encode(object{"result": result})), false)
		}
		call("greeter__greet", object{"name": "Ada"}).want("greeting", "Hello, Ada")
		call("lead__list", object{}).want("status", "ok")
	}
	srv.auditLog().find("tool", "greeter__greet").want("user", "ada")
	wantNoWords(t, encode(srv.session(s.token("ada", "crm.user")).tools()), "greeter")
	wantWords(t, srv.register("An app").consent("ada").text(), "Be greeted")
	parse(t, s.run("doctor", "--json")).at("findings").find("check", "provider greeter").want("status", "ok")
}

func TestExtensionsAreSetUpAndClosed(t *testing.T) {
	s := newOwnSite(t, "lifecycle")
	wantWords(t, s.run("doctor"), "extensions: they were not checked")
	srv := s.serve()
	wantWords(t, srv.send("GET /metrics", "").is(200).body, "first_total 0", "second_total 0")
	srv.stop()
	if !regexp.MustCompile(`name=second store_error=<nil>\n.* name=first store_error=<nil>\n`).MatchString(srv.log()) {
		t.Errorf("they were not closed in reverse, before the store:\n%s", srv.log())
	}

	token := s.member("ada", "crm.user")
	for fault, words := range map[string]string{
		"start": "extension 2 of 2: the key is missing",
		"tools": "it returned no Tools",
		"name":  `another provider has the name "business"`,
		"close": "a door is stuck",
	} {
		o := s.with("FAULT="+fault, "GATEHOUSE_TOKEN="+token).try("", "mcp")
		if wantWords(t, o.stderr, words, "msg=closed name=first"); o.code != 1 {
			t.Errorf("with the fault %s, mcp exits %d", fault, o.code)
		}
	}
	s.with("FAULT=start").wantExit(1, "the key is missing", "serve", "--addr", "127.0.0.1:0")
	for fault, words := range map[string]string{"start": "the key is missing", "catalog": "provider second: the list is lost"} {
		o := s.with("FAULT="+fault).try("", "doctor")
		if wantWords(t, o.stdout, words); o.code != 1 {
			t.Errorf("with the fault %s, doctor exits %d", fault, o.code)
		}
	}
}
