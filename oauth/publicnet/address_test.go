package publicnet

import (
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Nothing in this file opens a connection.

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
			::ffff:1.1.1.1 2606:4700::1111 2001:4860::1`,
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254
			172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2001::1 2001:db8::1 2002:a00:1::
			fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 2606:4700::1111%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if IsPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
	if IsPublic(netip.Addr{}) {
		t.Error("the zero address is public")
	}
}

func TestNothingThatNetipCallsLocalIsPublic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		raw := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "address")
		for first := range 256 {
			raw[0] = byte(first)
			ip, _ := netip.AddrFromSlice(raw)
			if IsPublic(ip) && (ip.IsPrivate() || !ip.IsGlobalUnicast()) || IsPublic(ip) != IsPublic(netip.AddrFrom16(ip.As16())) {
				t.Fatalf("%s is misjudged", ip)
			}
		}
	})
}
