package rewrite

import "fmt"

// A refusal travels as a panic from the byte that caused it to the exported
// function, which returns it. No caller in between can forget to stop.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) {
	panic(refusal(fmt.Sprintf(format, args...)))
}

func catchRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r
	default:
		panic(r)
	}
}

// Features beyond WebAssembly 2.0, as refusals name them.
const (
	featureThreads       = "threads (shared memory and atomics)"
	featureExceptions    = "exceptions"
	featureTailCalls     = "tail calls"
	featureGC            = "GC or typed function references"
	featureMemory64      = "memory64"
	featureMultiMemory   = "multi-memory"
	featureRelaxedSIMD   = "relaxed SIMD"
	featureExtendedConst = "extended constant expressions"
)

func unsupported(feature string) {
	refuse("the module uses %s, which wasmhost does not support; build it for WebAssembly 2.0, without that feature", feature)
}
