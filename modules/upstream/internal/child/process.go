// Package child runs a program for the gateway, and sees to it that the program
// and its own children end. It knows nothing of MCP, which remote speaks over its pipes.
package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is the time to end after stdin has closed, and again after SIGTERM.
	grace = 2 * time.Second

	// drainTimeout ends the reading of a pipe that a process outside the group still holds.
	drainTimeout = time.Second
)

// A Process is a running program, and the process group that it leads.
type Process struct {
	cmd      *exec.Cmd
	watchdog *watchdog

	stdin, stdout, stderr pipe
	readers               sync.WaitGroup

	ending, exited, ended chan struct{}
	stop                  func()

	// unread is set before ended closes.
	unread int64
}

// Start runs args with no shell, and with env as its whole environment. Each
// reader gets a goroutine, and must read until it gets an error. An error of
// Start holds no word of args, so an agent may see it.
func Start(args, env []string, readStdout, readStderr func(io.Reader)) (_ *Process, err error) {
	program, err := find(args[0], env)
	if err != nil {
		return nil, err
	}
	if err := keepDescriptors(); err != nil {
		return nil, err
	}
	p := &Process{ending: make(chan struct{}), exited: make(chan struct{}), ended: make(chan struct{})}
	p.stop = sync.OnceFunc(func() { close(p.ending) })
	defer func() {
		if err != nil {
			p.release()
		}
	}()
	if err := errors.Join(p.stdin.open(), p.stdout.open(), p.stderr.open()); err != nil {
		return nil, err
	}
	if p.watchdog, err = startWatchdog(); err != nil {
		return nil, err
	}
	p.cmd = &exec.Cmd{
		Path: program, Args: args,
		Env: append([]string{}, env...), // nil would pass on the gateway's
		// The same in every gateway process, and not the folder with the store.
		Dir:   "/",
		Stdin: p.stdin.read, Stdout: p.stdout.write, Stderr: p.stderr.write,
		// In a session of its own, the program can't open the operator's terminal,
		// and Ctrl-C reaches only the gateway, which lets running calls finish.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := p.cmd.Start(); err != nil {
		if withPath, ok := errors.AsType[*os.PathError](err); ok {
			return nil, withPath.Err
		}
		return nil, err
	}
	closeAll(p.stdout.write, p.stderr.write)
	p.readers.Go(func() { readStderr(p.stderr.read) })
	p.readers.Go(func() {
		readStdout(p.stdout.read)
		p.stop()
	})
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
		p.stop()
	}()
	go p.end()
	if err := p.watchdog.watch(p.group()); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Process) group() group { return group(p.cmd.Process.Pid) }

// Write sends to stdin. It blocks while the pipe is full, until the process is ending.
func (p *Process) Write(b []byte) (int, error) { return p.stdin.write.Write(b) }

// Ending closes when the program has exited, has closed its stdout, or is being stopped.
func (p *Process) Ending() <-chan struct{} { return p.ending }

// Ended closes when the whole group is gone, and both readers have returned.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Stop closes stdin, and then sends the group SIGTERM and SIGKILL as needed. It waits for Ended.
func (p *Process) Stop() {
	p.stop()
	<-p.ended
}

// Status waits for the program's exit, and gives it as "exit status 1" or "signal: killed".
func (p *Process) Status() string {
	select {
	case <-p.exited:
	case <-p.ended:
	}
	select {
	case <-p.exited:
		return p.cmd.ProcessState.String()
	default:
		return "it has outlasted SIGKILL"
	}
}

// Unread waits for Ended. It is the number of the last bytes written that nobody has read.
func (p *Process) Unread() int64 {
	<-p.ended
	return p.unread
}

func (p *Process) end() {
	<-p.ending
	closeAll(p.stdin.write)
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if p.group().end(signal, p.exited) {
			break
		}
	}
	// The gateway has kept the program's end of stdin for this. A failure counts too few, which is the safe side.
	p.unread, _ = io.Copy(io.Discard, p.stdin.read)
	for _, output := range []pipe{p.stdout, p.stderr} {
		_ = output.read.SetReadDeadline(time.Now().Add(drainTimeout)) // an open pipe always takes one
	}
	p.readers.Wait()
	p.release()
	close(p.ended)
}

func (p *Process) release() {
	if p.watchdog != nil {
		p.watchdog.dismiss()
	}
	closeAll(p.stdin.read, p.stdin.write, p.stdout.read, p.stdout.write, p.stderr.read, p.stderr.write)
}

// A pipe is not one of exec.Cmd's, as Wait would close that before all is read.
type pipe struct{ read, write *os.File }

func (p *pipe) open() (err error) {
	p.read, p.write, err = os.Pipe()
	return err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // it fails only for a pipe that is not open
	}
}
