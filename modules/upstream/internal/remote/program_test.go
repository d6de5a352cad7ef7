package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestProgramSpeaksEachRevision(t *testing.T) {
	t.Parallel()
	for kind, revision := range map[string]string{
		"sdk": "2025-11-25", "sdk-modern": "2026-07-28", "sdk-old": "2024-11-05", "ignores-discover": "2025-06-18", "dies-on-discover": "2025-06-18",
	} {
		t.Run(kind, func(t *testing.T) {
			r := newProgramRig(t, kind)
			c := r.open()
			got := r.call(c, "echo", map[string]any{"n": json.Number("12345678901234567890.10"), "key": testKey})
			if c.revision != revision || !strings.Contains(got, "12345678901234567890.10") || !strings.Contains(got, "[redacted]") {
				t.Errorf("got %s in %s", got, c.revision)
			}
		})
	}
}

func TestProgramServesCallsAtOnceInOneProcess(t *testing.T) {
	r := newProgramRig(t, "sdk")
	first := begin(t.Context(), r.open(), "meet", map[string]any{"n": 1})
	if second, first := r.call(r.open(), "meet", map[string]any{"n": 2}), <-first; first.text != `{"n":1}` || second != `{"n":2}` {
		t.Errorf("got %v and %s", first, second)
	}
}

func TestProgramGoesOnStartingWhenItsCallerGivesUp(t *testing.T) {
	r := newProgramRig(t, "slow")
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	r.wantFailure(r.openError(gone), "is still starting", false)
	pid := r.awaitPause()
	if said := r.wantFailure(r.openError(gone), "is still starting", false).Said; !strings.HasPrefix(said, "paused") {
		t.Errorf("it said %q", said)
	}
	r.signal(pid, syscall.SIGUSR1)
	if got := r.pid(r.call(r.open(), "pid", nil)); got != pid {
		t.Errorf("process %d answered, not %d", got, pid)
	}
}

func TestProgramBoundsAStart(t *testing.T) {
	r := newProgramRig(t, "slow")
	opened := make(chan error)
	go func() { opened <- r.openError(t.Context()) }()
	pid := r.awaitPause()
	r.elapse(startTimeout)
	r.wantFailure(<-opened, "did not start within 5 minutes", false)
	r.wantGone(pid)
}

func TestProgramSaysWhyAStartFailed(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]Failure{
		"broken":  {Reason: "ended (exit status 3) as it started", Said: "the key [redacted]\n[redacted] is wrong"},
		"refuses": {Reason: "refused the MCP handshake", Said: `"internal error: no licence for [redacted]"`},
	} {
		t.Run(kind, func(t *testing.T) {
			r := newProgramRig(t, kind)
			if got := r.wantFailure(r.openError(t.Context()), "", false); got != want || strings.Contains(r.wholeLog(), "5f1d9c0e") {
				t.Errorf("got %#v\n%s", got, r.wholeLog())
			}
		})
	}
	for program, reason := range map[string]string{
		"absent":                "can't be started: the program is not on PATH",
		t.TempDir() + "/absent": "can't be started: no such file or directory",
		t.TempDir():             "can't be started: permission denied",
	} {
		p := NewProgram([]string{program}, nil, nil, slog.New(slog.DiscardHandler))
		if _, _, err := p.Open(t.Context()); err == nil || err.Error() != reason {
			t.Errorf("%s gives %v", program, err)
		}
		p.Close()
	}
}

func TestProgramBacksOff(t *testing.T) {
	r := newProgramRig(t, "broken")
	for _, seconds := range []int{1, 2, 4, 8, 16, 32, 60, 60} {
		for range 3 {
			r.wantFailure(r.openError(t.Context()), "exit status 3", false)
		}
		r.restart(time.Duration(seconds) * time.Second)
	}
	r.wantFailure(r.openError(t.Context()), "exit status 3", false)
	if starts := strings.Count(r.wholeLog(), "is wrong"); starts != 9 {
		t.Errorf("it started %d times", starts)
	}
}

func TestProgramComesBackAndRepeatsNoCall(t *testing.T) {
	r := newProgramRig(t, "script")
	die := func() {
		c := r.open()
		r.wantFailure((<-begin(t.Context(), c, "die", nil)).err, "ended (exit status 7)", true)
		r.wantFailure((<-begin(t.Context(), c, "die", nil)).err, "ended (exit status 7)", false)
		r.wantFailure(r.openError(t.Context()), "ended (exit status 7), and will be started again", false)
	}
	die()
	r.restart(minPause)
	die()
	r.restart(2 * minPause)
	r.open()
	r.elapse(maxPause) // it has served long enough to be forgiven
	die()
	r.restart(minPause)
	if r.call(r.open(), "pid", nil); strings.Count(r.wholeLog(), "called die") != 3 {
		t.Error(r.wholeLog())
	}
}

func TestProgramKeepsAnAnswerThatCameJustBeforeTheExit(t *testing.T) {
	r := newProgramRig(t, "script")
	if got := r.call(r.open(), "last-words", nil); got != "bye" {
		t.Error(got)
	}
}

func TestProgramKnowsThatADeadProcessNeverReadACall(t *testing.T) {
	t.Parallel()
	for deafness, size := range map[string]int{"go-deaf": 1, "read-a-little": 1 << 20} {
		t.Run(deafness, func(t *testing.T) {
			r := newProgramRig(t, "script")
			c := r.open()
			r.call(c, deafness, nil)
			unread := queue(t.Context(), c, "echo", map[string]any{"text": strings.Repeat("x", size)})
			r.signal(r.awaitPause(), syscall.SIGKILL)
			r.wantFailure((<-unread).err, "ended (signal: killed)", false)
		})
	}
}

func TestProgramThatDoesNotReadBlocksNobody(t *testing.T) {
	r := newProgramRig(t, "script")
	c := r.open()
	r.call(c, "read-a-little", nil)
	ctx, cancel := context.WithCancel(t.Context())
	begun := queue(ctx, c, "echo", map[string]any{"text": strings.Repeat("x", 1<<20)})
	pid := r.awaitPause()
	behind := queue(ctx, c, "die", nil)
	cancel()
	r.wantFailure((<-begun).err, "cancelled", true)
	r.wantFailure((<-behind).err, "cancelled", false)

	r.signal(pid, syscall.SIGUSR1)
	if got := r.pid(r.call(r.open(), "pid", nil)); got != pid {
		t.Errorf("process %d answered, not %d", got, pid)
	}
}

func TestProgramThatHangsIsReplaced(t *testing.T) {
	r := newProgramRig(t, "script")
	ctx, cancel := context.WithCancel(t.Context())
	hung := begin(ctx, r.open(), "busy", nil)
	pid := r.awaitPause()
	cancel()
	r.wantFailure((<-hung).err, "cancelled", true)
	r.elapse(hangTimeout)
	r.awaitTimer(minPause)
	r.wantFailure(r.openError(t.Context()), "stopped answering", false)
	r.wantGone(pid)
	r.restart(minPause)
	if r.pid(r.call(r.open(), "pid", nil)) == pid {
		t.Error("the same process answered")
	}
}

func TestProgramThatWorksOnACallIsNotReplaced(t *testing.T) {
	r := newProgramRig(t, "script")
	c := r.open()
	slow := begin(t.Context(), c, "busy", nil)
	pid := r.awaitPause()
	ctx, cancel := context.WithCancel(t.Context())
	impatient := queue(ctx, c, "pid", nil)
	cancel()
	<-impatient
	r.elapse(hangTimeout)
	r.awaitTimer(hangTimeout) // it is asked again
	r.signal(pid, syscall.SIGUSR1)
	if got := <-slow; got.text != "done" {
		t.Errorf("got %v", got)
	}
}

func TestProgramIsToldOfACancellation(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sdk", "sdk-modern"} {
		t.Run(kind, func(t *testing.T) {
			r := newProgramRig(t, kind)
			ctx, cancel := context.WithCancel(t.Context())
			call := begin(ctx, r.open(), "wait", nil)
			r.awaitLog("waiting")
			cancel()
			r.wantFailure((<-call).err, "cancelled", true)
			r.awaitLog("line=cancelled")
		})
	}
}

func TestProgramOutlivesBadOutput(t *testing.T) {
	r := newProgramRig(t, "script")
	c := r.open()
	r.wantFailure((<-begin(t.Context(), c, "huge", nil)).err, "more than 4 MiB", true)
	r.wantFailure((<-begin(t.Context(), c, "bad-error", nil)).err, notMCP, true)
	if got := r.call(c, "noise", nil); got != "heard" || strings.Count(r.wholeLog(), "not MCP") != 1 {
		t.Errorf("got %s\n%s", got, r.wholeLog())
	}
}

func TestProgramGetsAnswersToItsOwnRequests(t *testing.T) {
	r := newProgramRig(t, "script")
	const start = `{"jsonrpc":"2.0","id":9007199254740993,`
	want := start + `"result":{}}` + "\n" + strings.Repeat(start+`"error":{"code":-32601,"message":"the gateway does not relay this request"}}`+"\n", 3)
	if got := r.call(r.open(), "ask", nil); got != want {
		t.Error(got)
	}
}

func TestProgramFinishesItsCallsWhenRetired(t *testing.T) {
	r := newProgramRig(t, "sdk")
	c, _, err := r.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	running := begin(t.Context(), c, "meet", map[string]any{})
	r.awaitLog("meeting")
	r.Retire()
	r.wantFailure(r.openError(t.Context()), "is being stopped", false)
	r.call(c, "meet", map[string]any{})
	if got := <-running; got.err != nil {
		t.Error(got.err)
	}
	pid := r.pid(r.call(c, "pid", map[string]any{}))
	c.Release()
	r.Close()
	r.wantGone(pid)
}

func TestProgramClosesWhileItStarts(t *testing.T) {
	r := newProgramRig(t, "slow")
	opened := make(chan error)
	go func() { opened <- r.openError(t.Context()) }()
	pid := r.awaitPause()
	r.Close()
	r.wantFailure(<-opened, "is being stopped", false)
	r.wantGone(pid)
}

func TestProgramThatIsClosedNeverStarts(t *testing.T) {
	r := newProgramRig(t, "broken")
	r.Close()
	if r.wantFailure(r.openError(t.Context()), "is being stopped", false); r.wholeLog() != "" {
		t.Error(r.wholeLog())
	}
}

// It is not parallel, as it counts the allocations of the whole process.
func TestReadLineKeepsLittleOfAnOversizedAnswer(t *testing.T) {
	const size = 32 * MaxAnswerBytes
	parts, filler := []io.Reader{strings.NewReader(`{"result":{"text":"`)}, strings.Repeat("x", MaxAnswerBytes)
	for range size / len(filler) {
		parts = append(parts, strings.NewReader(filler))
	}
	from := bufio.NewReader(io.MultiReader(append(parts, strings.NewReader(`"},"id":1}`+"\n"))...))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	line, oversized, err := readLine(from)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; string(line) != `{"result":{},"id":1}`+"\n" || !oversized || err != nil || used > size/2 {
		t.Errorf("got %.100q, %t, %v, with %d bytes allocated", line, oversized, err, used)
	}
}
