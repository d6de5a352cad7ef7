package security

import (
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type tokenPage struct {
	page.FormError
	Label  string
	Rights rights.Form

	// These are set once the token exists.
	Secret, URL string
}

func (tokenPage) Template() string { return "token.html" }

// Basis implements page.Editor.
func (tokenPage) Basis() string { return "" }

func showNewToken(v *page.Visit) error {
	offer, err := rights.Offer(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, &tokenPage{Rights: offer})
}

func refillToken(v *page.Visit) error {
	offer, err := rights.Offer(v)
	if err != nil {
		return err
	}
	_, _ = offer.Read(v) // what is wrong is said when it is sent
	return v.Render(http.StatusOK, &tokenPage{Label: v.Field("label"), Rights: offer})
}

func (p Pages) createToken(v *page.Visit) (err error) {
	data := &tokenPage{Label: v.Field("label"), URL: v.BaseURL() + "/mcp"}
	if data.Rights, err = rights.Offer(v); err != nil {
		return err
	}
	var secret string
	groups, err := data.Rights.Read(v)
	if data.Rights.Retick(v) {
		return v.Render(http.StatusOK, data)
	}
	if err == nil {
		err = v.WriteStore(func(tx *store.Tx) (err error) {
			_, secret, err = p.Identity.CreateToken(v.Ctx, tx, v.User(), identity.TokenRequest{
				User: v.User(), Label: data.Label, Scopes: groups, ReadOnly: data.Rights.ReadOnly, Compact: data.Rights.Compact,
				Lifetime: data.Rights.Lifetime(),
			})
			return err
		})
	}
	if err != nil {
		return v.RenderAgain(err, data)
	}
	data.Secret = secret
	return v.RenderResult(data)
}

// ownCredential finds the person's token or app that the form names.
func (p Pages) ownCredential(v *page.Visit) (identity.Credential, error) {
	for _, kind := range []identity.Kind{identity.AgentToken, identity.OAuthGrant} {
		own, err := p.Identity.Credentials(v.Ctx, kind, v.User())
		if err != nil {
			return identity.Credential{}, err
		}
		if i := slices.IndexFunc(own, func(c identity.Credential) bool { return c.ID == v.Field("id") }); i >= 0 {
			return own[i], nil
		}
	}
	return identity.Credential{}, page.NewError(http.StatusNotFound, "You have no such token or app.")
}

func (p Pages) revokeCredential(v *page.Visit) error {
	c, err := p.ownCredential(v)
	if err == nil {
		err = v.WriteStore(func(tx *store.Tx) error { return p.Identity.Revoke(v.Ctx, tx, v.User(), c.ID) })
	}
	return backToOverview(v, "Revoked. Its next call will be refused.", err)
}

func (p Pages) clearContainment(v *page.Visit) error {
	c, err := p.ownCredential(v)
	if err == nil {
		err = v.WriteStore(func(tx *store.Tx) error { return p.Identity.ClearContainment(v.Ctx, tx, v.User(), c.ID) })
	}
	return backToOverview(v, "Containment is cleared. Plans that already wait still need a decision.", err)
}
