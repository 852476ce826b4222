package perstep

//go:wasmexport wasmhost_tools
func exportTools(length uint32) { answer(length) }
