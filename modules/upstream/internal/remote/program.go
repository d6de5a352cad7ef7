package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/child"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/redact"
)

const (
	// startTimeout leaves time for a download, as by a first npx.
	startTimeout = 5 * time.Minute
	hangTimeout  = 30 * time.Second

	// The pause before a restart doubles each time, until a process has served for maxPause.
	minPause = time.Second
	maxPause = time.Minute

	retired = "is being stopped, as its module has changed or the gateway is ending"
)

// A Program is a Server on stdio. From its first use until it is retired, it keeps
// one process running, which all calls share.
type Program struct {
	args, env []string
	secrets   Secrets
	log       *slog.Logger
	stderr    *child.Stderr

	// after is time.After, or a test's clock.
	after func(time.Duration) <-chan time.Time

	// life ends when the Program is retired.
	life       context.Context
	retire     context.CancelFunc
	supervisor sync.WaitGroup

	mu      sync.Mutex
	current *run
}

// A run is one start of the program.
type run struct {
	// started closes once session is set, or the run has failed.
	started chan struct{}
	link    *stdioLink
	session *Session

	// failed closes once failure says why the run is over.
	failed  chan struct{}
	failure Failure
}

func newRun() *run { return &run{started: make(chan struct{}), failed: make(chan struct{})} }

// NewProgram does no I/O. env is the program's whole environment.
func NewProgram(args, env []string, secrets Secrets, log *slog.Logger) *Program {
	secrets = spellings(secrets)
	p := &Program{args: args, env: env, secrets: secrets, log: log, stderr: child.NewStderr(log, secrets), after: time.After}
	p.life, p.retire = context.WithCancel(context.Background())
	return p
}

// spellings adds each secret as it reads inside a quoted string. Unlike a header, a
// variable may have several lines, which a program that prints it as JSON escapes.
func spellings(secrets Secrets) (all Secrets) {
	for _, secret := range secrets {
		if len(secret) < redact.MinLength {
			continue
		}
		all = append(all, secret)
		if quoted := strconv.Quote(secret); len(quoted) > len(secret)+len(`""`) {
			all = append(all, quoted[1:len(quoted)-1])
		}
	}
	return all
}

// Open implements Server. It waits for a start, but not for the pause before one.
// The Failure of a start has the last lines of stderr in Said, for an operator.
func (p *Program) Open(ctx context.Context) (*Session, map[string]Definition, error) {
	c, err := p.session(ctx)
	if err != nil {
		return nil, nil, err
	}
	tools, err := c.list(ctx)
	if err != nil {
		c.Release()
		return nil, nil, err
	}
	return c, tools, nil
}

func (p *Program) session(ctx context.Context) (*Session, error) {
	p.mu.Lock()
	if p.current == nil && p.life.Err() == nil {
		first := newRun()
		p.current = first
		p.supervisor.Go(func() { p.supervise(first) })
	}
	r := p.current
	p.mu.Unlock()
	if r == nil {
		return nil, &Failure{Reason: retired}
	}

	select {
	case <-r.started:
	case <-ctx.Done():
		if !isClosed(r.started) {
			return nil, &Failure{Reason: "is still starting", Said: p.stderr.Tail()}
		}
	}
	if r.session == nil || isClosed(r.link.process.Ending()) {
		select {
		case <-r.failed:
			return nil, new(r.failure)
		case <-ctx.Done():
			return nil, explain(ctx, ctx.Err(), 0)
		}
	}

	p.mu.Lock() // so that no user is added once the supervisor waits for them
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, &Failure{Reason: retired}
	}
	r.session.users.Add(1)
	return r.session, nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// supervise lets each process end before it starts the next, as two may not share the server's files.
func (p *Program) supervise(r *run) {
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		failure := p.start(r)
		if failure != nil {
			close(r.started)
		} else {
			steady := p.after(maxPause)
			close(r.started)
			failure = p.serve(r)
			select {
			case <-steady:
				pause = minPause
			default:
			}
		}
		if p.life.Err() != nil {
			failure = &Failure{Reason: retired}
		} else {
			p.log.Warn("an upstream server will be started again", "reason", failure.Reason, "pause", pause)
		}
		r.failure = *failure
		close(r.failed)
		if r.link != nil {
			r.link.process.Stop()
		}

		select {
		case <-p.life.Done():
		case <-p.after(pause):
		}
		if p.life.Err() != nil {
			return
		}
		r = newRun()
		p.mu.Lock()
		p.current = r
		p.mu.Unlock()
	}
}

// within returns a context that ends after a time, or when the Program is retired.
func (p *Program) within(limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(p.life)
	expired := p.after(limit)
	go func() {
		select {
		case <-expired:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (p *Program) start(r *run) *Failure {
	var err error
	if r.link, err = startLink(p.args, p.env, p.secrets, p.stderr, p.log); err != nil {
		return &Failure{Reason: "can't be started: " + err.Error()}
	}
	ctx, cancel := p.within(startTimeout)
	defer cancel()
	if r.session, err = greet(ctx, r.link); err == nil {
		return nil
	}

	failure := &Failure{}
	switch own, isOwn := errors.AsType[*Failure](err); {
	case ctx.Err() != nil:
		failure.Reason = fmt.Sprintf("did not start within %.0f minutes", startTimeout.Minutes())
	case isOwn:
		failure.Reason = own.Reason + " as it started"
	default:
		failure.Reason, failure.Said = "refused the MCP handshake", fmt.Sprintf("%.1000q", p.secrets.Redact(err.Error()))
	}
	r.link.process.Stop()
	failure.Said = strings.TrimSpace(p.stderr.Tail() + "\n" + failure.Said)
	return failure
}

// greet tries initialize first, and server/discover only with a server that refuses
// it. Some older servers ignore that probe or die of it, and a timeout can't tell
// them from a slow start, so the revision would vary with the machine's load.
func greet(ctx context.Context, l *stdioLink) (*Session, error) {
	c := &Session{link: l}
	library := client.NewClient(l, client.WithRequestIDGenerator(c.nextID))
	hello := mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: identity(), ProtocolVersion: mcp.LATEST_LEGACY_PROTOCOL_VERSION}}
	_, err := library.Initialize(ctx, hello)
	if _, unanswered := errors.AsType[*Failure](err); err != nil && !unanswered {
		hello.Params.ProtocolVersion = mcp.LATEST_PROTOCOL_VERSION
		if _, again := library.Initialize(ctx, hello); again == nil {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	c.revision = library.ProtocolVersion()
	return c, nil
}

// serve returns when the process ends or hangs, or has finished its calls after Retire.
func (p *Program) serve(r *run) *Failure {
	for {
		select {
		case <-p.life.Done():
			r.session.users.Wait()
			return &Failure{Reason: retired}
		case <-r.link.process.Ending():
			return &Failure{Reason: "ended (" + r.link.process.Status() + "), and will be started again"}
		case <-r.link.abandoned:
			if p.hangs(r) {
				r.link.process.Stop()
				return &Failure{Reason: "stopped answering, and will be started again"}
			}
		}
	}
}

// hangs asks for the tools, as a server may answer a ping and nothing else. One that
// works on one request at a time is only busy while somebody waits for a call.
func (p *Program) hangs(r *run) bool {
	busy := r.link.isCalling()
	ctx, cancel := p.within(hangTimeout)
	defer cancel()
	_, err := r.session.list(ctx) // if it is abandoned too, serve asks again
	return err != nil && ctx.Err() != nil && p.life.Err() == nil && !busy && !r.link.isCalling()
}

// Retire implements Server.
func (p *Program) Retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retire()
}

// Close implements Server. When it returns, the program's process group is gone.
func (p *Program) Close() {
	p.Retire()
	p.supervisor.Wait()
}
