package guest

//go:wasmexport wasmhost_describe
func exportDescribe() { answerDescribe() }

//go:wasmexport wasmhost_call
func exportCall(length uint32) { answerCall(length) }

//go:wasmexport wasmhost_prepare
func exportPrepare() { prepare() }
