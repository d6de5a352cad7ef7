package page

import (
	"encoding/base64"
	"net/http"
	"time"
)

// SessionCookie holds the secret of a browser's session.
const SessionCookie = "gatehouse_session"

// UntilClosed is a cookie's lifetime that leaves the end to the browser, and to the store.
const UntilClosed = 0

const (
	noticeCookie   = "gatehouse_notice"
	warningCookie  = "gatehouse_warning"
	changeCookie   = "gatehouse_change"
	noticeLifetime = time.Minute
)

func (v *Visit) cookieName(name string) string {
	if v.isHTTPS() {
		return "__Host-" + name
	}
	return name
}

// SetCookie seals the value, so a neighbouring site that can set cookies for this
// host can't put its own words on a page. The cookie is Lax, as a person arrives
// at consent by a link from the app.
func (v *Visit) SetCookie(name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: v.cookieName(name), Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: v.isHTTPS(), SameSite: http.SameSiteLaxMode,
	}
	if value != "" {
		cookie.Value = base64.RawURLEncoding.EncodeToString(v.Store.Seal([]byte(value), "cookie/"+name))
	}
	http.SetCookie(v.Response, cookie)
}

// Cookie returns "" for one that is missing or not ours.
func (v *Visit) Cookie(name string) string {
	cookie, err := v.Request.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	sealed, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	if err != nil {
		return ""
	}
	value, _ := v.Store.Unseal(sealed, "cookie/"+name)
	return string(value)
}

// TakeCookie reads a cookie, and deletes it.
func (v *Visit) TakeCookie(name string) string {
	value := v.Cookie(name)
	if value != "" {
		v.DeleteCookie(name)
	}
	return value
}

// DeleteCookie has the browser drop a cookie.
func (v *Visit) DeleteCookie(name string) { v.SetCookie(name, "", -time.Second) }
