package broker

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
)

var errTooLarge = errors.New("the response is too large")

// read returns a reply as the guest may see it: whole, decompressed and scrubbed.
func (e *exchange) read(h *hop, reply *http.Response) (response abi.HTTPResponse, err error) {
	if reply.StatusCode < http.StatusOK {
		return response, fmt.Errorf("the server answered with status %d, which is not a final response", reply.StatusCode)
	}
	header := e.sent.header(reply.Header)
	bodiless := h.method == http.MethodHead || reply.StatusCode == http.StatusNoContent || reply.StatusCode == http.StatusNotModified
	if !bodiless && !e.follows(reply.StatusCode, header) {
		if response.Body, err = readBody(reply, e.policy.MaxBody); err != nil {
			return response, err
		}
		if response.Body, err = e.sent.body(response.Body, e.policy.MaxBody); err != nil {
			return response, err
		}
		header.Del("Content-Encoding")
		header.Set("Content-Length", strconv.Itoa(len(response.Body)))
	}
	dropTransportHeaders(header)
	response.Status, response.URL, response.Headers = reply.StatusCode, h.url.String(), header
	return response, nil
}

func readBody(reply *http.Response, limit int64) ([]byte, error) {
	if reply.ContentLength > limit {
		return nil, errTooLarge
	}
	var body io.Reader = reply.Body
	switch encoding := strings.Join(reply.Header.Values("Content-Encoding"), ","); strings.ToLower(encoding) {
	case "", "identity":
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(body)
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		body = unzipped
	default:
		return nil, fmt.Errorf("the response has the encoding %q, which was not asked for; only gzip is read", encoding)
	}
	data, err := io.ReadAll(io.LimitReader(body, min(limit, math.MaxInt64-1)+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}
