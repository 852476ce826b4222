package broker

import (
	"net/netip"
	"slices"

	"github.com/wasmhost/wasmhost/abi"
)

// A reach is a set of classes of address.
type reach uint8

const (
	public reach = 1 << iota
	private
	loopback

	// special is in no set: nothing allows these addresses.
	special reach = 0
)

var (
	specialRanges = prefixes(
		"0.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", // this network, link-local, multicast and reserved
		"192.0.0.0/24", "192.88.99.0/24", "2001::/23", // protocols, Teredo among them
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
		"100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/64", "fd20:ce::254/128", // clouds' metadata services
	)
	// Beside the ranges that netip knows, VPNs hand out these two.
	sharedRanges = prefixes("100.64.0.0/10", "198.18.0.0/15")

	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

func prefixes(texts ...string) (ranges []netip.Prefix) {
	for _, text := range texts {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
}

func classify(address netip.Addr) reach {
	address = address.Unmap()
	holds := func(p netip.Prefix) bool { return p.Contains(address) }
	raw := address.As16()
	switch {
	case address.Zone() != "" || slices.ContainsFunc(specialRanges, holds):
		return special
	case address.IsLoopback():
		return loopback
	case address.IsPrivate() || slices.ContainsFunc(sharedRanges, holds):
		return private
	// These two wrap an IPv4 address. One that is not public would be reached
	// from a gateway, in a network that nobody named.
	case holds(nat64):
		return classify(netip.AddrFrom4([4]byte(raw[12:]))) & public
	case holds(sixToFour):
		return classify(netip.AddrFrom4([4]byte(raw[2:6]))) & public
	case address.Is4() || holds(globalIPv6):
		return public
	}
	return special
}

// IsPrivate reports whether a host is, on the face of it, not on the internet.
func IsPrivate(host string) bool {
	address, err := netip.ParseAddr(host)
	return isLocalhost(host) || err == nil && classify(address) != public
}

// guard refuses an address that is out of reach.
func (r reach) guard(address netip.Addr) error {
	if classify(address)&r == 0 {
		return &addressError{address}
	}
	return nil
}

type addressError struct{ address netip.Addr }

func (e *addressError) Error() string { return "the address is out of reach" }

// denial leaves the address out, which would let a guest map a private network.
func (e *addressError) denial(p *Policy, d *destination) error {
	_, notLiteral := netip.ParseAddr(d.host)
	switch class := classify(e.address); {
	case class == special:
		return fail(abi.CodeDenied, "%s: the host has a link-local, metadata or other special address, which no grant or setting allows", d)
	case isLocalhost(d.host) && class != loopback:
		return fail(abi.CodeDenied, "%s: the host resolves to an address that is not loopback; correct the hosts file", d)
	case isLocalhost(d.host) || notLiteral == nil:
		return fail(abi.CodeDenied, "%s: a private or loopback address must be named in network.private_hosts or by the grant itself; %s", d, p.fix(d.grant()))
	}
	return fail(abi.CodeDenied, "%s: the host resolves to a private or loopback address; if it is your own, add %q to network.private_hosts", d, d.host)
}
