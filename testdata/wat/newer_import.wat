(module
  (import "wasmhost_v1" "fs_reed" (func (param i32 i32) (result i32)))
  (memory 1)
  (func (export "wasmhost_describe"))
  (func (export "wasmhost_call") (param i32)))
