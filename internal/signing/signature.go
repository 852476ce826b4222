// Package signing signs and verifies modules in minisign's format, with the
// module's name and version inside the signed text.
package signing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"aead.dev/minisign"

	"github.com/wasmhost/wasmhost/internal/printable"
)

// MaxText is the most that a file with a signature or a key may hold.
const MaxText = 16 << 10

// A Signature is one that was verified. It proves that the holder of Key called
// these bytes Name and Version, and says nothing of who that is.
type Signature struct {
	// Key is the minisign public key, as its one line of base64. It is the
	// signer's identity.
	Key string
	// KeyID is for showing only: whoever makes a key chooses its id.
	KeyID         string
	Name, Version string
}

var commentForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^name=([A-Za-z0-9_][A-Za-z0-9_-]{0,63}) version=(.{1,64})$`)
})

func parseComment(comment string) (name, version string, err error) {
	parts := commentForm().FindStringSubmatch(comment)
	if parts == nil || printable.Line(parts[2]) != parts[2] {
		return "", "", fmt.Errorf("the signed comment %.100q does not give a name and a version: "+
			"the publisher must sign with minisign -t 'name=NAME version=VERSION'", comment)
	}
	return parts[1], parts[2], nil
}

// Sign returns the text of a .minisig file. The same input gives the same text.
func Sign(key PrivateKey, code []byte, name, version string) ([]byte, error) {
	comment := fmt.Sprintf("name=%s version=%s", name, version)
	if read, _, err := parseComment(comment); err != nil || read != name {
		return nil, fmt.Errorf("the name %.80q and version %.80q cannot be signed: each must be one short line", name, version)
	}
	hashed := minisign.NewReader(bytes.NewReader(code))
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return nil, err
	}
	return hashed.SignWithComments(key.key, comment, "key "+key.Public()), nil
}

// KeyOf returns the key to check a signature against: the one of known that has
// its id, or else the one in its untrusted comment. minisign's format has no
// other place for a key. Anyone can take an id, so of several it is the one that fits.
func KeyOf(code, signature []byte, known []string) (string, error) {
	parsed, err := parseSignature(signature)
	if err != nil {
		return "", err
	}
	var keys []minisign.PublicKey
	take := func(text string) bool {
		key, err := parsePublic(text)
		if err != nil || key.ID() != parsed.KeyID {
			return false
		}
		if !slices.ContainsFunc(keys, func(other minisign.PublicKey) bool { return other.Equal(key) }) {
			keys = append(keys, key)
		}
		return true
	}
	for _, text := range known {
		take(text)
	}
	for text := range strings.FieldsSeq(parsed.UntrustedComment) {
		if take(text) {
			break // each costs a pass over the module
		}
	}
	for i, key := range keys {
		if i == len(keys)-1 || minisign.Verify(key, code, clean(signature)) {
			return key.String(), nil
		}
	}
	return "", fmt.Errorf("the signature was made by key %s, which is neither a known signer nor in the signature: "+
		"name the key with install --signer, or have the publisher sign with minisign -c 'key PUBLIC_KEY'", formatID(parsed.KeyID))
}

func parseSignature(text []byte) (parsed minisign.Signature, err error) {
	if err := parsed.UnmarshalText(clean(text)); err != nil {
		return parsed, fmt.Errorf("the signature is damaged (%w): ask the publisher to sign again", err)
	}
	return parsed, nil
}

// Verify checks the text of a .minisig file, prehashed or legacy, against a
// public key in either form that [PublicKey] takes.
func Verify(code, signature []byte, key string) (*Signature, error) {
	public, err := parsePublic(key)
	if err != nil {
		return nil, err
	}
	parsed, err := parseSignature(signature)
	if err != nil {
		return nil, err
	}
	if parsed.KeyID != public.ID() {
		return nil, fmt.Errorf("the signature was made by key %s, not by the signer's key %s", formatID(parsed.KeyID), formatID(public.ID()))
	}
	if !minisign.Verify(public, code, clean(signature)) {
		return nil, errors.New("the signature does not match: the module or the signed comment was changed after signing")
	}
	name, version, err := parseComment(parsed.TrustedComment)
	if err != nil {
		return nil, err
	}
	return &Signature{Key: public.String(), KeyID: formatID(public.ID()), Name: name, Version: version}, nil
}

// PublicKey returns the one line and the id of a public key, given that line or
// the text of a .pub file.
func PublicKey(text string) (key, id string, err error) {
	public, err := parsePublic(text)
	if err != nil {
		return "", "", err
	}
	return public.String(), formatID(public.ID()), nil
}

func parsePublic(text string) (key minisign.PublicKey, err error) {
	if key.UnmarshalText(clean([]byte(text))) != nil {
		// The text is left out: it may be a secret key, given by mistake.
		return key, errors.New("the signer's key is not a minisign public key, which is 56 characters that start with RW")
	}
	return key, nil
}

func formatID(id uint64) string { return fmt.Sprintf("%016X", id) }

// clean removes what an editor or a paste may add.
func clean(text []byte) (cleaned []byte) {
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\uFEFF"))) {
		cleaned = append(append(cleaned, bytes.TrimRight(line, " \t\r\n")...), '\n')
	}
	return bytes.TrimSpace(cleaned)
}
