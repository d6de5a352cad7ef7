package child

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"golang.org/x/time/rate"
)

func TestStderrIsBoundedAndRedacted(t *testing.T) {
	t.Parallel()
	const pem = "-----BEGIN KEY-----\r\nMIIBVgIBADANBg\r\nqw==\r\n-----END KEY-----"
	secrets := []string{"hunter2-hunter3", "hunter3-hunter4", pem, "abc\ndefgh"}
	filler := strings.Repeat("x", maxLineBytes-4)
	for name, c := range map[string]struct{ written, want string }{
		"plain":            {"one\r\n\n  two", "one\n  two"},
		"twice":            {"a hunter2-hunter3 b hunter2-hunter3\n", "a [redacted] b [redacted]"},
		"overlapping":      {"hunter2-hunter3-hunter4\n", "[redacted]"},
		"cut by the bound": {filler + "hunter2-hunter3" + strings.Repeat("y", 1<<20) + "\nnext", filler + "[redacted]…\nnext"},
		"past the bound":   {filler + "1234hunter2-hunter3\n", filler + "1234…"},
		"several lines":    {"key: " + pem + " is bad\n", "key: [redacted]\n[redacted]\n[redacted]\n[redacted] is bad"},
		"short lines":      {"got abc\ndefgh here\nthe abc stays", "got [redacted]\n[redacted] here\nthe abc stays"},
		"terminal codes":   {"a\x1b[2Jb\rc\xff", "a [2Jb c\uFFFD"},
	} {
		var log strings.Builder
		s := NewStderr(slog.New(slog.NewTextHandler(&log, nil)), secrets)
		s.Copy(strings.NewReader(c.written))
		if s.Tail() != c.want || strings.Count(log.String(), "line=") != strings.Count(c.want, "\n")+1 || strings.Contains(log.String(), "hunt") {
			t.Errorf("%s: got %q, and the log has\n%s", name, s.Tail(), &log)
		}
	}
}

func TestStderrDropsAFloodAndKeepsItsEnd(t *testing.T) {
	t.Parallel()
	var log, flood strings.Builder
	for i := range 1000 {
		fmt.Fprintln(&flood, i)
	}
	s := NewStderr(slog.New(slog.NewTextHandler(&log, nil)), nil)
	s.limit = rate.NewLimiter(0, s.limit.Burst()) // no time passes
	s.Copy(strings.NewReader(flood.String()))
	if tail := strings.Fields(s.Tail()); len(tail) != tailLines || tail[0] != "980" {
		t.Errorf("the tail is %q", tail)
	}
	s.Copy(strings.NewReader("next run\n"))
	if text := log.String(); strings.Count(text, " line=") != burstLines || !strings.Contains(text, "dropped_lines=900\n") || s.Tail() != "next run" {
		t.Errorf("the tail is %q, and the log has\n%s", s.Tail(), text)
	}
}
