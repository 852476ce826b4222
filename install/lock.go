package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

const (
	lockVersion    = 1
	maxLockBytes   = 4 << 20
	maxLockPlugins = 1000
)

type lockFile struct {
	Version int      `json:"version"`
	Plugins []locked `json:"plugins"`
}

type locked struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Marketplace and Version are for the reader: the digest decides.
	Marketplace string            `json:"marketplace,omitempty"`
	Version     string            `json:"version,omitempty"`
	Digest      string            `json:"digest"`
	Signer      string            `json:"signer,omitempty"`
	Grants      []string          `json:"grants"`
	Settings    map[string]string `json:"settings,omitempty"`
}

// Lock returns the text of a lock file for what is installed. It has no secret,
// and none of the settings that a module does not declare, which may be keys.
func (i *Installer) Lock() ([]byte, error) {
	plugins, err := i.List()
	if err != nil {
		return nil, err
	}
	lock := lockFile{Version: lockVersion, Plugins: []locked{}}
	for _, p := range plugins {
		if p.Err != nil {
			return nil, p.Err
		}
		lock.Plugins = append(lock.Plugins, locked{p.Name, p.Source, p.Marketplace, p.Version, p.Module.Digest, p.Signer, p.Grants, declaredSettings(p)})
	}
	text, err := json.MarshalIndent(lock, "", "  ")
	return append(text, '\n'), err
}

func declaredSettings(p *Plugin) map[string]string {
	settings := maps.Clone(p.Settings)
	maps.DeleteFunc(settings, func(key, _ string) bool { return !declares(p, key) })
	return settings
}

func readLock(path string) ([]locked, error) {
	data, err := files.Read(path, maxLockBytes)
	if err != nil {
		return nil, err
	}
	return parseLock(data, filepath.Dir(path))
}

func parseLock(data []byte, dir string) ([]locked, error) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var lock lockFile
	// A newer format may have other keys, and must be refused for its version.
	if _ = json.Unmarshal(data, &lock); lock.Version > lockVersion {
		return nil, fmt.Errorf("it has version %d, and this program reads up to %d: upgrade wasmhost", lock.Version, lockVersion)
	}
	// A key that is misspelt, or given twice, would install what a reviewer did not read.
	lock = lockFile{}
	if err := strict.Unmarshal(data, &lock, strict.RejectUnknownMembers(true)); err != nil {
		return nil, lockFault(data, err)
	}
	switch {
	case lock.Version < 1 || lock.Plugins == nil:
		return nil, errors.New("it needs the keys version and plugins: write one with `wasmhost list --lock`")
	case len(lock.Plugins) > maxLockPlugins:
		return nil, fmt.Errorf("it has more than %d plugins", maxLockPlugins)
	}
	seen := map[string]bool{}
	for n := range lock.Plugins {
		entry := &lock.Plugins[n]
		if err := entry.normalize(dir); err != nil {
			return nil, fmt.Errorf("plugin %d: %w", n+1, err)
		}
		if seen[entry.Name] {
			return nil, fmt.Errorf("it has %s twice: remove one", entry.Name)
		}
		seen[entry.Name] = true
	}
	return lock.Plugins, nil
}

func lockFault(data []byte, err error) error {
	offset, fault := int64(0), err.Error()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, fault = syntax.ByteOffset, fmt.Sprintf("it is not JSON (%s)", textfile.JSONSlip(data, syntax))
	} else if semantic, ok := errors.AsType[*strict.SemanticError](err); ok {
		offset, fault = semantic.ByteOffset, fmt.Sprintf("the value at %.80q has the wrong type", semantic.JSONPointer)
		if errors.Is(err, strict.ErrUnknownName) {
			fault = fmt.Sprintf("there is no key %.80q", semantic.JSONPointer.LastToken())
		}
	}
	return fmt.Errorf("line %d: %s: correct it, or write the file again with `wasmhost list --lock`", textfile.Line(data, offset), fault)
}

var (
	digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	remoteForm = regexp.MustCompile(`^[A-Za-z]+://|^[\w-]+@[\w-]+$`)
)

// normalize checks an entry, and starts a relative path at the lock file's folder.
func (l *locked) normalize(dir string) (err error) {
	if err := checkName(l.Name); err != nil {
		return err
	}
	l.Source, l.Digest = strings.TrimSpace(l.Source), strings.ToLower(strings.TrimSpace(l.Digest))
	switch {
	case l.Source == "":
		return fmt.Errorf("%s has no source", l.Name)
	case !digestForm.MatchString(l.Digest):
		return fmt.Errorf("the digest of %s must be sha256: and 64 hex digits", l.Name)
	case !remoteForm.MatchString(l.Source) && !filepath.IsAbs(l.Source):
		if l.Source, err = filepath.Abs(filepath.Join(dir, l.Source)); err != nil {
			return err
		}
	}
	l.Signer, err = parseSigner(cmp.Or(l.Signer, Unsigned))
	return err
}

// A Sync is what it takes to make a home match a lock file, for the user to accept.
type Sync struct {
	// Offers has one for each plugin of the file, some of which may be unchanged.
	Offers []*Offer
	// Removed has the plugins that the file lacks. Their storage and secrets stay.
	Removed []*Plugin
}

// PrepareSync reads a lock file, and fetches those of its modules that the home lacks.
func (i *Installer) PrepareSync(ctx context.Context, path string) (*Sync, error) {
	entries, err := readLock(path)
	if err != nil {
		return nil, fmt.Errorf("the lock file %s: %w", path, err)
	}
	now, err := i.store.read()
	if err != nil {
		return nil, err
	}
	sync := &Sync{}
	for _, p := range now.plugins {
		if !slices.ContainsFunc(entries, func(l locked) bool { return l.Name == p.Name }) {
			sync.Removed = append(sync.Removed, p)
		}
	}
	var planned []*Plugin
	for _, entry := range entries {
		// Only what the file leaves can clash, and each entry meets just its own past.
		s, installed := &state{removed: now.removed}, now.find(entry.Name)
		if installed != nil {
			s.plugins = []*Plugin{installed}
		}
		offer, err := i.offerLocked(ctx, s, installed, entry)
		if err == nil {
			err = checkClash(offer.record, planned, nil)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name, err)
		}
		sync.Offers, planned = append(sync.Offers, offer), append(planned, offer.record)
	}
	return sync, nil
}

func (i *Installer) offerLocked(ctx context.Context, s *state, installed *Plugin, entry locked) (*Offer, error) {
	request := Request{
		Source: entry.Source, As: entry.Name, Digest: entry.Digest, Signer: cmp.Or(entry.Signer, Unsigned),
		Allow: append([]string{}, entry.Grants...), Settings: entry.Settings, Downgrade: true,
	}
	var (
		p   *proposal
		err error
	)
	for stored := installed; stored != nil && p == nil; stored = stored.Previous {
		if stored.Module.Digest == entry.Digest && stored.Source == entry.Source && stored.Signer == entry.Signer {
			if code, err := i.readModule(stored); err == nil {
				p = &proposal{Request: request, next: *stored, code: code}
			}
		}
	}
	if p == nil {
		if p, err = i.fetch(ctx, request); err != nil {
			_, name, _ := strings.Cut(entry.Source, "@")
			if _, missing := i.locateMarketplace(name); missing != nil && entry.Marketplace != "" {
				err = fmt.Errorf("it is from a marketplace that you have not added: if you trust that, run `wasmhost marketplace add --as %s -- %s`",
					printable.ShellWord(name), printable.ShellWord(entry.Marketplace))
			}
			return nil, err
		}
	}
	if p.displace = true; installed != nil {
		p.unset = slices.Collect(maps.Keys(declaredSettings(installed)))
	}
	return i.offer(s, p)
}

// Sync carries out a sync that the user has accepted, all of it or nothing.
func (i *Installer) Sync(ctx context.Context, sync *Sync) error {
	return i.commit(ctx, sync.Removed, sync.Offers...)
}
