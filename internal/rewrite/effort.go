package rewrite

import "math"

// wazero's compiler takes time and memory in proportion to several products,
// such as branches × branches and locals × branches, so a few kilobytes within
// every simple limit can occupy it for hours. Effort is an estimate of that
// work. The weights were fitted to the worst cases in effort_test.go, in units
// of roughly a nanosecond, and raised where memory is the greater danger.
const (
	// A function may take effortAllowance. A module may take that plus
	// effortPerByte for each byte of its code.
	effortAllowance = 10_000_000_000
	effortPerByte   = 5000

	effortPerFunction       = 20_000
	effortPerFunctionType   = 25  // for each function, each type in the module
	effortPerFunctionGlobal = 120 // likewise
	effortPerInstruction    = 1000
	effortPerCall           = 20_000
	effortPerCallGlobal     = 2000 // each mutable global is reloaded after each call
	effortPerCarried        = 500  // a value passed to a block or function, or held across a branch
	effortPerEdgeLocal      = 1000 // and more with many locals

	// Each branch costs the weight of all that dominates it.
	weightOfBranch = 30
	weightOfLoop   = 400
	weightOfAccess = 400
	// unreached is the weight in dead code, which is not compiled.
	unreached = math.MaxInt64 / 2
)

// A shape gathers what the effort of one function depends on.
type shape struct {
	effort       int64
	edges, calls int64
	weight       int64 // at least that of all that dominates this point
	height       int   // at least that of the operand stack
	sharedLocals int64 // those read in one block and set in another
}

// A localUse tells the locals that cost the compiler something at each branch
// from the thousands of temporaries in unoptimized code.
type localUse struct {
	setAfter int64 // the number of joins before its last set, plus one
	shared   bool
}

// split notes a place where control divides or joins.
func (s *shape) split() {
	s.edges++
	if s.weight < unreached {
		s.effort += s.weight + effortPerCarried*int64(max(s.height, 0))
		s.weight += weightOfBranch
	}
}

func (s *shape) carry(values int) { s.effort += effortPerCarried * int64(values) }

func (c *coder) useLocal(op byte, i int) {
	use := &c.localUses[i]
	switch {
	case op != opLocalGet:
		use.setAfter = c.joins + 1
	case use.setAfter != c.joins+1 && !use.shared:
		use.shared = true
		c.shape.sharedLocals++
	}
}

// stackEffect is how a plain instruction changes the operand stack's height.
var stackEffect = func() (effect [256]int8) {
	set := func(change int8, first, last byte) {
		for op := first; op <= last; op++ {
			effect[op] = change
		}
	}
	for _, op := range []byte{opLocalGet, opGlobalGet, opMemorySize, opI32Const, opI64Const, opF32Const, opF64Const, opRefNull} {
		effect[op] = 1
	}
	for _, op := range []byte{opDrop, opLocalSet, opGlobalSet} {
		effect[op] = -1
	}
	for _, op := range []byte{opSelect, opSelectTyped, opTableSet} {
		effect[op] = -2
	}
	set(-2, 0x36, opLastAccess) // stores
	set(-1, 0x46, 0x4f)         // i32 comparisons
	set(-1, 0x51, 0x66)         // other comparisons
	set(-1, 0x6a, 0x78)         // binary arithmetic: i32
	set(-1, 0x7c, 0x8a)         // i64
	set(-1, 0x92, 0x98)         // f32
	set(-1, 0xa0, 0xa6)         // f64
	return effect
}()

// baseEffort is what the module takes whatever its functions hold.
func (m *module) baseEffort() int64 {
	each := effortPerFunction + effortPerFunctionType*int64(len(m.types)) + effortPerFunctionGlobal*int64(len(m.globals))
	effort := each * int64(len(m.funcs))
	for _, t := range m.types {
		effort += 2 * effortPerCarried * int64(t.params+t.results)
	}
	return effort
}

// addEffort adds the function just read to the module's effort.
func (c *coder) addEffort(function int) {
	s := &c.shape
	effort := s.effort +
		effortPerInstruction*int64(c.cost) +
		s.calls*(effortPerCall+effortPerCallGlobal*int64(c.mutableGlobals)) +
		s.edges*s.edges +
		s.edges*s.sharedLocals*(effortPerEdgeLocal+4*s.sharedLocals)
	if effort > effortAllowance {
		refuse("function %d is over the limit on compile effort: with %d branches, %d calls and %d locals it is estimated at %d, and the limit is %d; build the module with optimization, or split the function up",
			function, s.edges, s.calls, c.locals, effort, int64(effortAllowance))
	}
	c.effort += effort
	codeBytes := int64(len(c.sections[sectionCode].whole))
	limit{"compile effort for its size", effortAllowance + effortPerByte*codeBytes}.check64(c.effort)
}
