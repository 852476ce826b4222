package rewrite

// A limit bounds something that costs the engine time or memory before any
// deadline applies. docs/metering.md lists them.
type limit struct {
	what string
	max  int64
}

var (
	limitSections  = limit{"sections", 10_000}
	limitNameBytes = limit{"bytes in a name", 4096}
	limitTypes     = limit{"types", 10_000}
	limitArity     = limit{"parameters or results in a type", 256}
	limitImports   = limit{"imports", 10_000}
	limitExports   = limit{"exports", 100_000}
	limitFunctions = limit{"functions", 500_000}
	limitGlobals   = limit{"globals", 10_000}
	limitTables    = limit{"tables", 100}
	limitEntries   = limit{"table entries", 1 << 20}
	limitSegments  = limit{"data or element segments", 200_000}
	limitElements  = limit{"elements in all segments", 500_000}

	limitFunctionBytes = limit{"bytes in a function", 4 << 20}
	limitLocals        = limit{"locals in a function", 50_000}
	limitAllLocals     = limit{"locals in all functions", 5_000_000}
	limitNesting       = limit{"nested blocks", 30_000}
	limitBranchTable   = limit{"targets in a br_table", 100_000}
)

const (
	// tableGrowth is how many entries table.grow may add to one table.
	tableGrowth = 1 << 16
	// traceNameBytes is where a function's name is cut.
	traceNameBytes = 256
	// addressablePages is the format's own bound on a memory.
	addressablePages = 1 << 16
)

func (l limit) check(n int) { l.check64(int64(n)) }

func (l limit) check64(n int64) {
	if n > l.max {
		refuse("the module is over the limit on %s: it has %d, and the limit is %d; build it with optimization, or split it up", l.what, n, l.max)
	}
}
