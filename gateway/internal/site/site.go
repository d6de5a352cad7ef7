// Package site knows how the gateway is reached from outside: its address,
// the origins that browsers may call it from, and the proxies before it.
package site

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Site never changes.
type Site struct {
	// PublicURL and AllowedOrigins are origins as browsers spell them.
	PublicURL      string
	AllowedOrigins []string
	TrustedProxies []netip.Prefix
}

// BaseURL starts every address that the gateway advertises.
func (s Site) BaseURL(r *http.Request) string {
	if s.PublicURL != "" {
		return s.PublicURL
	}
	// net/http has refused any Host with quotes, spaces or slashes in it.
	base := url.URL{Scheme: "http", Host: r.Host}
	if s.trusts(peer(r)) {
		if r.Header.Get("X-Forwarded-Proto") == "https" {
			base.Scheme = "https"
		}
		if u, err := url.Parse("//" + r.Header.Get("X-Forwarded-Host")); err == nil && u.Host != "" && !strings.ContainsAny(u.Host, `"<>,`) {
			base.Host = u.Host
		}
	}
	return base.String()
}

// AllowsOrigin says whether a page of this origin may call the gateway. The
// same origin is not enough: under DNS rebinding, a stranger's page has it too.
func (s Site) AllowsOrigin(r *http.Request, origin string) bool {
	origin = strings.ToLower(origin)
	if origin == s.PublicURL || slices.Contains(s.AllowedOrigins, origin) {
		return true
	}
	u, err := url.Parse(origin)
	if err != nil || origin != "http://"+strings.ToLower(r.Host) {
		return false
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && addr.IsLoopback()
}

// ClientAddress is the nearest address that is no trusted proxy. For IPv6 it
// is the /64, as one machine often has all of that.
func (s Site) ClientAddress(r *http.Request) string {
	addr := peer(r)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		previous, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !s.trusts(addr) {
			break
		}
		addr = previous.Unmap().WithZone("")
	}
	if addr.Is6() && !addr.IsLoopback() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}

func (s Site) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// peer is invalid, and so untrusted, if the connection has no IP address.
func peer(r *http.Request) netip.Addr {
	addr, _ := netip.ParseAddrPort(r.RemoteAddr)
	return addr.Addr().Unmap().WithZone("")
}
