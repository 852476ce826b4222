package rewrite

import "strings"

// A module is what the sections before the elements declare.
type module struct {
	Info
	size     int
	sections [sectionTag]section // by id; whole is nil where there is none
	names    *reader

	types       []funcType
	funcs       []int // the type of each function, imports first
	globals     []global
	tables      int
	ownTables   []table
	importTypes [][]byte // for each import, all after its name
	exported    []int    // for each export, its index
	start       int      // -1 if there is none

	importedFuncs, importedGlobals int
	elementSegments, dataSegments  int
	mutableGlobals                 int
	declared                       []bool // the functions that ref.func may name
	references                     references
}

type funcType struct {
	params, results int
	signature       string
}

type global struct {
	valueType byte
	mutable   bool
}

type table struct {
	elementType byte
	min, max    int64
}

func parseModule(code []byte) *module {
	m := &module{size: len(code), start: -1}
	for s := range sections(code) {
		if s.id == sectionCustom {
			m.keepCustom(s)
		} else {
			m.sections[s.id] = s
		}
	}
	m.each(sectionType, limitTypes, m.parseType)
	m.each(sectionImport, limitImports, m.parseImport)
	m.importedFuncs, m.importedGlobals = len(m.funcs), len(m.globals)
	m.each(sectionFunction, limitFunctions, func(r *reader) { m.funcs = append(m.funcs, r.index("type", len(m.types))) })
	m.declared = make([]bool, len(m.funcs))
	m.each(sectionTable, limitTables, func(r *reader) { m.ownTables = append(m.ownTables, m.parseTable(r)) })
	m.capTables()
	m.each(sectionMemory, limitTables, m.parseMemory)
	m.each(sectionGlobal, limitGlobals, func(r *reader) {
		m.parseGlobalType(r)
		m.appendConstant(nil, r)
	})
	m.each(sectionExport, limitExports, m.parseExport)
	m.parseStart()
	m.checkCounts(code)
	return m
}

func (m *module) has(id byte) bool { return m.sections[id].whole != nil }

// length returns how many items a section claims.
func (m *module) length(id byte) int {
	if !m.has(id) {
		return 0
	}
	r := m.sections[id].body
	return r.count()
}

// each calls parse for each item of a section.
func (m *module) each(id byte, l limit, parse func(*reader)) {
	if !m.has(id) {
		return
	}
	r := m.sections[id].body
	for range r.countUpTo(l) {
		parse(&r)
	}
	r.finish()
}

func (m *module) keepCustom(s section) {
	switch {
	case s.name == "name":
		m.names = &s.body
	case reserved(s.name):
		if _, seen := m.Custom[s.name]; seen {
			refuse("the module has two sections named %q; build it again", s.name)
		}
		if m.Custom == nil {
			m.Custom = map[string][]byte{}
		}
		m.Custom[s.name] = s.body.bytes(s.body.left())
	}
}

func (m *module) parseType(r *reader) {
	switch form := r.byte(); form {
	case typeFunc:
	case 0x4e, 0x4f, 0x50, 0x5e, 0x5f:
		unsupported(featureGC)
	default:
		r.invalid("%#x does not begin a type", form)
	}
	list := func() []string {
		names := make([]string, r.countUpTo(limitArity))
		for i := range names {
			names[i] = typeNames[r.valueType()]
		}
		return names
	}
	params, results := list(), list()
	signature := "(" + strings.Join(params, ",") + ")->(" + strings.Join(results, ",") + ")"
	m.types = append(m.types, funcType{len(params), len(results), signature})
}

func parseKind(r *reader) Kind {
	kind := Kind(r.byte())
	if kind == Global+1 {
		unsupported(featureExceptions)
	}
	if kind > Global {
		r.invalid("%d is not a kind of import or export", byte(kind))
	}
	return kind
}

func (m *module) parseImport(r *reader) {
	imp := Import{Module: r.name(), Name: r.name()}
	if reserved(imp.Module) {
		refuse("the module imports from %q, but names that begin with %q are reserved for the host; rename it", imp.Module, ReservedPrefix)
	}
	start := r.pos
	switch imp.Kind = parseKind(r); imp.Kind {
	case Func:
		t := r.index("type", len(m.types))
		m.funcs = append(m.funcs, t)
		imp.Signature = m.types[t].signature
	case Table:
		m.parseTable(r)
	case Memory:
		m.parseMemory(r)
	case Global:
		m.parseGlobalType(r)
	}
	m.Imports = append(m.Imports, imp)
	m.importTypes = append(m.importTypes, r.since(start))
}

// parseBounds reads a minimum and a maximum, which is ceiling if none is stated.
func parseBounds(r *reader, ceiling int64) (low, high int64) {
	flags := r.byte()
	switch {
	case flags > 7:
		r.invalid("%#x does not begin a size", flags)
	case flags&4 != 0:
		unsupported(featureMemory64)
	case flags&2 != 0:
		unsupported(featureThreads)
	}
	low, high = int64(r.u32()), ceiling
	if flags == 1 {
		high = int64(r.u32())
	}
	if low > high || high > ceiling {
		r.invalid("a size from %d to %d is not possible", low, high)
	}
	return low, high
}

func (m *module) parseTable(r *reader) table {
	if r.left() > 0 && r.code[r.pos] == typeEmpty {
		unsupported(featureGC)
	}
	t := table{elementType: r.referenceType()}
	t.min, t.max = parseBounds(r, 1<<32-1)
	limitEntries.check64(t.min)
	m.tables++
	limitTables.check(m.tables)
	return t
}

// capTables lowers each maximum so that all tables together stay in the limit.
func (m *module) capTables() {
	var initial int64
	for _, t := range m.ownTables {
		initial += t.min
	}
	limitEntries.check64(initial)
	for i := range m.ownTables {
		t := &m.ownTables[i]
		share := (limitEntries.max - initial) / int64(len(m.ownTables))
		t.max = min(t.max, t.min+min(tableGrowth, share))
		m.TableEntries += uint64(t.max)
	}
}

func (m *module) parseMemory(r *reader) {
	if m.HasMemory {
		unsupported(featureMultiMemory)
	}
	pages, _ := parseBounds(r, addressablePages)
	m.HasMemory, m.MinPages = true, uint32(pages)
}

func (m *module) parseGlobalType(r *reader) {
	t, mutability := r.valueType(), r.byte()
	if mutability > 1 {
		r.invalid("%d is not a global's mutability", mutability)
	}
	m.globals = append(m.globals, global{t, mutability == 1})
	m.mutableGlobals += int(mutability)
	limitGlobals.check(len(m.globals))
}

// restorable reports whether the host can save and restore global i.
func (m *module) restorable(i int) bool {
	return i >= m.importedGlobals && m.globals[i].valueType >= typeF64
}

func (m *module) memories() int {
	if m.HasMemory {
		return 1
	}
	return 0
}

func (m *module) parseExport(r *reader) {
	exp := Export{Name: r.name(), Kind: parseKind(r)}
	if reserved(exp.Name) {
		refuse("the module exports %q, but names that begin with %q are reserved for the host; rename it", exp.Name, ReservedPrefix)
	}
	i := r.index(exp.Kind.String(), [...]int{len(m.funcs), m.tables, m.memories(), len(m.globals)}[exp.Kind])
	if exp.Kind == Func {
		m.declared[i] = true
		exp.Signature = m.types[m.funcs[i]].signature
	}
	m.Exports = append(m.Exports, exp)
	m.exported = append(m.exported, i)
}

func (m *module) parseStart() {
	if !m.has(sectionStart) {
		return
	}
	r := m.sections[sectionStart].body
	m.start = r.index("function", len(m.funcs))
	if t := m.types[m.funcs[m.start]]; t.params+t.results != 0 {
		r.invalid("the start function has parameters or results")
	}
	r.finish()
}

// checkCounts compares the sections that must agree in length.
func (m *module) checkCounts(code []byte) {
	if declared := len(m.funcs) - m.importedFuncs; declared != m.length(sectionCode) {
		if !m.has(sectionCode) {
			cutShort(code)
		}
		r := m.sections[sectionCode].body
		r.invalid("%d functions are declared and %d are defined", declared, m.length(sectionCode))
	}
	m.elementSegments = m.length(sectionElement)
	// Without a count ahead of it, code may name no data segment.
	if m.has(sectionDataCount) {
		r := m.sections[sectionDataCount].body
		m.dataSegments = m.length(sectionData)
		if n := r.u32(); int64(n) != int64(m.dataSegments) {
			r.invalid("%d data segments are declared and %d are defined", n, m.dataSegments)
		}
		r.finish()
	}
}
