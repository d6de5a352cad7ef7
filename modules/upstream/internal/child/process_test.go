package child

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// gatewayVariable makes the test binary a gateway, which runs the script in it until its own stdin closes.
const gatewayVariable = "TEST_GATEWAY_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(gatewayVariable)
	if script == "" {
		m.Run()
		return
	}
	pass := func(from io.Reader) { _, _ = io.Copy(os.Stdout, from) }
	p, err := Start([]string{"sh", "-c", script}, []string{"PATH=" + os.Getenv("PATH")}, pass, pass)
	if err != nil {
		panic(err)
	}
	fmt.Println("started")
	_, _ = io.Copy(io.Discard, os.Stdin)
	p.Stop()
}

// start runs a program. Read its output after Ended.
func start(t *testing.T, env []string, args ...string) (*Process, *strings.Builder) {
	t.Helper()
	var output strings.Builder
	p, err := Start(args, env, func(from io.Reader) { _, _ = io.Copy(&output, from) }, func(from io.Reader) { _, _ = io.Copy(io.Discard, from) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p, &output
}

func startScript(t *testing.T, script string) (*Process, *strings.Builder) {
	t.Helper()
	return start(t, []string{"PATH=" + os.Getenv("PATH")}, "sh", "-c", script)
}

// A tether is a named pipe that a script and all its children hold as descriptor 3.
// It ends when the last of them has.
type tether struct{ path string }

func newTether(t *testing.T) tether {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tether")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return tether{path}
}

func (l tether) hold(script string) string { return fmt.Sprintf("exec 3>'%s'; %s", l.path, script) }

// awaitReady waits for a first line, and returns what waits for the end and gives the other lines.
func (l tether) awaitReady(t *testing.T) (awaitEnd func() string) {
	t.Helper()
	file, err := os.Open(l.path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeAll(file) })
	lines := bufio.NewReader(file)
	if _, err := lines.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return func() string {
		rest, err := io.ReadAll(lines)
		if err != nil {
			t.Fatal(err)
		}
		return string(rest)
	}
}

// stubborn reports SIGTERM, and ends only by SIGKILL.
const stubborn = `exec >/dev/null 2>&1; trap 'echo term >&3' TERM; echo ready >&3; while :; do sleep 1000 & wait; done`

func TestStopGoesOnlyAsFarAsItMust(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, status, said string }{
		"ends with stdin":  {`echo ready >&3; cat; echo bye >&3`, "exit status 0", "bye\n"},
		"ignores stdin":    {`echo ready >&3; exec sleep 1000`, "signal: terminated", ""},
		"ignores SIGTERM":  {`exec 4>&1; ` + stubborn, "signal: killed", "term\n"},
		"has a grandchild": {`( (` + stubborn + `) & ); cat`, "exit status 0", "term\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tether := newTether(t)
			p, _ := startScript(t, tether.hold(c.script))
			awaitEnd := tether.awaitReady(t)
			p.Stop()
			if said := awaitEnd(); p.Status() != c.status || said != c.said || p.watchdog.cmd.ProcessState == nil {
				t.Errorf("got %s and %q, and the watchdog has %v", p.Status(), said, p.watchdog.cmd.ProcessState)
			}
		})
	}
}

func TestAProgramThatExitsTakesItsChildrenAlong(t *testing.T) {
	t.Parallel()
	tether := newTether(t)
	p, output := startScript(t, tether.hold(`sleep 1000 & echo ready >&3; echo last words; exit 4`))
	tether.awaitReady(t)()
	if <-p.Ended(); p.Status() != "exit status 4" || output.String() != "last words\n" {
		t.Errorf("got %s and %q", p.Status(), output)
	}
}

func TestAProgramThatClosesItsStdoutIsStopped(t *testing.T) {
	t.Parallel()
	p, _ := startScript(t, `exec sleep 1000 >&-`)
	if <-p.Ended(); p.Status() != "signal: terminated" {
		t.Error(p.Status())
	}
}

func TestUnreadCountsWhatIsLeftInStdin(t *testing.T) {
	t.Parallel()
	p, _ := startScript(t, `dd bs=1 count=4`)
	if _, err := p.Write([]byte("one\nthree\n")); err != nil || p.Unread() != int64(len("three\n")) {
		t.Errorf("got %v and %d", err, p.Unread())
	}
}

func TestAProgramGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Parallel()
	for want, env := range map[string][]string{"": nil, "A=b c\n": {"A=b c"}} {
		p, output := start(t, env, "/usr/bin/env")
		if <-p.Ended(); output.String() != want {
			t.Errorf("got %q; want %q", output, want)
		}
	}
}

func TestAProgramIsFoundOnItsOwnPathAndGetsItsArgumentsAsTheyAre(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(folder, "own-shell")); err != nil {
		t.Fatal(err)
	}
	p, output := start(t, []string{"PATH=relative:" + folder}, "own-shell", "-c", `pwd; echo "$0"`, "$HOME; *")
	if <-p.Ended(); output.String() != "/\n$HOME; *\n" {
		t.Error(output)
	}
	if _, err := Start([]string{"sh"}, []string{"PATH=.:" + folder}, nil, nil); !errors.Is(err, errNotFound) {
		t.Errorf("a program on the gateway's PATH gives %v", err)
	}
}

// startGateway returns once the script runs. The gateway leads a group, as a terminal's job does.
func startGateway(t *testing.T, script string, inherited ...*os.File) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	gateway := exec.Command(os.Args[0])
	gateway.Env = append(os.Environ(), gatewayVariable+"="+script)
	gateway.ExtraFiles, gateway.SysProcAttr = inherited, &syscall.SysProcAttr{Setpgid: true}
	stdin, err := gateway.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := gateway.StdoutPipe()
	if err == nil {
		err = gateway.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = gateway.Wait() // a test may have killed it
	})
	return gateway, bufio.NewReader(stdout)
}

func TestAProgramInheritsNoDescriptor(t *testing.T) {
	t.Parallel()
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll(file)
	_, output := startGateway(t, `for fd in 0 1 2 3 4 5 6 7 8 9; do if (: <&$fd) 2>/dev/null; then open="$open $fd"; fi; done; echo "open$open"`, file, file)
	for {
		line, err := output.ReadString('\n')
		if line != "started\n" {
			if line != "open 0 1 2\n" {
				t.Errorf("got %q, %v", line, err)
			}
			return
		}
	}
}

// Ctrl-C signals the gateway's whole group. This gateway dies of it.
func TestTheWatchdogEndsTheGroupOfADeadGateway(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			tether := newTether(t)
			gateway, output := startGateway(t, tether.hold(`trap 'echo interrupted >&3' INT; (`+stubborn+`) & wait`))
			awaitEnd := tether.awaitReady(t)
			if _, err := output.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			if err := syscall.Kill(-gateway.Process.Pid, signal); err != nil {
				t.Fatal(err)
			}
			if said := awaitEnd(); said != "term\n" {
				t.Errorf("got %q", said)
			}
		})
	}
}
