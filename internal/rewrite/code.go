package rewrite

// A coder checks and meters function bodies, in one pass.
type coder struct {
	*module
	out       []byte
	allLocals int64
	effort    int64

	// Of the current function:
	in         reader
	locals     int
	localUses  []localUse
	joins      int64
	frames     []frame
	path       path
	cost       int // of all its instructions so far
	branchCost int
	shape      shape
	dispatcher *dispatcher // the last one found
	recent     [2]byte     // the last two opcodes, the older first
	lastConst  uint32      // of the last i32.const
	lastLocal  int         // of the last local.set
}

// smallBulkBytes is the longest constant fill or copy that is left in line.
const smallBulkBytes = 512

func (c *coder) function(index int, body reader) {
	t := c.types[c.funcs[index]]
	limitFunctionBytes.check(body.left())
	c.in, c.shape, c.dispatcher, c.recent = body, shape{}, nil, [2]byte{}
	var size blank
	c.out, size = appendBlank(c.out)
	c.declareLocals(t.params)
	c.cost, c.branchCost = 1+c.locals, 1+c.locals/localsPerFuel
	entry := c.checkBlank()

	c.frames = append(c.frames[:0], frame{op: opBlock, carries: t.results, results: t.results})
	for len(c.frames) > 0 {
		op := c.in.byte()
		c.instruction(op, c.in.pos-1)
		c.recent = [2]byte{c.recent[1], op}
	}
	c.in.finish()
	c.addEffort(index)
	entry.fill(c.out, min(c.cost, Quantum))
	size.fillLength(c.out)
}

func (c *coder) declareLocals(params int) {
	start := c.in.pos
	locals := int64(params)
	for range c.in.count() {
		locals += int64(c.in.u32())
		c.in.valueType()
	}
	limitLocals.check64(locals)
	c.allLocals += locals
	limitAllLocals.check64(c.allLocals)
	c.locals = int(locals)
	c.localUses = append(c.localUses[:0], make([]localUse, locals)...)
	c.copy(start)
}

// copy writes what has been read from start on.
func (c *coder) copy(start int) { c.out = append(c.out, c.in.since(start)...) }

func (c *coder) instruction(op byte, start int) {
	switch op {
	case opBlock, opLoop, opIf:
		c.open(op, start)
	case opElse:
		c.beginElse()
	case opEnd:
		c.end()
	case opBr, opBrIf:
		c.branch(op)
	case opBrTable:
		c.branchTable(start)
	case opReturn, opUnreachable:
		if op == opReturn {
			c.count(1 + c.frames[0].results)
			c.checkBeforeReturn()
		}
		c.copy(start)
		c.leave()
	case opCall:
		i := c.in.index("function", len(c.funcs))
		c.countCall(c.funcs[i])
		c.out = appendIndex(append(c.out, op), c.shifted(i))
	case opCallIndirect:
		c.countCall(c.in.index("type", len(c.types)))
		c.in.index("table", c.tables)
		c.shape.height--
		c.copy(start)
	case opRefFunc:
		// Exporting the start function would otherwise declare it.
		i := c.in.index("function", len(c.funcs))
		if !c.declared[i] {
			c.in.invalid("ref.func names function %d, which is not declared", i)
		}
		c.count(2)
		c.shape.height++
		c.shape.weight += weightOfAccess
		c.out = c.appendReference(c.out, i)
	case opBulk:
		c.bulk()
	case opSIMD:
		c.simd()
	default:
		c.count(c.plain(op))
		c.shape.height += int(stackEffect[op])
		c.copy(start)
	}
}

func (c *coder) countCall(typeIndex int) {
	t := &c.types[typeIndex]
	c.count(1 + t.params + t.results)
	c.path.sinceCall = 1
	c.shape.calls++
	c.shape.carry(t.params + t.results)
	c.shape.height += t.results - t.params
}

// plain reads the rest of an instruction that is copied as it is, and returns its cost.
func (c *coder) plain(op byte) int {
	r := &c.in
	switch op {
	case opNop, opDrop, opSelect, opRefIsNull:
	case opLocalGet, opLocalSet, opLocalTee:
		c.lastLocal = r.index("local", c.locals)
		c.useLocal(op, c.lastLocal)
	case opGlobalGet:
		r.index("global", len(c.globals))
	case opGlobalSet:
		if !c.restorable(r.index("global", len(c.globals))) {
			c.taint()
		}
	case opI32Const:
		c.lastConst = uint32(r.signed(32))
	case opI64Const:
		r.signed(64)
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opSelectTyped:
		if r.byte() != 1 {
			r.invalid("a select must have one type")
		}
		r.valueType()
	case opRefNull:
		r.referenceType()
	case opTableGet:
		r.index("table", c.tables)
	case opTableSet:
		r.index("table", c.tables)
		c.taint()
	case opMemorySize:
		c.memoryIndex()
	case opMemoryGrow:
		c.memoryIndex()
		return engineCallCost
	default:
		if op >= opFirstAccess && op <= opLastAccess {
			c.memoryAccess()
		} else if op < opFirstNumeric || op > opLastNumeric {
			r.unknownOpcode(op)
		}
	}
	return 1
}

func (c *coder) memoryIndex() {
	if c.in.byte() != 0 {
		unsupported(featureMultiMemory)
	}
	if !c.HasMemory {
		c.in.invalid("memory 0 does not exist")
	}
}

func (c *coder) memoryAccess() {
	const widest, namesMemory = 4, 0x40
	c.shape.weight += weightOfAccess
	if alignment := c.in.u32(); alignment&^7 == namesMemory {
		unsupported(featureMultiMemory)
	} else if alignment > widest {
		c.in.invalid("an alignment is too large")
	}
	c.in.u32()
}

// bulk and simd write their opcodes in the shortest form. wazero reads only the
// first byte of a SIMD opcode, and would run the padding as instructions that
// were never checked.

func (c *coder) bulk() {
	r := &c.in
	op := r.u32()
	start := r.pos
	cost := bulkCost
	switch op {
	case bulkMemoryCopy, bulkMemoryFill:
		c.shape.height -= 3
		helper := helperFill
		if op == bulkMemoryCopy {
			helper = helperCopy
			c.memoryIndex()
		}
		c.memoryIndex()
		if c.recent[1] != opI32Const || c.lastConst > smallBulkBytes {
			c.count(cost)
			c.callHelper(helper)
			return
		}
		c.shape.calls++
		cost += int(c.lastConst >> bytesPerFuelShift)
	case bulkMemoryInit:
		r.index("data segment", c.dataSegments)
		c.memoryIndex()
		c.callHelper(helperCharge)
	case bulkDataDrop:
		r.index("data segment", c.dataSegments)
		c.taint()
	case bulkElemDrop:
		r.index("element segment", c.elementSegments)
		c.taint()
	case bulkTableInit, bulkTableCopy, bulkTableGrow, bulkTableFill:
		switch op {
		case bulkTableInit:
			r.index("element segment", c.elementSegments)
		case bulkTableCopy:
			r.index("table", c.tables)
		case bulkTableGrow:
			cost = engineCallCost
		}
		r.index("table", c.tables)
		c.taint()
		c.callHelper(helperCharge)
	case bulkTableSize:
		c.shape.height++
		r.index("table", c.tables)
		cost = 1
	default:
		if op > bulkLastTruncation {
			r.invalid("opcode %#x %#x is unknown", opBulk, op)
		}
		cost = 1
	}
	c.count(cost)
	c.out = append(c.out, opBulk, byte(op))
	c.copy(start)
}

func (c *coder) simd() {
	r := &c.in
	op := r.u32()
	start := r.pos
	switch {
	case op > simdLast && op <= simdLastRelaxed:
		unsupported(featureRelaxedSIMD)
	case op > simdLast || simdGaps[op]:
		r.invalid("opcode %#x %#x is unknown", opSIMD, op)
	case op <= simdLastAccess, op == simdLoad32Zero, op == simdLoad64Zero:
		c.memoryAccess()
	case op == simdConst:
		c.shape.height++
		r.bytes(16)
	case op == simdShuffle:
		r.bytes(16)
	case op >= simdFirstLane && op <= simdLastLane:
		r.byte()
	case op >= simdFirstLaneAccess && op <= simdLastLaneAccess:
		c.memoryAccess()
		r.byte()
	}
	c.count(1)
	c.out = appendIndex(append(c.out, opSIMD), int(op))
	c.copy(start)
}
