package rewrite

import (
	"bytes"
	"slices"
)

// A sketch is a tiny module. Its first function is exported as "run", and its
// type 0 is () -> ().
type sketch struct {
	types, imports, tables, memories, globals, exports, elements, data [][]byte

	funcs []sketchFunc
	start []byte
}

type sketchFunc struct {
	typeIndex, locals int // the locals are i32
	code              []byte
}

var (
	cat    = slices.Concat[[]byte]
	repeat = bytes.Repeat

	block = ops(opBlock, typeEmpty)
	loop  = ops(opLoop, typeEmpty)
	when  = ops(opIf, typeEmpty)
	end   = ops(opEnd)

	onePage    = list(ops(0, 1))
	oneTable   = list(ops(typeFuncref, 0, 1))
	oneCounter = list(ops(typeI32, 1, opI32Const, 0, opEnd))
	// increment adds one to global 0, in four instructions.
	increment = ops(opGlobalGet, 0, opI32Const, 1, opI32Add, opGlobalSet, 0)
)

func list(items ...[]byte) [][]byte      { return items }
func copies(item []byte, n int) [][]byte { return slices.Repeat(list(item), n) }
func leb(n int) []byte                   { return appendIndex(nil, n) }
func str(s string) []byte                { return appendName(nil, s) }
func vec(items [][]byte) []byte          { return cat(leb(len(items)), cat(items...)) }
func run(code ...[]byte) []sketchFunc    { return []sketchFunc{{code: cat(code...)}} }
func raw(id byte, body ...[]byte) []byte { return appendSection([]byte(header), id, cat(body...)) }
func withCode(code ...[]byte) []byte     { return sketch{funcs: run(code...)}.bytes() }
func signature(params, results int) []byte {
	return cat(ops(typeFunc), vec(copies(ops(typeI32), params)), vec(copies(ops(typeI32), results)))
}

func (s sketch) bytes() []byte {
	var declarations, bodies [][]byte
	for _, f := range s.funcs {
		body := cat(leb(1), leb(f.locals), ops(typeI32), f.code, end)
		declarations = append(declarations, leb(f.typeIndex))
		bodies = append(bodies, cat(leb(len(body)), body))
	}
	if len(s.funcs) > 0 {
		s.exports = append(list(cat(str("run"), ops(byte(Func)), leb(len(s.imports)))), s.exports...)
	}
	out := []byte(header)
	add := func(id byte, items [][]byte) {
		if len(items) > 0 {
			out = appendSection(out, id, vec(items))
		}
	}
	add(sectionType, append(list(signature(0, 0)), s.types...))
	add(sectionImport, s.imports)
	add(sectionFunction, declarations)
	add(sectionTable, s.tables)
	add(sectionMemory, s.memories)
	add(sectionGlobal, s.globals)
	add(sectionExport, s.exports)
	if s.start != nil {
		out = appendSection(out, sectionStart, s.start)
	}
	add(sectionElement, s.elements)
	if len(s.data) > 0 {
		out = appendSection(out, sectionDataCount, leb(len(s.data)))
	}
	add(sectionCode, bodies)
	add(sectionData, s.data)
	return out
}
