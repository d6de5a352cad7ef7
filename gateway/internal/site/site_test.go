package site

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
)

func TestForwardedHeadersCountOnlyFromTrustedProxies(t *testing.T) {
	s := Site{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	for _, c := range []struct{ peer, forwardedFor, address, base string }{
		{"192.0.2.1:1", "198.51.100.1", "192.0.2.1", "http://inner"},
		{"10.0.0.1:1", "203.0.113.9, 198.51.100.1", "198.51.100.1", "https://outer"},
		{"10.0.0.1:1", "198.51.100.1, 10.0.0.2", "198.51.100.1", "https://outer"},
		{"10.0.0.1:1", "nonsense", "10.0.0.1", "https://outer"},
		{"[2001:db8::1:2]:1", "", "2001:db8::/64", "http://inner"},
	} {
		r := httptest.NewRequest(http.MethodGet, "http://inner/", nil)
		r.RemoteAddr = c.peer
		r.Header = http.Header{"X-Forwarded-For": {c.forwardedFor}, "X-Forwarded-Proto": {"https"}, "X-Forwarded-Host": {"outer"}}
		if address, base := s.ClientAddress(r), s.BaseURL(r); address != c.address || base != c.base {
			t.Errorf("%+v: got %s and %s", c, address, base)
		}
	}
}
