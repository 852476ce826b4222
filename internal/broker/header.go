package broker

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wasmhost/wasmhost/abi"
)

const (
	maxHeaderBytes = 64 << 10
	// perHeader is what HTTP/2 counts for a field beside its name and value.
	perHeader = 32
)

var (
	// These belong to one connection, or to a body as it travels.
	transportHeaders = []string{
		"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate",
		"Te", "Trailer", "Transfer-Encoding", "Expect", "Http2-Settings", "Upgrade",
	}
	// Servers let these override the host, method or path that was checked.
	overridingHeaders = []string{
		"Host", "X-Forwarded-Host", "X-Http-Method", "X-Http-Method-Override", "X-Method-Override",
		"X-Original-Url", "X-Rewrite-Url",
	}
)

// requestHeader checks a guest's headers and returns those to send.
func requestHeader(given map[string][]string) (http.Header, error) {
	header, size := http.Header{}, 0
	for name, values := range given {
		size += len(name) + perHeader
		for _, value := range values {
			size += len(name) + len(value) + perHeader
		}
		if size > maxHeaderBytes {
			return nil, fail(abi.CodeLimit, "the request's headers are larger than %d bytes: send the data in the body", maxHeaderBytes)
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fail(abi.CodeInvalid, "%.60q is not a header name", name)
		}
		// Gateways that turn headers into variables cannot tell _ from -.
		switch known := http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-")); {
		case known == "Upgrade":
			return nil, fail(abi.CodeDenied, "the header Upgrade is never allowed: only plain requests are sent, not WebSockets")
		case slices.Contains(overridingHeaders, known):
			return nil, fail(abi.CodeDenied, "the header %s is never allowed: give the host, method and path in the request itself", known)
		case slices.Contains(transportHeaders, known), known == "Content-Length", known == "Accept-Encoding", known == "Accept-Charset":
			continue
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return nil, fail(abi.CodeInvalid, "the header %.60s has a line break or another control character", name)
			}
			header.Add(name, strings.Trim(value, " \t"))
		}
	}
	// A part of a compressed body could not be decompressed.
	if !asksForRange(header) {
		header.Set("Accept-Encoding", "gzip")
	}
	if _, set := header["User-Agent"]; !set {
		header.Set("User-Agent", "wasmhost")
	}
	return header, nil
}

func asksForRange(header http.Header) bool {
	return header["Range"] != nil || header["Request-Range"] != nil
}

// dropTransportHeaders removes from a response what concerned only its connection.
func dropTransportHeaders(header http.Header) {
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		header.Del(strings.TrimSpace(name))
	}
	for _, name := range transportHeaders {
		header.Del(name)
	}
}
