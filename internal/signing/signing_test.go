package signing

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

var code = []byte("\x00asm, or any other bytes")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey(t *testing.T) (PrivateKey, string) {
	path := filepath.Join(t.TempDir(), "k.key")
	return must(Generate(path, "")), path
}

func noPassword() (string, error) { return "", errors.New("a password was asked for") }

func TestASignatureCoversTheCodeTheNameAndTheVersion(t *testing.T) {
	key, _ := newKey(t)
	other, _ := newKey(t)
	text := must(Sign(key, code, "words", "1.2.0"))
	if got, want := must(Verify(code, text, must(KeyOf(code, text, nil)))), (Signature{key.Public(), key.ID(), "words", "1.2.0"}); *got != want {
		t.Errorf("got %+v", got)
	}
	for name, c := range map[string]struct {
		code, text []byte
		key, want  string
	}{
		"other code":    {code[1:], text, key.Public(), "changed after signing"},
		"other name":    {code, bytes.Replace(text, []byte("=words"), []byte("=sword"), 1), key.Public(), "changed after signing"},
		"other version": {code, bytes.Replace(text, []byte("1.2.0"), []byte("9.2.0"), 1), key.Public(), "changed after signing"},
		"other key":     {code, text, other.Public(), "not by the signer's key"},
		"cut":           {code, text[:len(text)-20], key.Public(), "damaged"},
		"empty":         {code, nil, key.Public(), "damaged"},
		"no key":        {code, text, "RWQ", "not a minisign public key"},
	} {
		if _, err := Verify(c.code, c.text, c.key); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASignatureCannotClaimAKeyThatDidNotMakeIt(t *testing.T) {
	key, _ := newKey(t)
	famous, _ := newKey(t)
	text := bytes.Replace(must(Sign(key, code, "words", "1")), []byte(key.Public()), []byte(famous.Public()), 1)
	if found, err := KeyOf(code, text, nil); err == nil {
		t.Errorf("the key is taken to be %s", found)
	}
	if found := must(KeyOf(code, text, []string{famous.Public(), key.Public()})); found != key.Public() {
		t.Errorf("of the known keys, %s is chosen", found)
	}
}

func TestOnlyOneLineIsSigned(t *testing.T) {
	key, _ := newKey(t)
	for _, c := range [][2]string{{"../x", "1"}, {"x", ""}, {"x", "1\ntrusted comment: name=y version=2"}, {"x", "1\x1b[2J"}, {"x version=2", "1"}} {
		if _, err := Sign(key, code, c[0], c[1]); err == nil {
			t.Errorf("%q is signed", c)
		}
	}
}

func TestFilesWithABOMAndCRLFAndTrailingSpacesMeanTheSame(t *testing.T) {
	windows := func(text []byte) []byte {
		return append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte(" \r\n"))...)
	}
	key, path := newKey(t)
	must(0, os.WriteFile(path, windows(must(os.ReadFile(path))), 0o600))
	text := windows(must(Sign(must(ReadKey(path, noPassword)), code, "words", "1")))
	if got := must(Verify(code, text, string(windows(must(os.ReadFile(PublicPath(path))))))); got.Key != key.Public() || got.Version != "1" {
		t.Errorf("got %+v", got)
	}
}

func TestAKeyIsNeverOverwrittenAndADamagedOneIsRefused(t *testing.T) {
	key, path := newKey(t)
	if _, err := Generate(path, ""); err == nil || must(ReadKey(path, noPassword)).Public() != key.Public() {
		t.Errorf("a second key in its place: %v", err)
	}
	if _, err := ReadKey(PublicPath(path), noPassword); err == nil {
		t.Error("the public key passes for the secret one")
	}
	text := must(os.ReadFile(path))
	if seed := &text[bytes.IndexByte(text, '\n')+100]; *seed == 'A' {
		*seed = 'B'
	} else {
		*seed = 'A'
	}
	must(0, os.WriteFile(path, text, 0o600))
	if _, err := ReadKey(path, noPassword); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestMinisignVerifiesOursAndWeVerifyIts(t *testing.T) {
	program := testguest.Program(t, "minisign")
	for _, password := range []string{"", " pässword "} {
		t.Run("password="+password, func(t *testing.T) {
			if password != "" && os.Getenv("CI") != "true" {
				t.Skip("each use of a password takes 1 GiB and seconds: set CI=true")
			}
			dir := t.TempDir()
			in := func(name string) string { return filepath.Join(dir, name) }
			minisign := func(args ...string) string {
				t.Helper()
				command := exec.Command(program, args...)
				command.Dir, command.Stdin = dir, strings.NewReader(password+"\n"+password+"\n")
				said, err := command.CombinedOutput()
				if err != nil {
					t.Fatalf("minisign %q: %v: %s", args, err, said)
				}
				return string(said)
			}
			must(0, os.WriteFile(in("m.wasm"), code, 0o600))

			generate := []string{"-G", "-s", "its.key", "-p", "its.pub"}
			if password == "" {
				generate = append(generate, "-W")
			}
			minisign(generate...)
			its := must(ReadKey(in("its.key"), func() (string, error) { return password, nil }))
			must(0, os.WriteFile(in("m.wasm.minisig"), must(Sign(its, code, "words", "1.0.0")), 0o600))
			if said := minisign("-V", "-H", "-m", "m.wasm", "-p", "its.pub"); !strings.Contains(said, "name=words version=1.0.0") {
				t.Errorf("minisign says %s", said)
			}

			ours := must(Generate(in("ours.key"), password))
			forms := []string{"-H", "-l"} // prehashed, legacy
			if password != "" {
				forms = forms[:1]
			}
			for _, form := range forms {
				minisign("-S", form, "-m", "m.wasm", "-s", "ours.key", "-t", "name=words version=2.0.0", "-c", "key "+ours.Public())
				text := must(os.ReadFile(in("m.wasm.minisig")))
				if got := must(Verify(code, text, must(KeyOf(code, text, nil)))); got.Version != "2.0.0" || got.Key != ours.Public() {
					t.Errorf("got %+v", got)
				}
			}
			if password == "" {
				minisign("-S", "-m", "m.wasm", "-s", "ours.key")
				if _, err := Verify(code, must(os.ReadFile(in("m.wasm.minisig"))), ours.Public()); err == nil || !strings.Contains(err.Error(), "minisign -t") {
					t.Errorf("a signature with no name: %v", err)
				}
			}
		})
	}
}
