package page

import (
	"net/http"
	"net/url"
	"strings"
)

// Redirect ends a form that changed something, or leads on from a page. It always
// uses 303, so that no browser sends a form on to the target.
func (v *Visit) Redirect(to string) error {
	v.Response.Header().Set("Location", to)
	v.answer = &answer{status: http.StatusSeeOther, changed: true}
	return nil
}

// RedirectWithNotice redirects, and shows a notice on the next page.
func (v *Visit) RedirectWithNotice(to, notice string) error {
	v.SetCookie(noticeCookie, notice, noticeLifetime)
	return v.Redirect(to)
}

// RedirectWithWarning is RedirectWithNotice for a form that changed nothing.
func (v *Visit) RedirectWithWarning(to, warning string) error {
	v.SetCookie(warningCookie, warning, noticeLifetime)
	v.Response.Header().Set("Location", to)
	v.answer = &answer{status: http.StatusSeeOther}
	return nil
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

// formPage is the page that the sent form was on, or else one near it.
func (v *Visit) formPage() string {
	if from, err := url.Parse(v.Request.Referer()); err == nil && from.Path != "" {
		return localPath(from.RequestURI())
	}
	return v.address
}

// WithNext adds to path where to go afterwards.
func WithNext(path, next string) string {
	if next == "/" {
		return path
	}
	return withParam(path, "next", next)
}

// NextPath is where the request asks to go afterwards, if that is on this site.
func (v *Visit) NextPath() string { return localPath(v.Request.Form.Get("next")) }

func withParam(address, name, value string) string {
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + name + "=" + url.QueryEscape(value)
}

// takeParam removes one of this package's parameters from the address that a handler sees.
func (v *Visit) takeParam(name string) string {
	query := v.Request.URL.Query()
	value := query.Get(name)
	query.Del(name)
	v.Request.URL.RawQuery = query.Encode()
	return value
}
