package grant

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A Target is the requests that a grant covers.
type Target struct {
	// Method is empty for any.
	Method string
	// Scheme is "http" or "https", or empty if the grant named only a host.
	Scheme string
	// Host is in lower case: a name, "*." and a name, an address with no
	// brackets, or "*".
	Host string
	// Port is zero if the grant gave none.
	Port int
	// Prefix is a clean, decoded path with no final slash, or empty for any.
	Prefix string
}

var (
	method   = regexp.MustCompile(`^[A-Z]{3,16}$`)
	hostName = regexp.MustCompile(`^(\*\.)?([a-z0-9_]([a-z0-9_-]*[a-z0-9])?\.)*[a-z]([a-z0-9_-]*[a-z0-9])?$`)
)

func parseTarget(text string) (t Target, err error) {
	if first, rest, found := strings.Cut(text, " "); found {
		if t.Method, text = strings.ToUpper(first), strings.TrimSpace(rest); !method.MatchString(t.Method) {
			return t, fmt.Errorf("%q is not an HTTP method; write the grant as net:GET https://host/path/", first)
		}
	}
	withScheme := strings.Contains(text, "://")
	if !withScheme {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return t, fmt.Errorf("it is neither a host nor a URL: %w", errors.Unwrap(err))
	case u.Scheme != "https" && u.Scheme != "http":
		return t, errors.New("only http and https can be granted")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return t, errors.New("a grant has no user name, query or fragment: end it with the path")
	case strings.Contains(u.Path, "*"):
		return t, errors.New("the path is a prefix and needs no *")
	}
	if withScheme {
		t.Scheme = u.Scheme
	}
	if strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "[") {
		return t, errors.New("put an IPv6 address in brackets")
	}
	if t.Host, err = ParseHost(u.Hostname()); err != nil {
		return t, err
	}
	if port := u.Port(); port != "" {
		if t.Port, err = strconv.Atoi(port); err != nil || t.Port < 1 || t.Port > 65535 {
			return t, fmt.Errorf("%s is not a port", port)
		}
	}
	t.Prefix = strings.TrimSuffix(path.Clean("/"+u.Path), "/")
	return t, nil
}

// ParseHost returns a host in the form of [Target.Host].
func ParseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(text), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	if host != "*" && (len(host) > 253 || !hostName.MatchString(host)) {
		return "", fmt.Errorf("%q is not a host: write example.com, *.example.com or an address, and a name outside ASCII in its xn-- form", host)
	}
	return host, nil
}

func (t Target) String() string {
	text := t.Host
	if t.Port != 0 {
		text = net.JoinHostPort(t.Host, strconv.Itoa(t.Port))
	} else if strings.Contains(t.Host, ":") {
		text = "[" + t.Host + "]"
	}
	if t.Prefix != "" {
		text += (&url.URL{Path: t.Prefix}).EscapedPath()
	}
	if t.Scheme != "" {
		text = t.Scheme + "://" + text
	}
	if t.Method != "" {
		text = t.Method + " " + text
	}
	return text
}
