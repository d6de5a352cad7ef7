package connect_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/connect"
)

func options(stdio bool) connect.Options {
	return connect.Options{
		Stdio: stdio, URL: "https://gate.example/mcp", Binary: "/opt/gatehouse", DB: "sqlite:///data/g.db",
		Env: map[string]string{"GATEHOUSE_POLICY_FILE": "/p.yaml"},
	}
}

func write(t *testing.T, client string, o connect.Options) string {
	t.Helper()
	var out strings.Builder
	if err := connect.Write(&out, client, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFiles(t *testing.T) {
	const (
		command = `"command":"/opt/gatehouse","args":["mcp"],"env":{"GATEHOUSE_DB":"sqlite:///data/g.db","GATEHOUSE_POLICY_FILE":"/p.yaml",`
		fromEnv = `"GATEHOUSE_TOKEN":"${env:GATEHOUSE_TOKEN}"}}}}`
		header  = `"https://gate.example/mcp","headers":{"Authorization":"Bearer ${env:GATEHOUSE_TOKEN}"}}}}`
		prompt  = `{"inputs":[{"type":"promptString","id":"gatehouse-token","description":"GATEHOUSE_TOKEN","password":true}`
		servers = `{"mcpServers":{"gatehouse":{`
	)
	for _, c := range []struct {
		client string
		stdio  bool
		want   string
	}{
		{"claude-ai", false, "https://gate.example/mcp\n"},
		{"claude-desktop", false, "https://gate.example/mcp\n"},
		{"claude-desktop", true, servers + command + `"GATEHOUSE_TOKEN":"<GATEHOUSE_TOKEN>"}}}}`},
		{"cursor", false, servers + `"url":` + header},
		{"cursor", true, servers + `"type":"stdio",` + command + fromEnv},
		{"windsurf", false, servers + `"serverUrl":` + header},
		{"windsurf", true, servers + command + fromEnv},
		{"gemini", true, servers + command + `"GATEHOUSE_TOKEN":"$GATEHOUSE_TOKEN"}}}}`},
		{"vscode", false, prompt + `],"servers":{"gatehouse":{"type":"http","url":"https://gate.example/mcp",` +
			`"headers":{"Authorization":"Bearer ${input:gatehouse-token}"}}}}`},
		{"vscode", true, prompt + `],` +
			`"servers":{"gatehouse":{"type":"stdio",` + command +
			`"GATEHOUSE_TOKEN":"${input:gatehouse-token}"}}}}`},
		{"codex", false, "[mcp_servers.gatehouse]\nurl = \"https://gate.example/mcp\"\nbearer_token_env_var = \"GATEHOUSE_TOKEN\"\n"},
		{"codex", true, `[mcp_servers.gatehouse]
command = "/opt/gatehouse"
args = ["mcp"]
env_vars = ["GATEHOUSE_TOKEN"]

[mcp_servers.gatehouse.env]
GATEHOUSE_DB = "sqlite:///data/g.db"
GATEHOUSE_POLICY_FILE = "/p.yaml"
`},
	} {
		got := write(t, c.client, options(c.stdio))
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(got)) == nil {
			got = compact.String()
		}
		if got != c.want {
			t.Errorf("%s, stdio %v:\n got %s\nwant %s", c.client, c.stdio, got, c.want)
		}
	}
}

const awkward = "/a b/it's \"$HOME\" `id` \\ é\n\x7f*"

func TestShellLinesGiveTheirArguments(t *testing.T) {
	remote := []string{"mcp", "add", "--transport", "http", "gatehouse", awkward, "--header", "Authorization: Bearer the token"}
	for _, c := range []struct {
		client, program string
		stdio           bool
		want            []string
	}{
		{"claude-code", "claude", false, remote},
		{"gemini", "gemini", false, slices.Insert(slices.Clone(remote), 2, "--scope", "user")},
		{"claude-code", "claude", true, []string{"mcp", "add", "--env", "GATEHOUSE_TOKEN=the token", "--env", "GATEHOUSE_DB=" + awkward,
			"--transport", "stdio", "gatehouse", "--", awkward, "mcp"}},
	} {
		line := write(t, c.client, connect.Options{Stdio: c.stdio, URL: awkward, Binary: awkward, DB: awkward})
		shell := exec.Command("/bin/sh", "-c", c.program+`() { printf '%s|' "$@"; }; `+line)
		shell.Env = []string{"GATEHOUSE_TOKEN=the token"}
		out, err := shell.Output()
		if got := strings.Split(strings.TrimSuffix(string(out), "|"), "|"); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s gives %q, %v; want %q", line, got, err, c.want)
		}
	}
}

func TestTOMLIsEscaped(t *testing.T) {
	got := write(t, "codex", connect.Options{Stdio: true, Binary: awkward})
	if want := `command = "/a b/it's \"$HOME\" ` + "`id`" + ` \\ é\n\u007f*"`; !strings.Contains(got, want+"\n") {
		t.Errorf("got %s, want the line %s", got, want)
	}
}

func TestEveryClientHasAHintAndNoToken(t *testing.T) {
	for _, client := range connect.Clients() {
		for _, stdio := range []bool{false, true} {
			o := options(stdio)
			o.Env["GATEHOUSE_TOKEN"] = "the-token"
			var out strings.Builder
			err := connect.Write(&out, client, o)
			possible := client != "claude-ai" || !stdio
			if hint := connect.Hint(client, stdio); (err == nil) != possible || (hint != "") != possible {
				t.Errorf("%s, stdio %v: error %v, hint %q", client, stdio, err, hint)
			}
			if strings.Contains(out.String(), "the-token") {
				t.Errorf("%s writes the token", client)
			}
		}
	}
}

func TestSpellings(t *testing.T) {
	for spelling, client := range map[string]string{
		"Claude Code": "claude-code", "claude.ai": "claude-ai", "vs-code": "vscode", "codex-cli": "codex", "gemini_cli": "gemini",
	} {
		if write(t, spelling, options(false)) != write(t, client, options(false)) {
			t.Errorf("%q is not %s", spelling, client)
		}
	}
	var out strings.Builder
	if err := connect.Write(&out, "emacs", options(false)); err == nil || !strings.Contains(err.Error(), "cursor") || out.Len() > 0 {
		t.Errorf("an unknown client gives %q and %v; want only an error that lists the clients", out.String(), err)
	}
}
