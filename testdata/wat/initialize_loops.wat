;; Its initialization never returns.
(module
  (func (export "_initialize") (loop $ever (br $ever)))
  (func (export "wasmhost_describe"))
  (func (export "wasmhost_call") (param i32)))
