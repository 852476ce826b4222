package rewrite

// A frame is an open block, loop or if, or the function itself.
type frame struct {
	op              byte // opBlock, opLoop, opIf or opElse
	carries         int  // how many values a branch to it takes along
	params, results int
	reached         path // by the branches to it so far
	entry           path // of an if, for its else

	height              int   // of the operand stack beneath it
	weight, entryWeight int64 // as reached and entry, for the effort

	cost       blank       // of the check in a loop's header
	dispatcher *dispatcher // of a loop that is one
	caseOf     *dispatcher // of a block in a dispatcher's header
}

func (c *coder) blockType() (params, results int) {
	r := &c.in
	first := r.byte()
	if first == typeEmpty {
		return 0, 0
	}
	r.pos--
	if first&0xc0 == 0x40 {
		r.valueType()
		return 0, 1
	}
	i := r.signed(33)
	if i < 0 || i >= int64(len(c.types)) {
		r.invalid("type %d does not exist", i)
	}
	return c.types[i].params, c.types[i].results
}

// open handles block, loop and if.
func (c *coder) open(op byte, start int) {
	params, results := c.blockType()
	c.shape.carry(params + results)
	if op == opIf {
		c.shape.height--
	}
	f := frame{op: op, carries: results, results: results, weight: unreached, height: c.shape.height - params, params: params}
	switch op {
	case opBlock:
		if c.dispatcher != nil && start < c.dispatcher.headerEnd {
			f.caseOf = c.dispatcher
		}
		c.copy(start)
	case opIf:
		c.count(c.branchCost + params)
		c.shape.split()
		f.entry, f.entryWeight = c.path, c.shape.weight
		c.copy(start)
	case opLoop:
		c.count(c.branchCost + params)
		c.shape.weight += weightOfLoop
		c.joins++
		f.carries = params
		c.openLoop(&f, start)
	}
	c.frames = append(c.frames, f)
	limitNesting.check(len(c.frames) - 1)
}

func (c *coder) openLoop(f *frame, start int) {
	if f.carries+f.results == 0 {
		f.dispatcher = findDispatcher(c.in)
	}
	if f.dispatcher != nil {
		// It is checked on the branches back to it instead.
		c.dispatcher = f.dispatcher
		c.copy(start)
		return
	}
	if c.path.sinceCheck > maxLeadIn {
		c.charge()
	}
	f.reached = c.path
	c.copy(start)
	f.cost = c.checkBlank()
}

func (c *coder) beginElse() {
	f := &c.frames[len(c.frames)-1]
	if f.op != opIf {
		c.in.invalid("an else has no if")
	}
	c.count(c.branchCost + f.results)
	f.op = opElse
	f.reached.merge(c.path)
	c.path = f.entry
	f.weight = min(f.weight, c.shape.weight)
	c.shape.weight, c.shape.height = f.entryWeight, f.height+f.params
	c.joins++
	c.out = append(c.out, opElse)
}

func (c *coder) end() {
	f := &c.frames[len(c.frames)-1]
	c.count(c.branchCost - 1 + f.results)
	switch {
	case len(c.frames) == 1:
		c.checkBeforeReturn()
	case f.op == opLoop:
		if f.dispatcher == nil {
			f.cost.fill(c.out, f.reached.sinceCheck)
		}
	case f.op == opIf:
		c.path.merge(f.entry)
		f.weight = min(f.weight, f.entryWeight)
		fallthrough
	default:
		c.path.merge(f.reached)
		c.shape.weight = min(c.shape.weight, f.weight)
	}
	c.shape.height = f.height + f.results
	c.shape.split()
	c.joins++
	c.frames = c.frames[:len(c.frames)-1]
	c.out = append(c.out, opEnd)
}

// label reads a label, and returns the index of its frame.
func (c *coder) label() int {
	return len(c.frames) - 1 - c.in.index("label", len(c.frames))
}

// branchTo notes that the instruction about to be written may go to a frame.
func (c *coder) branchTo(target int) {
	f := &c.frames[target]
	c.shape.carry(f.carries)
	if target == 0 {
		c.checkBeforeReturn()
	}
	if f.dispatcher != nil && c.path != (path{}) {
		c.check()
	}
	f.reached.merge(c.path)
	f.weight = min(f.weight, c.shape.weight)
}

// leave notes that control does not go on to the next instruction.
func (c *coder) leave() { c.path, c.shape.weight = path{}, unreached }

// branch handles br and br_if.
func (c *coder) branch(op byte) {
	target := c.label()
	if op == opBr {
		target = c.thread(target)
	} else {
		c.shape.height--
	}
	c.shape.split()
	c.count(c.branchCost + c.frames[target].carries)
	c.branchTo(target)
	c.out = appendIndex(append(c.out, op), len(c.frames)-1-target)
	if op == opBr {
		c.leave()
	}
}

func (c *coder) branchTable(start int) {
	n := c.in.countUpTo(limitBranchTable)
	weight := c.shape.weight
	for i := range n + 1 {
		target := c.label()
		if i == 0 {
			c.count(c.branchCost + c.frames[target].carries)
		}
		c.shape.weight = weight // the targets do not dominate one another
		c.shape.split()
		c.branchTo(target)
	}
	c.copy(start)
	c.leave()
}
