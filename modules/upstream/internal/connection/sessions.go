package connection

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

const idleSession = 30 * time.Minute

// Sessions has an MCP session for each connection that this process uses. They go by
// the connection's id, so none serves another person, or a later sign-in of the same one.
type Sessions struct {
	Table
	NewEndpoint func() *remote.Endpoint
	Log         *slog.Logger

	// Refreshing has the refreshes that are under way, which may outlast their calls and their module.
	Refreshing *sync.WaitGroup

	mu   sync.Mutex
	open map[string]*session
}

type session struct {
	endpoint *remote.Endpoint
	version  int64
	usedAt   time.Time
}

// Open is remote.Server's Open, as one person.
func (s *Sessions) Open(ctx context.Context, user string) (*remote.Session, map[string]remote.Definition, Connection, error) {
	c, err := s.Fresh(ctx, user)
	if err != nil {
		return nil, nil, c, err
	}
	session, offered, err := s.endpointOf(c).Open(ctx)
	if IsRefusal(err) {
		if c, err = s.Renew(ctx, c); err == nil {
			session, offered, err = s.endpointOf(c).Open(ctx)
		}
	}
	return session, offered, c, err
}

// IsRefusal says that a server wants another token than it got.
func IsRefusal(err error) bool {
	failure, ok := errors.AsType[*remote.Failure](err)
	return ok && failure.Status == http.StatusUnauthorized
}

func (s *Sessions) endpointOf(c Connection) *remote.Endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]*session{}
	}
	if s.open[c.ID] == nil {
		s.open[c.ID] = &session{endpoint: s.NewEndpoint()}
	}
	own := s.open[c.ID]
	if own.usedAt = s.Store.Now(); c.version >= own.version {
		own.version = c.version
		own.endpoint.UseToken(c.Grant.AccessToken, c.Grant.Secrets())
	}
	return own.endpoint
}

// Prune ends the sessions that are idle, or whose connection has ended.
func (s *Sessions) Prune(ctx context.Context) error {
	asked := s.Store.Now()
	live, err := s.Live(ctx)
	if err == nil {
		s.retire(func(id string, usedAt time.Time) bool {
			return usedAt.Before(asked) && !slices.ContainsFunc(live, func(c Connection) bool { return c.ID == id }) || asked.Sub(usedAt) > idleSession
		})
	}
	return err
}

// Retire lets running calls finish, and then ends every session.
func (s *Sessions) Retire() { s.retire(func(string, time.Time) bool { return true }) }

func (s *Sessions) retire(ends func(id string, usedAt time.Time) bool) (ended []*remote.Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.open, func(id string, own *session) bool {
		if !ends(id, own.usedAt) {
			return false
		}
		own.endpoint.Retire()
		ended = append(ended, own.endpoint)
		return true
	})
	return ended
}

// Close is Retire, and waits, also for a refresh that is under way. No call may start beside it.
func (s *Sessions) Close() {
	for _, endpoint := range s.retire(func(string, time.Time) bool { return true }) {
		endpoint.Close()
	}
	s.Refreshing.Wait()
}
