package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A process is a server that the benchmark started.
type process struct {
	addr string
	proc procfs.Proc

	// counted is the CPU time that usage has reported.
	counted time.Duration
}

// freeAddress is a loopback address that nothing listens on.
func freeAddress() (*net.TCPAddr, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	return l.Addr().(*net.TCPAddr), l.Close()
}

// start returns once the server listens on addr. It sees only env, so that
// settings meant for a real server don't reach it.
func (b *bench) start(ctx context.Context, name, addr string, env []string, binary string, args ...string) (*process, error) {
	if err := uncache(binary); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(b.scratch, name+".log"))
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	exited := make(chan struct{})
	b.undo = append(b.undo, func() error {
		end()
		<-exited
		return log.Close()
	})
	if err := cmd.Start(); err != nil {
		close(exited)
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // an early end shows as a failed call
		close(exited)
	}()

	err = await(ctx, "the server to listen", time.Minute, func() (bool, error) {
		select {
		case <-exited:
			said, _ := os.ReadFile(log.Name())
			return false, fmt.Errorf("the server ended: %s", said)
		default:
		}
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil, nil
	})
	if err != nil {
		return nil, err
	}
	proc, err := procfs.NewProc(cmd.Process.Pid)
	return &process{addr: addr, proc: proc}, err
}

// uncache makes Linux load a program from the disk, as after a boot. One that has just been
// linked is cached in large pages, of which about 15 MiB more would count as its memory.
func uncache(binary string) error {
	path, err := exec.LookPath(binary)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), dropCachedPages(file), file.Close())
}

func (p *process) cpu() (time.Duration, error) {
	stat, err := p.proc.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err
}

// usage returns the CPU time and the peak RSS since it was last called.
func (p *process) usage() (cpu time.Duration, peakMiB float64, err error) {
	total, err := p.cpu()
	if err != nil {
		return 0, 0, err
	}
	status, err := p.proc.NewStatus()
	if err != nil {
		return 0, 0, err
	}
	cpu, p.counted = total-p.counted, total
	const resetPeak = "5"
	return cpu, float64(status.VmHWM) / (1 << 20), os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.proc.PID), []byte(resetPeak), 0)
}

const pollInterval = 100 * time.Millisecond

// await asks done after each pollInterval.
func await(ctx context.Context, what string, patience time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		case <-time.After(pollInterval):
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
}
