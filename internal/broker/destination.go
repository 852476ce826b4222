package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
)

const maxURL = 64 << 10

// A destination is a method and a URL in their one spelling. The URL is built
// from the parts that are checked, so that nothing else can be sent.
type destination struct {
	method string
	host   string
	port   int
	// segments are those of the path, decoded, with dot segments resolved.
	segments []string
	url      *url.URL
}

var (
	methodName   = regexp.MustCompile(`^[A-Za-z]{3,16}$`)
	defaultPorts = map[string]int{"http": 80, "https": 443}
)

func parseDestination(method, text string) (*destination, error) {
	if method = cmp.Or(method, "GET"); !methodName.MatchString(method) {
		return nil, fail(abi.CodeInvalid, "%.40q is not an HTTP method", method)
	}
	d := &destination{method: strings.ToUpper(method)}
	if d.method == "CONNECT" || d.method == "TRACE" || d.method == "TRACK" {
		return nil, fail(abi.CodeDenied, "the method %s is never allowed: send a plain request, such as GET or POST", d.method)
	}
	if len(text) > maxURL {
		return nil, fail(abi.CodeLimit, "the URL is longer than %d bytes: send the data in the body", maxURL)
	}
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, fail(abi.CodeInvalid, "the URL is malformed: %.200v", errors.Unwrap(err))
	case defaultPorts[u.Scheme] == 0 || u.Host == "":
		return nil, fail(abi.CodeInvalid, "the URL must start with https:// or http:// and a host")
	case u.User != nil:
		return nil, fail(abi.CodeInvalid, "the URL has a user name: send credentials in the Authorization header")
	}
	if d.host, err = parseHost(u); err != nil {
		return nil, err
	}
	origin := grant.Target{Host: d.host}
	if d.port = defaultPorts[u.Scheme]; u.Port() != "" {
		if d.port, err = strconv.Atoi(u.Port()); err != nil || d.port < 1 || d.port > 65535 {
			return nil, fail(abi.CodeInvalid, "the URL's port, %.20s, is not between 1 and 65535", u.Port())
		}
	}
	if d.port != defaultPorts[u.Scheme] {
		origin.Port = d.port
	}
	var escaped []string
	d.segments, escaped = cleanPath(u.EscapedPath())
	d.url = &url.URL{
		Scheme: u.Scheme, Host: origin.String(), RawQuery: escapeQuery(u.RawQuery),
		Path: "/" + strings.Join(d.segments, "/"), RawPath: "/" + strings.Join(escaped, "/"),
	}
	return d, nil
}

func parseHost(u *url.URL) (host string, err error) {
	host = u.Hostname()
	// Punycode takes quadratic time, and no name is this long.
	if len(host) < 1024 && strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		host, err = idna.Lookup.ToASCII(host)
	}
	if err == nil {
		host, err = grant.ParseHost(host)
	}
	if err != nil || strings.HasPrefix(host, "*") || strings.Contains(u.Hostname(), ":") && u.Host[0] != '[' {
		return "", fail(abi.CodeInvalid, "%.100q is not a host: write a name, a dotted IPv4 address, or an IPv6 address in brackets", u.Host)
	}
	return host, nil
}

// cleanPath resolves dot segments, however they are escaped. It keeps empty
// segments and escaped slashes, to which some APIs give a meaning.
func cleanPath(path string) (decoded, escaped []string) {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, part := range parts {
		segment := unescape(part)
		if segment == ".." && len(decoded) > 0 {
			decoded, escaped = decoded[:len(decoded)-1], escaped[:len(escaped)-1]
		}
		if segment == "." || segment == ".." {
			if i < len(parts)-1 {
				continue
			}
			segment = ""
		}
		// A server that routes before it decodes must see v1, not %761.
		if url.QueryEscape(segment) == segment {
			part = segment
		}
		decoded, escaped = append(decoded, segment), append(escaped, part)
	}
	return decoded, escaped
}

// unescape decodes what percent escapes there are, and unlike net/url leaves
// a stray % alone, as lenient servers do.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if value, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(value), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// escapeQuery escapes what cannot stand in a request line. net/url lets it through.
func escapeQuery(query string) string {
	var out []byte
	for _, c := range []byte(query) {
		if c <= ' ' || c >= 0x7f {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func (d *destination) origin() string { return d.url.Scheme + "://" + d.url.Host }

// place is the URL without its query, where keys and personal data often are.
func (d *destination) place() string { return d.origin() + d.url.EscapedPath() }

func (d *destination) String() string { return fmt.Sprintf("%s %.300s", d.method, d.place()) }

// target is the plainest one that covers the destination.
func (d *destination) target() string { return strings.TrimPrefix(d.origin(), "https://") }

func (d *destination) grant() string { return "net:" + d.target() }
