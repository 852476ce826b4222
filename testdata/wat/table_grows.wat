;; It asks for a table of a gigabyte, and traps if it gets one.
(module
  (table $table 0 funcref)
  (func (export "_start")
    (if (i32.ne (table.grow $table (ref.null func) (i32.const 0x800_0000)) (i32.const -1)) (then unreachable))))
