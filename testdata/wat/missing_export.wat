(module
  (func (export "wasmhost_describe")))
