package rewrite

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero/api"
)

var (
	memoryFill = ops(opBulk, bulkMemoryFill, 0)
	memoryCopy = ops(opBulk, bulkMemoryCopy, 0, 0)
)

// jump is a goto through a dispatcher on local 0.
func jump(to int, label byte) []byte { return cat(i32(to), ops(opLocalSet, 0, opBr, label)) }

func TestEndlessWorkReachesTheTick(t *testing.T) {
	forever := func(code ...[]byte) []sketchFunc {
		return []sketchFunc{{locals: 1, code: cat(loop, cat(code...), ops(opBr, 0), end)}}
	}
	dispatch := cat(block, block, get(0), ops(opBrTable, 2, 0, 1, 2))
	// Each function calls the next twice, which is 2⁶⁰ calls and no loop.
	var tree []sketchFunc
	for i := range byte(60) {
		tree = append(tree, run(ops(opCall, i+1, opCall, i+1))...)
	}
	for name, funcs := range map[string][]sketchFunc{
		"empty loop":               forever(),
		"loop by br_if":            run(loop, i32(1), ops(opBrIf, 0), end),
		"loop by br_table":         run(loop, i32(0), ops(opBrTable, 0, 0), end),
		"recursion":                append(tree, run()...),
		"dispatch backwards":       forever(dispatch, end, jump(1, 1), end, jump(0, 0)),
		"dispatch to the same":     forever(dispatch, end, jump(0, 1), end),
		"dispatch to itself":       forever(dispatch, end, jump(7, 1), end),
		"dispatch by br_if":        forever(dispatch, end, i32(1), ops(opBrIf, 1), end),
		"dispatch to a closed one": forever(dispatch, end, block, jump(0, 2), end, ops(opReturn), end),
	} {
		t.Run(name, func(t *testing.T) {
			stop, ticks := errors.New("stop"), 0
			guest := instantiate(t, sketch{funcs: funcs}, func() {
				if ticks++; ticks == 3 {
					panic(stop)
				}
			})
			if _, err := guest.ExportedFunction("run").Call(t.Context()); !errors.Is(err, stop) {
				t.Errorf("got %v, want the tick's panic", err)
			}
		})
	}
}

// longestGap runs a guest and returns the most increments between two ticks.
func longestGap(t *testing.T, s sketch, fuel uint64) (gap uint64) {
	var guest api.Module
	var last uint64
	note := func() uint64 {
		now := savedGlobals(guest)[0].Get()
		gap, last = max(gap, now-last), now
		return fuel
	}
	guest, err := newRuntimeWithFuel(t, note).Instantiate(t.Context(), mustRewrite(t, s.bytes()))
	noError(t, err)
	fuelOf(guest).Set(fuel)
	call(t, guest, "run")
	if note(); last < 1000 {
		t.Fatalf("the guest did only %d increments", last)
	}
	return gap
}

func TestNoPathRunsLongBetweenChecks(t *testing.T) {
	some := repeat(increment, 50)
	times := func(n int, code ...[]byte) []byte {
		return cat(loop, cat(code...), get(0), i32(1), ops(opI32Add, opLocalTee, 0), i32(n), ops(opI32LtU, opBrIf, 0), end)
	}
	// descend recurses 1,000 deep, and then runs the code in each frame.
	descend := func(code ...[]byte) []byte {
		return cat(ops(opGlobalGet, 1), i32(1), ops(opI32Add, opGlobalSet, 1, opGlobalGet, 1), i32(1000), ops(opI32LtU),
			when, ops(opCall, 0), end, cat(code...))
	}
	for name, code := range map[string][]byte{
		"straight code":           repeat(increment, 5000),
		"branches round checks":   repeat(cat(some, block, i32(1), ops(opBrIf, 0), some, some, end), 30),
		"ifs round checks":        repeat(cat(some, i32(0), when, some, some, end), 30),
		"elses":                   repeat(cat(some, i32(0), when, some, some, ops(opElse), increment, end), 30),
		"br_tables round checks":  repeat(cat(some, block, block, i32(1), ops(opBrTable, 1, 0, 1), end, some, some, end), 30),
		"a long loop":             times(100, repeat(some, 10)),
		"code between loops":      times(100, some, loop, end, some, loop, end),
		"unwinding":               descend(repeat(increment, 20)),
		"unwinding by return":     descend(repeat(increment, 20), ops(opReturn)),
		"unwinding by branch out": descend(repeat(increment, 20), i32(1), ops(opBrIf, 0)),
	} {
		t.Run(name, func(t *testing.T) {
			s := sketch{globals: copies(oneCounter[0], 2), funcs: []sketchFunc{{locals: 1, code: code}}}
			for _, fuel := range []uint64{0, 2000} {
				// An increment is four instructions.
				if gap := 4 * longestGap(t, s, fuel); gap > fuel+2*maxUnchecked {
					t.Errorf("%d instructions ran on %d fuel", gap, fuel)
				}
			}
		})
	}
}

func TestJumpsThroughADispatcherKeepTheirMeaning(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const cases = 6
	s := sketch{types: list(signature(1, 1))}
	for i := range 200 {
		// Local 0 picks the case, local 1 records the cases run, local 2 counts them.
		code := cat(block, loop, repeat(block, cases), get(0), ops(opBrTable, cases))
		for range cases + 1 {
			code = append(code, byte(random.IntN(cases)))
		}
		for c := range cases {
			toLoop := byte(cases - 1 - c)
			code = cat(code, end, get(1), get(1), ops(opI32Add), i32(c+1), ops(opI32Add, opLocalSet, 1),
				get(2), i32(1), ops(opI32Add, opLocalTee, 2), i32(12), ops(opI32GtU, opBrIf, toLoop+1))
			to := i32(random.IntN(cases + 3))
			code = cat(code, list(
				nil,
				cat(to, ops(opLocalSet, 0, opBr, toLoop)),
				cat(block, to, ops(opLocalSet, 0, opBr, toLoop+1), end),
				cat(to, ops(opLocalSet, 3, opBr, toLoop)),
				cat(get(2), ops(opLocalSet, 0, opBr, toLoop)),
				cat(block, get(2), ops(opBrIf, 0), to, ops(opLocalSet, 0), end, ops(opBr, toLoop)),
			)[random.IntN(6)])
		}
		s.funcs = append(s.funcs, sketchFunc{1, 3, cat(code, end, end, get(1))})
		s.exports = append(s.exports, cat(str(string(rune('a'+i))), ops(byte(Func)), leb(i)))
	}
	metered := instantiate(t, s, func() {})
	plain, err := newRuntime(t, func() {}).Instantiate(t.Context(), s.bytes())
	noError(t, err)
	for name := range plain.ExportedFunctionDefinitions() {
		for first := range uint64(cases) {
			if got, want := call(t, metered, name, first), call(t, plain, name, first); uint32(got[0]) != uint32(want[0]) {
				t.Fatalf("%s(%d) = %v, want %v", name, first, got, want)
			}
		}
	}
}

func TestBigFillsAndCopiesTickAndKeepTheirMeaning(t *testing.T) {
	const size = 16 << 20
	original := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(original)
	for name, operation := range map[string][]byte{"fill": memoryFill, "copy": memoryCopy} {
		ticks := 0
		guest := instantiate(t, sketch{
			types: list(signature(3, 0)), memories: list(cat(ops(0), leb(size>>16))),
			funcs: []sketchFunc{{typeIndex: 1, code: cat(get(0), get(1), get(2), operation)}},
		}, func() { ticks++ })
		memory, _ := guest.ExportedMemory(ExportMemory).Read(0, size)
		for _, c := range [][3]uint64{
			{0, 1, size - 1}, {1, 0, size - 1}, {5, 5, 3 << 20}, {3 << 20, 7, 9<<20 + 3}, {7, 3 << 20, 9<<20 + 3},
			{1, 0, chunkBytes}, {1, 0, chunkBytes + 1}, {size, size, 0},
			{1, 0, size}, {0, 1, size}, {1<<32 - 1, 0, 2 << 20}, {0, 1<<32 - 1, 2 << 20}, {2, 2, 1<<32 - 1},
		} {
			to, from, n := c[0], c[1], c[2]
			want := slices.Clone(original)
			traps := to+n > size || name == "copy" && from+n > size
			switch {
			case traps:
			case name == "copy":
				copy(want[to:to+n], want[from:])
			default:
				copy(want[to:], repeat(ops(byte(from)), int(n)))
			}
			copy(memory, original)
			ticks = 0
			_, err := guest.ExportedFunction("run").Call(t.Context(), to, from, n)
			if (err != nil) != traps || !bytes.Equal(memory, want) {
				t.Errorf("%s%v: error %v, memory as wanted: %t", name, c, err, bytes.Equal(memory, want))
			}
			if !traps && uint64(ticks) < n/(5<<20) {
				t.Errorf("%s%v ticked %d times", name, c, ticks)
			}
		}
	}
}

func TestBulkOperationsAreChargedByLength(t *testing.T) {
	const n = 40_000
	null := ops(opRefNull, typeFuncref)
	for name, code := range map[string][]byte{
		"memory.fill": cat(i32(0), i32(0), i32(n), memoryFill),
		"memory.copy": cat(i32(0), i32(0), i32(n), memoryCopy),
		"memory.init": cat(i32(0), i32(0), i32(n), ops(opBulk, bulkMemoryInit, 0, 0)),
		"table.init":  cat(i32(0), i32(0), i32(n), ops(opBulk, bulkTableInit, 0, 0)),
		"table.copy":  cat(i32(0), i32(0), i32(n), ops(opBulk, bulkTableCopy, 0, 0)),
		"table.fill":  cat(i32(0), null, i32(n), ops(opBulk, bulkTableFill, 0)),
		"table.grow":  cat(null, i32(n), ops(opBulk, bulkTableGrow, 0, opDrop)),
	} {
		guest := instantiate(t, sketch{
			funcs: run(code), memories: onePage, tables: list(cat(ops(typeFuncref, 0), leb(n))),
			elements: list(cat(ops(1, 0), leb(n), make([]byte, n))), data: list(cat(ops(1), leb(n), make([]byte, n))),
		}, func() {})
		call(t, guest, "run")
		if spent := Quantum - fuelOf(guest).Get(); spent < n>>bytesPerFuelShift {
			t.Errorf("%s spent %d fuel", name, spent)
		}
	}
}
