package page

import (
	"errors"
	"net/http"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// maxSignInAge is how long after signing in a person may change how they sign
// in, make a token or connect an app. So a browser left open can't be turned
// into lasting access.
const maxSignInAge = 15 * time.Minute

// Identify sets Auth, and Principal if the browser has a live session.
func (v *Visit) Identify() (signedIn bool, err error) {
	v.Auth = access.Auth{Transport: access.Console, Secret: v.Session()}
	v.Principal, err = v.Authority.Current(v.Ctx, v.Auth)
	if errors.Is(err, identity.ErrUnauthenticated) {
		return false, nil
	}
	return err == nil, err
}

// Session stands for the secret in the browser's cookie, whether or not that still works.
func (v *Visit) Session() identity.Digest { return identity.DigestOf(v.Cookie(SessionCookie)) }

// SignedIn admits a person with a live session, and their own forms only.
func SignedIn(next Handler) Handler {
	return func(v *Visit) error {
		signedIn, err := v.Identify()
		if err == nil && signedIn {
			err = v.Limiter.Take(v.Ctx, v.Principal.Credential.ID, 1)
			v.Ctx = store.OnBehalfOf(v.Ctx, v.Principal.Credential.ID)
		}
		switch {
		case err != nil:
			return err
		case v.Request.Method == http.MethodPost:
			return v.admitForm(signedIn, next)
		case signedIn:
			return next(v)
		default:
			return v.Redirect(WithNext("/signin", v.address))
		}
	}
}

var errForeignForm = NewError(http.StatusForbidden, "This form is from another person's sign-in, or is damaged, so nothing was done. Go back, reload the page and try again.")

func (v *Visit) admitForm(signedIn bool, next Handler) error {
	token, ok := v.sentToken()
	switch {
	case !signedIn && (!ok || token.User == ""):
		return v.RedirectWithWarning(WithNext("/signin", v.formPage()), "Nothing was done, as you are not signed in.")
	case !signedIn:
		return v.answerSignedOut(token)
	case !ok || token.User != v.User():
		return errForeignForm
	case token.age(v.Store.Now()) >= tokenLifetime:
		kept, err := v.keepForm(token)
		if err != nil {
			return err
		}
		return v.RedirectWithWarning(kept, "")
	case v.isScript():
		return next(v)
	default:
		return v.runOnce(token, next)
	}
}

// RecentSignIn goes behind SignedIn or AdminOnly, and asks for another sign-in
// after maxSignInAge.
func RecentSignIn(next Handler) Handler {
	return func(v *Visit) error {
		if v.Store.Now().Sub(v.Principal.Credential.AuthenticatedAt) <= maxSignInAge {
			v.neededRecentSignIn = true
			return next(v)
		}
		if v.Request.Method != http.MethodPost {
			return v.RedirectWithNotice(signInAgain(v.address), "Sign in again to make this change.")
		}
		token, _ := v.sentToken() // which SignedIn has checked
		kept, err := v.keepForm(token)
		if err != nil {
			return err
		}
		return v.RedirectWithWarning(signInAgain(kept), "Sign in again to make this change. "+v.keptNotice())
	}
}

// signInAgain asks for new proof, which an identity provider's own session is not.
func signInAgain(next string) string { return withParam(WithNext("/signin", next), "again", "1") }

// AdminOnly is SignedIn, for administrators. For others the page doesn't exist.
func AdminOnly(next Handler) Handler {
	return SignedIn(func(v *Visit) error {
		if !v.IsAdmin() {
			return errNoPage
		}
		return next(v)
	})
}

// EverSignedIn admits a form from any page that was shown after a sign-in, whatever
// has become of that. The form is not counted once, nor against the rate limit.
func EverSignedIn(next Handler) Handler {
	return func(v *Visit) error {
		if token, ok := v.sentToken(); !ok || token.User == "" {
			return errForeignForm
		}
		return next(v)
	}
}

// Anyone is the guard of a form that needs no sign-in. It refuses nobody: a form
// without a token, or from a flood, runs and leaves nothing in the store.
func Anyone(next Handler) Handler {
	return func(v *Visit) error {
		token, ok := v.sentToken()
		if !ok || token.User != "" || v.Limiter.Take(v.Ctx, "address "+v.ClientAddress(), 1) != nil {
			return next(v)
		}
		return v.runOnce(token, next)
	}
}
