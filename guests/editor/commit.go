package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

// A transaction changes files so that each step can be undone. New content is
// written beside its file and renamed over it, and the old file is kept under
// another name until all is done.
type transaction struct {
	// copyFile makes a file with the mode of another, which WASI has no way to do.
	copyFile func(from, to string) error
	// aside has the present name of each file that was deleted.
	aside map[string]string
	// steps are what is left once everything is staged.
	steps     []func() error
	undo      []func() error
	leftovers []string
}

// commit writes the drafts: all of them, or none.
func commit(drafts []*draft, copyFile func(from, to string) error) error {
	t := transaction{copyFile: copyFile, aside: map[string]string{}}
	err := t.run(drafts)
	if err != nil {
		var failures []error
		for _, undo := range slices.Backward(t.undo) {
			failures = append(failures, undo())
		}
		if failed := errors.Join(failures...); failed != nil {
			return fmt.Errorf("%w\nSome files could not be put back: %w", err, failed)
		}
		return unchanged(err)
	}
	for _, name := range t.leftovers {
		err = errors.Join(err, removeIfThere(name))
	}
	if err != nil {
		return fmt.Errorf("the patch was applied, but old copies remain: %w", err)
	}
	return nil
}

func (t *transaction) run(drafts []*draft) error {
	// Deleting comes first, since a folder may take the name of a file.
	for _, file := range drafts {
		if file.changed && file.onDisk != nil && (!file.exists || !file.onDisk.Mode().IsRegular()) {
			if err := t.delete(file.path); err != nil {
				return cannot("delete", file.path, err)
			}
		}
	}
	deletions := t.steps
	t.steps = nil
	for _, file := range drafts {
		if file.changed && file.exists {
			if err := t.stage(file); err != nil {
				return cannot("write", file.path, err)
			}
		}
	}
	for _, step := range append(t.steps, deletions...) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) then(verb, name string, step func() error) {
	t.steps = append(t.steps, func() error {
		if err := step(); err != nil {
			return cannot(verb, name, err)
		}
		return nil
	})
}

func (t *transaction) onFailure(undo func() error) { t.undo = append(t.undo, undo) }

func beside(name string) string {
	return path.Join(path.Dir(name), ".patch-"+rand.Text()[:12]+".tmp")
}

func removeIfThere(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (t *transaction) delete(name string) error {
	err := t.setAside(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// A grant for this one file allows no other name. Removing it cannot be
	// undone, so that waits until all else has worked.
	if err := tryOpen(name, 0); err != nil {
		return err
	}
	t.then("delete", name, func() error { return os.Remove(name) })
	return nil
}

func (t *transaction) setAside(name string) error {
	old := beside(name)
	if err := os.Rename(name, old); err != nil {
		return err
	}
	t.aside[name], t.leftovers = old, append(t.leftovers, old)
	t.onFailure(func() error { return os.Rename(old, name) })
	return nil
}

// tryOpen asks whether a file may be written, and leaves its content alone.
func tryOpen(name string, flag int) error {
	file, err := os.OpenFile(name, os.O_WRONLY|flag, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

func (t *transaction) stage(file *draft) error {
	// The file's own name is tried first, so that a refusal is about that name.
	err := tryOpen(file.path, 0)
	isNew := isMissing(err)
	if isNew {
		if err = t.makeFolders(path.Dir(file.path)); err == nil {
			if err = tryOpen(file.path, os.O_CREATE|os.O_EXCL); err == nil {
				err = os.Remove(file.path)
			}
		}
	}
	if err != nil {
		return err
	}

	staged := beside(file.path)
	if err := tryOpen(staged, os.O_CREATE|os.O_EXCL); errors.Is(err, fs.ErrPermission) {
		t.then("write", file.path, func() error { return t.writeInPlace(file, isNew) })
		return nil
	} else if err != nil {
		return err
	}
	t.onFailure(func() error { return removeIfThere(staged) })
	if file.modeOf != "" {
		// A copy takes its mode only if it is a new file.
		if err := os.Remove(staged); err != nil {
			return err
		}
	}
	if err := t.create(staged, file); err != nil {
		return err
	}
	t.then("write", file.path, func() error { return t.replace(file.path, staged, isNew) })
	return nil
}

// create writes a draft under a name that is not in use.
func (t *transaction) create(name string, file *draft) error {
	if model := file.modeOf; model != "" {
		if old, ok := t.aside[model]; ok {
			model = old
		}
		if err := t.copyFile(model, name); err != nil {
			return err
		}
	}
	return os.WriteFile(name, []byte(file.content), 0o666)
}

func (t *transaction) makeFolders(folder string) error {
	if _, err := os.Stat(folder); !isMissing(err) {
		return nil // if the folder is of no use, making the file will say so
	}
	if parent := path.Dir(folder); parent != folder {
		if err := t.makeFolders(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(folder, 0o777); err != nil {
		return err
	}
	t.onFailure(func() error { return os.Remove(folder) })
	return nil
}

func (t *transaction) replace(name, staged string, isNew bool) error {
	if isNew {
		if err := os.Rename(staged, name); err != nil {
			return err
		}
		t.onFailure(func() error { return os.Remove(name) })
		return nil
	}
	// A second link keeps the old file without leaving its name empty for a moment.
	if old := beside(name); os.Link(name, old) == nil {
		t.leftovers = append(t.leftovers, old)
		t.onFailure(func() error {
			if err := os.Rename(old, name); err != nil {
				return err
			}
			return removeIfThere(old) // a rename between two links to one file leaves both
		})
	} else if err := t.setAside(name); err != nil {
		return err
	}
	return os.Rename(staged, name)
}

// writeInPlace is for a file that may be written when its folder may not.
func (t *transaction) writeInPlace(file *draft, isNew bool) error {
	if isNew {
		t.onFailure(func() error { return removeIfThere(file.path) })
		return t.create(file.path, file)
	}
	old, err := os.ReadFile(file.path)
	if err != nil {
		return err
	}
	t.onFailure(func() error { return overwrite(file.path, old) })
	return overwrite(file.path, []byte(file.content))
}

// overwrite shortens the file last, so that there is always room to put it back.
func overwrite(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Truncate(int64(len(content)))
	}
	return errors.Join(err, file.Close())
}
