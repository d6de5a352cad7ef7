// Package remote talks to one MCP server over Streamable HTTP, and says of each
// failure whether the server may have acted.
package remote

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxIdleConnections = 32

	// minSecret keeps a value such as "1" from being cut out of every answer.
	minSecret = 8
)

func identity() mcp.Implementation { return mcp.Implementation{Name: "gatehouse", Version: "1"} }

// A Server connects when it is first used. It is safe for concurrent use.
type Server struct {
	url     string
	headers map[string]string
	secrets []string
	pool    *http.Transport
	ids     atomic.Int64
	ending  sync.WaitGroup

	mu      sync.Mutex
	current *Session
	closed  bool
}

// New does no I/O. secrets are cut out of whatever the server says.
func New(url string, headers map[string]string, secrets []string) *Server {
	s := &Server{url: url, headers: headers, pool: http.DefaultTransport.(*http.Transport).Clone()}
	s.pool.MaxIdleConnsPerHost = maxIdleConnections
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			s.secrets = append(s.secrets, secret)
		}
	}
	return s
}

// A Session is shared by calls, and ends only after the last has released it.
type Session struct {
	server    *Server
	transport *transport.StreamableHTTP
	revision  string
	users     sync.WaitGroup
}

// Release must follow each Open that succeeded.
func (c *Session) Release() { c.users.Done() }

// Open returns a session, and the tools that it offers at this moment. Listing
// them also finds a session that has expired, before a call depends on it.
func (s *Server) Open(ctx context.Context) (*Session, map[string]Definition, error) {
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
		if !reused || ctx.Err() != nil {
			return nil, nil, err
		}
	}
}

// session holds no lock while it connects, so no call waits for another's.
func (s *Server) session(ctx context.Context, fresh bool) (c *Session, reused bool, err error) {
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

func (s *Server) replace(next *Session) {
	if old := s.current; old != nil {
		s.ending.Go(func() {
			old.users.Wait()
			_ = old.transport.Close() // it never fails
			if s.isClosed() {
				s.pool.CloseIdleConnections()
			}
		})
	}
	s.current = next
}

func (s *Server) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

func (s *Server) connect(ctx context.Context) (*Session, error) {
	t, err := transport.NewStreamableHTTP(s.url,
		transport.WithHTTPHeaders(s.headers),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)), // it would log the server's words
		transport.WithHTTPBasicClient(&http.Client{
			Transport:     watcher{s.pool},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}))
	if err != nil {
		return nil, err
	}
	ctx, seen := watch(ctx)
	handshake := client.NewClient(t, client.WithRequestIDGenerator(s.nextID))
	hello := mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: identity()}}
	if err = handshake.Start(ctx); err == nil {
		_, err = handshake.Initialize(ctx, hello)
	}
	if err != nil && seen.first.Load() != 0 {
		// The library gives up on a server that knows server/discover and offers
		// only the session revisions there, as the official Go SDK's does.
		hello.Params.ProtocolVersion = mcp.LATEST_LEGACY_PROTOCOL_VERSION
		_, err = handshake.Initialize(ctx, hello)
	}
	if err != nil {
		s.ending.Go(func() { _ = t.Close() }) // it never fails
		return nil, explain(ctx, err, int(seen.last.Load()))
	}
	return &Session{server: s, transport: t, revision: handshake.ProtocolVersion()}, nil
}

// Retire lets running calls finish, and then ends the session.
func (s *Server) Retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.replace(nil)
}

// Close is Retire, and waits. No call may start beside it.
func (s *Server) Close() {
	s.Retire()
	s.ending.Wait()
}
