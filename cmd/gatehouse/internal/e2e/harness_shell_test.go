package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const repository = "../../../../"

// A shell is a terminal in which a reader pastes what a page or the demo shows.
type shell struct {
	t      *testing.T
	input  io.Writer
	output *os.File
	lines  *bufio.Reader
}

// newShell starts bash, and ends it and its background jobs with the test.
func newShell(t *testing.T, dir string, env ...string) *shell {
	t.Helper()
	output, sink, err := os.Pipe()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), "bash")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, sink, sink
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	must(t, sink.Close())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		_ = output.Close()
	})
	sh := &shell{t, input, output, bufio.NewReader(output)}
	sh.paste(`set -o pipefail; trap 'echo "[exit $?]"' ERR`)
	return sh
}

// paste returns what the commands print. It wants just these of them to fail, by
// their exit codes in order.
func (sh *shell) paste(commands string, codes ...int) string {
	sh.t.Helper()
	const end = "[end]\n"
	_, err := fmt.Fprintf(sh.input, "{\n%s\n} </dev/null\necho '[end]'\n", commands)
	must(sh.t, err)
	must(sh.t, sh.output.SetReadDeadline(time.Now().Add(patience)))
	var printed string
	var failed []string
	for !strings.HasSuffix(printed, end) {
		line, err := sh.lines.ReadString('\n')
		if err != nil {
			sh.t.Fatalf("%s\ndid not end: %v\n%s", commands, err, printed)
		}
		if code, ok := strings.CutPrefix(line, "[exit "); ok {
			failed = append(failed, strings.TrimSuffix(code, "]\n"))
		} else {
			printed += line
		}
	}
	if fmt.Sprint(failed) != fmt.Sprint(codes) {
		sh.t.Fatalf("%s\nexits with %v, want %v:\n%s", commands, failed, codes, printed)
	}
	return strings.TrimSuffix(printed, end)
}
