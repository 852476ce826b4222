package broker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A scrubber takes the secrets that were sent out of what comes back, and puts
// their placeholders there. It knows the ways in which servers commonly echo a
// value; a server that means to give one away can always find another.
type scrubber struct {
	// forms has the longest first, since one may contain another.
	forms []form
}

type form struct{ secret, harmless string }

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

func (s *scrubber) add(value, placeholder string) {
	s.learn(value, placeholder)
	s.learn(strings.TrimRight(toBase64(value), "="), strings.TrimRight(toBase64(placeholder), "="))
}

// learn adds a text, and the ways in which URLs, JSON, HTML and Go escape it.
func (s *scrubber) learn(secret, harmless string) {
	for _, escape := range escapes {
		f := form{escape(secret), escape(harmless)}
		if !slices.ContainsFunc(s.forms, func(known form) bool { return known.secret == f.secret }) {
			s.forms = append(s.forms, f)
		}
	}
	slices.SortStableFunc(s.forms, func(a, b form) int { return cmp.Compare(len(b.secret), len(a.secret)) })
}

var escapes = []func(string) string{
	func(text string) string { return text },
	url.QueryEscape,
	url.PathEscape,
	func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") },
	func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "%2F", "/") },
	func(text string) string { return url.QueryEscape(url.QueryEscape(text)) },
	func(text string) string {
		return percentEscape.ReplaceAllStringFunc(url.QueryEscape(text), strings.ToLower)
	},
	html.EscapeString,
	quoted,
	func(text string) string { return strings.ReplaceAll(quoted(text), "/", `\/`) },
	func(text string) string {
		encoded, _ := json.Marshal(text)
		return string(encoded[1 : len(encoded)-1])
	},
}

func quoted(text string) string {
	text = strconv.Quote(text)
	return text[1 : len(text)-1]
}

// replacer returns one for the forms that are present, or nil if none is.
func (s *scrubber) replacer(present func(secret string) bool) *strings.Replacer {
	var pairs []string
	for _, f := range s.forms {
		if present(f.secret) {
			pairs = append(pairs, f.secret, f.harmless)
		}
	}
	if pairs == nil {
		return nil
	}
	return strings.NewReplacer(pairs...)
}

func (s *scrubber) replace(text string) string {
	if r := s.replacer(func(secret string) bool { return strings.Contains(text, secret) }); r != nil {
		return r.Replace(text)
	}
	return text
}

// text scrubs a header or an error. A Location is decoded and sent on, so here
// no mix of percent escapes may hide a secret.
func (s *scrubber) text(text string) string {
	if len(s.forms) == 0 {
		return text
	}
	text = s.replace(text)
	plain := unescape(text)
	if scrubbed := s.replace(plain); scrubbed != plain {
		return scrubbed
	}
	return text
}

func (s *scrubber) header(header http.Header) http.Header {
	clean := make(http.Header, len(header))
	for name, values := range header {
		// The case of a name has been changed on the way.
		if slices.ContainsFunc(s.forms, func(f form) bool {
			return len(f.secret) <= len(name) && strings.Contains(strings.ToLower(name), strings.ToLower(f.secret))
		}) {
			continue
		}
		for _, value := range values {
			clean.Add(name, s.text(value))
		}
	}
	return clean
}

// body takes a limit because a placeholder may be longer than its secret.
func (s *scrubber) body(body []byte, limit int64) ([]byte, error) {
	r := s.replacer(func(secret string) bool { return bytes.Contains(body, []byte(secret)) })
	if r == nil {
		return body, nil
	}
	out := cappedBuffer{data: make([]byte, 0, len(body)), limit: limit}
	_, err := r.WriteString(&out, string(body))
	return out.data, err
}

type cappedBuffer struct {
	data  []byte
	limit int64
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if int64(len(b.data)+len(data)) > b.limit {
		return 0, errTooLarge
	}
	b.data = append(b.data, data...)
	return len(data), nil
}

// Scrub returns a function that takes these values out of a text. Empty ones are ignored.
func Scrub(values ...string) func(string) string {
	s := new(scrubber)
	for _, value := range values {
		if value != "" {
			s.add(value, "REDACTED")
		}
	}
	return s.replace
}
