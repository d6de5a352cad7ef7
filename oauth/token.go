package oauth

import (
	"context"
	"encoding/json"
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

func (s *Server) token(r *http.Request) (tokens issued, err error) {
	ctx := r.Context()
	form, err := readForm(r)
	if err != nil {
		return tokens, err
	}
	var parameter string
	switch form.Get("grant_type") {
	case codeGrant:
		parameter = "code"
	case refreshGrant:
		parameter = "refresh_token"
	case "":
		return tokens, badRequest("invalid_request", "Send grant_type, in a body of type application/x-www-form-urlencoded.")
	default:
		return tokens, badRequest("unsupported_grant_type", "The grant types are authorization_code and refresh_token.")
	}
	c, err := s.caller(r, form)
	if err != nil {
		return tokens, err
	}
	secret := form.Get(parameter)
	if secret == "" {
		return tokens, badRequest("invalid_request", "The parameter "+parameter+" is missing.")
	}
	if refused := checkResource(form, s.cfg.BaseURL(r)); refused != nil {
		return tokens, refused
	}
	// A guess never queues for the writer that calls need.
	if parameter == "code" {
		err = s.cfg.Store.QueryRow(ctx, `SELECT 1 FROM oauth_codes WHERE hash = $1`, hashOf(secret)).Scan(new(int))
	} else {
		_, err = s.findRefreshToken(ctx, s.cfg.Store, secret)
	}
	if err != nil {
		return tokens, deadIfMissing(err)
	}

	var verdict *refusal
	err = s.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		// Uses of one secret take turns, so each sees what the last one did.
		if err := tx.Lock(ctx, "oauth/"+signatureOf(secret)); err != nil {
			return err
		}
		x := &exchange{server: s, tx: tx, client: c, address: s.cfg.ClientAddress(r)}
		tokens, err = x.run(ctx, form)
		// A refusal is committed, as it may have ended the grant.
		if verdict, _ = errors.AsType[*refusal](err); verdict != nil {
			return nil //nolint:nilerr // the verdict is returned after the commit
		}
		return err
	})
	if err == nil && verdict != nil {
		return tokens, verdict
	}
	return tokens, err
}

func errDead() *refusal {
	return badRequest("invalid_grant", "The code or refresh token is unknown, expired or revoked, or its owner is disabled. Authorize again.")
}

// run lets fosite decide the request, and stores what it issues.
func (x *exchange) run(ctx context.Context, form url.Values) (issued, error) {
	if form.Get("grant_type") == codeGrant {
		if err := x.loadCode(ctx, form.Get("code"), form.Get("code_verifier")); err != nil {
			return issued{}, err
		}
	} else {
		successor, err := x.loadRefreshToken(ctx, form.Get("refresh_token"))
		if err != nil {
			return issued{}, err
		}
		if successor != nil {
			return x.repeat(successor)
		}
	}

	provider := x.provider()
	request, err := provider.NewAccessRequest(ctx, &http.Request{Method: http.MethodPost, Form: form, PostForm: form}, new(fosite.DefaultSession))
	var response fosite.AccessResponder
	if err == nil {
		response, err = provider.NewAccessResponse(ctx, request)
	}
	if x.failure != nil {
		return issued{}, x.failure
	}
	if verdict := verdictOf(err); verdict != nil {
		return issued{}, verdict
	}
	if err != nil {
		return issued{}, err
	}
	refresh, _ := response.GetExtra("refresh_token").(string)
	tokens := issued{Access: response.GetAccessToken(), Refresh: refresh, Scope: strings.Join(x.grant.Scopes, " "), Until: x.accessUntil}
	if x.code != nil || x.server.cfg.RefreshGrace <= 0 {
		return tokens, nil
	}
	return tokens, x.keepSuccessor(ctx, tokens)
}

func (x *exchange) successorPlace() string { return "oauth_refresh_tokens/" + x.signature }

func (x *exchange) keepSuccessor(ctx context.Context, tokens issued) error {
	plain, err := json.Marshal(tokens)
	if err != nil {
		return err
	}
	cfg := x.server.cfg
	_, err = x.tx.Exec(ctx, `UPDATE oauth_refresh_tokens SET successor = $1, grace_until = $2 WHERE hash = $3`,
		cfg.Store.Seal(plain, x.successorPlace()), cfg.Store.Now().Add(cfg.RefreshGrace).UnixMilli(), hashBytes(x.signature))
	return err
}

// repeat gives the answer that the token's first use got.
func (x *exchange) repeat(successor []byte) (tokens issued, err error) {
	if x.owner != identity.Active {
		return tokens, errDead()
	}
	plain, err := x.server.cfg.Store.Unseal(successor, x.successorPlace())
	if err != nil {
		return tokens, err
	}
	err = json.Unmarshal(plain, &tokens)
	return tokens, err
}
