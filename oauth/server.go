// Package oauth is the authorization server, through which an application gets
// a grant to act for a person on /mcp.
//
// Authorize checks a request, the caller shows it to the person, and Allow
// stores the consent under a code. Redeeming the code creates the grant, which
// is an ordinary credential of package identity: checking an access token never
// comes here.
//
// One fosite provider authorizes, issues, refreshes and revokes. provider.go
// builds it, over the storage in clientstore.go, codestore.go and tokenstore.go.
// Registration, metadata, resource, iss and the grace of a refresh token are
// not part of fosite.
package oauth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/oauth/publicnet"
	"github.com/gatehouse/gatehouse/store"
)

const (
	codeLifetime   = 5 * time.Minute
	accessLifetime = time.Hour

	// usedCodeMemory is how long a second use of a code is recognized.
	usedCodeMemory = 24 * time.Hour
)

// Config is what a Server needs.
type Config struct {
	Store    *store.Store
	Identity *identity.Service
	Log      *slog.Logger

	// BaseURL gives "https://host", with no slash, and ClientAddress the
	// caller's IP address, or its network in CIDR form.
	BaseURL, ClientAddress func(*http.Request) string

	// RedirectSchemes admits return addresses such as cursor://….
	RedirectSchemes []string

	// RefreshGrace is how long a used refresh token gets its first answer
	// again. After that, a second use ends the grant. Zero means ten seconds,
	// and only while the new tokens are unused. A negative value means never.
	RefreshGrace time.Duration

	// WithIncluded, if set, adds the groups that a grant's own include today, so
	// that the scope of a token response names all that the grant has.
	WithIncluded func(ctx context.Context, groups []string) []string
}

// A Server is safe for concurrent use. Servers on one store act as one.
type Server struct {
	cfg       Config
	provider  *fosite.Fosite
	documents *documents
	limits    limits
}

// limits bound the rows that requests can add.
type limits struct {
	unusedClients, clientsPerNetwork, codesPerUser, refreshTokensPerGrant int
}

// New returns an authorization server.
func New(cfg Config) *Server {
	s := &Server{
		cfg:       cfg,
		documents: newDocuments(cfg.Store.Now, publicnet.IsPublic, nil),
		limits:    limits{unusedClients: 10_000, clientsPerNetwork: 200, codesPerUser: 100, refreshTokensPerGrant: 100},
	}
	s.provider = newProvider(s)
	return s
}

// Sweep drops what has expired. Call it once a minute.
func (s *Server) Sweep(ctx context.Context) error {
	now := s.cfg.Store.Now().UnixMilli()
	var failures []error
	for _, statement := range []string{
		`UPDATE oauth_refresh_tokens SET successor = NULL, grace_until = 0 WHERE grace_until > 0 AND grace_until <= $1`,
		`DELETE FROM oauth_refresh_tokens WHERE credential_id IN (SELECT id FROM credentials WHERE revoked_at <> 0 OR expires_at <= $1)`,
		`DELETE FROM oauth_codes WHERE expires_at <= $1`,
		`DELETE FROM oauth_clients WHERE expires_at <= $1`,
	} {
		_, err := s.cfg.Store.Exec(ctx, statement, now)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
