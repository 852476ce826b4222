(module
  (import "env" "system" (func (param i32)))
  (memory 1)
  (func (export "wasmhost_describe"))
  (func (export "wasmhost_call") (param i32)))
