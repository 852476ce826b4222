// Package guesthttp lets a guest use net/http, and so any API client that is
// built on it. Requests go to the host, which checks them against the grants,
// puts secrets in place of their placeholders, and does the TLS.
//
// net/http adds megabytes to a module. A guest that needs no client library
// can call guest.Call.HTTP instead.
package guesthttp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest/internal/hostcall"
)

// Transport sends requests through the host. Assign it to
// [http.DefaultTransport] for libraries that take no client.
type Transport struct{}

// Client returns a client that uses [Transport].
func Client() *http.Client { return &http.Client{Transport: Transport{}} }

// RoundTrip sends one request and waits for the whole response. Nothing else
// in the guest runs meanwhile.
func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Following redirects is the client's job, and each hop comes back here.
	wire := abi.HTTPRequest{Method: request.Method, URL: request.URL.String(), Headers: request.Header, NoRedirect: true}
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if wire.Body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	ctx := request.Context()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	deadline, limited := ctx.Deadline()
	if limited {
		wire.TimeoutMS = max(time.Until(deadline).Milliseconds(), 0) + 1
	}
	reply, err := hostcall.Ask[abi.HTTPResponse](hostcall.HTTP, &wire)
	if err != nil {
		if limited && !time.Now().Before(deadline) {
			return nil, fmt.Errorf("%w: %w", context.DeadlineExceeded, err)
		}
		return nil, err
	}
	if reply.Headers == nil {
		reply.Headers = http.Header{}
	}
	length := int64(len(reply.Body))
	if request.Method == http.MethodHead {
		// As in net/http, it is that of the body that a GET would have.
		if length, err = strconv.ParseInt(http.Header(reply.Headers).Get("Content-Length"), 10, 64); err != nil {
			length = -1
		}
	}
	return &http.Response{
		Status:     fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)),
		StatusCode: reply.Status,
		Proto:      "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header:        reply.Headers,
		Body:          io.NopCloser(bytes.NewReader(reply.Body)),
		ContentLength: length,
		Request:       request,
	}, nil
}
