package signing

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"aead.dev/minisign"

	"github.com/wasmhost/wasmhost/internal/files"
)

// A PrivateKey signs modules.
type PrivateKey struct{ key minisign.PrivateKey }

func (k PrivateKey) public() minisign.PublicKey { return k.key.Public().(minisign.PublicKey) }

// Public returns the public key, as its one line.
func (k PrivateKey) Public() string { return k.public().String() }

// ID returns the key's id, as minisign shows it.
func (k PrivateKey) ID() string { return formatID(k.key.ID()) }

// PublicPath returns where the public half of the key at path belongs.
func PublicPath(path string) string { return strings.TrimSuffix(path, ".key") + ".pub" }

// Generate writes a new key at path and its public half at [PublicPath]. It
// overwrites neither. A password encrypts the key.
func Generate(path, password string) (PrivateKey, error) {
	public, private, err := minisign.GenerateKey(rand.Reader)
	if err != nil {
		return PrivateKey{}, err
	}
	var secret []byte
	if password == "" {
		secret, err = private.MarshalText()
		// The library's comment calls every key encrypted.
		secret = []byte(strings.Replace(string(secret), " encrypted ", " ", 1))
	} else {
		secret, err = minisign.EncryptKey(password, private)
	}
	if err != nil {
		return PrivateKey{}, err
	}
	shown, err := public.MarshalText()
	if err != nil {
		return PrivateKey{}, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return PrivateKey{}, err
	}
	if err := create(path, secret, 0o600); err != nil {
		return PrivateKey{}, err
	}
	if err := create(PublicPath(path), shown, 0o644); err != nil {
		return PrivateKey{}, errors.Join(err, os.Remove(path))
	}
	return PrivateKey{private}, nil
}

func create(path string, text []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a key is never overwritten: name another file, or move that one away", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// ReadKey reads a secret key, ours or minisign's. It calls password only if the
// key is encrypted.
func ReadKey(path string, password func() (string, error)) (PrivateKey, error) {
	text, err := files.Read(path, MaxText)
	if err != nil {
		return PrivateKey{}, fmt.Errorf("reading the key: %w", err)
	}
	var key minisign.PrivateKey
	if text = clean(text); !minisign.IsEncrypted(text) {
		if key.UnmarshalText(text) != nil {
			return PrivateKey{}, fmt.Errorf("%s is not a minisign secret key: it must be the .key file, unchanged and in UTF-8", path)
		}
		// Without a password, the file has no checksum.
		if !minisign.Verify(PrivateKey{key}.public(), nil, minisign.Sign(key, nil)) {
			return PrivateKey{}, fmt.Errorf("%s is damaged: restore it from a copy", path)
		}
		return PrivateKey{key}, nil
	}
	word, err := password()
	if err != nil {
		return PrivateKey{}, err
	}
	if key, err = minisign.DecryptKey(word, text); err != nil {
		return PrivateKey{}, fmt.Errorf("cannot decrypt %s: the password is wrong, or the file is damaged", path)
	}
	return PrivateKey{key}, nil
}
