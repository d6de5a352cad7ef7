package console

import (
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type tokenPage struct {
	formError
	Label  string
	Rights rights

	// These are set once the token exists.
	Secret, URL string
}

func showNewToken(v *visit) error {
	offer, err := v.offerRights()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "token", &tokenPage{Rights: offer})
}

func createToken(v *visit) (err error) {
	page := &tokenPage{Label: v.field("label"), URL: v.base() + "/mcp"}
	if page.Rights, err = v.offerRights(); err != nil {
		return err
	}
	var secret string
	groups, err := page.Rights.read(v)
	if err == nil {
		err = v.write(func(tx *store.Tx) (err error) {
			_, secret, err = v.Identity.CreateToken(v.ctx, tx, v.user(), identity.TokenRequest{
				User: v.user(), Label: page.Label, Scopes: groups, ReadOnly: page.Rights.ReadOnly, Lifetime: page.Rights.lifetime(),
			})
			return err
		})
	}
	if err != nil {
		return v.again(err, "token", page)
	}
	page.Secret = secret
	return v.render(http.StatusOK, "token", page)
}

// liveCredentials lists those of a user that have not ended, newest first.
func (v *visit) liveCredentials(kind identity.Kind, user string) ([]identity.Credential, error) {
	all, err := v.Identity.Credentials(v.ctx, kind, user)
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(c identity.Credential) bool { return !c.RevokedAt.IsZero() || !v.Store.Now().Before(c.ExpiresAt) }), err
}

// ownCredential finds the person's token or app that the form names.
func (v *visit) ownCredential() (identity.Credential, error) {
	for _, kind := range []identity.Kind{identity.AgentToken, identity.OAuthGrant} {
		own, err := v.Identity.Credentials(v.ctx, kind, v.user())
		if err != nil {
			return identity.Credential{}, err
		}
		if i := slices.IndexFunc(own, func(c identity.Credential) bool { return c.ID == v.field("id") }); i >= 0 {
			return own[i], nil
		}
	}
	return identity.Credential{}, problem(http.StatusNotFound, "You have no such token or app.")
}

func revokeOwn(v *visit) error {
	c, err := v.ownCredential()
	if err == nil {
		err = v.write(func(tx *store.Tx) error { return v.Identity.Revoke(v.ctx, tx, v.user(), c.ID) })
	}
	return v.secured("Revoked. Its next call will be refused.", err)
}

func clearContainment(v *visit) error {
	c, err := v.ownCredential()
	if err == nil {
		err = v.write(func(tx *store.Tx) error { return v.Identity.ClearContainment(v.ctx, tx, v.user(), c.ID) })
	}
	return v.secured("Containment is cleared. Plans that already wait still need a decision.", err)
}
