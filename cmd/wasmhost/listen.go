package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host/mcp"
	"github.com/wasmhost/wasmhost/internal/metrics"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// httpOptions are the flags of serve --http.
type httpOptions struct {
	address, certFile, keyFile string
	metrics                    *metrics.Metrics
}

// hideKey keeps the key of TLS from guests, as it may lie in the workspace.
func (o *httpOptions) hideKey(config *wasmhost.Config) error {
	if o.keyFile == "" {
		return nil
	}
	path, err := filepath.Abs(o.keyFile)
	config.Paths = append(config.Paths, sandboxfs.Entry{Path: path, Access: sandboxfs.Deny})
	return err
}

// hostAndPort takes an address with no host to mean loopback.
func (o *httpOptions) hostAndPort() (name, port string, err error) {
	address := o.address
	if strings.Trim(address, "0123456789") == "" {
		address = ":" + address
	}
	if name, port, err = net.SplitHostPort(address); err != nil || port == "" || strings.Contains(address, "/") {
		return "", "", fmt.Errorf("--http takes an address such as :8080 or 0.0.0.0:8080, not %q", o.address)
	}
	return cmp.Or(name, "127.0.0.1"), port, nil
}

func (o *httpOptions) serveHTTP(ctx context.Context, h *wasmhost.Host, config wasmhost.Config, serve mcp.Config) error {
	name, port, err := o.hostAndPort()
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(os.Stderr, "wasmhost: ", 0),
	}
	scheme, run := "http", server.Serve
	if o.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
		scheme, run = "https", func(listener net.Listener) error { return server.ServeTLS(listener, "", "") }
	}
	var made string
	if serve.Tokens, made, err = config.Tokens(); err != nil {
		return err
	} else if made != "" {
		say("wasmhost", fmt.Sprintf("made a token, which is kept in %s. Clients send the header\nAuthorization: Bearer %s",
			filepath.Join(config.Home, "secrets.json"), made))
	}
	serve.Hosts = append(serve.Hosts, net.JoinHostPort(name, port))
	handler, err := mcp.NewHandler(serve)
	if err != nil {
		return err
	}
	mux.Handle("/mcp", o.metrics.Counting(handler))
	mux.Handle("GET /metrics", handler.Guard(o.metrics.Handler()))
	addProbes(ctx, mux, h)

	listener, err := net.Listen("tcp", net.JoinHostPort(name, port))
	if err != nil {
		return failed(cmp.Or(handler.Close(), err))
	}
	if at, ok := listener.Addr().(*net.TCPAddr); ok && !at.IP.IsLoopback() && scheme == "http" {
		say("wasmhost: warning", "tokens will cross the network in the clear: give --tls-cert and --tls-key, or put a proxy with TLS in front")
	}
	say("wasmhost", fmt.Sprintf("serving MCP at %s://%s/mcp", scheme, listener.Addr()))
	server.RegisterOnShutdown(func() { say("wasmhost", "stopping once the calls in flight have ended") })
	ended := make(chan error, 1)
	go func() { ended <- run(listener) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	// The port closes first: a balancer then turns to another replica, where it
	// would pass on the 503 of a handler that drains.
	flushing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	flushed := make(chan error, 1)
	go func() { flushed <- server.Shutdown(flushing) }()
	err = cmp.Or(err, handler.Close())
	// Only the last bytes of answers are left to send.
	time.AfterFunc(5*time.Second, giveUp)
	if <-flushed != nil {
		server.Close()
	}
	return failed(err)
}
