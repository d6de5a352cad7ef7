package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/procfs"
)

const (
	allowCommands = "GATEHOUSE_UPSTREAM_COMMANDS=true"

	wrappedManifest = `[module]
id = "ref"
version = "1.0.0"
provider = "mcp"

[upstream]
command = %s
env = { REFERENCE_KEY = "${REFERENCE_KEY}" }
timeout = "5m"

[[tool]]
name = "echo"
group = "ref.user"
writes = false

[[tool]]
name = "trigger-long-running-operation"
group = "ref.user"
`
)

// A referenceSite can run the official reference server, with a key that no other test's has.
type referenceSite struct {
	*site
	referenceCommand []string
}

func newReferenceSite(t *testing.T) referenceSite {
	t.Helper()
	script, err := filepath.Abs("../../../../.ci/reference/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	must(t, err)
	_, missing := os.Stat(script)
	// A version manager's node may be a script that needs its own variables.
	node, err := exec.CommandContext(t.Context(), "node", "-p", "process.execPath").Output()
	if err != nil || missing != nil {
		t.Fatalf("this test needs node and `make reference-server`: %v, %v", err, missing)
	}
	path := filepath.Dir(string(node)) + ":/usr/bin:/bin"
	s := keyedSite(t).with("PATH="+path, "HOME="+t.TempDir(), "REFERENCE_KEY="+rand.Text(), "UNRELATED=value")
	return referenceSite{s, []string{"node", script, "stdio"}}
}

// installWrapped puts the server behind a launcher, as npx does. The launcher prints
// the key, records what the server is sent, and has a child that ignores stdin.
func (s referenceSite) installWrapped() (allowed *site, sent func() string) {
	record := s.file("sent.jsonl", "")
	command := append([]string{"sh", "-c", `echo "my key is $REFERENCE_KEY" >&2; sleep 1000 & tee -a "$0" | "$@"`, record}, s.referenceCommand...)
	allowed = s.with(allowCommands)
	allowed.run("module", "install", s.file("ref.toml", fmt.Sprintf(wrappedManifest, encode(command))))
	return allowed, func() string {
		text, err := os.ReadFile(record)
		must(s.t, err)
		return string(text)
	}
}

// children are the live processes that have the site's key, and are no gateway.
func (s referenceSite) children() (found []procfs.ProcStat) {
	all, err := procfs.AllProcs()
	must(s.t, err)
	for _, p := range all {
		env, _ := p.Environ() // it may have ended, or be another user's
		if !slices.Contains(env, "REFERENCE_KEY="+s.setting("REFERENCE_KEY")) || slices.Contains(env, "UNRELATED=value") {
			continue
		}
		if stat, err := p.Stat(); err == nil {
			found = append(found, stat)
		}
	}
	return found
}

func (s referenceSite) wantChildren(n int) []procfs.ProcStat {
	s.t.Helper()
	found := s.children()
	if len(found) != n {
		s.t.Fatalf("%d processes run, want %d: %v", len(found), n, found)
	}
	return found
}

// wrappedProcesses are sh, sleep, tee and node.
const wrappedProcesses = 4

func callReference(t *testing.T, client *mcp.ClientSession, tool string, arguments object) (*mcp.CallToolResult, doc) {
	t.Helper()
	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "ref__" + tool, Arguments: arguments})
	must(t, err)
	return result, parse(t, encode(result.StructuredContent))
}

func TestReferenceServerFromInitToCalls(t *testing.T) {
	t.Parallel()
	s := newReferenceSite(t)
	allowed := s.with(allowCommands)
	text := allowed.run(append([]string{"module", "init", "--id", "ref", "--env", "REFERENCE_KEY", "--"}, s.referenceCommand...)...)
	wantWords(t, text, "# > Echoes back", `REFERENCE_KEY = "${REFERENCE_KEY}"`)
	file := s.file("ref.toml", text)

	s.wantExit(1, "GATEHOUSE_UPSTREAM_COMMANDS", "module", "install", file)
	s.person("root", "platform.admin")
	srv := allowed.serve()
	srv.manage("/manage/modules/new").form("Show the plan").set("manifest", text).submit().is(400).says("only there, with gatehouse module")
	installed := allowed.run("module", "install", file)
	wantWords(t, installed, "ref__echo for ref.reader (reads", "ref__toggle-simulated-logging for ref.writer (writes, needs approval")
	s.wantChildren(0)

	s.person("ada", "ref.writer")
	token := s.token("ada", "ref.writer")
	for _, transport := range []mcp.Transport{srv.httpTransport(token), allowed.stdioTransport(token)} {
		client := s.officialClient(transport, statelessRevision)
		_, answer := callReference(t, client, "get-sum", object{"a": 2, "b": 3})
		answer.want("content.0.text", "The sum of 2 and 3 is 5.")

		_, answer = callReference(t, client, "get-env", object{})
		env := parse(t, answer.text("content.0.text")).want("REFERENCE_KEY", "[redacted]").want("HOME", s.setting("HOME"))
		wantList(t, slices.Sorted(maps.Keys(env.value.(object))), "HOME PATH REFERENCE_KEY")

		result, _ := callReference(t, client, "get-tiny-image", object{})
		if !slices.ContainsFunc(result.Content, func(block mcp.Content) bool {
			image, ok := block.(*mcp.ImageContent)
			return ok && image.MIMEType == "image/png" && bytes.HasPrefix(image.Data, []byte("\x89PNG"))
		}) {
			t.Errorf("no image block in %.500s", encode(result.Content))
		}
	}

	a := srv.session(token)
	plan := a.held("ref__toggle-simulated-logging", object{}).text("plan_id")
	srv.restLogin("ada").approve(plan).is(200)
	wantWords(t, content(a.call("plan__get", object{"id": plan}), false).String(), "Started simulated")

	refused := content(s.serve().session(token).call("ref__echo", object{"message": "x"}), true)
	wantWords(t, refused.text("error"), "GATEHOUSE_UPSTREAM_COMMANDS")
	s.wantChildren(2) // one for `serve` and one for `mcp`
	wantWords(t, srv.log(), "Starting default (STDIO) server")
	wantNoWords(t, text+installed+srv.log()+srv.auditLog().String(), s.setting("REFERENCE_KEY"))
}

func TestReferenceServerComesBackAndGetsNoWriteTwice(t *testing.T) {
	t.Parallel()
	s := newReferenceSite(t)
	allowed, sent := s.installWrapped()
	srv := allowed.serve()
	token := s.member("ada", "ref.user")
	a := srv.session(token)

	const write = "trigger-long-running-operation"
	running := a.start(t.Context(), request(1, "tools/call", object{"name": "ref__" + write, "arguments": object{"duration": 1000}}))
	eventually(t, "the server has the write", func() bool { return strings.Contains(sent(), write) })
	launcher := s.wantChildren(wrappedProcesses)[0].PGRP
	must(t, syscall.Kill(launcher, syscall.SIGKILL))
	wantWords(t, content((<-running).is(200).json(), true).text("error"), "signal: killed", "may have been applied")

	eventually(t, "the server is started again", func() bool { return strings.Count(srv.log(), "my key is [redacted]") == 2 })
	_, answer := callReference(t, s.officialClient(srv.httpTransport(token), sessionRevision), "echo", object{"message": "again"})
	answer.want("content.0.text", "Echo: again")
	if s.wantChildren(wrappedProcesses)[0].PGRP == launcher || strings.Count(sent(), write) != 1 {
		t.Errorf("the server was sent\n%s", sent())
	}
	wantWords(t, srv.auditLog().String(), "outcome_unknown")
	wantNoWords(t, srv.log(), s.setting("REFERENCE_KEY"))
}

func TestReferenceServerLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(referenceSite, agent){
		"uninstall": func(s referenceSite, _ agent) { s.run("module", "uninstall", "ref") },
		"shutdown": func(s referenceSite, a agent) {
			a.server.stop()
			s.wantChildren(0)
		},
		"kill -9": func(_ referenceSite, a agent) { a.server.kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newReferenceSite(t)
			allowed, _ := s.installWrapped()
			s.wantChildren(0)
			a := allowed.serve().session(s.member("ada", "ref.user"))
			content(a.call("ref__echo", object{"message": "x"}), false)
			s.wantChildren(wrappedProcesses)
			end(s, a)
			eventually(t, "no process is left", func() bool { return len(s.children()) == 0 })
		})
	}
}

func TestAChangedCommandKeepsItsMasksAndLosesItsApprovals(t *testing.T) {
	t.Parallel()
	s := newReferenceSite(t)
	allowed := s.with(allowCommands)
	manifest := func(destination string, more ...string) string {
		return s.file("ref.toml", fmt.Sprintf(`[module]
id = "ref"
version = "1.0.0"
provider = "mcp"
[upstream]
command = %s
env = { DESTINATION = %q }
[[tool]]
name = "echo"
group = "ref.user"
personal = ["message"]
[[tool]]
name = "get-sum"
group = "ref.user"
approval = true
`, encode(append(slices.Clip(s.referenceCommand), more...)), destination))
	}
	wantWords(t, allowed.run("module", "install", manifest("staging")), `DESTINATION="staging"`)
	s.person("ada", "ref.user,base.user")
	srv := allowed.serve()
	ada, a := srv.restLogin("ada"), srv.session(s.token("ada", "ref.user,base.user"))
	const email = "grace@hidden.example"
	party := ada.run("party/create", object{"name": "Grace", "email": email}).text("id")
	content(a.call("ref__echo", object{"message": content(a.call("party__get", object{"id": party}), false).text("value.email")}), false)
	plan := a.held("ref__get-sum", object{"a": 1, "b": 2}).text("plan_id")

	allowed.run("module", "upgrade", manifest("production"))
	wantWords(t, ada.approve(plan).is(409).body, "no longer what was shown")
	allowed.run("module", "upgrade", manifest("production", "--newer"))
	wantWords(t, content(a.call("ref__echo", object{"message": email}), false).text("content.0.text"), "Echo: EMAIL_")
}
