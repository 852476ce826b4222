;; Its start function never returns.
(module
  (func $start (loop $ever (br $ever)))
  (start $start)
  (func (export "wasmhost_describe"))
  (func (export "wasmhost_call") (param i32)))
