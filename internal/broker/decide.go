package broker

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
)

// decide is the one place where a URL is allowed or refused. It returns the
// addresses that the request may then be sent to.
func (b *Broker) decide(p *Policy, d *destination) (reach, error) {
	address, err := netip.ParseAddr(d.host)
	literal := err == nil
	if literal && classify(address) == special {
		return 0, (&addressError{address}).denial(p, d)
	}
	covered, named := false, false
	for _, t := range p.Net {
		if covers(t, d) {
			covered, named = true, named || t.Host == d.host
		}
	}
	if !covered {
		return 0, fail(abi.CodeDenied, "%s: %s; %s", d, whyUncovered(p.Net, d), p.fix(d.grant()))
	}
	listed := slices.ContainsFunc(b.privateHosts, func(pattern string) bool { return matchesHost(pattern, d.host) })
	switch {
	case literal && classify(address) == public:
		return public, nil
	case literal && (named || listed):
		return classify(address), nil
	case literal:
		return 0, (&addressError{address}).denial(p, d)
	case isLocalhost(d.host) && (named || listed):
		return loopback, nil
	case isLocalhost(d.host):
		return 0, (&addressError{netip.IPv6Loopback()}).denial(p, d)
	case listed:
		return public | private | loopback, nil
	}
	return public, nil
}

func covers(t grant.Target, d *destination) bool {
	return coversOrigin(t, d) && coversMethod(t, d) && coversPath(t, d)
}

func coversOrigin(t grant.Target, d *destination) bool {
	scheme := cmp.Or(t.Scheme, "https")
	return scheme == d.url.Scheme && cmp.Or(t.Port, defaultPorts[scheme]) == d.port && matchesHost(t.Host, d.host)
}

func coversMethod(t grant.Target, d *destination) bool { return t.Method == "" || t.Method == d.method }

func coversPath(t grant.Target, d *destination) bool {
	if t.Prefix == "" {
		return true
	}
	prefix := strings.Split(t.Prefix[1:], "/")
	return len(d.segments) >= len(prefix) && slices.Equal(prefix, d.segments[:len(prefix)]) &&
		!slices.ContainsFunc(d.segments[len(prefix):], mayClimb)
}

// coversSecret is covers, but a bare host stands for all its ports, and on
// loopback for plain HTTP too.
func coversSecret(t grant.Target, d *destination) bool {
	if t.Scheme == "" && t.Port == 0 {
		if t.Port = d.port; isLoopback(d.host) {
			t.Scheme = d.url.Scheme
		}
	}
	return covers(t, d)
}

func matchesHost(pattern, host string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	return pattern == host || wild && strings.HasSuffix(host, suffix)
}

func isLocalhost(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return isLocalhost(host) || err == nil && address.IsLoopback()
}

// mayClimb reports whether some server might find ".." in a decoded segment:
// by decoding it again, by taking \ for /, by folding wide characters, or by
// dropping spaces or what follows a semicolon or a NUL.
func mayClimb(segment string) bool {
	segment = unescape(unescape(segment))
	if segment != unescape(segment) || !utf8.ValidString(segment) || strings.Contains(strings.ToLower(segment), "%u") {
		return true
	}
	for part := range strings.FieldsFuncSeq(norm.NFKC.String(segment), func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(part, ";?#\x00"); end >= 0 {
			part = part[:end]
		}
		if strings.Count(part, ".") >= 2 && strings.Trim(part, ". \t\r\n") == "" {
			return true
		}
	}
	return false
}

// whyUncovered names the grant that came nearest.
func whyUncovered(targets []grant.Target, d *destination) string {
	why := "no grant covers it"
	for _, t := range targets {
		switch name := "net:" + t.String(); {
		case coversOrigin(t, d) && !coversMethod(t, d):
			return name + " does not cover this method"
		case coversOrigin(t, d):
			return name + " covers only paths that plainly stay under " + t.Prefix
		case matchesHost(t.Host, d.host):
			why = name + " does not cover this scheme and port"
		}
	}
	return why
}
