package source

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/signing"
)

const maxSourceFiles = 50_000

// A commit is the tip of a repository, fetched into a temporary folder. It is
// never checked out, so it has no links, submodules or filters.
type commit struct{ dir string }

// isGit reports whether a marketplace's location is that of a repository.
func isGit(location string) bool {
	remote, _, _ := strings.Cut(location, "#")
	return strings.HasSuffix(strings.TrimRight(remote, "/"), ".git") || strings.HasPrefix(remote, "git+") ||
		strings.HasPrefix(remote, "ssh://") || isSCP(remote)
}

// isSCP recognizes user@host:path.
func isSCP(remote string) bool {
	login, _, found := strings.Cut(remote, ":")
	return found && strings.Contains(login, "@") && !strings.ContainsAny(login, `/\`)
}

// parseGit splits REMOTE#REF, and refuses what git might take for an option, a
// refspec or a program to run.
func parseGit(location string) (remote, ref string, err error) {
	remote, ref, _ = strings.Cut(strings.TrimPrefix(location, "git+"), "#")
	if ref != "" && (!isWord(ref, "._/+-", 200) || strings.Contains(ref, "..")) {
		return "", "", fmt.Errorf("%s is not the name of a branch, a tag or a commit", excerpt.Quote(ref))
	}
	switch {
	case strings.HasPrefix(remote, "-") || strings.Contains(remote, "@-") || strings.Contains(remote, "//-") || strings.Contains(remote, "::") && !strings.Contains(remote, "://["):
		err = fmt.Errorf("%s is not the address of a repository: write an https:// or ssh:// URL, or a path", excerpt.Quote(remote))
	case strings.HasPrefix(remote, "ssh://"):
		if u, malformed := url.Parse(remote); malformed != nil || strings.Contains(u.User.String(), ":") {
			err = errors.New("write the repository as ssh://USER@HOST/PATH, with no password")
		}
	case strings.HasPrefix(remote, "file://"), isSCP(remote):
	case isURL(remote):
		_, err = parseURL(remote, "https", "http")
	default:
		remote, err = filepath.Abs(remote)
	}
	return remote, ref, err
}

func fetchCommit(ctx context.Context, location string) (*commit, error) {
	remote, ref, err := parseGit(location)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "wasmhost-git-")
	if err != nil {
		return nil, err
	}
	g := &commit{dir}
	// Large files come when they are read, if the server can do that.
	for _, args := range [][]string{
		{"init", "--quiet", "--bare", "--template="},
		{"remote", "add", "--", "origin", remote},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--filter=blob:limit=256k", "--", "origin", "+" + cmp.Or(ref, "HEAD") + ":" + tip},
	} {
		if err := g.git(ctx, nil, args...); err != nil {
			g.close()
			return nil, err
		}
	}
	return g, nil
}

const tip = "refs/tip"

func (g *commit) close() { os.RemoveAll(g.dir) }

// git runs a command, and gives its output to read.
func (g *commit) git(ctx context.Context, read func(io.Reader) error, args ...string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	command := exec.CommandContext(ctx, "git", append([]string{
		"--git-dir=" + filepath.Join(g.dir, "git"), "--literal-pathspecs", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"-c", "http.followRedirects=false", "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30",
	}, args...)...)
	said := new(firstBytes)
	output, input := io.Pipe()
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = g.dir, input, said, time.Second
	command.Env = append(command.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:ssh:file")
	if err := command.Start(); errors.Is(err, exec.ErrNotFound) {
		return errors.New("a marketplace in a repository needs the git command on PATH: install git")
	} else if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		err := command.Wait()
		if err != nil {
			err = cmp.Or(context.Cause(ctx), fmt.Errorf("git %s failed: %s", args[0], cmp.Or(strings.TrimSpace(string(*said)), err.Error())))
		}
		input.CloseWithError(err)
		ended <- err
	}()
	if read != nil {
		if err := read(output); err != nil {
			stop()
			output.Close()
			<-ended //nolint:errcheck // it was stopped for err
			return err
		}
	}
	_, _ = io.Copy(io.Discard, output) // its error is the command's
	return <-ended
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), 1000-len(*b))]...)
	return len(data), nil
}

// stat returns the mode, as git writes it, and the size of a path in the commit.
func (g *commit) stat(ctx context.Context, name string) (mode string, size int64, err error) {
	var line []byte
	err = g.git(ctx, func(output io.Reader) (err error) {
		line, err = files.ReadAll(output, 64<<10)
		return err
	}, "ls-tree", "--long", tip, "--", name)
	fields := bytes.Fields(line)
	if err != nil || len(fields) < 4 {
		return "", 0, cmp.Or(err, fmt.Errorf("%s in the repository: %w", excerpt.Quote(name), fs.ErrNotExist))
	}
	size, _ = strconv.ParseInt(string(fields[3]), 10, 64) // a folder has none
	return string(fields[0]), size, nil
}

func (g *commit) read(ctx context.Context, name string, limit int64) (data []byte, err error) {
	mode, size, err := g.stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(mode, "100") {
		return nil, fmt.Errorf("%s in the repository is not a regular file, and links are not followed", excerpt.Quote(name))
	}
	err = g.git(ctx, func(output io.Reader) (err error) {
		data, err = readSized(output, size, limit)
		return err
	}, "cat-file", "blob", tip+":"+name)
	return data, err
}

// fetchFromCommit fetches a file of the commit, or builds a folder of it.
func (c *Client) fetchFromCommit(ctx context.Context, g *commit, name string) (got download, err error) {
	const folderMode = "040000"
	mode := folderMode
	if name != "." {
		if mode, _, err = g.stat(ctx, name); err != nil {
			return got, err
		}
	}
	if mode == folderMode {
		root := filepath.Join(g.dir, "source")
		if err := g.export(ctx, root, c.archiveBudget()); err != nil {
			return got, err
		}
		return c.build(ctx, filepath.Join(root, filepath.FromSlash(name)), root, "")
	}
	if got.code, err = g.read(ctx, name, c.config.MaxModule); err != nil {
		return got, err
	}
	if got.signature, err = g.read(ctx, name+signatureSuffix, signing.MaxText); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return got, signatureError(err)
	}
	return got, nil
}

// export writes all of the commit, since go.mod may be anywhere above a package.
func (g *commit) export(ctx context.Context, dir string, limit *budget) error {
	// This file beats the repository's .gitattributes, which could start a filter such as Git LFS.
	const asStored = "* -filter -text -ident -export-subst -export-ignore !working-tree-encoding\n"
	info := filepath.Join(g.dir, "git", "info")
	if err := errors.Join(os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "attributes"), []byte(asStored), 0o600)); err != nil {
		return err
	}
	return g.git(ctx, func(output io.Reader) error { return unpack(tar.NewReader(limit.of(output)), dir) }, "archive", "--format=tar", tip)
}

// unpack writes an archive's regular files into a new folder.
func unpack(archive *tar.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for range maxSourceFiles {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := root.MkdirAll(path.Dir(header.Name), 0o700); err != nil {
			return err
		}
		file, err := root.Create(header.Name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, archive)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return fmt.Errorf("the repository has more than %d files: its owner should publish built modules", maxSourceFiles)
}

// hostOfGit returns a URL with the host of a repository, which a local one lacks.
func hostOfGit(location string) *url.URL {
	remote, _, _ := parseGit(location)
	if isSCP(remote) {
		login, _, _ := strings.Cut(remote, ":")
		remote = "ssh://" + login
	}
	if u, err := url.Parse(remote); err == nil {
		return u
	}
	return new(url.URL)
}
