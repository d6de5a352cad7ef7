package page

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"time"
)

// resendLifetime is how long a form waits for its sender to sign in again.
const resendLifetime = time.Hour

type resendPage struct {
	Action, Back string
	Fields       url.Values
}

func (resendPage) Template() string { return "resend.html" }

// RecentSignInOrResend is RecentSignIn for a form that took some typing: it is
// handed back, to be sent again after a sign-in in another tab. The form must
// hold no secret.
func RecentSignInOrResend(next Handler) Handler {
	return func(v *Visit) error {
		// No page can hand back a file.
		if uploaded := v.Request.MultipartForm != nil && len(v.Request.MultipartForm.File) > 0; uploaded || v.signedInRecently() {
			return RecentSignIn(next)(v)
		}
		fields := maps.Clone(v.Request.PostForm)
		until := v.Store.Now().Add(resendLifetime).Format(time.RFC3339)
		fields.Set("csrf", base64.RawURLEncoding.EncodeToString(v.Store.Seal([]byte(until), v.resendPurpose())))
		return v.Render(http.StatusForbidden, resendPage{v.Request.URL.EscapedPath(), v.returnPath(), fields})
	}
}

func (v *Visit) resendPurpose() string {
	return "kept form/" + v.User() + " " + v.Request.URL.EscapedPath()
}

// isResent reports whether the form is one that was handed back to this
// person, for this address. Its token has to outlive the session.
func (v *Visit) isResent() bool {
	sealed, err := base64.RawURLEncoding.DecodeString(v.Field("csrf"))
	if err != nil {
		return false
	}
	text, err := v.Store.Unseal(sealed, v.resendPurpose())
	if err != nil {
		return false
	}
	until, err := time.Parse(time.RFC3339, string(text))
	return err == nil && v.Store.Now().Before(until)
}
