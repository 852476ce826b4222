package broker

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Transport carries requests of the host's own, whose URLs a stranger may have
// chosen. They use HTTPS, or HTTP on loopback, and reach a private address only
// on a host of network.private_hosts or on one that named says the user chose.
func (b *Broker) Transport(named func(*url.URL) bool) http.RoundTripper { return transport{b, named} }

// OnLoopback reports whether a URL's host is localhost or a loopback address.
func OnLoopback(u *url.URL) bool { return isLoopback(strings.ToLower(u.Hostname())) }

type transport struct {
	*Broker
	named func(*url.URL) bool
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := t.reachOf(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	reply, err := t.network.roundTrip(request, r)
	refused, isRefusal := errors.AsType[*addressError](err)
	switch {
	case isRefusal && classify(refused.address) == special:
		return nil, fmt.Errorf("%.100q has a link-local, metadata or other special address, which no setting allows", request.URL.Host)
	case isRefusal:
		return nil, unnamed(request.URL)
	case untrusted(err):
		return nil, fmt.Errorf("%w; if the authority is your own, name its PEM file in network.ca_file", err)
	}
	return reply, err
}

func (t transport) reachOf(request *http.Request) (reach, error) {
	u := request.URL
	if u.Scheme != "https" {
		if redirect := request.Response; redirect != nil && redirect.Request.URL.Scheme == "https" {
			return 0, errors.New("the server redirects from HTTPS to a URL that is not encrypted")
		}
		if u.Scheme != "http" || !OnLoopback(u) {
			return 0, fmt.Errorf("%.100q needs https://, since plain HTTP is only for loopback", u.Host)
		}
	}
	host := strings.ToLower(u.Hostname())
	listed := slices.ContainsFunc(t.privateHosts, func(pattern string) bool { return matchesHost(pattern, host) })
	address, notLiteral := netip.ParseAddr(host)
	switch {
	case !listed && !t.named(u) && OnLoopback(u):
		return 0, unnamed(u)
	case !listed && !t.named(u):
		return public, nil
	case OnLoopback(u):
		return loopback, nil
	case notLiteral == nil && classify(address) == private:
		return private, nil
	case t.network.proxied && !listed:
		return public, nil
	}
	return public | private | loopback, nil
}

func unnamed(u *url.URL) error {
	return fmt.Errorf("%.100q has a private or loopback address that you did not name: if it is your own, add the host to network.private_hosts", u.Host)
}
