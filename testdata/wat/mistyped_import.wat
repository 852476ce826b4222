(module
  (import "wasmhost_v1" "log" (func (param i64)))
  (memory 1)
  (func (export "wasmhost_describe"))
  (func (export "wasmhost_call") (param i32)))
