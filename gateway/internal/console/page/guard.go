package page

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// maxSignInAge is how long after signing in a person may change how they sign
// in, make a token or connect an app. So a browser left open can't be turned
// into lasting access.
const maxSignInAge = 15 * time.Minute

// SignedIn admits a person with a live session, and their own forms only.
func SignedIn(next Handler) Handler {
	return func(v *Visit) error {
		v.Auth = access.Auth{Transport: access.Console, Secret: identity.DigestOf(v.Cookie(SessionCookie))}
		principal, err := v.Authority.Current(v.Ctx, v.Auth)
		if errors.Is(err, identity.ErrUnauthenticated) {
			return v.Redirect(WithNext("/signin", v.returnPath()))
		}
		if err != nil {
			return err
		}
		v.Principal = principal
		if err := v.Limiter.Take(v.Ctx, principal.Credential.ID, 1); err != nil {
			return err
		}
		if v.Request.Method == http.MethodPost && !hmac.Equal([]byte(v.Field("csrf")), []byte(v.CSRFToken())) && !v.isResent() {
			return NewError(http.StatusForbidden, "This form is from an earlier sign-in, so nothing was done. Go back, reload the page and try again.")
		}
		return next(v)
	}
}

// RecentSignIn goes behind SignedIn or AdminOnly, and asks for another sign-in
// after maxSignInAge.
func RecentSignIn(next Handler) Handler {
	return func(v *Visit) error {
		if !v.signedInRecently() {
			return v.RedirectWithNotice(WithNext("/signin", v.returnPath()), "Sign in again to make this change.")
		}
		return next(v)
	}
}

func (v *Visit) signedInRecently() bool {
	return v.Store.Now().Sub(v.Principal.Credential.AuthenticatedAt) <= maxSignInAge
}

// AdminOnly is SignedIn, for administrators. For others the page doesn't exist.
func AdminOnly(next Handler) Handler {
	return SignedIn(func(v *Visit) error {
		if !v.IsAdmin() {
			return NewError(http.StatusNotFound, "There is no such page, or you hold no group that opens it.")
		}
		return next(v)
	})
}

// CSRFToken ties a form to the session. It backs up the check of the request's
// origin, which lets through browsers that don't say where a form came from.
func (v *Visit) CSRFToken() string {
	mac := hmac.New(sha256.New, v.Store.Key("console forms"))
	mac.Write(v.Auth.Secret[:])
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
