package rewrite

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

const (
	magic  = "\x00asm"
	header = magic + "\x01\x00\x00\x00"
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

type section struct {
	id    byte
	name  string // of a custom section
	body  reader // after that name
	whole []byte // with its id and length
}

// sections checks the header and the framing of a module as it walks it.
func sections(code []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		checkHeader(code)
		r := reader{code, len(header)}
		lastRank := -1
		for n := 1; r.left() > 0; n++ {
			limitSections.check(n)
			start := r.pos
			s := section{id: r.byte()}
			if s.id == sectionTag {
				unsupported(featureExceptions)
			}
			if s.id != sectionCustom {
				rank := slices.Index(sectionOrder, s.id)
				if rank <= lastRank {
					r.invalid("section %d is unknown, repeated or out of order", s.id)
				}
				lastRank = rank
			}
			if size, width := binary.Uvarint(code[r.pos:]); width == 0 || size > uint64(r.left()-width) {
				cutShort(code)
			}
			s.body = r.part()
			s.whole = r.since(start)
			if s.id == sectionCustom {
				s.name = s.body.name()
			}
			if !yield(s) {
				return
			}
		}
	}
}

func cutShort(code []byte) {
	refuse("the module is cut short after %d bytes; build or download it again", len(code))
}

func checkHeader(code []byte) {
	has := func(prefix string) bool { return bytes.HasPrefix(code, []byte(prefix)) }
	switch {
	case has(header):
	case len(code) == 0:
		refuse("the file is empty; build or download the module again")
	case len(code) < len(header) && (has(magic) || strings.HasPrefix(magic, string(code))):
		cutShort(code)
	case has(magic) && code[6] == 1:
		refuse("the file is a WebAssembly component, not a core module; build it for wasip1 (wasm32-wasip1) rather than wasip2")
	case has(magic):
		refuse("the module has binary format version %d, and only version 1 is supported; build it again", binary.LittleEndian.Uint32(code[4:]))
	case has("\x7fELF"):
		refuse("the file is a native (ELF) program, not a WebAssembly module; build it for wasip1 (in Go, GOOS=wasip1 GOARCH=wasm)")
	case has("\x1f\x8b"):
		refuse("the file is gzip data, not a WebAssembly module; decompress it first")
	case has("version https://git-lfs"):
		refuse("the file is a Git LFS pointer, not a WebAssembly module; run git lfs pull")
	case looksLikeText(code):
		refuse("the file looks like WAT text, not a binary WebAssembly module; convert it with wat2wasm")
	default:
		refuse("the file is not a WebAssembly module; give the .wasm file that the compiler built")
	}
}

func looksLikeText(code []byte) bool {
	text := bytes.TrimLeft(code, "\ufeff \t\r\n")
	return bytes.HasPrefix(text, []byte("(module")) || bytes.HasPrefix(text, []byte(";;"))
}
