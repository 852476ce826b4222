package source

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestAFileOrURLIsCheckedAgainstTheSignatureBesideIt(t *testing.T) {
	key := newKey(t)
	signature := sign(key, module, "words", "1.0.0")
	dir := folder(t, tree{
		"plain.wasm": module, "sígned 1.wasm": module, "sígned 1.wasm.minisig": signature,
		"changed.wasm": module + "!", "changed.wasm.minisig": signature,
		"cut.wasm": module, "cut.wasm.minisig": signature[:len(signature)-30],
		"keyless.wasm": module, "keyless.wasm.minisig": strings.Replace(signature, key.Public(), "", 1),
		"large.wasm": strings.Repeat("x", 1025),
	})
	c := newClient(t, Config{MaxModule: 1024})
	for _, base := range []string{dir + string(filepath.Separator), serveFolder(t, dir) + "/"} {
		if a := wantModule(t, c, base+"plain.wasm", module); a.Signature != nil || a.Source != base+"plain.wasm" {
			t.Errorf("got %+v", a)
		}
		if got := wantModule(t, c, base+"sígned 1.wasm", module).Signature; got == nil || got.Key != key.Public() || got.Name != "words" {
			t.Errorf("got %+v", got)
		}
		wantRefusal(t, c, base+"changed.wasm", "changed after signing")
		wantRefusal(t, c, base+"cut.wasm", "signature is damaged")
		wantRefusal(t, c, base+"keyless.wasm", "neither a known signer")
		wantModule(t, newClient(t, Config{Signers: []string{key.Public()}}), base+"keyless.wasm", module)
		wantRefusal(t, c, base+"large.wasm", "limits.module")
		wantRefusal(t, c, base+"missing.wasm", "missing.wasm")
		wantError(t, second(c.Fetch(t.Context(), base+"plain.wasm", digestOf(nil))), "digest is "+digestOf([]byte(module)))
	}
}

func TestAFailingServerIsNamedAsTheCause(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, module)
		case "/cut-chunked":
			fmt.Fprint(w, module)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		case "/stalls":
			fmt.Fprint(w, module)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case "/hangs":
			<-r.Context().Done()
		case "/endless":
			for second(w.Write(make([]byte, 4096))) == nil {
			}
		case "/loops":
			http.Redirect(w, r, "/loops?token=secret", http.StatusFound)
		case "/signature-fails":
			fmt.Fprint(w, module)
		default:
			http.Error(w, "\x1b[2J", http.StatusServiceUnavailable)
		}
	})
	c := newClient(t, Config{MaxModule: 1 << 20})
	for path, want := range map[string]string{
		"cut": "cut after 18 bytes", "cut-chunked": "cut after 18 bytes", "endless": "limits.module", "loops": "/loops: stopped after 10 redirects",
		"fails": "answers 503", "signature-fails": "reading the signature",
	} {
		wantRefusal(t, c, base+"/"+path, want)
	}
	c.patience = 50 * time.Millisecond
	wantRefusal(t, c, base+"/hangs", "silent for 50ms")
	wantRefusal(t, c, base+"/stalls", "silent for 50ms")
}

func TestHTTPSIsVerifiedAndNeverLeftByARedirect(t *testing.T) {
	var reached atomic.Bool
	plain := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/down":
			http.Redirect(w, r, plain, http.StatusFound)
		case "/moved":
			http.Redirect(w, r, "/m.wasm", http.StatusFound)
		default:
			fmt.Fprint(w, module)
		}
	}))
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	c := newClient(t, Config{RootCAs: roots, PrivateHosts: []string{"127.0.0.1"}})
	wantModule(t, c, server.URL+"/moved", module)
	if wantRefusal(t, c, server.URL+"/down", "not encrypted"); reached.Load() {
		t.Error("the plain server was reached")
	}
	wantRefusal(t, newClient(t, Config{}), server.URL+"/m.wasm", "network.ca_file")
}

func TestAURLIsHTTPSAndHasNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		"http://plugins.test/m.wasm": "only for loopback", "http://127.0.0.1.plugins.test/": "only for loopback",
		"ftp://plugins.test/m.wasm": "must have a host, and start with", "https:///m.wasm": "must have a host",
		"https://me:hunter2@plugins.test/": "has a user name", "https://me:hunter2@plugins.test:x/": "malformed",
	} {
		_, err := parseURL(text, "https", "http")
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password is shown: %v", err)
		}
	}
}

type counter struct{ written, closed int }

func (c *counter) Write(data []byte) (int, error) { c.written += len(data); return len(data), nil }
func (c *counter) Close() error                   { c.closed++; return nil }

// allocated returns the bytes that the whole process allocates during work.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestADownloadIsShownAndHeldInMemoryOnce(t *testing.T) {
	large := bytes.Repeat([]byte(module), 1<<20)
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, signatureSuffix) {
			http.NotFound(w, r)
			return
		}
		if r.URL.Path == "/sized" {
			w.Header().Set("Content-Length", strconv.Itoa(len(large)))
		}
		_, _ = w.Write(large)
	})
	for _, path := range []string{"/sized", "/chunked"} {
		var bar counter
		c := newClient(t, Config{Progress: func(string, int64) io.WriteCloser { return &bar }})
		used := allocated(func() { must(c.Fetch(t.Context(), base+path, digestOf(large))) })
		if ratio := float64(used) / float64(len(large)); ratio > 1.2 || bar != (counter{len(large), 1}) {
			t.Errorf("%s: %.2f times its size is allocated, and the bar has %+v", path, ratio, bar)
		}
	}
}

func TestTheGuestsAreAMarketplaceThatAgreesWithTheirManifests(t *testing.T) {
	c := newClient(t, Config{})
	listing := must(c.AddMarketplace(t.Context(), filepath.Join(testguest.Root(), "guests"), ""))
	if len(listing.Problems) > 0 || !strings.Contains(idsOf(listing.Entries), "editor@guests") {
		t.Fatalf("got %+v", listing)
	}
	for _, entry := range listing.Entries {
		manifest := testguest.Load(t, must(filepath.Rel(testguest.Root(), entry.Source))).Description().Manifest
		if manifest.Name != entry.Name || manifest.Version != entry.Version {
			t.Errorf("%+v has the manifest %s %s", entry, manifest.Name, manifest.Version)
		}
	}
}

func TestADigestIsReadAsChecksumProgramsPrintIt(t *testing.T) {
	c, path := newClient(t, Config{}), filepath.Join(folder(t, tree{"a.wasm": module}), "a.wasm")
	digits := strings.TrimPrefix(digestOf([]byte(module)), "sha256:")
	for _, typed := range []string{digits, strings.ToUpper(digits), "SHA256:" + digits + "\r\n"} {
		must(c.Fetch(t.Context(), path, typed))
	}
	for _, typed := range []string{digits[:12], "sha512:" + digits, " "} {
		wantError(t, second(c.Fetch(t.Context(), path, typed)), "is not a digest")
	}
	wantError(t, second(c.Fetch(t.Context(), path, strings.Repeat("0", 64))), "changed at its source")
}

func TestARedirectDoesNotTellWhereItCameFrom(t *testing.T) {
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), "hunter2") {
			t.Errorf("the other server is sent %v", r.Header)
		}
		fmt.Fprint(w, module)
	})
	base := serve(t, http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP)
	wantModule(t, newClient(t, Config{PrivateHosts: []string{"127.0.0.1"}}), base+"/m.wasm?token=hunter2", module)
}
