package rewrite

// A dispatcher is how Go's compiler spells goto:
//
//	loop  block … block  local.get $next  br_table …  end  case  end  case …  end
//
// A jump sets $next to a constant and branches to the loop. Were the loop
// metered as one, every jump would pay for a check. But the br_table's choice
// is known from the constant, so a jump to a later case is sent straight there,
// and only jumps backwards are left to check. That holds for any module of this
// shape, whoever built it.
type dispatcher struct {
	local     int
	cases     int      // the blocks in the header
	labels    []uint32 // of the br_table, the default last
	headerEnd int
}

// findDispatcher looks at the start of a loop's body. The caller checks the
// indices when it comes to them.
func findDispatcher(r reader) *dispatcher {
	next := func(code string) bool {
		if r.left() < len(code) || string(r.code[r.pos:r.pos+len(code)]) != code {
			return false
		}
		r.pos += len(code)
		return true
	}
	cases := 0
	for next(string(rune(opBlock)) + string(rune(typeEmpty))) {
		cases++
	}
	if cases == 0 || !next(string(rune(opLocalGet))) {
		return nil
	}
	local := r.u32()
	if !next(string(rune(opBrTable))) {
		return nil
	}
	labels := make([]uint32, r.countUpTo(limitBranchTable)+1)
	for i := range labels {
		labels[i] = r.u32()
	}
	return &dispatcher{int(local), cases, labels, r.pos}
}

// thread returns the frame where a br to target is known to end up.
func (c *coder) thread(target int) int {
	d := c.frames[target].dispatcher
	if d == nil || c.recent != [2]byte{opI32Const, opLocalSet} || c.lastLocal != d.local {
		return target
	}
	label := d.labels[min(c.lastConst, uint32(len(d.labels)-1))]
	if label >= uint32(d.cases) {
		return target
	}
	if block := target + d.cases - int(label); block < len(c.frames) && c.frames[block].caseOf == d {
		return block
	}
	return target
}
