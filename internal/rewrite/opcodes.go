package rewrite

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28 // i32.load
	opLastAccess   = 0x3e // i64.store32
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45 // i32.eqz
	opI32LtU       = 0x49
	opI32GtU       = 0x4b
	opI32LeU       = 0x4d
	opI32GeS       = 0x4e
	opI64GtU       = 0x56
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32ShrU      = 0x76
	opI64Add       = 0x7c
	opI64Shl       = 0x86
	opI64ExtendU   = 0xad
	opLastNumeric  = 0xc4 // i64.extend32_s
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opBulk         = 0xfc
	opSIMD         = 0xfd
)

// After opBulk.
const (
	bulkLastTruncation = 7
	bulkMemoryInit     = 8
	bulkDataDrop       = 9
	bulkMemoryCopy     = 10
	bulkMemoryFill     = 11
	bulkTableInit      = 12
	bulkElemDrop       = 13
	bulkTableCopy      = 14
	bulkTableGrow      = 15
	bulkTableSize      = 16
	bulkTableFill      = 17
)

// After opSIMD.
const (
	simdLastAccess      = 0x0b // v128.store
	simdConst           = 0x0c
	simdShuffle         = 0x0d
	simdFirstLane       = 0x15 // i8x16.extract_lane_s
	simdLastLane        = 0x22 // f64x2.replace_lane
	simdFirstLaneAccess = 0x54 // v128.load8_lane
	simdLastLaneAccess  = 0x5b // v128.store64_lane
	simdLoad32Zero      = 0x5c
	simdLoad64Zero      = 0x5d
	simdLast            = 0xff
	simdLastRelaxed     = 0x113
)

// simdGaps are the numbers up to simdLast that name no instruction.
var simdGaps = [simdLast + 1]bool{
	0x9a: true, 0xa2: true, 0xa5: true, 0xa6: true, 0xaf: true, 0xb0: true, 0xb2: true, 0xb3: true, 0xb4: true, 0xbb: true,
	0xc2: true, 0xc5: true, 0xc6: true, 0xcf: true, 0xd0: true, 0xd2: true, 0xd3: true, 0xd4: true, 0xe2: true, 0xee: true,
}

const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeF32       = 0x7d
	typeF64       = 0x7c
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeFunc      = 0x60
	typeEmpty     = 0x40
)

var typeNames = [256]string{
	typeI32: "i32", typeI64: "i64", typeF32: "f32", typeF64: "f64",
	typeV128: "v128", typeFuncref: "funcref", typeExternref: "externref",
}

func (r *reader) valueType() byte {
	t := r.byte()
	switch {
	case typeNames[t] != "":
	case t == 0x69 || t == 0x74:
		unsupported(featureExceptions)
	case t >= 0x63 && t <= 0x73:
		unsupported(featureGC)
	default:
		r.invalid("%#x is not a value type", t)
	}
	return t
}

func (r *reader) referenceType() byte {
	t := r.valueType()
	if t != typeFuncref && t != typeExternref {
		r.invalid("%s is not a reference type", typeNames[t])
	}
	return t
}

func (r *reader) unknownOpcode(op byte) {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		unsupported(featureExceptions)
	case 0x12, 0x13:
		unsupported(featureTailCalls)
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb:
		unsupported(featureGC)
	case 0xfe:
		unsupported(featureThreads)
	}
	r.invalid("opcode %#x is unknown or out of place", op)
}
