package oauth

import (
	"net/url"
	"slices"
	"strings"
)

const maxURL = 512

// parseURL accepts an absolute URL in printable ASCII, with no user and no
// fragment. A browser reads such a URL as we do, and no letter poses as another.
func parseURL(text string) (*url.URL, bool) {
	if len(text) > maxURL || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`#\"<>`, r) }) {
		return nil, false
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" || u.User != nil || strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' || r == '%' }) {
		return nil, false
	}
	return u, true
}

func isLoopbackHTTP(u *url.URL) bool {
	return u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

// acceptableRedirect reports whether a code may be sent to the address.
func acceptableRedirect(address string, schemes []string) bool {
	u, ok := parseURL(address)
	if !ok {
		return false
	}
	switch u.Scheme {
	case "https":
		return u.Hostname() != ""
	case "http":
		return isLoopbackHTTP(u)
	case "javascript", "vbscript", "data", "blob", "file", "about":
		return false
	}
	return slices.ContainsFunc(schemes, func(scheme string) bool { return strings.EqualFold(scheme, u.Scheme) })
}

// sameRedirect compares exactly, but for the port on loopback, which a native
// application learns only when it starts to listen (RFC 8252).
func sameRedirect(registered, requested string) bool {
	if registered == requested {
		return true
	}
	a, okA := parseURL(registered)
	b, okB := parseURL(requested)
	return okA && okB && isLoopbackHTTP(a) && isLoopbackHTTP(b) && a.Hostname() == b.Hostname() && a.RequestURI() == b.RequestURI()
}

// sameHost ignores ports, and which name loopback goes by.
func sameHost(first, second string) bool {
	a, okA := parseURL(first)
	b, okB := parseURL(second)
	return okA && okB && (isLoopbackHTTP(a) && isLoopbackHTTP(b) || a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()))
}

// matchRedirect returns the one address that a request may return to, or none.
func (c client) matchRedirect(named string, schemes []string) []string {
	if named == "" && len(c.redirects) == 1 {
		named = c.redirects[0]
	}
	// A scheme may have been withdrawn since the client registered.
	if !acceptableRedirect(named, schemes) ||
		!slices.ContainsFunc(c.redirects, func(registered string) bool { return sameRedirect(registered, named) }) {
		return nil
	}
	return []string{named}
}
