package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// recentSignIn is how long after signing in a person may change how they sign
// in, make a token or connect an app. So a browser left open can't be turned
// into lasting access.
const recentSignIn = 15 * time.Minute

// signedIn admits a person with a live session, and their own forms only.
func signedIn(next handler) handler {
	return func(v *visit) error {
		v.auth = access.Auth{Transport: access.Console, Secret: identity.DigestOf(v.cookie(sessionCookie))}
		who, err := v.Authority.Current(v.ctx, v.auth)
		if errors.Is(err, identity.ErrUnauthenticated) {
			return v.redirect(withNext("/signin", v.returnPath()))
		}
		if err != nil {
			return err
		}
		v.who = who
		if err := v.Limiter.Take(v.ctx, who.Credential.ID, 1); err != nil {
			return err
		}
		if v.r.Method == http.MethodPost && !hmac.Equal([]byte(v.field("csrf")), []byte(v.csrfToken())) && !v.wasKept() {
			return problem(http.StatusForbidden, "This form is from an earlier sign-in, so nothing was done. Go back, reload the page and try again.")
		}
		return next(v)
	}
}

// recent is signedIn, within recentSignIn.
func recent(next handler) handler { return signedIn(fresh(next)) }

// fresh goes behind signedIn, and asks for another sign-in after recentSignIn.
func fresh(next handler) handler {
	return func(v *visit) error {
		if !v.isFresh() {
			return v.done(withNext("/signin", v.returnPath()), "Sign in again to make this change.")
		}
		return next(v)
	}
}

func (v *visit) isFresh() bool { return v.Store.Now().Sub(v.who.Credential.CreatedAt) <= recentSignIn }

// administrator is signedIn, for administrators. For others the page doesn't exist.
func administrator(next handler) handler {
	return signedIn(func(v *visit) error {
		if !v.isAdmin() {
			return problem(http.StatusNotFound, "There is no such page, or you hold no group that opens it.")
		}
		return next(v)
	})
}

func (v *visit) isAdmin() bool { return v.who.Caller.Holds(tool.AdminGroup) }

// csrfToken ties a form to the session. It backs up the check of the request's
// origin, which lets through browsers that don't say where a form came from.
func (v *visit) csrfToken() string {
	mac := hmac.New(sha256.New, v.Store.Key("console forms"))
	mac.Write(v.auth.Secret[:])
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// returnPath is where to go on after signing in: for a form, the page it was on.
func (v *visit) returnPath() string {
	if v.r.Method == http.MethodGet || v.r.URL.Path == "/oauth/authorize" {
		return v.r.URL.RequestURI()
	}
	if from, err := url.Parse(v.r.Referer()); err == nil {
		return localPath(from.RequestURI())
	}
	return "/"
}

func withNext(path, next string) string {
	if next == "/" {
		return path
	}
	return path + "?next=" + url.QueryEscape(next)
}

func (v *visit) next() string { return localPath(v.r.Form.Get("next")) }
