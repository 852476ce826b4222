;; A WASI command that sets the times of its three standard streams, and exits
;; with the sum of the error numbers.
(module
  (import "wasi_snapshot_preview1" "fd_filestat_set_times" (func $set_times (param i32 i64 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (memory (export "memory") 1)
  (func $touch (param $fd i32) (result i32)
    (call $set_times (local.get $fd) (i64.const 1) (i64.const 1) (i32.const 5)))
  (func (export "_start")
    (call $proc_exit
      (i32.add (call $touch (i32.const 0)) (i32.add (call $touch (i32.const 1)) (call $touch (i32.const 2)))))))
