package broker

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
)

const maxRedirects = 10

// A hop is one request as the guest may know it: with placeholders, never secrets.
type hop struct {
	*destination
	header http.Header
	body   []byte
	// secrets are those that may still be used: none, once a redirect has left the origin.
	secrets []Secret
}

// firstHop returns the hop even if its headers are refused.
func firstHop(r abi.HTTPRequest, secrets []Secret) (*hop, error) {
	d, err := parseDestination(r.Method, r.URL)
	if err != nil {
		return nil, err
	}
	header, err := requestHeader(r.Headers)
	return &hop{destination: d, header: header, body: r.Body, secrets: secrets}, err
}

func (e *exchange) follows(status int, header http.Header) bool {
	return e.follow && slices.Contains([]int{301, 302, 303, 307, 308}, status) && header.Get("Location") != ""
}

// Any header might be a credential, so only these go on to another origin.
var portableHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Range", "User-Agent"}

// redirected returns the hop that a scrubbed response leads to.
func (h *hop) redirected(response abi.HTTPResponse) (*hop, error) {
	next := &hop{header: h.header.Clone(), body: h.body, secrets: h.secrets}
	method := h.method
	if response.Status == http.StatusSeeOther && method != http.MethodHead || response.Status <= http.StatusFound && method == http.MethodPost {
		method, next.body = http.MethodGet, nil
		maps.DeleteFunc(next.header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Content-") })
	}
	location, err := h.url.Parse(http.Header(response.Headers).Get("Location"))
	if err != nil {
		return nil, fail(abi.CodeFailed, "%s: it redirects to a malformed URL: %.200v", h, errors.Unwrap(err))
	}
	if next.destination, err = parseDestination(method, location.String()); err != nil {
		return nil, fail(abi.CodeFailed, "%s: its redirect cannot be followed: %v", h, err)
	}
	if next.origin() != h.origin() {
		next.secrets = nil
		maps.DeleteFunc(next.header, func(name string, _ []string) bool { return !slices.Contains(portableHeaders, name) })
	}
	return next, nil
}
