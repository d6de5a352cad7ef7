package oauth

import (
	"context"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// issued is the outcome of a token request.
type issued struct {
	Access, Refresh, Scope string
	Until                  time.Time
}

// ServeToken redeems a code or a refresh token.
func (s *Server) ServeToken(w http.ResponseWriter, r *http.Request) {
	tokens, err := s.token(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if s.cfg.WithIncluded != nil {
		tokens.Scope = strings.Join(s.cfg.WithIncluded(r.Context(), strings.Fields(tokens.Scope)), " ")
	}
	writeJSON(w, http.StatusOK, struct {
		Access    string `json:"access_token"`
		Type      string `json:"token_type"`
		ExpiresIn int64  `json:"expires_in"`
		Refresh   string `json:"refresh_token"`
		Scope     string `json:"scope"`
	}{
		// Clients take 0 for "never expires".
		tokens.Access, "Bearer", max(1, int64(tokens.Until.Sub(s.cfg.Store.Now()).Round(time.Second).Seconds())), tokens.Refresh, tokens.Scope,
	})
}

func (s *Server) token(r *http.Request) (issued, error) {
	ctx := withCall(r.Context(), s.cfg.ClientAddress(r))
	callOf(ctx).arrived = s.cfg.Store.Now()
	form, err := readForm(r)
	if err != nil {
		return issued{}, err
	}
	if err := checkGrantType(form); err != nil {
		return issued{}, err
	}
	if refused := checkResource(form, s.cfg.BaseURL(r)); refused != nil {
		return issued{}, refused
	}
	tokens, err := s.exchange(ctx, form)
	if errors.Is(err, errOvertaken) {
		// Only a second pass shows fosite the secret as used.
		callOf(ctx).raced = true
		tokens, err = s.exchange(ctx, form)
	}
	if errors.Is(err, errOvertaken) {
		return issued{}, errInvalidGrant()
	}
	if repeated, ok := errors.AsType[*repeatedRefresh](err); ok {
		return repeated.answer, nil
	}
	return tokens, err
}

// checkGrantType gives the codes of RFC 6749 where fosite gives others.
func checkGrantType(form url.Values) error {
	switch form.Get("grant_type") {
	case codeGrant:
		return checkPresent(form, "code")
	case refreshGrant:
		return checkPresent(form, "refresh_token")
	case "":
		return badRequest("invalid_request", "Send grant_type, in a body of type application/x-www-form-urlencoded.")
	default:
		return badRequest("unsupported_grant_type", "The grant types are authorization_code and refresh_token.")
	}
}

// errOvertaken is a secret that was used by another request, after this one had
// found it unused.
var errOvertaken = errors.New("the code or refresh token was used meanwhile")

// exchange has fosite check a request, and then answer it in one transaction.
// The check only reads, unless it ends a grant. So a refusal spends nothing, and
// a guess never queues for the writer that calls need.
func (s *Server) exchange(ctx context.Context, form url.Values) (tokens issued, err error) {
	request, err := s.provider.NewAccessRequest(ctx,
		fositeRequest(http.MethodPost, form, "grant_type", "client_id", "code", "code_verifier", "redirect_uri", "refresh_token"), new(session))
	if err != nil {
		return issued{}, fromFosite(ctx, err)
	}
	secret := form.Get("code")
	if form.Get("grant_type") == refreshGrant {
		secret = form.Get("refresh_token")
	}
	err = s.write(ctx, func(tx *store.Tx) error {
		// Every release takes this lock, and one relies on it alone. Replicas of two
		// releases share a store during a rolling upgrade.
		if err := tx.Lock(ctx, "oauth/"+hex.EncodeToString(hashOf(secret))); err != nil {
			return err
		}
		tokens, err = s.issue(ctx, tx, request)
		return err
	})
	return tokens, err
}

func (s *Server) issue(ctx context.Context, tx *store.Tx, request fosite.AccessRequester) (issued, error) {
	refreshing, grantOf := request.GetGrantTypes().ExactOne(refreshGrant), s.createGrant
	if refreshing {
		grantOf = s.liveGrant
	}
	grant, err := grantOf(ctx, tx, request)
	if err != nil {
		return issued{}, err
	}
	until := s.cfg.Store.Now().Add(accessLifetime)
	if until.After(grant.ExpiresAt) {
		until = grant.ExpiresAt
	}
	request.SetID(grant.ID)
	request.GetSession().SetExpiresAt(fosite.AccessToken, until)

	response, err := s.provider.NewAccessResponse(ctx, request)
	if errors.Is(err, fosite.ErrInvalidatedAuthorizeCode) || errors.Is(err, fosite.ErrInactiveToken) {
		return issued{}, errOvertaken
	}
	if err != nil {
		return issued{}, fromFosite(ctx, err)
	}
	refresh, _ := response.GetExtra("refresh_token").(string)
	tokens := issued{Access: response.GetAccessToken(), Refresh: refresh, Scope: strings.Join(request.GetGrantedScopes(), " "), Until: until}
	if refreshing {
		err = s.startGrace(ctx, tx, request.GetRequestForm().Get("refresh_token"), tokens)
	}
	return tokens, err
}

// createGrant turns a code's consent into a grant, ends those that it replaces,
// and keeps its client for it.
func (s *Server) createGrant(ctx context.Context, tx *store.Tx, request fosite.Requester) (identity.Credential, error) {
	grant, err := s.cfg.Identity.CreateGrant(ctx, tx, sessionOf(request).consent)
	if _, refused := errors.AsType[*identity.RefusedError](err); refused {
		return grant, errInvalidGrant()
	}
	if err != nil {
		return grant, err
	}
	for _, old := range sessionOf(request).replaces {
		if err := s.cfg.Identity.Revoke(ctx, tx, grant.User, old); err != nil {
			return grant, err
		}
	}
	_, err = tx.Exec(ctx, `UPDATE oauth_clients SET used = TRUE, network = '',
		expires_at = CASE WHEN expires_at > $1 THEN expires_at ELSE $1 END WHERE id = $2`,
		grant.ExpiresAt.Add(usedClientLifetime).UnixMilli(), request.GetClient().GetID())
	return grant, err
}

// liveGrant reads a refresh's grant again, as it may have ended since the check.
func (s *Server) liveGrant(ctx context.Context, tx *store.Tx, request fosite.Requester) (identity.Credential, error) {
	grant, owner, err := s.cfg.Identity.Grant(ctx, tx, request.GetID())
	if errors.Is(err, store.ErrNotFound) || err == nil && owner != identity.Active {
		return grant, errInvalidGrant()
	}
	return grant, err
}
