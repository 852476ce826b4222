package rewrite

// Each check charges for the longest path that can lead to it from the checks
// before it. The check on entry charges for the whole function once, which pays
// for whatever follows the last check.

const (
	// maxUnchecked is the longest path between two checks in a function.
	maxUnchecked = 256
	// maxUnwind is the longest path from a call to a return without a check.
	// It is shorter because a deep stack runs one such path for each frame.
	maxUnwind = 64
	// maxLeadIn is how much of the path into a loop each turn may be charged for.
	maxLeadIn = 16
	// localsPerFuel prices a branch, at which the engine may move every local.
	localsPerFuel = 16
	// engineCallCost is the fuel for an instruction that leaves native code.
	engineCallCost = 200
)

// A path is the worst way to reach a point in a function, in fuel.
type path struct {
	sinceCheck int
	sinceCall  int // 0 unless a call came after the last check
}

func (p *path) merge(other path) {
	p.sinceCheck = max(p.sinceCheck, other.sinceCheck)
	p.sinceCall = max(p.sinceCall, other.sinceCall)
}

// count adds the instruction that is about to be written to the path.
func (c *coder) count(cost int) {
	if c.path.sinceCheck >= maxUnchecked {
		c.check()
	}
	c.cost += cost
	c.path.sinceCheck += cost
	if c.path.sinceCall > 0 {
		c.path.sinceCall += cost
	}
}

func (c *coder) check() {
	c.charge()
	c.out = c.appendRefuelIfEmpty(c.out)
	c.shape.split()
	c.shape.calls++
	c.path = path{}
}

// charge pays for the path so far. A check must follow at once.
func (c *coder) charge() {
	c.out = c.appendSubtractFuel(appendConst(c.appendGetFuel(c.out), c.path.sinceCheck))
	c.path.sinceCheck = 0
}

// checkBlank writes a check whose cost is filled in later.
func (c *coder) checkBlank() (cost blank) {
	c.out, cost = appendBlank(append(c.appendGetFuel(c.out), opI32Const))
	c.out = c.appendRefuelIfEmpty(c.appendSubtractFuel(c.out))
	c.shape.split()
	c.shape.calls++
	c.path = path{}
	return cost
}

func (c *coder) checkBeforeReturn() {
	if c.path.sinceCall > maxUnwind {
		c.check()
	}
}

func (c *coder) callHelper(helper int) {
	c.out = c.appendCallHelper(c.out, helper)
	c.shape.calls++
}

func (c *coder) taint() {
	c.out = appendIndex(append(c.out, opI32Const, 1, opGlobalSet), c.taintedIndex())
}

func (m *module) appendGetFuel(out []byte) []byte {
	return appendIndex(append(out, opGlobalGet), m.fuelIndex())
}

func (m *module) appendSubtractFuel(out []byte) []byte {
	return appendIndex(append(out, opI32Sub, opGlobalSet), m.fuelIndex())
}

// appendRefuelIfEmpty puts the call in the else arm. wazero lays out the first
// arm first, so the usual path falls through, and decides which values stay in
// registers afterwards.
func (m *module) appendRefuelIfEmpty(out []byte) []byte {
	out = append(m.appendGetFuel(out), opI32Const, 0, opI32GeS, opIf, typeEmpty, opElse)
	return append(m.appendCallHelper(out, helperRefuel), opEnd)
}

func (m *module) appendCallHelper(out []byte, helper int) []byte {
	return appendIndex(append(out, opCall), m.helperIndex(helper))
}
