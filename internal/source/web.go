package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/signing"
)

// parseURL leaves the text out of its errors, since it may hold a password.
func parseURL(text string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the URL is malformed: %.200w", errors.Unwrap(err))
	case !slices.Contains(schemes, u.Scheme) || u.Host == "":
		return nil, fmt.Errorf("the URL must have a host, and start with one of %s://", strings.Join(schemes, "://, "))
	case u.User != nil:
		return nil, errors.New("the URL has a user name, which would be stored and shown: use a registry or a git repository, which have logins of their own")
	case u.Scheme == "http" && !broker.OnLoopback(u):
		return nil, fmt.Errorf("%s needs https://, since plain HTTP is only for loopback", excerpt.Quote(u.Host))
	}
	return u, nil
}

// httpClient returns a client that reaches public addresses and the host of
// named. On loopback, where each port is another program, it is held to that port.
func (c *Client) httpClient(named *url.URL) (_ *http.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broker == nil {
		if c.broker, err = broker.New(broker.Config{PrivateHosts: c.config.PrivateHosts, RootCAs: c.config.RootCAs, Proxy: c.config.Proxy}); err != nil {
			return nil, err
		}
	}
	guarded := c.broker.Transport(func(u *url.URL) bool {
		return strings.EqualFold(u.Hostname(), named.Hostname()) && (!broker.OnLoopback(u) || u.Port() == named.Port())
	})
	return &http.Client{Transport: impatient{guarded, c.patience}, CheckRedirect: checkRedirect}, nil
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	const most = 10
	if len(via) >= most {
		return fmt.Errorf("stopped after %d redirects", most)
	}
	request.Header.Del("Referer") // it has the last URL's query, which may hold a token
	return nil
}

// A statusError is an answer other than 200.
type statusError struct {
	place  string
	status int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answers %d %s", e.place, e.status, http.StatusText(e.status))
}

// get returns the answer to a GET, if that is 200.
func (c *Client) get(ctx context.Context, u, named *url.URL) (*http.Response, error) {
	client, err := c.httpClient(named)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", userAgent)
	place := excerpt.Clip(u.Host+u.EscapedPath(), 200)
	reply, err := client.Do(request)
	if err != nil {
		// What is unwrapped has no URL, whose query may hold a token.
		return nil, fmt.Errorf("%s: %w", place, errors.Unwrap(err))
	}
	if reply.StatusCode != http.StatusOK {
		reply.Body.Close()
		return nil, &statusError{place, reply.StatusCode}
	}
	return reply, nil
}

const userAgent = "wasmhost"

func (c *Client) fetchWeb(ctx context.Context, u, named *url.URL) (got download, err error) {
	reply, err := c.get(ctx, u, named)
	if err != nil {
		return got, err
	}
	defer reply.Body.Close()
	body, done := c.shown(reply.Body, path.Base(u.Path), reply.ContentLength)
	defer done()
	if got.code, err = readSized(body, reply.ContentLength, c.config.MaxModule); err != nil {
		return got, err
	}
	if got.signature, err = c.webSignature(ctx, *u, named); err != nil {
		return got, signatureError(err)
	}
	return got, nil
}

// webSignature returns nil if there is none. Servers say so with any status in
// the 400s, or with a page that they send for every path.
func (c *Client) webSignature(ctx context.Context, u url.URL, named *url.URL) ([]byte, error) {
	u.RawPath, u.Path = u.EscapedPath()+signatureSuffix, u.Path+signatureSuffix
	reply, err := c.get(ctx, &u, named)
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.status/100 == 4 && refusal.status != http.StatusTooManyRequests {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(io.LimitReader(reply.Body, signing.MaxText))
	if !bytes.Contains(text, []byte("trusted comment:")) {
		return nil, err
	}
	return text, err
}

// shown returns a reader whose progress the user sees, until done.
func (c *Client) shown(from io.Reader, what string, total int64) (_ io.Reader, done func()) {
	if c.config.Progress == nil {
		return from, func() {}
	}
	bar := c.config.Progress(what, total)
	return io.TeeReader(from, bar), func() { bar.Close() }
}

// readSized reads size bytes into one buffer of that size. If size is below zero
// it reads to the end through a file, since a growing buffer would take twice the memory.
func readSized(from io.Reader, size, limit int64) ([]byte, error) {
	if size < 0 {
		spool, err := os.CreateTemp("", "wasmhost-download-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(spool.Name())
		defer spool.Close()
		if size, err = io.Copy(spool, io.LimitReader(from, limit+1)); err != nil {
			return nil, cutShort(size, err)
		}
		from = io.NewSectionReader(spool, 0, size)
	}
	if size > limit {
		return nil, files.TooLarge(limit)
	}
	data := make([]byte, size)
	if n, err := io.ReadFull(from, data); err != nil {
		return nil, cutShort(int64(n), err)
	}
	return data, nil
}

func cutShort(after int64, err error) error {
	return fmt.Errorf("the download was cut after %d bytes: %w", after, err)
}
