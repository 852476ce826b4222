package abi

// An HTTPRequest is the request of the http function. Method is GET if empty.
type HTTPRequest struct {
	Method  string              `msgpack:"method"`
	URL     string              `msgpack:"url"`
	Headers map[string][]string `msgpack:"headers"`
	Body    []byte              `msgpack:"body"`
	// TimeoutMS ends the request sooner than the call's own deadline.
	TimeoutMS int64 `msgpack:"timeout_ms"`
	// NoRedirect returns a redirect instead of following it.
	NoRedirect bool `msgpack:"no_redirect"`
}

// An HTTPResponse is a whole, decompressed response. URL is where it came
// from, after redirects.
type HTTPResponse struct {
	Status  int                 `msgpack:"status"`
	URL     string              `msgpack:"url"`
	Headers map[string][]string `msgpack:"headers"`
	Body    []byte              `msgpack:"body"`
}
