package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/store"
)

const (
	maxRedirects = 10
	maxName      = 100
)

// A client is an application. All are public: PKCE binds a code to its caller.
type client struct {
	id, name  string
	redirects []string
}

// clientMetadata is what we read of a registration or a metadata document.
type clientMetadata struct {
	ID            string   `json:"client_id"`
	Name          string   `json:"client_name"`
	Redirects     []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	Method        string   `json:"token_endpoint_auth_method"`
	Methods       []string `json:"token_endpoint_auth_methods_supported,omitempty"`
}

func parseMetadata(body []byte) (m clientMetadata, refused *refusal) {
	if json.Unmarshal(body, &m) != nil {
		return m, badRequest("invalid_client_metadata", "The metadata must be a JSON object with the fields and types of RFC 7591.")
	}
	return m, nil
}

// client keeps what is supported of m, and refuses only if too little is left.
func (m clientMetadata) client(schemes []string) (client, *refusal) {
	if len(m.GrantTypes) > 0 && !slices.Contains(m.GrantTypes, codeGrant) {
		return client{}, badRequest("invalid_client_metadata", "grant_types must include authorization_code.")
	}
	if len(m.ResponseTypes) > 0 && !slices.Contains(m.ResponseTypes, "code") {
		return client{}, badRequest("invalid_client_metadata", "response_types must include code.")
	}
	c := client{id: m.ID, name: cleanName(m.Name)}
	for _, address := range m.Redirects {
		if acceptableRedirect(address, schemes) && !slices.Contains(c.redirects, address) {
			c.redirects = append(c.redirects, address)
		}
	}
	if len(c.redirects) == 0 || len(c.redirects) > maxRedirects {
		return client{}, badRequest("invalid_redirect_uri", fmt.Sprintf(
			"redirect_uris needs 1 to %d addresses of at most %d characters, with no fragment: https, or http on localhost, 127.0.0.1 or [::1]. GATEHOUSE_REDIRECT_SCHEMES admits other schemes.",
			maxRedirects, maxURL))
	}
	return c, nil
}

// cleanName makes a name one short line, without the invisible characters that
// could reorder the text around it.
func cleanName(name string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, name)
	runes := []rune(strings.Join(strings.Fields(visible), " "))
	if len(runes) == 0 {
		return "Unnamed application"
	}
	return string(runes[:min(len(runes), maxName)])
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

// keepClient stores a client, or renews it. Its end never moves closer.
func (s *Server) keepClient(ctx context.Context, tx *store.Tx, c client, network string) error {
	now := s.cfg.Store.Now()
	_, err := tx.Exec(ctx, `INSERT INTO oauth_clients (id, name, redirect_uris, network, used, seen_at, expires_at)
		VALUES ($1, $2, $3, $4, FALSE, $5, $6)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name, redirect_uris = excluded.redirect_uris, seen_at = excluded.seen_at,
			network = excluded.network,
			expires_at = CASE WHEN oauth_clients.expires_at > $6 THEN oauth_clients.expires_at ELSE $6 END`,
		c.id, c.name, strings.Join(c.redirects, " "), network, now.UnixMilli(), now.Add(unusedClientLifetime).UnixMilli())
	return err
}

// caller identifies the client of a token or revocation request. It reads only
// the store, so a connection outlives an outage of its document's host. A secret
// is ignored: some clients send one although they were given none.
func (s *Server) caller(r *http.Request, form url.Values) (client, error) {
	id := form.Get("client_id")
	if user, _, ok := r.BasicAuth(); ok && id == "" {
		id, _ = url.QueryUnescape(user) // empty, and so unknown, on failure
	}
	c, err := s.storedClient(r.Context(), id)
	if errors.Is(err, store.ErrNotFound) {
		return c, &refusal{http.StatusUnauthorized, "invalid_client", "The client_id is missing, unknown or expired. Register and authorize again."}
	}
	return c, err
}
