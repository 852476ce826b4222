package broker

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
)

func TestAConnectionThatIsStillBeingMadeEndsWithItsRequest(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	b, url := newBroker(t, Config{}), "https://"+silent.Addr().String()
	p := allow(t, url)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = b.Do(ctx, p, abi.HTTPRequest{URL: url}) }()
	conn, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	cancel()
	_ = conn.SetDeadline(time.Now().Add(connectTimeout / 2))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the handshake went on after its request")
	}
}

func TestConnectionsAreKeptForReuseButNotWithoutBound(t *testing.T) {
	var opened, closed atomic.Int32
	s := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	s.EnableHTTP2 = true
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			opened.Add(1)
		case http.StateClosed:
			closed.Add(1)
		}
	}
	s.StartTLS()
	defer s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	b := newBroker(t, Config{RootCAs: roots, PrivateHosts: []string{"*.example.com"}})
	port := s.Listener.Addr().(*net.TCPAddr).Port
	p := allow(t, fmt.Sprintf("*.example.com:%d", port))
	const hosts = maxKept + 20
	for i := range 2 * hosts {
		must(t, b, p, abi.HTTPRequest{URL: fmt.Sprintf("https://h%d.example.com:%d", i/2, port)})
	}
	for start := time.Now(); opened.Load()-closed.Load() > maxKept && time.Since(start) < 15*time.Second; {
		time.Sleep(10 * time.Millisecond)
	}
	if opened.Load() != hosts || hosts-closed.Load() > maxKept {
		t.Errorf("two requests to each of %d hosts opened %d connections and closed %d", hosts, opened.Load(), closed.Load())
	}
}
