package oauth

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/store"
)

// The actors of a revocation that no person asked for. No user can have these names.
const (
	byApplication = "(application)"
	byServer      = "(gatehouse)"
)

// ServeRevoke ends the whole grant of an access or refresh token (RFC 7009).
func (s *Server) ServeRevoke(w http.ResponseWriter, r *http.Request) {
	if err := s.revoke(r); err != nil {
		s.fail(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, struct{}{})
}

// revoke doesn't use fosite's handler, which reports success for a used refresh
// token and leaves its grant alive.
func (s *Server) revoke(r *http.Request) error {
	ctx := r.Context()
	form, err := readForm(r)
	if err != nil {
		return err
	}
	c, err := s.caller(r, form)
	if err != nil {
		return err
	}
	if form.Get("token") == "" {
		return badRequest("invalid_request", "The parameter token is missing.")
	}
	token, err := s.findRefreshToken(ctx, s.cfg.Store, form.Get("token"))
	if errors.Is(err, store.ErrNotFound) {
		// Only a grant has refresh tokens, so no other credential is found.
		err = s.cfg.Store.QueryRow(ctx, `SELECT t.credential_id, t.client_id FROM bearers b
			JOIN oauth_refresh_tokens t ON t.credential_id = b.credential_id AND t.serial = 1 WHERE b.hash = $1`,
			hashOf(form.Get("token"))).Scan(&token.grant, &token.client)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case token.client != c.id:
		return badRequest("invalid_grant", "The token was issued to another client.")
	}
	return s.cfg.Store.Write(ctx, func(tx *store.Tx) error { return s.cfg.Identity.Revoke(ctx, tx, byApplication, token.grant) })
}
