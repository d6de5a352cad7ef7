package oauth

import (
	"context"
	"strings"
	"time"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/store"
)

// GetClient fetches a metadata document only to authorize. So a connection
// outlives an outage of the document's host.
func (s storage) GetClient(ctx context.Context, id string) (fosite.Client, error) {
	request, authorizing := ctx.Value(fosite.AuthorizeRequestContextKey).(fosite.AuthorizeRequester)
	find := s.storedClient
	if authorizing && documentHost(id) != "" {
		find = s.documentClient
	}
	c, err := find(ctx, id)
	if err != nil {
		return nil, toFosite(ctx, err)
	}
	found := newPublicClient(c)
	if authorizing {
		// fosite's own match is too strict for localhost, which gets no other
		// port, and too lax for 127.0.0.1, which may get a user or lose https.
		found.RedirectURIs = c.matchRedirect(request.GetRequestForm().Get("redirect_uri"), s.cfg.RedirectSchemes)
	}
	return found, nil
}

// ClientAssertionJWTValid refuses every assertion, as no client has a key.
func (storage) ClientAssertionJWTValid(context.Context, string) error { return fosite.ErrInvalidClient }

// SetClientAssertionJWT refuses likewise.
func (storage) SetClientAssertionJWT(context.Context, string, time.Time) error {
	return fosite.ErrInvalidClient
}

// A publicClient is a client as fosite sees one.
type publicClient struct {
	fosite.DefaultClient
	client
}

func newPublicClient(c client) *publicClient {
	return &publicClient{fosite.DefaultClient{
		ID: c.id, Public: true, GrantTypes: []string{codeGrant, refreshGrant}, ResponseTypes: []string{"code"},
	}, c}
}

func (*publicClient) GetResponseModes() []fosite.ResponseModeType {
	return []fosite.ResponseModeType{fosite.ResponseModeQuery}
}

// storedClient finds a client, or gives store.ErrNotFound.
func (s *Server) storedClient(ctx context.Context, id string) (client, error) {
	// Postgres fails on some bytes, which would look like an outage.
	if len(id) > maxURL || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return client{}, store.ErrNotFound
	}
	c := client{id: id}
	var redirects string
	err := s.cfg.Store.QueryRow(ctx, `SELECT name, redirect_uris FROM oauth_clients WHERE id = $1 AND expires_at > $2`,
		id, s.cfg.Store.Now().UnixMilli()).Scan(&c.name, &redirects)
	c.redirects = strings.Fields(redirects)
	return c, err
}

// saveClient stores a client, or renews it. Its end never moves closer.
func (s *Server) saveClient(ctx context.Context, tx *store.Tx, c client, network string) error {
	now := s.cfg.Store.Now()
	_, err := tx.Exec(ctx, `INSERT INTO oauth_clients (id, name, redirect_uris, network, used, seen_at, expires_at)
		VALUES ($1, $2, $3, $4, FALSE, $5, $6)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name, redirect_uris = excluded.redirect_uris, seen_at = excluded.seen_at,
			network = excluded.network,
			expires_at = CASE WHEN oauth_clients.expires_at > $6 THEN oauth_clients.expires_at ELSE $6 END`,
		c.id, c.name, strings.Join(c.redirects, " "), network, now.UnixMilli(), now.Add(unusedClientLifetime).UnixMilli())
	return err
}
