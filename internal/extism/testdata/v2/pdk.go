//go:build wasip1

package main

import (
	"encoding/binary"
	"encoding/json"
)

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env free
func free(block uint64)

//go:wasmimport extism:host/env length
func length(block uint64) uint64

//go:wasmimport extism:host/env load_u64
func loadWord(at uint64) uint64

//go:wasmimport extism:host/env load_u8
func loadByte(at uint64) uint32

//go:wasmimport extism:host/env store_u64
func storeWord(at, value uint64)

//go:wasmimport extism:host/env store_u8
func storeByte(at uint64, value uint32)

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env output_set
func outputSet(block, length uint64)

//go:wasmimport extism:host/env config_get
func configGet(name uint64) uint64

//go:wasmimport extism:host/env http_request
func httpRequest(head, body uint64) uint64

//go:wasmimport extism:host/env http_status_code
func httpStatus() uint32

//go:wasmimport extism:host/user create_elicitation
func createElicitation(request uint64) uint64

//go:wasmimport extism:host/user create_message
func createMessage(request uint64) uint64

//go:wasmimport extism:host/user list_roots
func listRoots() uint64

//go:wasmimport extism:host/user notify_logging_message
func notifyLog(message uint64)

//go:wasmimport extism:host/user notify_progress
func notifyProgress(report uint64)

//go:wasmimport extism:host/user notify_resource_updated
func notifyResource(resource uint64)

//go:wasmimport extism:host/user notify_tool_list_changed
func notifyTools()

//go:wasmimport extism:host/user notify_prompt_list_changed
func notifyPrompts()

//go:wasmimport extism:host/user notify_resource_list_changed
func notifyResources()

func put(text string) uint64 {
	block := alloc(uint64(len(text)))
	at, rest := block, []byte(text)
	for ; len(rest) >= 8; at, rest = at+8, rest[8:] {
		storeWord(at, binary.LittleEndian.Uint64(rest))
	}
	for i, b := range rest {
		storeByte(at+uint64(i), uint32(b))
	}
	return block
}

func get(block uint64) string {
	var data []byte
	at, end := block, block+length(block)
	for ; at+8 <= end; at += 8 {
		data = binary.LittleEndian.AppendUint64(data, loadWord(at))
	}
	for ; at < end; at++ {
		data = append(data, byte(loadByte(at)))
	}
	return string(data)
}

func answer(value any) int32 {
	data, _ := json.Marshal(value)
	outputSet(put(string(data)), uint64(len(data)))
	return 0
}
