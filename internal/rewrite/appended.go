package rewrite

import "slices"

// A helper is a function that Rewrite appends for the guest's code to call.
type helper struct {
	name           string
	funcType, body []byte
}

// The helpers, in order. The last two exist only beside a memory.
const (
	helperRefuel = iota
	helperCharge
	helperFill
	helperCopy
)

const (
	// chunkBytes is the most that one memory.fill or memory.copy may write.
	chunkBytes = 1 << 20
	// A unit of fuel pays for writing 1<<bytesPerFuelShift bytes.
	bytesPerFuelShift = 2
	// bulkCost is the fuel for starting a bulk operation.
	bulkCost = 16
)

func (m *module) helpers() []helper {
	helpers := []helper{
		{ReservedPrefix + "refuel", []byte{typeFunc, 0, 0}, m.refuelBody()},
		{ReservedPrefix + "charge", []byte{typeFunc, 1, typeI32, 1, typeI32}, m.chargeBody()},
	}
	if !m.HasMemory {
		return helpers
	}
	bulk := []byte{typeFunc, 3, typeI32, typeI32, typeI32, 0}
	return append(helpers,
		helper{ReservedPrefix + "memory.fill", bulk, m.chunkedBody(false)},
		helper{ReservedPrefix + "memory.copy", bulk, m.chunkedBody(true)})
}

func ops(code ...byte) []byte { return code }
func get(local byte) []byte   { return ops(opLocalGet, local) }
func i32(n int) []byte        { return appendConst(nil, n) }

var noLocals = ops(0)

func (m *module) refuelBody() []byte {
	return slices.Concat(noLocals,
		appendIndex(ops(opCall), m.tickIndex()), appendIndex(ops(opGlobalSet), m.fuelIndex()), ops(opEnd))
}

// spend is a check whose cost the given code computes.
func (m *module) spend(cost ...[]byte) []byte {
	out := append(m.appendGetFuel(nil), slices.Concat(cost...)...)
	return m.appendRefuelIfEmpty(m.appendSubtractFuel(out))
}

// chargeBody charges for a length and returns it. The charge is capped, so
// that the counter cannot wrap round.
func (m *module) chargeBody() []byte {
	return slices.Concat(noLocals,
		m.spend(get(0), i32(Quantum), get(0), i32(Quantum), ops(opI32LtU, opSelect)),
		get(0), ops(opEnd))
}

// chunkedBody is memory.fill or memory.copy, done a chunk at a time.
func (m *module) chunkedBody(isCopy bool) []byte {
	const to, from, length = 0, 1, 2 // a fill has its value for from

	operation := ops(opBulk, bulkMemoryFill, 0)
	if isCopy {
		operation = ops(opBulk, bulkMemoryCopy, 0, 0)
	}
	forCopy := func(code ...[]byte) []byte {
		if !isCopy {
			return nil
		}
		return slices.Concat(code...)
	}
	step := func(local, op byte) []byte {
		return slices.Concat(get(local), i32(chunkBytes), ops(op, opLocalSet, local))
	}
	outOfBounds := func(local byte) []byte {
		return ops(opLocalGet, local, opI64ExtendU, opLocalGet, length, opI64ExtendU, opI64Add,
			opMemorySize, 0, opI64ExtendU, opI64Const, 16, opI64Shl, opI64GtU)
	}
	leave := ops(opBrIf, 1)

	return slices.Concat(noLocals,
		ops(opBlock, typeEmpty, opLoop, typeEmpty),
		get(length), i32(chunkBytes), ops(opI32LeU), leave,
		// The real instruction, below, then traps with nothing written.
		outOfBounds(to), leave,
		forCopy(outOfBounds(from), leave),
		m.spend(i32(chunkBytes>>bytesPerFuelShift)),
		step(length, opI32Sub),
		// A copy upwards takes the last chunk first, in case the ranges overlap.
		forCopy(get(to), get(from), ops(opI32GtU, opIf, typeEmpty),
			get(to), get(length), ops(opI32Add), get(from), get(length), ops(opI32Add), i32(chunkBytes), operation,
			ops(opBr, 1, opEnd)),
		get(to), get(from), i32(chunkBytes), operation,
		step(to, opI32Add),
		forCopy(step(from, opI32Add)),
		ops(opBr, 0, opEnd, opEnd),

		get(to), get(from), get(length), operation,
		m.spend(get(length), i32(bytesPerFuelShift), ops(opI32ShrU)),
		ops(opEnd))
}
