package rewrite

// wazero allocates each time that ref.func runs, and frees nothing while the
// instance lives. So code reads its references from a table instead, which is
// appended after the guest's own and filled once.
type references struct {
	slots     map[int]int // by function
	functions []byte      // the index in each slot, encoded
}

// appendReference appends code that does what ref.func does.
func (m *module) appendReference(out []byte, function int) []byte {
	r := &m.references
	slot, known := r.slots[function]
	if !known {
		if slot = len(r.slots); slot == 0 {
			r.slots = map[int]int{}
		}
		r.slots[function], r.functions = slot, appendIndex(r.functions, m.shifted(function))
	}
	return appendIndex(append(appendConst(out, slot), opTableGet), m.tables)
}

// withReferences returns the table and element sections. All code must have been read.
func (m *module) withReferences(segments []byte) (tables, elements []byte) {
	own, count := m.ownTables, m.elementSegments
	if n := len(m.references.slots); n > 0 {
		own, count = append(own, table{typeFuncref, int64(n), int64(n)}), count+1
		segments = appendIndex(append(segments, elementNamesTable), m.tables)
		segments = appendIndex(append(segments, opI32Const, 0, opEnd, byte(Func)), n)
		segments = append(segments, m.references.functions...)
	}
	return tableSection(own), append(appendIndex(nil, count), segments...)
}
