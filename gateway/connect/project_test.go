package connect_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/connect"
)

func TestNoTokenLandsInAFileOfTheProject(t *testing.T) {
	const token = "the-token"
	// The scopes that each program keeps in the home folder. "" is its default.
	homeScopes := map[string][]string{"claude": {"", "local", "user"}, "gemini": {"user"}}

	for _, client := range connect.Clients() {
		for _, stdio := range []bool{false, true} {
			hint := connect.Hint(client, stdio)
			if hint == "" {
				continue
			}
			text := write(t, client, options(stdio))
			if !strings.HasPrefix(hint, "Run this") {
				// A file gets the token only where the person must type it in.
				if strings.Contains(text, "<GATEHOUSE_TOKEN>") && !strings.Contains(hint, "claude_desktop_config.json") {
					t.Errorf("%s, stdio %v: the token is typed into a file: %s", client, stdio, hint)
				}
				continue
			}
			program, _, _ := strings.Cut(text, " ")
			shell := exec.Command("/bin/sh", "-c", program+`() { printf '%s\n' "$@"; }; `+text)
			shell.Env = []string{"GATEHOUSE_TOKEN=" + token}
			out, err := shell.Output()
			if err != nil || !strings.Contains(string(out), token) {
				t.Fatalf("%s gives %q, %v; want the token among its arguments", text, out, err)
			}
			_, rest, _ := strings.Cut(string(out), "\n--scope\n")
			if scope, _, _ := strings.Cut(rest, "\n"); !slices.Contains(homeScopes[program], scope) {
				t.Errorf("%s, stdio %v: the scope %q saves the token in the project", client, stdio, scope)
			}
		}
	}
}
