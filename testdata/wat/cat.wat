;; A WASI command that copies stdin to stdout, and exits with the number of its
;; arguments, not counting its name. With five it loops, and with six it traps.
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (memory (export "memory") 1)
  (func (export "_start") (local $count i32)
    (loop $more
      (i64.store (i32.const 0) (i64.const 0x1000_0000_0100))
      (i32.store (i32.const 8) (i32.const 0))
      (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
      (i32.store (i32.const 4) (i32.load (i32.const 8)))
      (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 12)))
      (br_if $more (i32.load (i32.const 8))))
    (drop (call $args_sizes_get (i32.const 0) (i32.const 4)))
    (local.set $count (i32.sub (i32.load (i32.const 0)) (i32.const 1)))
    (loop $ever (br_if $ever (i32.eq (local.get $count) (i32.const 5))))
    (if (i32.eq (local.get $count) (i32.const 6)) (then unreachable))
    (call $proc_exit (local.get $count))))
