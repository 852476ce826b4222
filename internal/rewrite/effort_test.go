package rewrite

import (
	"slices"
	"testing"
)

// Each of these is small and within the simple limits, and at the size n it
// takes wazero's compiler many seconds or gigabytes.
func TestCodeThatIsSlowToCompileIsRefused(t *testing.T) {
	get := ops(opGlobalGet, 0)
	put := ops(opGlobalSet, 0)
	branch := cat(get, when, increment, end)
	function := func(locals int, code ...[]byte) sketch {
		return sketch{
			types: list(signature(0, 256)), memories: onePage, globals: oneCounter,
			funcs: []sketchFunc{{locals: locals, code: cat(code...)}},
		}
	}
	readAll := func(locals int) (code []byte) {
		for i := range locals {
			code = append(code, cat(ops(opLocalGet), leb(i), put)...)
		}
		return code
	}
	for name, c := range map[string]struct {
		n     int
		build func(n int) sketch
	}{
		"nested blocks":     {30_000, func(n int) sketch { return function(0, repeat(block, n), repeat(end, n)) }},
		"nested loops":      {10_000, func(n int) sketch { return function(0, repeat(loop, n), repeat(cat(get, ops(opBrIf, 0), end), n)) }},
		"branches":          {30_000, func(n int) sketch { return function(0, repeat(branch, n)) }},
		"locals × branches": {2000, func(n int) sketch { return function(n, repeat(branch, n), readAll(n)) }},
		"stack × branches":  {6000, func(n int) sketch { return function(0, repeat(get, n), repeat(branch, n), repeat(put, n)) }},
		"loads × checks":    {200_000, func(n int) sketch { return function(0, repeat(cat(get, ops(opFirstAccess, 2, 0), put), n)) }},
		"br_table × arity": {90_000, func(n int) sketch {
			return function(0, ops(opBlock, 1), repeat(get, 257), ops(opBrTable), leb(n), make([]byte, n+1), end, repeat(put, 256))
		}},
		"globals × calls": {5000, func(n int) sketch {
			return sketch{globals: copies(oneCounter[0], n), funcs: run(repeat(ops(opCall, 0), n))}
		}},
		"types × functions": {9000, func(n int) sketch {
			return sketch{types: copies(signature(1, 1), n), funcs: slices.Repeat(run(), 20*n)}
		}},
		"many slow functions": {3000, func(n int) sketch {
			s := function(0, repeat(branch, n))
			s.funcs = slices.Repeat(s.funcs, n/30)
			return s
		}},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, c.build(c.n).bytes(), "compile effort")
			mustRewrite(t, c.build(c.n/10).bytes())
		})
	}
}

func TestTemporariesOfUnoptimizedCodeAreNoReasonToRefuse(t *testing.T) {
	const locals = 3000
	var code []byte
	for i := range locals {
		code = append(code, cat(i32(1), ops(opLocalSet), leb(i), ops(opLocalGet), leb(i), when, end)...)
	}
	mustRewrite(t, sketch{funcs: []sketchFunc{{locals: locals, code: code}}}.bytes())
}
