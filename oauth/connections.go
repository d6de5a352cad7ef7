package oauth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// Connections lists the live grants that a person has given to the application
// of req, newest first. There may be several, as for one on each machine.
func (s *Server) Connections(ctx context.Context, req *Request, user string) ([]identity.Credential, error) {
	ids, err := s.grantsOfApp(ctx, s.cfg.Store, req, user)
	if err != nil {
		return nil, err
	}
	var grants []identity.Credential
	for _, id := range ids {
		grant, _, err := s.cfg.Identity.Grant(ctx, s.cfg.Store, id)
		if err == nil {
			grants = append(grants, grant)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return grants, nil
}

// grantsOfApp gives the ids of Connections. An application that registers again
// with another port or path gets another client id, so it is also known by its
// name together with the host that it returns to.
func (s *Server) grantsOfApp(ctx context.Context, r store.Reader, req *Request, user string) (ids []string, err error) {
	err = r.Query(ctx, `SELECT g.id, g.label, t.client_id, COALESCE(c.redirect_uris, '')
		FROM credentials g
		JOIN oauth_refresh_tokens t ON t.credential_id = g.id AND t.serial = 1
		LEFT JOIN oauth_clients c ON c.id = t.client_id
		WHERE g.user_name = $1 AND g.revoked_at = 0 AND g.expires_at > $2
		ORDER BY g.created_at DESC, g.id DESC`, []any{user, s.cfg.Store.Now().UnixMilli()}, func(row store.Row) error {
		var id, name, clientID, redirects string
		if err := row.Scan(&id, &name, &clientID, &redirects); err != nil {
			return err
		}
		returnsAlike := func(address string) bool { return sameHost(address, req.RedirectURI) }
		if clientID == req.client.id || name == req.client.name && slices.ContainsFunc(strings.Fields(redirects), returnsAlike) {
			ids = append(ids, id)
		}
		return nil
	})
	return ids, err
}
