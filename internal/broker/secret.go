package broker

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
)

// A Secret is a value that a guest may send to one target, in one place.
type Secret struct {
	Name, Placeholder string
	Target            grant.Target
	// Header or Query names the place. With neither it is the Authorization header.
	Header, Query string
	// Value is called for each hop that uses the secret. The guest sees its error.
	Value func(context.Context) (string, error)
}

// Placeholder returns what a guest holds instead of a secret. No encoding of a
// header, a URL or JSON changes it, and since a name has no hyphen, none is a
// part of another.
func Placeholder(name string) string { return "wasmhost-secret-" + name + "-placeholder" }

// A slot is a piece of a request that holds a placeholder in its declared place.
type slot struct {
	// text is decoded; encode gives what is sent for it, and put sends that.
	text   string
	encode func(string) string
	put    func(string)
}

func (s *Secret) slots(request *http.Request) (slots []slot) {
	if s.Query != "" {
		slots = querySlots(request.URL, s.Query)
	} else {
		slots = headerSlots(request.Header.Values(cmp.Or(s.Header, "Authorization")))
	}
	return slices.DeleteFunc(slots, func(at slot) bool { return !strings.Contains(at.text, s.Placeholder) })
}

func querySlots(u *url.URL, name string) (slots []slot) {
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		// The value is escaped anew, so no separator in it can start another parameter.
		if text, err := url.QueryUnescape(value); err == nil && unescape(key) == name {
			slots = append(slots, slot{text, url.QueryEscape, func(encoded string) {
				pairs[i] = key + "=" + encoded
				u.RawQuery = strings.Join(pairs, "&")
			}})
		}
	}
	return slots
}

func headerSlots(values []string) (slots []slot) {
	for i, value := range values {
		scheme, token, _ := strings.Cut(value, " ")
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSpace(token)); err == nil && strings.EqualFold(scheme, "Basic") {
			slots = append(slots, slot{string(text), toBase64, func(encoded string) { values[i] = scheme + " " + encoded }})
		} else {
			slots = append(slots, slot{value, func(text string) string { return text }, func(encoded string) { values[i] = encoded }})
		}
	}
	return slots
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// insertSecrets swaps placeholders for values, where the grants allow it.
func (e *exchange) insertSecrets(h *hop, request *http.Request) error {
	for i := range h.secrets {
		if s := &h.secrets[i]; coversSecret(s.Target, h.destination) {
			if err := e.insert(s, h, request); err != nil {
				return err
			}
		}
	}
	// On another host a placeholder is harmless, and clients do carry one there
	// after a redirect. On the secret's own host it would only earn a puzzling 401.
	for _, s := range h.secrets {
		if matchesHost(s.Target.Host, h.host) && len(s.slots(request)) > 0 && !coversSecret(s.Target, h.destination) {
			return fail(abi.CodeDenied, "%s: the secret %s may go only to %s, and over plain HTTP only if its grant says so; %s",
				h, s.Name, s.Target, e.policy.fix("secret:"+s.Name+"@"+h.target()))
		}
	}
	return nil
}

func (e *exchange) insert(s *Secret, h *hop, request *http.Request) error {
	slots := s.slots(request)
	if len(slots) == 0 {
		return nil
	}
	at := slots[0]
	if len(slots) > 1 || strings.Count(at.text, s.Placeholder) > 1 {
		return fail(abi.CodeInvalid, "%s: the secret %s is in the request more than once: send it once", h, s.Name)
	}
	if asksForRange(request.Header) {
		return fail(abi.CodeDenied, "%s: a request with the secret %s cannot have a Range header, since a reply in parts cannot be checked for it: ask for the whole", h, s.Name)
	}
	value, err := s.Value(request.Context())
	if err != nil {
		return fail(abi.CodeFailed, "%s: the secret %s could not be read: %s", h, s.Name, e.sent.text(err.Error()))
	}
	// A key is often saved with a final line break.
	if value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")); value == "" || !httpguts.ValidHeaderFieldValue(value) {
		return fail(abi.CodeFailed, "%s: the secret %s is empty, or has a line break or another control character: set it again", h, s.Name)
	}
	filled := at.encode(strings.Replace(at.text, s.Placeholder, value, 1))
	at.put(filled)
	if observe := e.policy.Observe; observe != nil {
		observe("secret", s.Name, grant.Grant{Kind: grant.Secret, Name: s.Name, Target: s.Target}.String(), nil)
	}
	// Another secret may be in this place already.
	harmless := at.encode(e.sent.replace(at.text))
	e.sent.add(value, s.Placeholder)
	// Base64 depends on what the guest put around the secret, so learn this very one.
	e.sent.learn(strings.TrimRight(filled, "="), strings.TrimRight(harmless, "="))
	return nil
}
