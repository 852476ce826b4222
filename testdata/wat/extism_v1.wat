;; An mcp.run plugin that its settings speak for. Its list is the setting "tools",
;; and a call's reply is the setting "reply". With no reply, a call fails with its
;; own input as the message.
(module
  (import "extism:host/env" "alloc" (func $alloc (param i64) (result i64)))
  (import "extism:host/env" "length" (func $length (param i64) (result i64)))
  (import "extism:host/env" "store_u8" (func $store (param i64 i32)))
  (import "extism:host/env" "config_get" (func $config (param i64) (result i64)))
  (import "extism:host/env" "input_offset" (func $input (result i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (import "extism:host/env" "error_set" (func $error (param i64)))
  (memory 1)
  (data (i32.const 0) "toolsreplyit needs the setting tools")

  (func $text (param $at i32) (param $n i32) (result i64) (local $block i64)
    (local.set $block (call $alloc (i64.extend_i32_u (local.get $n))))
    (loop $next
      (local.set $n (i32.sub (local.get $n) (i32.const 1)))
      (call $store (i64.add (local.get $block) (i64.extend_i32_u (local.get $n)))
        (i32.load8_u (i32.add (local.get $at) (local.get $n))))
      (br_if $next (local.get $n)))
    (local.get $block))

  (func $answer (param $key i32) (param $otherwise i64) (result i32) (local $value i64)
    (local.set $value (call $config (call $text (local.get $key) (i32.const 5))))
    (if (i64.eqz (local.get $value)) (then (call $error (local.get $otherwise)) (return (i32.const 1))))
    (call $output (local.get $value) (call $length (local.get $value)))
    (i32.const 0))

  (func (export "describe") (result i32) (call $answer (i32.const 0) (call $text (i32.const 10) (i32.const 26))))
  (func (export "call") (result i32) (call $answer (i32.const 5) (call $input))))
