package rewrite

import (
	"slices"
	"strings"
	"testing"
)

type refusalCase struct {
	name   string
	code   []byte
	reason string
}

func wantRefusals(t *testing.T, cases []refusalCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { wantRefusal(t, c.code, c.reason) })
	}
}

func TestWhatIsNotAModuleIsNamed(t *testing.T) {
	for code, reason := range map[string]string{
		"":                                   "empty",
		"\x00as":                             "cut short",
		magic + "\x0d\x00\x01\x00":           "component",
		magic + "\x02\x00\x00\x00":           "version 2",
		"\ufeff\r\n(module)":                 "WAT text",
		"\x7fELF\x02\x01":                    "ELF",
		"\x1f\x8b\x08":                       "gzip",
		"version https://git-lfs.github.com": "Git LFS",
		"<html>":                             "not a WebAssembly module",
	} {
		wantRefusal(t, []byte(code), reason)
		if _, err := Inspect([]byte(code)); err == nil {
			t.Errorf("Inspect accepts %q", code)
		}
	}
}

func TestAModuleCutAnywhereAfterItsTypesIsCutShort(t *testing.T) {
	code := sketch{memories: onePage, funcs: run(ops(opNop))}.bytes()
	for n := len(sketch{}.bytes()) + 1; n < len(code); n++ {
		wantRefusal(t, code[:n], "cut short")
	}
}

func TestUnsupportedFeaturesAreNamed(t *testing.T) {
	wantRefusals(t, []refusalCase{
		{"shared memory", sketch{memories: list(ops(3, 1, 1))}.bytes(), "threads"},
		{"atomic", withCode(ops(0xfe, 3, 0)), "threads"},
		{"tag", raw(sectionTag, leb(0)), "exceptions"},
		{"try_table", withCode(ops(0x1f)), "exceptions"},
		{"return_call", withCode(ops(0x12, 0)), "tail calls"},
		{"struct", sketch{types: list(ops(0x5f, 0))}.bytes(), "GC"},
		{"typed reference", withCode(ops(opBlock, 0x63, 0)), "GC"},
		{"memory64", sketch{memories: list(ops(4, 1))}.bytes(), "memory64"},
		{"two memories", sketch{memories: copies(onePage[0], 2)}.bytes(), "multi-memory"},
		{"relaxed SIMD", withCode(ops(opSIMD), leb(0x100)), "relaxed SIMD"},
		{"extended constant", sketch{globals: list(cat(ops(typeI32, 0), i32(1), i32(1), ops(opI32Add), end))}.bytes(), "extended constant"},
		{"unknown opcode", withCode(ops(0xc5)), "0xc5 is unknown"},
	})
}

func TestNoCountMayExceedTheBytesLeft(t *testing.T) {
	huge := leb(1<<31 - 1)
	for _, id := range sectionOrder {
		if id != sectionStart && id != sectionDataCount {
			wantRefusal(t, raw(id, huge), "is claimed")
		}
	}
	wantRefusals(t, []refusalCase{
		{"parameters", sketch{types: list(cat(ops(typeFunc), huge))}.bytes(), "is claimed"},
		{"name", raw(sectionCustom, huge), "is claimed"},
		{"elements", sketch{elements: list(cat(ops(1, 0), huge))}.bytes(), "is claimed"},
		{"data", sketch{data: list(cat(ops(1), huge))}.bytes(), "is claimed"},
		{"data count", raw(sectionDataCount, huge), "are declared"},
		{"br_table", withCode(ops(opBrTable), huge), "is claimed"},
	})
}

func TestEachLimitIsNamed(t *testing.T) {
	over := func(l limit) int { return int(l.max) + 1 }
	table := func(entries int) []byte { return cat(ops(typeFuncref, 0), leb(entries)) }
	for l, code := range map[limit][]byte{
		limitSections:      cat([]byte(header), repeat(ops(0, 1, 0), over(limitSections))),
		limitNameBytes:     raw(sectionCustom, str(strings.Repeat("a", over(limitNameBytes)))),
		limitTypes:         sketch{types: copies(signature(0, 0), over(limitTypes))}.bytes(),
		limitArity:         sketch{types: list(signature(0, over(limitArity)))}.bytes(),
		limitImports:       sketch{imports: copies(ops(0, 0, 0, 0), over(limitImports))}.bytes(),
		limitExports:       sketch{exports: copies(ops(0, 0, 0), over(limitExports))}.bytes(),
		limitFunctions:     raw(sectionFunction, vec(copies(leb(0), over(limitFunctions)))),
		limitGlobals:       sketch{globals: copies(oneCounter[0], over(limitGlobals))}.bytes(),
		limitTables:        sketch{tables: copies(table(0), over(limitTables))}.bytes(),
		limitEntries:       sketch{tables: list(table(1<<19), table(1<<19+1))}.bytes(),
		limitSegments:      sketch{data: copies(ops(1, 0), over(limitSegments))}.bytes(),
		limitElements:      sketch{funcs: run(), elements: copies(cat(ops(1, 0), leb(1<<20), make([]byte, 1<<20)), 3)}.bytes(),
		limitFunctionBytes: withCode(repeat(ops(opNop), over(limitFunctionBytes))),
		limitLocals:        sketch{funcs: []sketchFunc{{locals: 1<<31 - 1}}}.bytes(),
		limitAllLocals:     sketch{funcs: slices.Repeat([]sketchFunc{{locals: 50_000}}, 2000)}.bytes(),
		limitNesting:       withCode(repeat(block, 100_000), repeat(end, 100_000)),
		limitBranchTable:   withCode(i32(0), ops(opBrTable), vec(copies(leb(0), over(limitBranchTable))), leb(0)),
	} {
		wantRefusal(t, code, "limit on "+l.what)
	}
}

func TestAGuestCannotNameWhatIsAppended(t *testing.T) {
	export := func(name string, kind Kind, index byte) []byte {
		return sketch{funcs: run(), exports: list(cat(str(name), ops(byte(kind), index)))}.bytes()
	}
	wantRefusals(t, []refusalCase{
		{"set the fuel", withCode(i32(1), ops(opGlobalSet, 0)), "global 0 does not exist"},
		{"read the fuel", withCode(ops(opGlobalGet, 0, opDrop)), "global 0 does not exist"},
		{"fuel in a constant", sketch{globals: list(ops(typeI32, 0, opGlobalGet, 1, opEnd))}.bytes(), "global 1 does not exist"},
		{"export the fuel", export("x", Global, 0), "global 0 does not exist"},
		{"call a helper", withCode(ops(opCall, 1)), "function 1 does not exist"},
		{"export a helper", export("x", Func, 1), "function 1 does not exist"},
		{"start at a helper", sketch{funcs: run(), start: leb(1)}.bytes(), "function 1 does not exist"},
		{"helper in a table", sketch{funcs: run(), elements: list(ops(1, 0, 1, 1))}.bytes(), "function 1 does not exist"},
		{"read the references", withCode(ops(opRefFunc, 0, opDrop), i32(0), ops(opTableGet, 0, opDrop)), "table 0 does not exist"},
		{"fill the references", sketch{funcs: run(ops(opRefFunc, 0, opDrop)), elements: list(ops(0, opI32Const, 0, opEnd, 1, 0))}.bytes(), "table 0 does not exist"},
		{"type of a block", withCode(ops(opBlock, 1, opEnd)), "type 1 does not exist"},
		{"type of a function", sketch{funcs: []sketchFunc{{typeIndex: 1}}}.bytes(), "type 1 does not exist"},
		{"type of an import", sketch{imports: list(ops(0, 0, 0, 1))}.bytes(), "type 1 does not exist"},
		{"type of a call", sketch{tables: oneTable, funcs: run(i32(0), ops(opCallIndirect, 1, 0))}.bytes(), "type 1 does not exist"},
		{"local", withCode(ops(opLocalGet, 0)), "local 0 does not exist"},
		{"label", withCode(ops(opBr, 1)), "label 1 does not exist"},
		{"fill without a memory", withCode(ops(opBulk, bulkMemoryFill, 0)), "memory 0 does not exist"},
		{"reference to the start", sketch{funcs: append(run(ops(opRefFunc, 1, opDrop)), run()...), start: leb(1)}.bytes(), "not declared"},
		{"import the tick", sketch{imports: list(cat(str(TickModule), str(TickName), ops(0, 0)))}.bytes(), "reserved"},
		{"export a host name", export(ExportStart, Func, 0), "reserved"},
	})
}
