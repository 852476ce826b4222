// Package rewrite checks an untrusted WebAssembly module and rewrites it so
// that the host can stop it, snapshot it and compile it at a bounded cost.
//
// It checks structure, limits and every index. Operand types are left to the
// engine: all that is inserted leaves the operand stack as it found it, so a
// module with a type error keeps that error. See docs/metering.md.
package rewrite

import (
	"strings"
	"unicode/utf8"
)

// Version is part of cache keys. It changes whenever the output of Rewrite does.
const Version = "2"

const (
	// TickModule and TickName name the import that Rewrite appends, of type
	// () -> i32. The guest calls it when its fuel runs out, and it returns the
	// new fuel. To stop the guest, it panics.
	TickModule = "wasmhost:meter"
	TickName   = "tick"

	// Quantum is the fuel that a guest starts with and that a tick should
	// return. A unit of fuel is about one instruction.
	Quantum = 1 << 20

	// ReservedPrefix begins the names that are the host's. A guest that exports
	// such a name, or imports from such a module, is refused.
	ReservedPrefix = "wasmhost:"

	// ExportMemory is the guest's memory, if it has one.
	ExportMemory = "wasmhost:memory"
	// ExportStart is the guest's start function, if it has one. Instantiation
	// no longer runs it: the host must, before anything else.
	ExportStart = "wasmhost:start"
	// ExportTainted is an i32 global that becomes 1 when the guest does what
	// restoring its memory and exported globals cannot undo.
	ExportTainted = "wasmhost:tainted"
	// ExportGlobalPrefix, followed by 0, 1, 2 and so on without gaps, names each
	// mutable i32, i64, f32 and f64 global that the guest defines, then the fuel.
	ExportGlobalPrefix = "wasmhost:global:"
)

// Kind is what an import or export refers to.
type Kind byte

// The kinds, numbered as in the binary format.
const (
	Func Kind = iota
	Table
	Memory
	Global
)

func (k Kind) String() string {
	if k > Global {
		return "unknown"
	}
	return [...]string{"function", "table", "memory", "global"}[k]
}

// Import is something that a module needs.
type Import struct {
	Module, Name string
	Kind         Kind
	Signature    string // of a function, as "(i32,i32)->(i32)"
}

// Export is something that a module offers.
type Export struct {
	Name      string
	Kind      Kind
	Signature string // of a function, as "(i32,i32)->(i32)"
}

// Info describes a module as its author built it.
type Info struct {
	Imports   []Import
	Exports   []Export
	HasMemory bool
	MinPages  uint32
	// TableEntries is the most entries that the module's own tables can hold
	// together, once rewritten.
	TableEntries uint64
	// Custom holds the custom sections whose names begin with ReservedPrefix.
	// The values point into the module's bytes.
	Custom map[string][]byte
}

// Options adjusts Rewrite.
type Options struct {
	// Redirect, if set, gives the new name of each imported function.
	Redirect func(module, name string) (string, string)
}

// Inspect describes a module without reading its code, data or elements, so
// Rewrite may still refuse a module that Inspect accepts.
func Inspect(code []byte) (_ *Info, err error) {
	defer catchRefusal(&err)
	info := parseModule(code).Info
	return &info, nil
}

// Rewrite returns a metered copy of a module, or says why it is refused.
func Rewrite(code []byte, o Options) (_ []byte, err error) {
	defer catchRefusal(&err)
	return parseModule(code).rewritten(o), nil
}

// AppendCustom returns a copy of a module that ends with the given custom
// section, and has no other of that name.
func AppendCustom(code []byte, name string, payload []byte) (_ []byte, err error) {
	defer catchRefusal(&err)
	if !utf8.ValidString(name) {
		refuse("the section name %q is not UTF-8", name)
	}
	limitNameBytes.check(len(name))
	out := append(make([]byte, 0, len(code)+len(name)+len(payload)+16), header...)
	for s := range sections(code) {
		if s.id != sectionCustom || s.name != name {
			out = append(out, s.whole...)
		}
	}
	return appendSection(out, sectionCustom, append(appendName(nil, name), payload...)), nil
}

func reserved(name string) bool { return strings.HasPrefix(name, ReservedPrefix) }
