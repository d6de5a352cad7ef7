package child

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// watchdogScript reads a group's id, and ends that group when its stdin closes.
// No word of the program's command reaches it.
const watchdogScript = `trap '' HUP INT TERM
read -r group || exit
read -r _
kill -s TERM -- "-$group" || exit
command -p sleep 2
kill -s KILL -- "-$group"`

// A watchdog ends a group if the gateway dies without doing so, as by SIGKILL:
// the system then closes the pipe between the two. Linux's parent-death signal
// would reach only the program itself, such as npx, and not the server that it started.
type watchdog struct {
	cmd      *exec.Cmd
	lifeline io.Writer
}

func startWatchdog() (*watchdog, error) {
	cmd := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", watchdogScript, "gatehouse-watchdog"}, Env: []string{}, Dir: "/",
		// Out of reach of a signal to the gateway's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	return &watchdog{cmd, lifeline}, nil
}

func (w *watchdog) watch(g group) error {
	if _, err := fmt.Fprintln(w.lifeline, int(g)); err != nil {
		return fmt.Errorf("instructing the watchdog: %w", err)
	}
	return nil
}

// dismiss leaves it no time to signal an id that may be another group's by now.
func (w *watchdog) dismiss() {
	_ = w.cmd.Process.Kill() // it fails only if it has ended
	_ = w.cmd.Wait()         // it reports the kill
}
