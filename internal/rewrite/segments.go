package rewrite

// appendConstant checks a constant expression and appends it, renumbered.
func (m *module) appendConstant(out []byte, r *reader) []byte {
	start := r.pos
	switch op := r.byte(); op {
	case opI32Const:
		r.signed(32)
	case opI64Const:
		r.signed(64)
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opGlobalGet:
		if m.globals[r.index("imported global", m.importedGlobals)].mutable {
			r.invalid("a constant reads a mutable global")
		}
	case opRefNull:
		r.referenceType()
	case opRefFunc:
		out = m.appendDeclared(append(out, op), r)
		start = r.pos
	case opSIMD:
		if r.byte() != simdConst {
			r.unknownOpcode(op)
		}
		r.bytes(16)
	default:
		r.unknownOpcode(op)
	}
	switch op := r.byte(); op {
	case opEnd:
	case opI32Const, opI64Const, opGlobalGet:
		unsupported(featureExtendedConst)
	default:
		r.unknownOpcode(op)
	}
	return append(out, r.since(start)...)
}

// appendDeclared renumbers a function index outside code, which lets code refer to it.
func (m *module) appendDeclared(out []byte, r *reader) []byte {
	i := r.index("function", len(m.funcs))
	m.declared[i] = true
	return appendIndex(out, m.shifted(i))
}

// The flags that begin an element segment.
const (
	elementInactive    = 1
	elementNamesTable  = 2 // of an active segment
	elementExpressions = 4
)

// elementSegmentList returns the guest's segments, with no count before them.
func (m *module) elementSegmentList() (out []byte) {
	elements := 0
	m.each(sectionElement, limitSegments, func(r *reader) {
		flags := r.index("element segment kind", 8)
		out = append(out, byte(flags))
		if flags&elementInactive == 0 {
			if flags&elementNamesTable != 0 {
				out = appendIndex(out, r.index("table", m.tables))
			} else if m.tables == 0 {
				r.invalid("table 0 does not exist")
			}
			out = m.appendConstant(out, r)
		}
		if flags&(elementInactive|elementNamesTable) != 0 {
			if flags&elementExpressions != 0 {
				out = append(out, r.referenceType())
			} else {
				out = append(out, r.byte())
			}
		}
		n := r.count()
		elements += n
		limitElements.check(elements)
		out = appendIndex(out, n)
		for range n {
			if flags&elementExpressions != 0 {
				out = m.appendConstant(out, r)
			} else {
				out = m.appendDeclared(out, r)
			}
		}
	})
	return out
}

// The kinds of data segment.
const (
	dataActive = iota
	dataPassive
	dataNamesMemory
	dataKinds
)

// checkData checks the data section, which is then copied as it is.
func (m *module) checkData() {
	var scratch []byte
	m.each(sectionData, limitSegments, func(r *reader) {
		kind := r.index("data segment kind", dataKinds)
		if kind == dataNamesMemory {
			r.index("memory", m.memories())
		}
		if kind != dataPassive {
			scratch = m.appendConstant(scratch[:0], r)
			if scratch[0] == opRefFunc {
				r.invalid("a data segment's offset is a function")
			}
		}
		r.part()
	})
}
