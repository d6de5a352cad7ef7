package page

import (
	"net/http"
	"net/url"
	"strings"
)

// Redirect always uses 303, so that no browser sends a form on to the target.
func (v *Visit) Redirect(to string) error {
	v.Response.Header().Set("Location", to)
	v.Response.WriteHeader(http.StatusSeeOther)
	return nil
}

// RedirectWithNotice redirects, and shows a notice on the next page.
func (v *Visit) RedirectWithNotice(to, notice string) error {
	v.SetCookie(noticeCookie, notice, noticeLifetime)
	return v.Redirect(to)
}

// localPath returns path if it stays on this site, and the home page if not.
// Browsers read a backslash as a slash, and skip tabs and line ends.
func localPath(path string) string {
	u, err := url.Parse(path)
	if err != nil || u.Scheme != "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

// returnPath is where to go on after signing in: for a form, the page it was on.
func (v *Visit) returnPath() string {
	if v.Request.Method == http.MethodGet || v.Request.URL.Path == "/oauth/authorize" {
		return v.Request.URL.RequestURI()
	}
	if from, err := url.Parse(v.Request.Referer()); err == nil {
		return localPath(from.RequestURI())
	}
	return "/"
}

// WithNext adds to path where to go afterwards.
func WithNext(path, next string) string {
	if next == "/" {
		return path
	}
	return path + "?next=" + url.QueryEscape(next)
}

// NextPath is where the request asks to go afterwards, if that is on this site.
func (v *Visit) NextPath() string { return localPath(v.Request.Form.Get("next")) }
