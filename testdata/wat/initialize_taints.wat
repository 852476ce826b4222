;; Its initialization changes a table, which no snapshot holds. A call traps
;; unless it finds that change, and is the first on its instance.
(module
  (import "wasmhost_v1" "output" (func $output (param i32 i32)))
  (memory 1)
  (data (i32.const 0) "\81\a5value\a4true")
  (table $table 1 funcref)
  (elem declare func $first)
  (func $first
    (if (i32.load (i32.const 64)) (then unreachable))
    (i32.store (i32.const 64) (i32.const 1)))
  (func (export "_initialize") (table.set $table (i32.const 0) (ref.func $first)))
  (func (export "wasmhost_call") (param i32)
    (call_indirect (i32.const 0))
    (call $output (i32.const 0) (i32.const 12))))
