package console

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"time"
)

// keptLifetime is how long a form waits for its sender to sign in again.
const keptLifetime = time.Hour

type resendPage struct {
	Action, Back string
	Fields       url.Values
}

// keeping is fresh for a form that took some typing: it is handed back, to be
// sent again after a sign-in in another tab. The form must hold no secret.
func keeping(next handler) handler {
	return func(v *visit) error {
		// No page can hand back a file.
		if uploaded := v.r.MultipartForm != nil && len(v.r.MultipartForm.File) > 0; uploaded || v.isFresh() {
			return fresh(next)(v)
		}
		fields := maps.Clone(v.r.PostForm)
		until := v.Store.Now().Add(keptLifetime).Format(time.RFC3339)
		fields.Set("csrf", base64.RawURLEncoding.EncodeToString(v.Store.Seal([]byte(until), v.keptPurpose())))
		return v.render(http.StatusForbidden, "resend", resendPage{v.r.URL.EscapedPath(), v.returnPath(), fields})
	}
}

func (v *visit) keptPurpose() string { return "kept form/" + v.user() + " " + v.r.URL.EscapedPath() }

// wasKept reports whether the form is one that keeping handed back to this
// person, for this address. Its token has to outlive the session.
func (v *visit) wasKept() bool {
	sealed, err := base64.RawURLEncoding.DecodeString(v.field("csrf"))
	if err != nil {
		return false
	}
	text, err := v.Store.Unseal(sealed, v.keptPurpose())
	if err != nil {
		return false
	}
	until, err := time.Parse(time.RFC3339, string(text))
	return err == nil && v.Store.Now().Before(until)
}
