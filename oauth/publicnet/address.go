// Package publicnet keeps a request to an address that an outsider has named away
// from the gateway's own network.
package publicnet

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

const (
	maxHeaderBytes = 16 << 10

	// connectTimeout ends a dial, which net/http lets outlive its request.
	connectTimeout = 5 * time.Second
)

// ErrNotPublic is an address that a Transport has refused to dial.
var ErrNotPublic = errors.New("the address is not public")

// Transport dials only what mayDial admits, which outside tests is IsPublic. Its
// client has to set a timeout.
func Transport(mayDial func(netip.Addr) bool) *http.Transport {
	// Control sees the address after it is resolved, so DNS can't change it later.
	dialer := &net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !mayDial(to.Addr()) {
			return ErrNotPublic
		}
		return nil
	}}
	return &http.Transport{
		Proxy:                  nil, // a proxy would dial unchecked
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// IsPublic reports whether an address belongs to the open internet, after the
// IANA registries of special-purpose addresses.
func IsPublic(ip netip.Addr) bool {
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) })
	}
	if ip = ip.Unmap(); ip.Is4() {
		return !within("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
			"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24",
			"203.0.113.0/24", "224.0.0.0/3",
			"168.63.129.16/32") // Azure's host agent
	}
	// This leaves out NAT64, Teredo and 6to4, which can wrap a private address.
	return within("2000::/3") && !within("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
}
