package main

import "encoding/binary"

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u8
func inputLoadByte(offset uint64) uint32

//go:wasmimport extism:host/env input_load_u64
func inputLoadWord(offset uint64) uint64

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env store_u8
func storeByte(offset uint64, value uint32)

//go:wasmimport extism:host/env store_u64
func storeWord(offset, value uint64)

//go:wasmimport extism:host/env output_set
func outputSet(offset, length uint64)

// Bytes move eight at a time, which is the fastest way that Extism has.
//
//go:wasmexport echo
func exportEcho() int32 {
	message := make([]byte, inputLength())
	i := 0
	for ; i+8 <= len(message); i += 8 {
		binary.LittleEndian.PutUint64(message[i:], inputLoadWord(uint64(i)))
	}
	for ; i < len(message); i++ {
		message[i] = byte(inputLoadByte(uint64(i)))
	}
	reply := echo(message)
	start := alloc(uint64(len(reply)))
	for i = 0; i+8 <= len(reply); i += 8 {
		storeWord(start+uint64(i), binary.LittleEndian.Uint64(reply[i:]))
	}
	for ; i < len(reply); i++ {
		storeByte(start+uint64(i), uint32(reply[i]))
	}
	outputSet(start, uint64(len(reply)))
	return 0
}

func main() {}
