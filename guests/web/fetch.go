package main

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

const (
	maxDownload = 16 << 20
	maxText     = 8 << 20
	maxURL      = 2048
	timeoutMS   = 30_000
)

var errTooLong = failure(abi.CodeLimit, "the page has more than %d MiB of text: open a smaller one", maxText>>20)

// open fetches a page, unless the call goes on with one that is still kept.
func open(call *guest.Call, address string, goingOn bool) (*page, error) {
	address, _, _ = strings.Cut(address, "#")
	pages := shelf{call.Store(abi.ScopeSession)}
	if goingOn {
		if p := pages.get(address); p != nil {
			return p, nil
		}
	}
	response, err := get(call, address, "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1")
	if err != nil {
		return nil, err
	}
	p, err := readable(response)
	if response.Status >= 300 {
		var says string
		if err == nil && p.text != "" {
			says = ": " + brief(p.text, 300)
		}
		return nil, failure(abi.CodeFailed, "%s answered with status %d%s", brief(response.URL, 300), response.Status, says)
	}
	if err != nil {
		return nil, err
	}
	if err := pages.put(address, p); err != nil {
		call.Log(abi.LevelWarn, "the page is not kept, so each part of it will be fetched again: "+err.Error())
	}
	return p, nil
}

func get(call *guest.Call, address, accept string) (abi.HTTPResponse, error) {
	response, err := call.HTTP(abi.HTTPRequest{URL: address, Headers: map[string][]string{"Accept": {accept}}, TimeoutMS: timeoutMS})
	if len(response.Body) > maxDownload {
		return response, failure(abi.CodeLimit, "the page is larger than %d MiB: open a smaller one", maxDownload>>20)
	}
	return response, err
}

func readable(response abi.HTTPResponse) (*page, error) {
	var contentType string
	if values := response.Headers["Content-Type"]; len(values) > 0 {
		contentType = values[0]
	}
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	mediaType = strings.TrimSpace(mediaType)
	binary := failure(abi.CodeFailed, "%s is not text (%s, %d bytes): only HTML, plain text, JSON and the like can be read",
		brief(response.URL, 300), brief(cmp.Or(mediaType, "no type given"), 100), len(response.Body))
	if isBinary(mediaType) {
		return nil, binary
	}
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml"
	body, err := decode(response.Body, contentType, isHTML || mediaType == "")
	if err != nil {
		return nil, err
	}
	p := &page{url: response.URL}
	switch {
	case isHTML || mediaType == "" && bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")):
		p.title, p.text, err = render(body, response.URL)
	case bytes.IndexByte(body, 0) >= 0 || bytes.HasPrefix(body, []byte("%PDF-")):
		err = binary
	case len(body) > maxText:
		err = errTooLong
	default:
		p.text = strings.ReplaceAll(string(body), "\r\n", "\n")
	}
	return p, err
}

// isBinary knows only the sure cases: source code is served under many types.
func isBinary(mediaType string) bool {
	switch kind, subtype, _ := strings.Cut(mediaType, "/"); kind {
	case "image", "audio", "video", "font":
		return !strings.HasSuffix(subtype, "+xml")
	default:
		return subtype == "pdf" || subtype == "zip" || subtype == "gzip"
	}
}

func decode(body []byte, contentType string, mayBeHTML bool) (text []byte, err error) {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	// The library guesses windows-1252 whenever the first 1,024 bytes are ASCII,
	// and believes a <meta> that other text only quotes.
	if text = body; !utf8.Valid(body) || name != "utf-8" && (certain || mayBeHTML && name != "windows-1252") {
		text, err = encoding.NewDecoder().Bytes(body)
		// Where the library only guesses UTF-8, its decoder passes any bytes.
		if !utf8.Valid(text) {
			text = bytes.ToValidUTF8(text, []byte("\ufffd"))
		}
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}
