package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const testKey = "key-5f1d9c0e\nsecond-line"

func TestMain(m *testing.M) {
	if kind := os.Getenv(serverVariable); kind != "" {
		runServer(kind)
		return
	}
	m.Run()
}

// A programRig is a Program whose clock and log belong to the test.
type programRig struct {
	*Program
	t *testing.T

	changed *sync.Cond
	logged  []string
	seen    int
	timers  map[time.Duration][]chan time.Time
}

func newProgramRig(t *testing.T, kind string) *programRig {
	t.Helper()
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	r := &programRig{t: t, changed: sync.NewCond(&sync.Mutex{}), timers: map[time.Duration][]chan time.Time{}}
	r.Program = NewProgram([]string{self}, []string{serverVariable + "=" + kind, "KEY=" + testKey}, Secrets{testKey}, slog.New(slog.NewTextHandler(r, nil)))
	r.after = func(d time.Duration) <-chan time.Time {
		timer := make(chan time.Time)
		r.change(func() { r.timers[d] = append(r.timers[d], timer) })
		return timer
	}
	t.Cleanup(r.Close)
	return r
}

func (r *programRig) change(edit func()) {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	edit()
	r.changed.Broadcast()
}

func (r *programRig) Write(line []byte) (int, error) {
	r.change(func() { r.logged = append(r.logged, string(line)) })
	return len(line), nil
}

// awaitLog returns what follows text in the next line of the log that has it.
func (r *programRig) awaitLog(text string) (rest string) {
	r.change(func() {
		for found := false; !found; r.seen++ {
			for r.seen == len(r.logged) {
				r.changed.Wait()
			}
			_, rest, found = strings.Cut(r.logged[r.seen], text)
		}
	})
	return strings.Trim(rest, " \"\n")
}

func (r *programRig) wholeLog() (text string) {
	r.change(func() { text = strings.Join(r.logged, "") })
	return text
}

// awaitTimer waits until the Program has set a timer of this length.
func (r *programRig) awaitTimer(d time.Duration) {
	r.change(func() {
		for len(r.timers[d]) == 0 {
			r.changed.Wait()
		}
	})
}

// elapse fires the timers of this length, once there is one.
func (r *programRig) elapse(d time.Duration) {
	r.awaitTimer(d)
	r.change(func() {
		for _, timer := range r.timers[d] {
			close(timer)
		}
		delete(r.timers, d)
	})
}

// restart ends a pause, and waits until the next start has begun.
func (r *programRig) restart(pause time.Duration) {
	r.awaitTimer(pause)
	r.change(func() { delete(r.timers, startTimeout) })
	r.elapse(pause)
	r.awaitTimer(startTimeout)
}

func (r *programRig) pid(text string) int {
	r.t.Helper()
	pid, err := strconv.Atoi(text)
	if err != nil {
		r.t.Fatal(err)
	}
	return pid
}

// awaitPause returns the id of a server once it has paused.
func (r *programRig) awaitPause() int { return r.pid(r.awaitLog("paused")) }

func (r *programRig) signal(pid int, signal syscall.Signal) {
	r.t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		r.t.Fatal(err)
	}
}

func (r *programRig) wantGone(pid int) {
	r.t.Helper()
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		r.t.Errorf("process %d is still there: %v", pid, err)
	}
}

// open holds a session until the test ends.
func (r *programRig) open() *Session {
	r.t.Helper()
	c, _, err := r.Open(r.t.Context())
	if err != nil {
		r.t.Fatalf("%v\n%s", err, r.wholeLog())
	}
	r.t.Cleanup(c.Release)
	return c
}

func (r *programRig) openError(ctx context.Context) error {
	c, _, err := r.Open(ctx)
	if err == nil {
		c.Release()
	}
	return err
}

type callOutcome struct {
	text string
	err  error
}

// begin makes a call in the background.
func begin(ctx context.Context, c *Session, name string, args map[string]any) <-chan callOutcome {
	outcome := make(chan callOutcome, 1)
	go func() {
		answer, err := c.Call(ctx, name, nil, args)
		text := fmt.Sprint(answer.Structured)
		if len(answer.Content) > 0 {
			text = answer.Content[0].(map[string]any)["text"].(string)
		}
		outcome <- callOutcome{text, err}
	}()
	return outcome
}

func (r *programRig) call(c *Session, name string, args map[string]any) string {
	r.t.Helper()
	outcome := <-begin(r.t.Context(), c, name, args)
	if outcome.err != nil {
		r.t.Fatalf("%s: %v\n%s", name, outcome.err, r.wholeLog())
	}
	return outcome.text
}

func (r *programRig) wantFailure(err error, reason string, mayHaveActed bool) Failure {
	r.t.Helper()
	failure, ok := errors.AsType[*Failure](err)
	if !ok || !strings.Contains(failure.Reason, reason) || failure.MayHaveActed != mayHaveActed {
		r.t.Fatalf("got %#v; want %q with MayHaveActed %t", err, reason, mayHaveActed)
	}
	return *failure
}

// A waitSignal is a context that tells when a request has begun to wait on it.
type waitSignal struct {
	context.Context
	waits chan struct{}
}

func (w waitSignal) Done() <-chan struct{} {
	select {
	case w.waits <- struct{}{}:
	default:
	}
	return w.Context.Done()
}

// queue is begin, and returns once the call is in the link's queue.
func queue(ctx context.Context, c *Session, name string, args map[string]any) <-chan callOutcome {
	signal := waitSignal{ctx, make(chan struct{}, 2)}
	outcome := begin(signal, c, name, args)
	<-signal.waits // for a place in the queue
	<-signal.waits // for the answer
	return outcome
}
