package install

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/wasmhost/wasmhost/internal/signing"
)

func signedBy(key string) string {
	if key == "" {
		return "not signed"
	}
	return "signed by " + key
}

func parseSigner(text string) (key string, err error) {
	if text != Unsigned {
		key, _, err = signing.PublicKey(text)
	}
	return key, err
}

func checkExpectedSigner(signature *signing.Signature, expected string) error {
	if expected == "" {
		return nil
	}
	want, err := parseSigner(expected)
	if err != nil {
		return err
	}
	got := ""
	if signature != nil {
		got = signature.Key
	}
	if got != want {
		return fmt.Errorf("the module is %s, and it was expected to be %s", signedBy(got), signedBy(want))
	}
	return nil
}

func (i *Installer) checkSigner(p *Plugin) error {
	if len(i.config.Signers) > 0 && !slices.Contains(i.config.Signers, p.Signer) {
		return fmt.Errorf("%s is %s, and only the keys in plugins.signers of config.toml are trusted", p.Name, signedBy(p.Signer))
	}
	return nil
}

// compareVersions orders two semantic versions, and reports whether they have an order.
func compareVersions(a, b string) (order int, known bool) {
	a, b = "v"+strings.TrimPrefix(a, "v"), "v"+strings.TrimPrefix(b, "v")
	return semver.Compare(a, b), a == b || semver.IsValid(a) && semver.IsValid(b)
}

// judgeSuccession decides what it takes for next to follow old.
func (o *Offer) judgeSuccession(old, next *Plugin, downgrade bool) error {
	if !next.succeeds(old) {
		o.ask("It replaces %s from %s, and gets that plugin's storage and secrets.", old.Published, old.from())
	}
	if o.NewSigner = next.Signer != old.Signer; o.NewSigner {
		o.ask("The signer has changed: the installed version is %s, and this one is %s. It gets the plugin's storage and secrets.",
			signedBy(old.Signer), signedBy(next.Signer))
	}
	if next.Published != old.Published {
		return nil
	}
	switch order, known := compareVersions(next.Version, old.Version); {
	case !known && old.Version != "":
		o.ask("It may be older than what is installed: the versions %q and %q cannot be compared.", next.Version, old.Version)
	case !known:
	case order < 0 && !downgrade:
		return fmt.Errorf("the source has %s %s, which is older than the installed %s: to go back to it, run `%s --downgrade`",
			next.Published, next.Version, old.Version, next.InstallCommand())
	case order < 0:
		o.warn("It is older than the installed version, %s.", old.Version)
	case order == 0 && next.Signer != "" && next.Module.Digest != old.Module.Digest:
		o.ask("It has the version of the installed module, but other code.")
	}
	return nil
}
