package child

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/time/rate"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/redact"
)

const (
	maxLineBytes   = 1000
	burstLines     = 100
	linesPerSecond = 5
	tailLines      = 20
)

// A Stderr logs what a program writes there, bounded and without secrets. One
// serves all runs of the program, so that a crash doesn't renew its allowance.
type Stderr struct {
	log      *slog.Logger
	redactor redact.Lines
	limit    *rate.Limiter

	mu   sync.Mutex
	tail []string
}

// NewStderr takes the values to cut out.
func NewStderr(log *slog.Logger, secrets []string) *Stderr {
	return &Stderr{log: log, redactor: redact.InLines(secrets), limit: rate.NewLimiter(linesPerSecond, burstLines)}
}

// Copy reads one run's stderr to its end. It drops lines rather than slow the program.
func (s *Stderr) Copy(from io.Reader) {
	s.mu.Lock()
	s.tail = nil
	s.mu.Unlock()

	// The buffer has room for all of a secret that begins within the bound.
	lines := bufio.NewReaderSize(from, maxLineBytes+s.redactor.Longest+1)
	dropped := 0
	reportDropped := func() {
		if dropped > 0 {
			s.log.Warn("an upstream server wrote to stderr too fast to log", "dropped_lines", dropped)
		}
		dropped = 0
	}
	defer reportDropped()
	for {
		start, err := lines.ReadSlice('\n')
		line := printable(s.redactor.Redact(strings.TrimRight(string(start), "\r\n"), maxLineBytes))
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if line != "" {
			if s.remember(line); s.limit.Allow() {
				reportDropped()
				s.log.Info("an upstream server wrote to stderr", "line", line)
			} else {
				dropped++
			}
		}
		if err != nil {
			return
		}
	}
}

func (s *Stderr) remember(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tail = append(s.tail[max(0, len(s.tail)+1-tailLines):], line)
}

// Tail is the last lines of the latest run, also those that the log has dropped.
func (s *Stderr) Tail() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.tail, "\n")
}

// printable keeps a line from steering the terminal that shows it.
func printable(line string) string {
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, line), " ")
}
