package oauth

import (
	"context"
	"errors"
	"net/http"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/oauth/identity"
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

func (s *Server) revoke(r *http.Request) error {
	form, err := readForm(r)
	if err != nil {
		return err
	}
	if err := checkPresent(form, "token"); err != nil {
		return err
	}
	ctx := withCall(r.Context(), s.cfg.ClientAddress(r))
	err = s.provider.NewRevocationRequest(ctx, fositeRequest(http.MethodPost, form, "client_id", "token", "token_type_hint"))
	if errors.Is(err, fosite.ErrUnauthorizedClient) {
		return badRequest("invalid_grant", "The token was issued to another client.")
	}
	return fromFosite(ctx, err)
}

// revocationStorage shows a used refresh token as live. fosite would otherwise
// report its revocation as done, and leave its grant alive.
type revocationStorage struct{ grantEnder }

func (s revocationStorage) GetRefreshTokenSession(ctx context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	token, err := s.findRefreshToken(ctx, signature)
	if err != nil {
		return nil, toFosite(ctx, err)
	}
	return token.grant, nil
}

// An endReason is why a grant ends. A reuse is also an action in the security log.
type endReason string

const (
	applicationAsked   endReason = "application_asked"
	codeReused         endReason = "code_reused"
	refreshTokenReused endReason = "refresh_token_reused"
)

func (r endReason) advice() string {
	if r == codeReused {
		return "The authorization code was used twice, so the connection was ended."
	}
	return "A refresh token was used twice, so the connection was ended. If several windows of the application share it, set GATEHOUSE_REFRESH_GRACE=2m, or more, up to 10m."
}

// A grantEnder is the storage of one fosite handler, which revokes for one
// reason. Revoking either kind of token ends the whole grant.
type grantEnder struct {
	storage
	reason endReason
}

func (e grantEnder) RevokeAccessToken(ctx context.Context, grant string) error {
	return e.RevokeRefreshToken(ctx, grant)
}

func (e grantEnder) RevokeRefreshToken(ctx context.Context, grant string) error {
	if err := e.end(ctx, grant); !errors.Is(err, store.ErrNotFound) {
		return toFosite(ctx, err)
	}
	return nil
}

// end gives store.ErrNotFound for a grant that has ended already.
func (e grantEnder) end(ctx context.Context, id string) error {
	// A replay against an ended grant never queues for the writer that calls need.
	request, err := e.findGrant(ctx, id)
	if err != nil {
		return err
	}
	return e.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		if e.reason == applicationAsked {
			return e.cfg.Identity.Revoke(ctx, tx, byApplication, id)
		}
		// Of several reuses at once, only the first is logged.
		if err := tx.Lock(ctx, "oauth grant/"+id); err != nil {
			return err
		}
		grant, _, err := e.cfg.Identity.Grant(ctx, tx, id)
		if err != nil {
			return err
		}
		tx.Audit(identity.SecurityNote{
			Action: string(e.reason), Address: callOf(ctx).address, Label: grant.Label, Client: request.Client.GetID(), Detail: e.reason.advice(),
		}.Event(grant.User, id))
		return e.cfg.Identity.Revoke(ctx, tx, byServer, id)
	})
}
