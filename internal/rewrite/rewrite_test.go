package rewrite

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func stamp(t *testing.T, code []byte, name string, payload []byte) []byte {
	t.Helper()
	out, err := AppendCustom(code, name, payload)
	noError(t, err)
	return out
}

func TestInspectDescribesAModule(t *testing.T) {
	code := sketch{
		types: list(signature(2, 1)), imports: list(cat(str("env"), str("add"), ops(0, 1))), funcs: run(),
		memories: list(ops(0, 3)), tables: list(ops(typeFuncref, 1, 2, 5), ops(typeFuncref, 0, 7)),
		exports: list(cat(str("memory"), ops(byte(Memory), 0))),
	}.bytes()
	code = stamp(t, stamp(t, code, "wasmhost:manifest", []byte("old")), "other", nil)
	got, err := Inspect(stamp(t, code, "wasmhost:manifest", []byte("new")))
	noError(t, err)
	want := &Info{
		Imports:   []Import{{"env", "add", Func, "(i32,i32)->(i32)"}},
		Exports:   []Export{{"run", Func, "()->()"}, {"memory", Memory, ""}},
		HasMemory: true, MinPages: 3, TableEntries: 5 + 7 + tableGrowth,
		Custom: map[string][]byte{"wasmhost:manifest": []byte("new")},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	wantRefusal(t, appendSection(code, sectionCustom, str("wasmhost:manifest")), "two sections")
}

func TestRedirectRenamesImportedFunctions(t *testing.T) {
	code := sketch{types: list(signature(0, 1)), imports: list(cat(str("a"), str("b"), ops(0, 1))), funcs: run(ops(opCall, 0, opDrop))}
	out, err := Rewrite(code.bytes(), Options{Redirect: func(module, name string) (string, string) {
		if module+name != "ab" {
			t.Errorf("asked about %s.%s", module, name)
		}
		return TickModule, TickName
	}})
	noError(t, err)
	calls := 0
	guest, err := newRuntime(t, func() { calls++ }).Instantiate(t.Context(), out)
	noError(t, err)
	if call(t, guest, "run"); calls != 1 {
		t.Errorf("the new import was called %d times", calls)
	}
}

func TestTheStartFunctionWaitsForTheHost(t *testing.T) {
	guest := instantiate(t, sketch{globals: oneCounter, funcs: run(increment), start: leb(0)}, func() {})
	counter := savedGlobals(guest)[0]
	before := counter.Get()
	if call(t, guest, ExportStart); before != 0 || counter.Get() != 1 {
		t.Errorf("it had run %d times before the call, and %d after", before, counter.Get())
	}
}

func TestTablesCannotGrowPastTheirCap(t *testing.T) {
	grow := cat(ops(opRefNull, typeFuncref), get(0), ops(opBulk, bulkTableGrow, 0))
	guest := instantiate(t, sketch{types: list(signature(1, 1)), tables: oneTable, funcs: []sketchFunc{{typeIndex: 1, code: grow}}}, func() {})
	for _, c := range [][2]int32{{1 << 27, -1}, {-1, -1}, {tableGrowth, 1}, {1, -1}} {
		if got := int32(call(t, guest, "run", uint64(uint32(c[0])))[0]); got != c[1] {
			t.Errorf("table.grow %d = %d, want %d", c[0], got, c[1])
		}
	}
	info, err := Inspect(sketch{tables: copies(oneTable[0], 100)}.bytes())
	noError(t, err)
	if int64(info.TableEntries) > limitEntries.max {
		t.Errorf("100 tables may hold %d entries", info.TableEntries)
	}
}

func TestWhatASnapshotCannotUndoTaints(t *testing.T) {
	null, vector := ops(opRefNull, typeFuncref), cat(ops(opSIMD, simdConst), make([]byte, 16))
	zeros := repeat(i32(0), 3)
	for name, code := range map[string][]byte{
		"":           cat(increment, zeros, memoryFill, zeros, ops(opBulk, bulkMemoryInit, 0, 0), i32(0), ops(opTableGet, 0, opDrop)),
		"table.set":  cat(i32(0), null, ops(opTableSet, 0)),
		"table.grow": cat(null, i32(1), ops(opBulk, bulkTableGrow, 0, opDrop)),
		"table.fill": cat(i32(0), null, i32(1), ops(opBulk, bulkTableFill, 0)),
		"table.copy": cat(zeros, ops(opBulk, bulkTableCopy, 0, 0)),
		"table.init": cat(zeros, ops(opBulk, bulkTableInit, 0, 0)),
		"elem.drop":  ops(opBulk, bulkElemDrop, 0),
		"data.drop":  ops(opBulk, bulkDataDrop, 0),
		"v128":       cat(vector, ops(opGlobalSet, 1)),
		"reference":  cat(null, ops(opGlobalSet, 2)),
	} {
		guest := instantiate(t, sketch{
			funcs: run(code), memories: onePage, tables: oneTable, elements: list(ops(1, 0, 0)), data: list(ops(1, 0)),
			globals: list(oneCounter[0], cat(ops(typeV128, 1), vector, end), cat(ops(typeFuncref, 1), null, end),
				cat(ops(typeI32, 0), i32(0), end), cat(ops(typeF64, 1, opF64Const), make([]byte, 8), end)),
		}, func() {})
		call(t, guest, "run")
		if tainted := guest.ExportedGlobal(ExportTainted).Get() == 1; tainted != (name != "") {
			t.Errorf("%q: tainted is %t", name, tainted)
		}
		if n := len(savedGlobals(guest)); n != 3 {
			t.Errorf("%d globals are exported, want the i32, the f64 and the fuel", n)
		}
	}
}

func TestTrapsShowTheGuestsOwnNamesAsText(t *testing.T) {
	code := sketch{funcs: append(run(ops(opCall, 1)), run(ops(opUnreachable))...)}.bytes()
	names := vec(list(cat(leb(0), str("outer"+strings.Repeat("x", 9000))), cat(leb(1), str("inner\x1b[2J"))))
	guest, err := newRuntime(t, func() {}).Instantiate(t.Context(), mustRewrite(t, stamp(t, code, "name", appendSection(nil, functionNames, names))))
	noError(t, err)
	_, err = guest.ExportedFunction("run").Call(t.Context())
	if err == nil || !strings.Contains(err.Error(), "inner?[2J()\n\t.outerx") || len(err.Error()) > 1000 {
		t.Errorf("got %q", err)
	}
}

func TestOtherCustomSectionsAndDamagedNamesAreDropped(t *testing.T) {
	code := withCode()
	stamped := stamp(t, stamp(t, code, ".debug_info", []byte("junk")), "name", appendSection(nil, functionNames, leb(1<<31-1)))
	if !bytes.Equal(mustRewrite(t, stamped), mustRewrite(t, code)) {
		t.Error("a custom section changed the output")
	}
}

func TestPaddingInAnOpcodeDoesNotRunAsCode(t *testing.T) {
	// Read by its first byte alone, this v128.const is another instruction.
	padded := cat(ops(opSIMD, simdConst|0x80, 0), make([]byte, 16), ops(opDrop))
	call(t, instantiate(t, sketch{funcs: run(padded)}, func() {}), "run")
}

func FuzzRewrite(f *testing.F) {
	seeds, err := filepath.Glob(filepath.Join(specFolder(f), "v2", "testdata", "*.1.wasm"))
	noError(f, err)
	for _, seed := range seeds {
		code, err := os.ReadFile(seed)
		noError(f, err)
		if len(code) < 2000 {
			f.Add(code)
		}
	}
	runtime := newRuntime(f, func() {})
	f.Fuzz(func(t *testing.T, code []byte) {
		out, err := Rewrite(code, Options{})
		if err != nil {
			return
		}
		_, err = Inspect(code)
		noError(t, err)
		compile := func(code []byte) error {
			compiled, err := runtime.CompileModule(t.Context(), code)
			if err != nil {
				return err
			}
			return compiled.Close(t.Context())
		}
		// Custom sections are dropped unread, so wazero must not read them either.
		original := []byte(header)
		for s := range sections(code) {
			if s.id != sectionCustom {
				original = append(original, s.whole...)
			}
		}
		if before, after := compile(original), compile(out); (before == nil) != (after == nil) && !mayPadAnOpcode(original) {
			t.Errorf("the original gives %v, and the rewrite %v", before, after)
		}
	})
}

// mayPadAnOpcode finds what wazero misreads, so that it is no judge of the original.
func mayPadAnOpcode(code []byte) bool {
	for i, prefix := range code {
		if rest := code[i+1:]; prefix == opSIMD {
			if last := slices.IndexFunc(rest, func(b byte) bool { return b < 0x80 }); last > 0 && rest[last] == 0 {
				return true
			}
		}
	}
	return false
}

func TestTakingAFunctionsReferenceAllocatesNothing(t *testing.T) {
	const times = 10_000
	guest := instantiate(t, sketch{globals: oneCounter, funcs: run(
		ops(opI32Const, 0, opGlobalSet, 0),
		loop, ops(opRefFunc, 0, opRefIsNull), when, ops(opUnreachable), end,
		increment, ops(opGlobalGet, 0), i32(times), ops(opI32LtU, opBrIf, 0), end,
	)}, func() {})
	// wazero would keep each of them for as long as the instance lives.
	if allocations := testing.AllocsPerRun(1, func() { call(t, guest, "run") }); allocations > times/10 {
		t.Errorf("%d references took %v allocations", times, allocations)
	}
}
