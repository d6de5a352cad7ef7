package remote

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const maxIdleConnections = 32

// An Endpoint is a Server on Streamable HTTP.
type Endpoint struct {
	url     string
	headers map[string]string
	secrets Secrets
	signIn  atomic.Pointer[signIn]
	pool    *http.Transport
	ending  sync.WaitGroup

	mu      sync.Mutex
	current *Session
	closed  bool
}

// NewEndpoint does no I/O.
func NewEndpoint(url string, headers map[string]string, secrets Secrets) *Endpoint {
	s := &Endpoint{url: url, headers: headers, secrets: secrets, pool: http.DefaultTransport.(*http.Transport).Clone()}
	s.pool.MaxIdleConnsPerHost = maxIdleConnections
	return s
}

// A signIn is a person's token. Calls that began before a refresh may still echo the secrets before it.
type signIn struct {
	token            string
	secrets, earlier Secrets
}

// UseToken has each request from now on carry a person's token, so the endpoint must serve
// nobody else. secrets are cut out of the answers too.
func (s *Endpoint) UseToken(token string, secrets Secrets) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.signIn.Load(); last == nil {
		s.signIn.Store(&signIn{token: token, secrets: secrets})
	} else if last.token != token {
		s.signIn.Store(&signIn{token, secrets, last.secrets})
	}
}

// Open implements Server.
func (s *Endpoint) Open(ctx context.Context) (*Session, map[string]Definition, error) {
	for again := false; ; again = true {
		c, reused, err := s.session(ctx, again)
		if err != nil {
			return nil, nil, err
		}
		tools, err := c.list(ctx)
		if err == nil {
			return c, tools, nil
		}
		c.Release()
		if _, refused := errors.AsType[*tool.Error](err); refused || !reused || ctx.Err() != nil {
			return nil, nil, err
		}
	}
}

// session holds no lock while it connects, so no call waits for another's.
func (s *Endpoint) session(ctx context.Context, fresh bool) (c *Session, reused bool, err error) {
	s.mu.Lock()
	if c = s.current; c != nil && !fresh {
		c.users.Add(1)
		s.mu.Unlock()
		return c, true, nil
	}
	s.mu.Unlock()
	if c, err = s.connect(ctx); err != nil {
		return nil, false, err
	}
	c.users.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replace(c); s.closed {
		s.replace(nil)
	}
	return c, false, nil
}

func (s *Endpoint) replace(next *Session) {
	if old := s.current; old != nil {
		s.ending.Go(func() {
			old.users.Wait()
			_ = old.link.Close() // it never fails
			if s.isClosed() {
				s.pool.CloseIdleConnections()
			}
		})
	}
	s.current = next
}

func (s *Endpoint) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

func (s *Endpoint) connect(ctx context.Context) (*Session, error) {
	t, err := transport.NewStreamableHTTP(s.url,
		transport.WithHTTPHeaders(s.headers),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)), // it would log the server's words
		transport.WithHTTPBasicClient(&http.Client{
			Transport:     &sender{endpoint: s},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}))
	if err != nil {
		return nil, err
	}
	ctx, seen := watch(ctx, false)
	c, err := handshake(ctx, httpLink{t, s}, func() bool { return seen.first.Load() != nil })
	if err != nil {
		s.ending.Go(func() { _ = t.Close() }) // it never fails
		return nil, replyOf(&seen.last).explain(ctx, err)
	}
	return c, nil
}

type httpLink struct {
	*transport.StreamableHTTP
	endpoint *Endpoint
}

func (l httpLink) request(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, int, *Failure) {
	ctx, seen := watch(ctx, request.Method == string(mcp.MethodToolsCall))
	response, err := l.SendRequest(ctx, request)
	first := replyOf(&seen.first)
	if err != nil {
		failure := first.explain(ctx, err)
		failure.MayHaveActed = seen.connected.Load() && !turnedAway(first.status)
		return nil, first.status, failure
	}
	return response, first.status, nil
}

// outlivesRequest holds in a session, where hanging up does not stop a call.
func (httpLink) outlivesRequest(modern bool) bool { return !modern }

func (l httpLink) secrets() Secrets { return l.endpoint.allSecrets() }

func (s *Endpoint) allSecrets() Secrets {
	if in := s.signIn.Load(); in != nil {
		return slices.Concat(s.secrets, in.secrets, in.earlier)
	}
	return s.secrets
}

// Retire implements Server.
func (s *Endpoint) Retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.replace(nil)
}

// Close implements Server.
func (s *Endpoint) Close() {
	s.Retire()
	s.ending.Wait()
}
