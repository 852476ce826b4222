package rewrite

import (
	"encoding/binary"
	"strconv"
)

// All that Rewrite adds comes after the guest's own of that kind, so the
// guest's indices hold, except that the tick, an import, precedes the functions
// that the guest defines.

func (m *module) tickIndex() int        { return m.importedFuncs }
func (m *module) helperIndex(i int) int { return len(m.funcs) + 1 + i }
func (m *module) fuelIndex() int        { return len(m.globals) }
func (m *module) taintedIndex() int     { return len(m.globals) + 1 }

func (m *module) shifted(function int) int {
	if function < m.importedFuncs {
		return function
	}
	return function + 1
}

func (m *module) rewritten(o Options) []byte {
	m.checkData()
	// Globals and elements declare the functions that code may refer to.
	globals, segments := m.globalSection(), m.elementSegmentList()
	code := m.codeSection()
	tables, elements := m.withReferences(segments)
	out := append(make([]byte, 0, m.size-len(m.sections[sectionCode].whole)+len(code)+4096), header...)
	out = appendSection(out, sectionType, m.typeSection())
	out = appendSection(out, sectionImport, m.importSection(o))
	out = appendSection(out, sectionFunction, m.functionSection())
	out = appendSection(out, sectionTable, tables)
	out = append(out, m.sections[sectionMemory].whole...)
	out = appendSection(out, sectionGlobal, globals)
	out = appendSection(out, sectionExport, m.exportSection())
	out = appendSection(out, sectionElement, elements)
	out = append(out, m.sections[sectionDataCount].whole...)
	out = append(out, code...)
	out = append(out, m.sections[sectionData].whole...)
	return appendSection(out, sectionCustom, m.nameSection())
}

// extended returns a section's items under a count that is higher by extra.
func (m *module) extended(id byte, extra int) []byte {
	out := appendIndex(nil, m.length(id)+extra)
	if m.has(id) {
		r := m.sections[id].body
		r.count()
		out = append(out, r.bytes(r.left())...)
	}
	return out
}

// typeSection adds the tick's type, then one for each helper.
func (m *module) typeSection() []byte {
	helpers := m.helpers()
	out := append(m.extended(sectionType, 1+len(helpers)), typeFunc, 0, 1, typeI32)
	for _, h := range helpers {
		out = append(out, h.funcType...)
	}
	return out
}

func (m *module) importSection(o Options) []byte {
	out := appendIndex(nil, len(m.Imports)+1)
	for i, imp := range m.Imports {
		if imp.Kind == Func && o.Redirect != nil {
			imp.Module, imp.Name = o.Redirect(imp.Module, imp.Name)
		}
		out = append(appendName(appendName(out, imp.Module), imp.Name), m.importTypes[i]...)
	}
	out = appendName(appendName(out, TickModule), TickName)
	return appendIndex(append(out, byte(Func)), len(m.types))
}

func (m *module) functionSection() []byte {
	helpers := m.helpers()
	out := m.extended(sectionFunction, len(helpers))
	for i := range helpers {
		out = appendIndex(out, len(m.types)+1+i)
	}
	return out
}

func tableSection(tables []table) []byte {
	out := appendIndex(nil, len(tables))
	for _, t := range tables {
		out = append(out, t.elementType, 1)
		out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(t.min)), uint64(t.max))
	}
	return out
}

func (m *module) globalSection() []byte {
	out := appendIndex(nil, m.length(sectionGlobal)+2)
	m.each(sectionGlobal, limitGlobals, func(r *reader) {
		out = m.appendConstant(append(out, r.bytes(2)...), r)
	})
	for _, initial := range []int{Quantum, 0} { // the fuel, and the taint
		out = append(appendConst(append(out, typeI32, 1), initial), opEnd)
	}
	return out
}

func (m *module) exportSection() []byte {
	var list []byte
	n := 0
	add := func(name string, kind Kind, index int) {
		if kind == Func {
			index = m.shifted(index)
		}
		list = appendIndex(append(appendName(list, name), byte(kind)), index)
		n++
	}
	for i, exp := range m.Exports {
		add(exp.Name, exp.Kind, m.exported[i])
	}
	if m.HasMemory {
		add(ExportMemory, Memory, 0)
	}
	if m.start >= 0 {
		add(ExportStart, Func, m.start)
	}
	add(ExportTainted, Global, m.taintedIndex())
	saved := 0
	for i, g := range m.globals {
		if g.mutable && m.restorable(i) {
			add(ExportGlobalPrefix+strconv.Itoa(saved), Global, i)
			saved++
		}
	}
	add(ExportGlobalPrefix+strconv.Itoa(saved), Global, m.fuelIndex())
	return append(appendIndex(nil, n), list...)
}

// codeSection returns that section whole, with its id and length.
func (m *module) codeSection() []byte {
	helpers := m.helpers()
	out, size := appendBlank(append(make([]byte, 0, m.size+m.size/4+1024), sectionCode))
	c := coder{module: m, effort: m.baseEffort(), out: appendIndex(out, m.length(sectionCode)+len(helpers))}
	next := m.importedFuncs
	m.each(sectionCode, limitFunctions, func(r *reader) {
		c.function(next, r.part())
		next++
	})
	out = c.out
	for _, h := range helpers {
		out = append(appendIndex(out, len(h.body)), h.body...)
	}
	size.fillLength(out)
	return out
}
