package broker

import (
	"errors"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
)

func target(t testing.TB, text string) grant.Target {
	t.Helper()
	g, err := grant.Parse("net:" + text)
	if err != nil {
		t.Fatal(err)
	}
	return g.Target
}

func allow(t testing.TB, targets ...string) *Policy {
	p := &Policy{MaxBody: 1 << 20, Hint: func(grant string) string { return "--allow " + grant }}
	for _, text := range targets {
		p.Net = append(p.Net, target(t, text))
	}
	return p
}

func wantError(t *testing.T, err error, code abi.Code, part string) {
	t.Helper()
	if e, ok := errors.AsType[*abi.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, part) {
		t.Errorf("got %#v, want %s with %q", err, code, part)
	}
}

// verdict decides a URL, and sends nothing.
func verdict(p *Policy, address string) (*destination, error) {
	d, err := parseDestination("", address)
	if err == nil {
		_, err = new(Broker).decide(p, d)
	}
	return d, err
}

func TestAGrantCoversWhatItNames(t *testing.T) {
	for _, c := range [][3]string{
		{"a.example", "HTTPS://A.Example.:443?q=a é#f", "https://a.example/?q=a%20%C3%A9"},
		{"*.a.example", "https://x.y.a.example/", "https://x.y.a.example/"},
		{"*", "https://bücher.example/a//b", "https://xn--bcher-kva.example/a//b"},
		{"GET http://a.example/v1/", "http://a.example/v1", "http://a.example/v1"},
		{"a.example/v1", "https://a.example/x/%2e%2E/%761/./a/..", "https://a.example/v1/"},
		{"a.example/v1", "https://a.example/v1/group%2Fproject/a...b", "https://a.example/v1/group%2Fproject/a...b"},
		{"10.0.0.1:8443", "https://[::ffff:10.0.0.1]:8443/", "https://10.0.0.1:8443/"},
	} {
		if d, err := verdict(allow(t, c[0]), c[1]); err != nil {
			t.Errorf("%q: %v", c, err)
		} else if d.url.String() != c[2] {
			t.Errorf("%q: sends %s", c, d.url)
		}
	}
}

func TestAGrantCoversNothingElse(t *testing.T) {
	for _, c := range [][3]string{
		{"a.example", "https://b.example/", "--allow net:b.example"},
		{"a.example", "https://xa.example/", "no grant"},
		{"a.example", "http://a.example:443/", "--allow net:http://a.example:443"},
		{"a.example", "https://a.example:444/", "scheme and port"},
		{"*.a.example", "https://a.example/", "no grant"},
		{"*.a.example", "https://xa.example/", "no grant"},
		{"POST a.example", "https://a.example/", "method"},
		{"*", "http://a.example/", "scheme and port"},
		{"*", "https://10.0.0.1/", "network.private_hosts"},
		{"*", "https://[::1]/", "--allow net:[::1]"},
		{"*", "https://x.localhost./", "network.private_hosts"},
		{"169.254.1.1", "https://169.254.1.1/", "no grant or setting"},
	} {
		_, err := verdict(allow(t, c[0]), c[1])
		wantError(t, err, abi.CodeDenied, c[2])
	}
}

var waysOut = []string{
	"/v10", "/V1", "//v1", "/v1%2fa", "/v1/..", "/v1/%2e%2e/a", "/v1/..%2fa", `/v1/..\a`, "/v1/a%5c..%5c..", "/v1/..;/a",
	"/v1/%252e%252e/a", "/v1/%2525252e%2525252e/a", "/v1/..%00/a", "/v1/..%20/a", "/v1/%c0%ae%c0%ae/a", "/v1/．．/a",
}

func TestAPathCannotLeaveItsPrefix(t *testing.T) {
	for _, way := range waysOut {
		_, err := verdict(allow(t, "a.example/v1"), "https://a.example"+way)
		wantError(t, err, abi.CodeDenied, "under /v1")
	}
}

func TestOddURLsAreInvalid(t *testing.T) {
	for _, address := range []string{
		"", "a.example", "file:///etc", "https:a.example", "https://u:p@a.example/", "https://a.example:0/", "https://a.example/\r\n",
		"https://2130706433/", "https://0x7f.1/", "https://127.1/", "https://[fe80::1%25eth0]/", "https://*.example/", `https://a.example\@b.example/`,
	} {
		_, err := verdict(allow(t, "*"), address)
		wantError(t, err, abi.CodeInvalid, "")
	}
}

func TestTheDialGuardKnowsEachKindOfAddress(t *testing.T) {
	for class, addresses := range map[reach]string{
		public:   "8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::",
		private:  "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 ::ffff:10.0.0.1",
		loopback: "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1",
		special: "0.0.0.0 :: 169.254.169.254 ::ffff:169.254.169.254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 224.0.0.1 255.255.255.255 " +
			"100.100.100.200 168.63.129.16 fd00:ec2::254 ::7f00:1 64:ff9b::7f00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:a00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			for _, r := range []reach{public, private, loopback, public | private | loopback} {
				err := r.control("tcp", netip.AddrPortFrom(netip.MustParseAddr(address), 443).String(), nil)
				if (err == nil) != (r&class != 0) {
					t.Errorf("%s with reach %03b: %v", address, r, err)
				}
			}
		}
	}
}

func FuzzWhatIsSentStaysInsideTheGrant(f *testing.F) {
	for _, way := range append(waysOut, "/v1/a%2Fb?q= #", "/a/../v1/", ".:443/v1") {
		f.Add("https://a.example" + way)
	}
	p := allow(f, "a.example/v1")
	f.Fuzz(func(t *testing.T, address string) {
		d, err := verdict(p, address)
		if err != nil {
			return
		}
		line := d.url.RequestURI()
		seen, err := url.ParseRequestURI(line)
		if err != nil || d.origin() != "https://a.example" || strings.ContainsAny(line, " \r\n#") {
			t.Fatalf("%q is sent as %q: %v", address, d.url, err)
		}
		for _, reading := range []string{seen.EscapedPath(), seen.Path, strings.ReplaceAll(seen.Path, `\`, "/")} {
			if !strings.HasPrefix(path.Clean(reading)+"/", "/v1/") {
				t.Errorf("%q can be read as %q", address, path.Clean(reading))
			}
		}
	})
}
