package console

import (
	"encoding/base64"
	"net/http"
	"time"
)

// The cookies. Each is sealed, so a neighbouring site that can set cookies for
// this host can't put its own words on a page.
const (
	sessionCookie  = "gatehouse_session"
	pendingCookie  = "gatehouse_pending"
	ceremonyCookie = "gatehouse_passkey"
	teamCookie     = "gatehouse_team"
	returnCookie   = "gatehouse_return"
	noticeCookie   = "gatehouse_notice"

	stepLifetime   = 10 * time.Minute
	noticeLifetime = time.Minute

	// untilClosed leaves the end to the browser, and to the store.
	untilClosed = 0
)

func (v *visit) cookieName(name string) string {
	if v.secure() {
		return "__Host-" + name
	}
	return name
}

// setCookie is Lax, as a person arrives at consent by a link from the app.
func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: v.cookieName(name), Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
	}
	if value != "" {
		cookie.Value = base64.RawURLEncoding.EncodeToString(v.Store.Seal([]byte(value), "cookie/"+name))
	}
	http.SetCookie(v.w, cookie)
}

// cookie returns "" for one that is missing or not ours.
func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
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

// takeCookie reads a cookie, and deletes it.
func (v *visit) takeCookie(name string) string {
	value := v.cookie(name)
	if value != "" {
		v.setCookie(name, "", -time.Second)
	}
	return value
}
