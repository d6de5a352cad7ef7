package oauth

import (
	"net/netip"
	"slices"
)

// isPublic reports whether an address belongs to the open internet, after the
// IANA registries of special-purpose addresses.
func isPublic(ip netip.Addr) bool {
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
