package source

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestARegistryKeepsEachVersionAndMovesOnlyLatest(t *testing.T) {
	repository := "oci://" + testguest.Registry(t, "") + "/acme/words"
	c, key := newClient(t, Config{}), newKey(t)
	publish := func(version, code, tag string) error {
		return second(c.Publish(t.Context(), Release{Name: "words", Version: version, Code: []byte(code), Key: key}, repository+tag))
	}
	for _, version := range []string{"1.0.0", "2.0.0+b1", "1.1.0", "1.0.0"} {
		must(0, publish(version, module+version, ""))
	}
	wantError(t, publish("1.0.0", module, ""), "published already")
	wantError(t, publish("3.0.0", module, ":1.1.0"), "only latest ever moves")
	wantError(t, second(c.Publish(t.Context(), Release{Name: "words", Version: "1.0.0", Code: []byte(module + "1.0.0")}, repository)), "published already")
	for tag, version := range (tree{"": "2.0.0+b1", ":2.0.0_b1": "2.0.0+b1", ":1.0.0": "1.0.0", ":1.1.0": "1.1.0"}) {
		if got := wantModule(t, c, repository+tag, module+version).Signature; got == nil || got.Version != version || got.Key != key.Public() {
			t.Errorf("%s: got %+v", tag, got)
		}
	}
	wantRefusal(t, c, repository+":3.0.0", "check the repository and the tag")
	wantRefusal(t, c, repository+"/../x", "write oci://HOST/REPOSITORY:TAG")
}

func TestDockersLoginOpensARegistryWithAPassword(t *testing.T) {
	address := testguest.Registry(t, "sesame")
	loggedIn := func(password string) *Client {
		text := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
		return newClient(t, Config{DockerConfig: filepath.Join(folder(t, tree{"config.json": text}), "config.json")})
	}
	release := Release{Name: "words", Version: "1", Code: []byte(module)}
	source := must(loggedIn("sesame").Publish(t.Context(), release, "oci://"+address+"/words"))
	wantModule(t, loggedIn("sesame"), source, module)
	for _, c := range []*Client{loggedIn("wrong"), newClient(t, Config{}), newClient(t, Config{DockerConfig: filepath.Join(t.TempDir(), "none")})} {
		wantRefusal(t, c, source, "docker login "+address)
		wantError(t, second(c.Publish(t.Context(), release, source)), "docker login "+address)
	}
}

func TestATokenIsFetchedFromTheRegistryButNotFromAnotherPrivateServer(t *testing.T) {
	address, c := testguest.Registry(t, ""), newClient(t, Config{})
	must(c.Publish(t.Context(), Release{Name: "words", Version: "1", Code: []byte(module)}, "oci://"+address+"/words"))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	front := func(tokens string) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/token":
				fmt.Fprint(w, `{"token": "anyone"}`)
			case r.Header.Get("Authorization") == "Bearer anyone":
				proxy.ServeHTTP(w, r)
			default:
				w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token"`, cmp.Or(tokens, "http://"+r.Host)))
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
	}
	own := front("")
	wantModule(t, c, strings.Replace(own, "http", "oci", 1)+"/words", module)
	wantRefusal(t, c, strings.Replace(front(own), "http", "oci", 1)+"/words", "network.private_hosts")
}

func TestOrasPullsOursAndWePullItsWithItsLogin(t *testing.T) {
	address := testguest.Registry(t, "sesame")
	dir := folder(t, tree{"its.wasm": module, "two.wasm": module + "2", "README": "text", "wasm.json": "{}"})
	logins := filepath.Join(dir, "config.json")
	testguest.WriteFiles(t, dir, tree{"config.json": `{"auths": {"unused.test": {}}}`}) // or oras would look for a keychain
	oras := func(args ...string) string {
		return run(t, dir, "oras", append(args, "--plain-http", "--registry-config", logins)...)
	}
	oras("login", address, "--username", "me", "--password", "sesame")
	c := newClient(t, Config{DockerConfig: logins})
	oras("push", address+"/its:typed", "--config", "wasm.json:"+wasmConfigType, "its.wasm:"+wasmLayerType)
	oras("push", address+"/its:untyped", "README", "its.wasm")
	oras("push", address+"/its:two", "its.wasm", "two.wasm")
	wantModule(t, c, "oci://"+address+"/its:typed", module)
	wantModule(t, c, "oci://"+address+"/its@"+oras("resolve", address+"/its:untyped"), module)
	wantRefusal(t, c, "oci://"+address+"/its:two", "holds 2 modules")

	must(c.Publish(t.Context(), Release{Name: "words", Version: "1.0.0", Code: []byte(module + "ours"), Key: newKey(t)}, "oci://"+address+"/ours"))
	if oras("pull", address+"/ours:1.0.0"); string(must(os.ReadFile(filepath.Join(dir, "words.wasm")))) != module+"ours" {
		t.Error("oras pulls other bytes")
	}
}

// An images pushes container images, as docker would.
type images struct {
	t *testing.T
	*remote.Repository
}

func newImages(t *testing.T, address string) images {
	repository := must(remote.NewRepository(address + "/image"))
	repository.PlainHTTP = true
	return images{t, repository}
}

// layer packs names and contents, in turn. A content that starts with "->" is a link.
func (r images) layer(mediaType string, files ...string) ocispec.Descriptor {
	var packed bytes.Buffer
	var compressor io.WriteCloser = gzip.NewWriter(&packed)
	if mediaType == ocispec.MediaTypeImageLayerZstd {
		compressor = must(zstd.NewWriter(&packed))
	}
	archive := tar.NewWriter(compressor)
	for ; len(files) > 0; files = files[2:] {
		if target, isLink := strings.CutPrefix(files[1], "->"); isLink {
			must(0, archive.WriteHeader(&tar.Header{Name: files[0], Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		must(0, archive.WriteHeader(&tar.Header{Name: files[0], Size: int64(len(files[1]))}))
		must(io.WriteString(archive, files[1]))
	}
	must(0, archive.Close())
	must(0, compressor.Close())
	return must(oras.PushBytes(r.t.Context(), r, mediaType, packed.Bytes()))
}

func (r images) image(tag string, layers ...ocispec.Descriptor) ocispec.Descriptor {
	config := must(oras.PushBytes(r.t.Context(), r, ocispec.MediaTypeImageConfig, []byte("{}")))
	text := must(json.Marshal(ocispec.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Config: config, Layers: layers}))
	return must(oras.TagBytes(r.t.Context(), r, ocispec.MediaTypeImageManifest, text, tag))
}

func TestAnImageGivesThePluginAtItsRoot(t *testing.T) {
	const gz, dockers = ocispec.MediaTypeImageLayerGzip, "application/vnd.docker.image.rootfs.diff.tar.gzip"
	address := testguest.Registry(t, "")
	r, c := newImages(t, address), newClient(t, Config{MaxModule: 1 << 20})
	base, zeros := r.layer(gz, "plugin.wasm", "older"), strings.Repeat("\x00", 800<<10)
	r.image("docker", r.layer(dockers, "lib/plugin.wasm", "other", "./plugin.wasm", module))
	r.image("zstd", r.layer(ocispec.MediaTypeImageLayerZstd, "/plugin.wasm", module))
	image := r.image("layers", base, r.layer(gz, "plugin.wasm", module), r.layer(gz, "README", "text"))
	attestation := r.image("none", r.layer(gz, "README", "text"))
	attestation.Platform, image.Platform = &ocispec.Platform{OS: "unknown", Architecture: "unknown"}, &ocispec.Platform{OS: "linux", Architecture: "s390x"}
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{attestation, image}}
	must(oras.TagBytes(t.Context(), r, index.MediaType, must(json.Marshal(index)), "index"))
	for _, tag := range []string{"docker", "zstd", "layers", "index"} {
		wantModule(t, c, "oci://"+address+"/image:"+tag, module)
	}

	r.image("deleted", base, r.layer(gz, ".wh.plugin.wasm", ""))
	r.image("link", r.layer(gz, "plugin.wasm", "->../x"))
	r.image("large", r.layer(gz, "plugin.wasm", zeros+zeros))
	r.image("expands", r.layer(gz, "zeros", strings.Repeat(zeros, 20), "plugin.wasm", module))
	r.image("expands-by-layer", base, r.layer(gz, "a", zeros), r.layer(gz, "b", zeros), r.layer(gz, "c", zeros))
	r.image("garbage", must(oras.PushBytes(t.Context(), r, gz, []byte("this is not gzip"))))
	for tag, want := range (tree{
		"none": "neither a Wasm artifact", "deleted": "neither a Wasm artifact", "link": "not one regular file", "large": "limits.module",
		"expands": "expands past", "expands-by-layer": "expands past", "garbage": "damaged",
	}) {
		wantRefusal(t, c, "oci://"+address+"/image:"+tag, want)
	}
}

func TestALayerIsCheckedAgainstItsDigestAndHeldInMemoryOnce(t *testing.T) {
	address, large := testguest.Registry(t, ""), strings.Repeat(module, 1<<19)
	c, r := newClient(t, Config{}), newImages(t, address)
	must(c.Publish(t.Context(), Release{Name: "words", Version: "artifact", Code: []byte(large)}, "oci://"+address+"/image"))
	r.image("image", r.layer(ocispec.MediaTypeImageLayerGzip, "plugin.wasm", large))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ModifyResponse = func(reply *http.Response) error {
		if strings.Contains(reply.Request.URL.Path, "/blobs/") {
			defer reply.Body.Close()
			data := must(io.ReadAll(reply.Body))
			data[4]++ // in gzip, a time that no checksum covers
			reply.Body = io.NopCloser(bytes.NewReader(data))
		}
		return nil
	}
	changing := strings.Replace(serve(t, proxy.ServeHTTP), "http", "oci", 1)
	for _, tag := range []string{"artifact", "image"} {
		wantRefusal(t, c, changing+"/image:"+tag, "does not have the digest")
		digest := digestOf([]byte(large))
		used := allocated(func() { must(c.Fetch(t.Context(), "oci://"+address+"/image:"+tag, digest)) })
		if ratio := float64(used) / float64(len(large)); ratio > 1.2 {
			t.Errorf("%s: %.2f times its size is allocated", tag, ratio)
		}
	}
}
